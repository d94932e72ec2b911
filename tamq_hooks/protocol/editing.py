"""Follows a prompt and the line that is typed at it, from what the shell or program draws."""

from typing import NamedTuple

from tamq_hooks.protocol import prompts
from tamq_hooks.protocol.address import is_routable
from tamq_hooks.protocol.canvas import Canvas, Line
from tamq_hooks.protocol.cells import text_width
from tamq_hooks.protocol.landmarks import ends_with_standout, is_a_workers_line, may_matter
from tamq_hooks.protocol.prompts import Typed
from tamq_hooks.protocol.text import line_text, unstyled
from tamq_hooks.protocol.unmarked import UnmarkedPrompt

_MUCH_DRAWN, _MOST_DRAWN = 32 * 1024, 256 * 1024
_ZSH_CLIPPED = b">...."
FLOOD = 2048  # more whole lines than this in one piece are a job's output, unless they look otherwise


class Overprint(NamedTuple):
    """A job has printed into the line since its prompt was last drawn."""

    hid_address: bool
    rows: int  # so many above the cursor are the job's now, and the editor wipes them when it draws its own again
    showed_bare_address: bool = False  # a later line began with one: the job's, or the editor's apart from its prompt


class Editing:
    def __init__(self, width: int = 80) -> None:
        self.width = width
        self.active = False  # a line editor has said that it is prompting
        self.at_unmarked_prompt = False
        self.ends_at_mark = False  # fish 4 leaves paste mode amid a line, and marks where a command starts instead
        self.is_zsh = False
        self.stray_row: int | None = None  # which line of the input may end with an arrow key that went into a paste
        self._drawn = b""  # since the prompt began
        self._at_rest: bytes | None = None  # what was drawn when the cursor first came to rest
        self._width_at_rest, self._rest_is_exact = width, False
        self._prompt_bytes = 0  # how much of the unfinished line is prompt
        self._interrupted = False
        self._was_clipped = False  # by the shell, or because too much was drawn
        self.overprint: Overprint | None = None
        self._hidden_address = ""  # as it stood when a job printed into it
        self.awaits_redraw = False  # meanwhile, each line of a job has all the drawing searched again
        self._prompt_lines_due = 0  # in a redraw, the first lines are the prompt's, however plain they look
        self._resting_line, self._drawn_by_then = b"", 0  # the unfinished line, when output last paused
        self._unfinished = False  # the last command may go on in the next line
        self.unmarked = UnmarkedPrompt()

    def start(self, same_row: str, same_prompt: bool) -> None:
        """A prompt begins, after `same_row` if the last output did not end its line."""
        self.active, self.at_unmarked_prompt, self._interrupted = True, False, False
        self.ends_at_mark = self._was_clipped = False
        self.overprint = None
        self.awaits_redraw &= same_prompt
        self._drawn = b" " * (text_width(same_row) % self.width)
        if not same_prompt:
            self._at_rest, self._prompt_bytes, self._hidden_address = None, 0, ""
        self.expect_prompt_lines()

    def expect_prompt_lines(self) -> None:
        self._prompt_lines_due = (self._at_rest or b"").count(b"\n")

    def stop(self, command: str = "") -> None:
        going_on = self._unfinished and prompts.is_continuation(self.prompt())
        self._unfinished = going_on or prompts.is_unfinished(command.removeprefix(self.prompt()))
        self.active = self.at_unmarked_prompt = self.ends_at_mark = False
        self._drawn, self._at_rest, self.overprint, self.stray_row = b"", None, None, None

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
        if self._prompt_lines_due:
            return
        self._was_clipped |= _ZSH_CLIPPED in unstyled(self._drawn[-1000:])
        self._interrupted = True
        if is_blank or not self.active:  # fish moves the cursor down with blank lines
            return
        if not self.overprint:
            before = self._drawn[: self._drawn_by_then]
            self._hidden_address = self._address_in(before) or self._hidden_address
            self.overprint = Overprint(bool(self._address_in(self._drawn)), Canvas(self.width).draw(before).y)
        elif self.awaits_redraw and not self.lost_address and self._address_in(self._drawn):
            self.overprint = self.overprint._replace(hid_address=True)

    def _address_in(self, drawing: bytes) -> str:
        typed = self.typed(self.line(drawing, finished=True)) if may_matter(drawing) else None
        return typed.text if typed and typed.prompt.strip() else ""

    def is_redrawn_address(self, raw: bytes) -> bool:
        """zsh draws its prompt and its line in two writes, and a job's output may come between them.

        Any line that begins with an address is noted in `overprint`, whoever's it is.
        """
        if not (self.overprint and is_routable(start := unstyled(raw)[:400].decode(errors="replace"))):
            return False
        self.overprint = self.overprint._replace(showed_bare_address=True)
        return bool(self._hidden_address) and start.lstrip().startswith(self._hidden_address[:20])

    @property
    def lost_address(self) -> bool:
        return bool(self.overprint and self.overprint.hid_address)

    @property
    def rows_at_risk(self) -> int:
        return self.overprint.rows if self.overprint else 0

    def note_paste(self) -> None:
        """What seemed a job's lines were those of a paste that is drawn as it comes."""
        self.overprint = self.overprint and Overprint(hid_address=False, rows=0)

    def cleared(self) -> None:
        self._drawn = b""

    def expect_redraw(self) -> None:
        if self.overprint or len(self._drawn) > _MUCH_DRAWN:
            self.cleared()
        self.overprint, self.awaits_redraw = None, True

    def line_ended(self) -> None:
        self._prompt_bytes, self._resting_line = 0, b""
        self._prompt_lines_due = max(self._prompt_lines_due - 1, 0)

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
        self._drawn_by_then = len(self._drawn) + len(undrawn)
        if self.active and (exactly or self._at_rest is None) and line_text(line.replace(b"\r", b"")):
            self._at_rest, self._prompt_bytes = self._drawn + undrawn, len(line)
            self._width_at_rest, self._rest_is_exact = self.width, exactly

    def prompt_goes_on(self) -> None:
        """What seemed the prompt was only its first rows. The kernel hands on a newline apart from the text."""
        if self._prompt_bytes:
            self._at_rest = None

    def after_prompt(self, line: bytes) -> bytes:
        """What a whole line holds besides the prompt."""
        return line[self._prompt_bytes :]

    def drawing(self, head: bytes, tail: bytes) -> bytes:
        if self.active:
            return tail if self._interrupted and tail[:1] not in b"\r\x1b" else self._drawn + tail
        top = self.unmarked.top if self.at_unmarked_prompt else None
        return (top + b"\n" if top else b"") + head + tail

    def prompt(self) -> str:
        """The prompt's last row, or "" if it is not known for sure."""
        if not self.active:
            return self.unmarked.text if self.at_unmarked_prompt else ""
        return prompts.trusted(self._seeming_prompt())

    def is_whole_prompt(self, text: str) -> bool:
        return text == (self._seeming_prompt() if self.active and self._rest_is_exact else self.prompt())

    def may_be_prompt(self, text: str) -> bool:
        if self.prompt() or (self.has_prompted and self._rest_is_exact):
            return self.is_whole_prompt(text)
        return not prompts.has_command(text)

    def _seeming_prompt(self) -> str:
        """Keys that were typed ahead may be a part of it."""
        canvas = Canvas(max(self.width, self._width_at_rest))  # in a narrower one, a right-hand prompt would wrap
        return canvas.draw(self._at_rest[-8192:]).left_of_cursor() if self._at_rest else ""

    def line(self, drawing: bytes, finished: bool = False) -> Line:
        canvas = Canvas(self.width).draw(drawing)
        while finished and canvas.y and not canvas.rows[canvas.y]:
            canvas.y -= 1
        if not self.active:
            return prompts.edited_line(canvas, self.prompt())
        seeming = self._seeming_prompt()
        return prompts.edited_line(canvas, seeming if self._rest_is_exact else prompts.corrected(canvas, seeming))

    def typed(self, line: Line) -> Typed | None:
        """The address on a line, unless the line goes on with a quotation or a here-document."""
        prompt = self.prompt()
        typed = prompts.typed_in(line, prompt)
        return None if typed and self._unfinished and prompts.is_continuation(typed.prompt or prompt) else typed

    def highlights_paste(self, drawing: bytes) -> bool:
        """Whether the last thing that zsh took in was a paste."""
        return ends_with_standout(drawing, self._at_rest or b"")

    def may_become_address(self, line: Line) -> bool:
        before, prompt = prompts.before_begun_address(line), self.prompt()
        return before is not None and (prompts.is_prompt(before, prompt) or (self.active and not prompt))

    def may_be_clipped(self, drawing: bytes, rows: int) -> bool:
        """Whether a part of the line that matters may be missing from the drawing, in a pane of so many rows."""
        if not self.active or self._was_clipped or len(drawing) > _MUCH_DRAWN or _ZSH_CLIPPED in unstyled(drawing):
            return self.active
        if len(Canvas(self.width).draw(drawing).rows) < rows - 1:
            return False
        line, prompt = self.line(drawing), self._seeming_prompt()
        return bool(self.typed(line) or not (prompt and line.text.startswith(prompt)))
