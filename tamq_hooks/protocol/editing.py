"""Follows a prompt and the line that is typed at it, from what the shell or program draws."""

import re

from tamq_hooks.protocol import prompts
from tamq_hooks.protocol.canvas import Canvas, Line
from tamq_hooks.protocol.cells import text_width
from tamq_hooks.protocol.landmarks import is_a_workers_line, may_matter
from tamq_hooks.protocol.prompts import Typed
from tamq_hooks.protocol.text import line_text

_MUCH_DRAWN, _MOST_DRAWN = 32 * 1024, 256 * 1024
_ZSH_CLIPPED = b">...."
FLOOD = 2048  # more whole lines than this in one piece are a job's output, unless they look otherwise


class Editing:
    def __init__(self, width: int = 80) -> None:
        self.width = width
        self.active = False  # a line editor has said that it is prompting
        self.at_unmarked_prompt = False
        self.ends_at_mark = False  # fish 4 leaves paste mode amid a line, and marks where a command starts instead
        self._drawn = b""  # since the prompt began
        self._at_rest: bytes | None = None  # what was drawn when the cursor first came to rest
        self._width_at_rest, self._rest_is_exact = width, False
        self._prompt_bytes = 0  # how much of the unfinished line is prompt
        self._interrupted = False
        self._was_clipped = False  # by the shell, or because too much was drawn
        self.was_printed_over = False  # by a job, since the prompt was last drawn
        self.lost_address = False  # the line held an address at that moment
        self._awaits_redraw = False
        self._resting_line = b""  # the unfinished line, when output last paused
        self._unfinished = False  # the last command may go on in the next line
        self._unmarked = self._first_unmarked = self._last_unmarked = ""
        self._unmarked_top: bytes | None = None  # the line that has come before every unmarked prompt so far

    def start(self, same_row: str, same_prompt: bool) -> None:
        """A prompt begins, after `same_row` if the last output did not end its line."""
        self.active, self.at_unmarked_prompt, self._interrupted = True, False, False
        self.ends_at_mark = self._was_clipped = False
        self.was_printed_over = self.lost_address = False
        self._awaits_redraw &= same_prompt
        self._drawn = b" " * (text_width(same_row) % self.width)
        if not same_prompt:
            self._at_rest, self._prompt_bytes = None, 0

    def stop(self, command: str = "") -> None:
        going_on = self._unfinished and prompts.is_continuation(self.prompt())
        self._unfinished = going_on or prompts.is_unfinished(command.removeprefix(self.prompt()))
        self.active = self.at_unmarked_prompt = self.ends_at_mark = False
        self._drawn, self._at_rest = b"", None

    def drew(self, data: bytes) -> None:
        if not (self.active and data):
            return
        self._was_clipped |= len(self._drawn) > _MOST_DRAWN
        # After a plain line, an editor goes on with a cursor move. Anything else leaves its prompt behind.
        if (self._interrupted and data[0] not in b"\r\x1b") or len(self._drawn) > _MOST_DRAWN:
            self._drawn = b""
        self._interrupted = False
        self._drawn += data

    def interrupted(self, is_blank: bool = False) -> None:
        """A line went by that may have been some job's output."""
        self._was_clipped |= _ZSH_CLIPPED in self._drawn[-1000:]
        self._interrupted = True
        if is_blank or not self.active:  # fish moves the cursor down with blank lines
            return
        if not self.lost_address and (self._awaits_redraw or not self.was_printed_over):
            typed = self.typed(self.line(self._drawn, finished=True)) if may_matter(self._drawn) else None
            self.lost_address = bool(typed and typed.prompt.strip())
        self.was_printed_over = True

    def cleared(self) -> None:
        self._drawn = b""

    def expect_redraw(self) -> None:
        if self.was_printed_over or len(self._drawn) > _MUCH_DRAWN:
            self.cleared()
        self.was_printed_over, self.lost_address, self._awaits_redraw = False, False, True

    def line_ended(self) -> None:
        self._prompt_bytes, self._resting_line = 0, b""

    def has_rested_after_keyword(self) -> bool:
        """Typing does so, while a job mostly prints a line in one piece."""
        return may_matter(self.after_prompt(self._resting_line))

    @property
    def has_prompted(self) -> bool:
        return self._at_rest is not None

    def wants_lines(self, lines: bytes, in_shell: bool) -> bool:
        if not self.active:
            return self.at_unmarked_prompt
        return len(lines) < FLOOD or (in_shell and not is_a_workers_line(lines.rpartition(b"\n")[2], in_shell))

    def rested(self, line: bytes, undrawn: bytes, exactly: bool = False) -> None:
        """Output paused. The first time that it does so in a line with text, that text is the prompt."""
        self._resting_line = line[:1000] if self.active else b""
        if self.active and (exactly or self._at_rest is None) and line_text(line.replace(b"\r", b"")):
            self._at_rest, self._prompt_bytes = self._drawn + undrawn, len(line)
            self._width_at_rest, self._rest_is_exact = self.width, exactly

    def after_prompt(self, line: bytes) -> bytes:
        """What a whole line holds besides the prompt."""
        return line[self._prompt_bytes :]

    def drawing(self, head: bytes, tail: bytes) -> bytes:
        if self.active:
            return tail if self._interrupted and tail[:1] not in b"\r\x1b" else self._drawn + tail
        top = self._unmarked_top if self.at_unmarked_prompt else None
        return (top + b"\n" if top else b"") + head + tail

    def prompt(self) -> str:
        """The prompt's last row, or "" if it is not known for sure."""
        if not self.active:
            return self._unmarked if self.at_unmarked_prompt else ""
        return prompts.trusted(self._seeming_prompt())

    def is_whole_prompt(self, text: str) -> bool:
        return text == (self._seeming_prompt() if self.active and self._rest_is_exact else self.prompt())

    def _seeming_prompt(self) -> str:
        """Keys that were typed ahead may be a part of it."""
        canvas = Canvas(max(self.width, self._width_at_rest))  # in a narrower one, a right-hand prompt would wrap
        return canvas.draw(self._at_rest[-8192:]).left_of_cursor() if self._at_rest else ""

    def line(self, drawing: bytes, finished: bool = False) -> Line:
        canvas = Canvas(self.width).draw(drawing)
        while finished and canvas.y and not canvas.rows[canvas.y]:
            canvas.y -= 1
        return prompts.edited_line(canvas, self._seeming_prompt() if self.active else self.prompt())

    def typed(self, line: Line) -> Typed | None:
        """The address on a line, unless the line goes on with a quotation or a here-document."""
        prompt = self.prompt()
        typed = prompts.typed_in(line, prompt)
        if typed and not self.active and self._last_unmarked:
            # What was typed while a command ran stands before the prompt, and readline draws it again after it.
            early, found, rest = typed.text.partition(self._last_unmarked)
            if found and rest.startswith(early.rstrip()):
                typed = typed._replace(start=len(line.text) - len(rest))
        return None if typed and self._unfinished and prompts.is_continuation(typed.prompt or prompt) else typed

    def may_become_address(self, line: Line) -> bool:
        before, prompt = prompts.before_begun_address(line), self.prompt()
        return before is not None and (prompts.is_prompt(before, prompt) or (self.active and not prompt))

    def may_be_clipped(self, drawing: bytes, rows: int) -> bool:
        """Whether a part of the line that matters may be missing from the drawing, in a pane of so many rows."""
        if not self.active or self._was_clipped or _ZSH_CLIPPED in drawing or len(drawing) > _MUCH_DRAWN:
            return self.active
        if len(Canvas(self.width).draw(drawing).rows) < rows - 1:
            return False
        line, prompt = self.line(drawing), self._seeming_prompt()
        return bool(self.typed(line) or not (prompt and line.text.startswith(prompt)))

    def asks_for_more(self, shown: str, typed: str = "") -> bool:
        """Whether a shell with no line editor wants more lines of a command. Its `>` may land amid the typing."""
        return shown.count(">") > typed.count(">") and ">" not in self._first_unmarked

    def unmarked_prompt(self, text: str, line_before: bytes) -> tuple[str, str]:
        """A shell waits after printing `text`. Returns the part of it that was a worker's last words,
        and the prompt's first line, if `line_before` ends with one."""
        if self._unmarked and text.endswith(self._unmarked):
            output = text.removesuffix(self._unmarked)
        else:
            self._unmarked = prompts.trusted(text)
            self._first_unmarked = self._first_unmarked or self._unmarked
            self._last_unmarked = self._unmarked or self._last_unmarked
            output = "" if self._unmarked else re.sub(r"[$#%] $", "", text)
        self.at_unmarked_prompt = True
        if self._unmarked_top is None:
            self._unmarked_top = line_before
        elif self.asks_for_more(text):
            return output, ""
        elif not line_before.endswith(self._unmarked_top):
            self._unmarked_top = b""
        return output, line_text(self._unmarked_top)
