"""Turns a pane's output into events: blocks, prompts and lines of input. Any chunking gives the same blocks."""

import re

from tamq_hooks.protocol.address import addressed, is_routable
from tamq_hooks.protocol.blocks import Block, BlockEvent, Close, Collector, NearMiss, Opened
from tamq_hooks.vt import escape_scanner, prompts
from tamq_hooks.vt.escape_scanner import ALTERNATE_SCREEN, is_a_workers_line, may_matter
from tamq_hooks.vt.events import Entered, Event, HookLine, Prompted, Started, Switched
from tamq_hooks.vt.fed_lines import FedLines
from tamq_hooks.vt.hook_marks import HookMark, HookMarks
from tamq_hooks.vt.prompts import Prompt, Source
from tamq_hooks.vt.redraws import Redraws
from tamq_hooks.vt.text import line_text, unstyled

FLOOD = 2048  # With more bytes of whole lines than this in one piece, only the lines that matter are looked at.
_BURST_SECONDS = 1
_PAGER_MODES = {b"1", *ALTERNATE_SCREEN}  # 1 is for the cursor keys.
LIKE_TYPING = "it cannot be told from typing; a background job can start with a newline, or call `tamq send`"


class Stream:
    def __init__(self, max_bytes: int) -> None:
        self.collector = Collector(max_bytes)
        self.hook_marks = HookMarks()
        self.fed = FedLines()
        self.prompt: Prompt | None = None
        self.marked_shell = 0  # the pid of the shell that printed the latest mark
        self.has_hook = False  # That shell hands over typed lines, as dash cannot.
        self.width = 80
        self.full_screen = self.paste_mode = False
        self.in_shell = True
        self.is_relayed = False  # The shell is behind a program like ssh, so echoes come late.
        self.typed_colon_at: float | None = None  # when a colon was last typed into a line that is yet to be entered
        self.is_overprinted = False  # Since that colon, something has come between the keys' echoes.
        self.hides_keyword = False  # What came between them has also taken `To:` or `Cmd:` out of sight.
        self.may_hold_draft = True  # An unfinished line was seen since someone last asked the kernel.
        self.last_line = b""
        self.lines_ended = 0  # This rises whenever one or more lines have ended.
        self._is_plain = False  # between `Started` and `Switched`
        self._head = b""  # The unfinished line is _head + _tail.
        self._tail = b""  # This may be the start of a landmark.
        self._is_typed = False  # The unfinished line is a prompt, or the echo of a typed address.
        self._awaits_colon = False  # The mark of a typed colon has overtaken its echo.
        self._command = ""
        self._prompt_top: str | None = None
        self._redraws = Redraws()
        self._block_line = 0
        self._repainting = False  # The open block was wiped, and may be printed again.
        self._events: list[Event] = []

    def feed(self, data: bytes, now: float = 0) -> list[Event]:
        self._redraws.output_at(now)
        data = escape_scanner.with_signs_marked(self._tail + data)
        position, old_bytes = 0, len(self._tail)
        while landmark := escape_scanner.next_in(data, position, self.full_screen):
            self._text(data[position : landmark.start()], old_bytes)
            self._landmark(landmark)
            position, old_bytes = landmark.end(), 0
        end = escape_scanner.end_of_text(data, position)
        self._text(data[position:end], old_bytes)
        self._tail = data[end:]
        if self._head or self._tail:
            self.may_hold_draft = True
            self._is_typed = self._is_typed and bool(line_text(self.current_line()).strip())
        return self._take_events()

    def current_line(self) -> bytes:
        return self._head + self._tail

    def drawing(self) -> bytes:
        """All that makes up the prompt and the line being typed, from its first row on."""
        return self.prompt.drawing + self._tail if self.prompt else self.current_line()

    def is_prompting(self, *sources: Source) -> bool:
        return bool(self.prompt and self.prompt.source in sources)

    def shell_waits(self) -> list[Event]:
        """The caller has seen a shell that marks nothing waiting for a command. Its prompt is the unfinished line."""
        if not self._is_typed and (text := addressed(line_text(self.current_line()))) is not None:
            self._events.append(NearMiss(text, "its last line runs into the prompt; end it with a newline"))
        # A line that has stood above every prompt of this shell is the prompt's own first row.
        above, lines = line_text(self.last_line), self.collector.lines
        is_first = self._prompt_top is None
        self._prompt_top = above if self._prompt_top is None else self._prompt_top * above.endswith(self._prompt_top)
        if lines and not is_first:
            lines[-1:] = filter(None, [lines[-1].removesuffix(self._prompt_top)])
        self._finish("")
        self.prompt, self._is_typed = Prompt(Source.SILENCE, self._head), True
        return self._take_events()

    def saw_shell(self, in_shell: bool) -> None:
        """Say whether a shell is in front. What a program showed ends with it."""
        if in_shell and not self.in_shell and not self.collector.lines:
            self._redraws = Redraws()
        self.in_shell = in_shell

    def forget_line(self) -> None:
        """The unfinished line was a prompt and input. It neither joins nor closes a block."""
        if self.prompt:
            self.prompt.drew(self._tail)
        self._head = self._tail = self.last_line = b""
        self._is_typed = False

    def forget_echo(self, typed: str) -> None:
        """Take what has been typed, or the end of it, off the end of the unfinished line."""
        line = line_text(self.current_line())
        self.forget_line()
        self._head = b"" if typed.endswith(line) else line.removesuffix(typed).encode()

    def shell_ended(self) -> None:
        self.marked_shell, self.has_hook = 0, False
        self.prompt = None if self.is_prompting(Source.HOOK, Source.DASH) else self.prompt

    def forget_typing(self) -> None:
        self.typed_colon_at = None
        self.is_overprinted = self.hides_keyword = self._awaits_colon = False

    def _take_events(self) -> list[Event]:
        events, self._events = self._events, []
        return events

    # Lines

    def _text(self, data: bytes, old_bytes: int = 0) -> None:
        """The first `old_bytes` of the data came with an earlier read."""
        if self.full_screen or not data:
            return
        self.lines_ended += b"\n" in data
        while self.prompt and (end := data.find(b"\n", 0) + 1):
            is_flood = len(data) > FLOOD and self.prompt.plain_rows and self.prompt.has_editor
            if is_flood and not (self.collector.lines or may_matter(data) or self._may_end_marker(data)):
                end = data.rfind(b"\n") + 1
                self.prompt.plain_rows += data.count(b"\n")
            self._line_at_prompt(self.prompt, data[:end], data[old_bytes : end - 1])
            data, old_bytes = data[end:], 0
        new, newline, rest = data.rpartition(b"\n")
        if newline:
            whole, self._head = self._head + new, b""
            self._lines(whole)
        if self.prompt:
            self.prompt.drew(rest)
        self._head += rest
        if len(self._head) > 4 * self.collector.longest_text:
            # An endless line keeps only what has not been written over, and of that enough to be too long.
            head = unstyled(self._head)
            self._head = head[head.rstrip(b"\r").rfind(b"\r") + 1 :][: 2 * self.collector.longest_text]

    def _lines(self, whole: bytes) -> None:
        first, wanted = self._redraws.line, escape_scanner.lines_that_matter(whole, bool(self.fed.lines))
        reads_all = bool(self.collector.lines) or self._may_end_marker(whole)
        for number, raw in enumerate(whole.split(b"\n") if wanted or reads_all else ()):
            if number in wanted or self.collector.lines or self.collector.marker:
                self._redraws.line = first + number
                self._line(line_text(raw))
            self._is_typed, self._awaits_colon = False, self._awaits_colon and b":" not in raw
        if self._redraws.remembers_blocks or self.collector.lines:  # Counting the lines of a flood is slow.
            self._redraws.line = first + whole.count(b"\n") + 1
        self.last_line, self._is_typed = whole[-1000:].rpartition(b"\n")[2], False
        self._note_overprint(whole)
        self._awaits_colon = self._awaits_colon and b":" not in whole

    def _may_end_marker(self, data: bytes) -> bool:
        """A block that was refused as too long is passed over like any flood, but its closing line must be seen."""
        return bool(self.collector.marker) and self.collector.marker.encode() in unstyled(data)

    def _note_overprint(self, gone: bytes) -> None:
        if self.typed_colon_at is not None:
            self.is_overprinted, self.hides_keyword = True, self.hides_keyword or may_matter(gone)

    def _line_at_prompt(self, prompt: Prompt, data: bytes, fresh: bytes) -> None:
        """The line is the prompt's, the editor's or a background job's. `fresh` is the part that came just now."""
        raw, self._head = self._head + data[:-1], b""
        is_plain = is_a_workers_line(raw[-FLOOD:].rpartition(b"\n")[2], self.in_shell)
        prompt.plain_rows += is_plain
        prompt.drew(data)
        if not prompt.is_drawn:
            return
        if not prompt.has_editor:
            is_marked = prompt.source is Source.DASH
            self._command = (f"{self._command}\n" if prompt.is_continuation else "") + line_text(raw[:FLOOD])
            self._start(self._command if is_marked else prompts.after_prompt(self._command), is_marked)
            if prompt.is_continuation:
                return
        is_beside = prompt.source is Source.HOOK and raw != fresh and not self.collector.lines
        if is_beside and is_a_workers_line(fresh, True) and (text := addressed(line_text(fresh))) is not None:
            self._events.append(NearMiss(text, LIKE_TYPING))
        if is_plain or not self.prompt:
            self._lines(raw)

    def _line(self, text: str) -> None:
        if self._is_echo(text):
            return
        if self._repainting:
            if not is_routable(text):
                return
            self._repainting = False
            if "".join(self.collector.lines[0].split())[:20] == "".join((addressed(text) or "").split())[:20]:
                self.collector.discard()
        self._pass_on(self.collector.add(text))

    def _is_echo(self, text: str) -> bool:
        shown = f"$ {text}" if text == self._command else text  # What follows dash's prompt is all input.
        if self.fed.lines and (lines := self.fed.claim(shown, self._redraws.last_output)) is not None:
            self._events += map(Entered, lines)
            return True
        if self._is_typed:
            return True
        is_due = self._awaits_colon or (self.is_relayed and self.typed_colon_at is not None)
        if is_due and (rest := addressed(text)) is not None:
            self._events.append(NearMiss(rest, "it cannot be told from typing"))
            return True
        return False

    def _pass_on(self, events: list[BlockEvent]) -> None:
        for event in events:
            if isinstance(event, Opened):
                self._block_line = self._redraws.line
            if not (isinstance(event, Block) and self._redraws.is_redraw(event.text, self._block_line)):
                self._events.append(event)

    # Landmarks

    def _landmark(self, landmark: re.Match[bytes]) -> None:
        kind = landmark.lastgroup
        if kind == "switch":
            self._switch(set(landmark["modes"].split(b";")), on=landmark["switch"] == b"h")
        elif kind == "hook":
            if mark := self.hook_marks.read(landmark["hook"]):
                self._hook_mark(mark)
        elif kind == "mark":
            self._own_mark(landmark["mark"])
        elif kind == "zsh":
            self._prompt_begins(Source.PASTE_MODE, has_sign=True)
        elif kind in ("fish", "runs"):
            if kind == "fish" and not self.is_prompting(Source.HOOK, Source.FISH):
                self._prompt_begins(Source.FISH)
            elif kind == "runs" and self.is_prompting(Source.FISH):
                self._start(self._drawn_command())
            self._text(landmark[0])  # This is only the start of an escape sequence, which must stay whole.
        else:
            self._cursor_jumped(landmark)

    def _hook_mark(self, mark: HookMark) -> None:
        self.marked_shell, self.has_hook = mark.pid, mark.kind in ("prompt", "line", "command")
        if mark.kind == "line":
            self.fed.forget(mark.text or "")
            self._events.append(HookLine(mark.text))
            if self.prompt:
                self.prompt.is_over, self.prompt.changed_at = True, self._redraws.last_output
        elif mark.kind == "command":
            self._command = mark.text or ""
        elif mark.kind in ("prompt", "plain"):
            self.full_screen = False  # A program may have died without giving the screen back.
            self._finish("" if self.prompt and self.prompt.source is not Source.DASH else line_text(self._head), True)
            self.prompt = Prompt(Source.HOOK if self.has_hook else Source.DASH, b" " * self._column())
            self.prompt.changed_at, self._head, self._command = self._redraws.last_output, b"", ""
        else:
            self.prompt = self.prompt or Prompt(Source.DASH, self._head)
            self.prompt.is_drawn, self.prompt.is_continuation, self._head = True, mark.kind == "more", b""

    def _own_mark(self, name: bytes) -> None:
        if name == b"typed":
            self.typed_colon_at = self._redraws.last_output
            self._is_typed |= bool(re.match(r"(?i) *(to|cmd):", shown := line_text(self._head)))
            self._awaits_colon = not shown.endswith(":")
        elif name == b"runs" and self.is_prompting(Source.HOOK):
            self._start(self._command, is_marked=True)
            self.fed.abandon_draft()
        elif name == b"entered":
            self.forget_typing()
        elif name == b"sign" and (self.prompt or (self.is_relayed and self.typed_colon_at is not None)):
            self._text(b"        \r \r")  # An editor that wraps a line of spaces draws the same.
        elif name == b"sign" and not self.full_screen:
            self._prompt_begins(Source.PASTE_MODE, has_sign=True)
        elif name == b"exit":
            self._finish("" if self.prompt else line_text(self._head))
            self.full_screen, self.paste_mode, self.last_line = False, False, b""
            self.shell_ended()
            self._start(is_marked=True)

    def _switch(self, modes: set[bytes], on: bool) -> None:
        if self._is_plain and modes != {b"1005"} and on != (modes == {b"25"}):  # 25 is reset to hide the cursor.
            self._is_plain = False
            self._events.append(Switched(self.collector.text, bool(modes & _PAGER_MODES)))
        if modes & ALTERNATE_SCREEN:
            self.full_screen, self._head = on, b""
            self.prompt = self.prompt if self.is_prompting(Source.HOOK) else None
        if b"2004" not in modes:
            return
        self.paste_mode = on
        if on and self.is_prompting(Source.FISH) and not self._head:  # fish has gone, and another shell prompts.
            self.prompt = None
        if on and not self.full_screen and not (self.prompt and self.prompt.has_editor):
            self._prompt_begins(Source.PASTE_MODE)
        elif not on and self.is_prompting(Source.PASTE_MODE):
            self._start(self._drawn_command())

    def _cursor_jumped(self, landmark: re.Match[bytes]) -> None:
        if self.prompt:
            self.prompt.drawing = b"" if landmark["top"] else self.prompt.drawing + landmark[0]
            self.prompt.plain_rows = 0
            if self.in_shell:
                self._head += landmark[0]
                return
        self._note_overprint(self._head)
        self._redraws.went_up(int(landmark["rows"] or 1) if landmark["up"] else None)
        self._repainting = bool(self.collector.lines) and self._block_line >= self._redraws.line
        self._head = b""

    # Prompts and commands

    def _prompt_begins(self, source: Source, has_sign: bool = False) -> None:
        """A prompt that has begun already is only being drawn again."""
        if self.prompt and self.prompt.has_editor:
            source = source if self.prompt.source is Source.PASTE_MODE else self.prompt.source
        else:
            text = line_text(self._head)
            self._finish(escape_scanner.without_sign(text) if has_sign else text)
            self.is_overprinted = self.hides_keyword = False  # An editor draws anew what was typed ahead.
        self.prompt, self._head = Prompt(source, b"" if has_sign else b" " * self._column()), b""
        self.prompt.changed_at = self._redraws.last_output

    def _column(self) -> int:
        return len(line_text(self._head)) % self.width

    def _drawn_command(self) -> str:
        """A shell that has only just started is not yet known to be one, so any editor's line counts."""
        drawing = self.prompt.drawing.rstrip(b"\r\n") if self.prompt else b""
        return prompts.after_prompt(prompts.line_at_cursor(drawing[-FLOOD:], self.width).text)

    def _start(self, command: str = "", is_marked: bool = False) -> None:
        # Any other prompt may only seem to have ended. A colon of just now may be in the next line of a burst.
        is_old = self._redraws.last_output - (self.typed_colon_at or 0) > _BURST_SECONDS
        if self.prompt and self.prompt.has_editor and (is_old or is_marked):
            self.forget_typing()
        self.prompt, self._head, self._is_plain = None, b"", True
        self._events.append(Started(command, is_marked))

    def _finish(self, last_words: str, is_marked: bool = False) -> None:
        """The worker has ended, perhaps in the middle of a line."""
        if last_words.strip() and not self._repainting:
            self._line(last_words)
        lines = self.collector.lines
        if len(lines) == 1 and lines[0].endswith("^C"):
            self._events.append(NearMiss(lines.pop(), "it ends with the echo of Ctrl-C, so it may be typing"))
        elif lines[-1:] == ["^C"]:
            lines.pop()
        self._pass_on(self.collector.close(Close.WORKER_EXIT))
        self._repainting = self._is_typed = self._is_plain = False
        if self.in_shell:
            self._redraws = Redraws()
        if is_marked:
            self.is_overprinted = self.hides_keyword = self._awaits_colon = False
            self._prompt_top, self.last_line = None, b""
            self.fed.forget_sent(self._redraws.last_output)
        self._events.append(Prompted(is_marked))
