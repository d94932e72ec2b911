"""Reads a pane's output: worker blocks, prompts, and lines that were input. Any chunking gives the same blocks."""

import re

from tamq_hooks.protocol import input_lines, landmarks
from tamq_hooks.protocol.address import addressed, is_routable
from tamq_hooks.protocol.blocks import Block, BlockEvent, Close, Collector, Opened
from tamq_hooks.protocol.canvas import Line
from tamq_hooks.protocol.editing import FLOOD, Editing
from tamq_hooks.protocol.events import Entered, Event, Judge, Returned, Started, Switched, Unended
from tamq_hooks.protocol.given import Given
from tamq_hooks.protocol.landmarks import ALTERNATE_SCREEN, LONGEST_LANDMARK, may_matter
from tamq_hooks.protocol.prompts import Typed
from tamq_hooks.protocol.redraws import Redraws
from tamq_hooks.protocol.text import line_text, unstyled


class Stream:
    def __init__(self, max_bytes: int) -> None:
        self.collector = Collector(max_bytes)
        self.editing = Editing()
        self.full_screen = False
        self.paste_mode = False
        self.in_shell = True
        self.may_hold_draft = True  # whether an unfinished line was seen since someone last made sure
        self.last_line = b""
        self._is_plain = False  # between `Started` and `Switched`
        self._head = b""  # the unfinished line is _head + _tail
        self._tail = b""  # may be the start of a landmark
        self._redraws = Redraws()
        self._block_line = 0
        self._repainting = False  # the open block was wiped, and may be printed again
        self._tentative: list[Event] = []  # the start of a block at a prompt, which may prove to be typing
        self._given = Given()
        self._events: list[Event] = []
        self._judge: Judge | None = None  # only during a feed, since a checkpoint cannot hold it

    def feed(self, data: bytes, now: float = 0, judge: Judge | None = None) -> list[Event]:
        self._judge = judge
        self._redraws.output_at(now)
        data = landmarks.with_signs_marked(self._tail + data)
        position = 0
        while landmark := landmarks.next_in(data, position, self.full_screen):
            self._text(data[position : landmark.start()])
            self._landmark(landmark)
            position = landmark.end()
        end = max(position, len(data) - LONGEST_LANDMARK, data.rfind(b"\n") + 1)
        self._text(data[position:end])
        self._tail = data[end:]
        if self._head or self._tail:
            self.may_hold_draft = True
            self.editing.rested(self._head + self._tail, self._tail)
        return self._take_events()

    def current_line(self) -> bytes:
        return self._head + self._tail

    def drawing(self) -> bytes:
        """All that makes up the prompt and the line being typed, from its first row on."""
        return self.editing.drawing(self._head, self._tail)

    def edited_line(self) -> Line:
        return self.editing.line(self.drawing())

    def typed(self) -> Typed | None:
        return input_lines.address_on(self.edited_line(), self.editing, self.in_shell)

    def may_be_clipped(self, rows: int) -> bool:
        return self.editing.may_be_clipped(self.drawing(), rows)

    def prompt_returned(self) -> list[Event]:
        """For shells that do not mark their prompts: the caller has seen the shell waiting for a command."""
        text, top = self.editing.unmarked.learn(line_text(self.current_line()), self.last_line)
        self.editing.at_unmarked_prompt = True
        if top and (lines := self.collector.lines):
            self._events += [Unended()] if len(lines) == 1 else []
            lines[-1:] = filter(None, [lines[-1].removesuffix(top)])
        self._finish(text)
        self._start()
        return self._take_events()

    def saw_shell(self, in_shell: bool) -> None:
        """Say whether a shell is in front. What a program showed ends with it."""
        if in_shell and not self.in_shell and not self.collector.lines:
            self._redraws, self._given = Redraws(), Given()
        self.in_shell = in_shell

    def forget_line(self) -> None:
        """The unfinished line was a prompt and input. It neither joins nor closes a block."""
        self._head = self._tail = self.last_line = b""
        self.editing.line_ended()

    def forget_early_echo(self, line: str) -> None:
        """The start of this input may have been typed ahead, and ended by the first row of an unmarked prompt."""
        lines, top = self.collector.lines, line_text(self.editing.unmarked.top or b"")
        if top and len(lines) == 1 and (addressed(line) or "").startswith(lines[0].removesuffix(top)):
            lines.clear()

    def expect_echo(self, line: str) -> None:
        """The worker was given this routable line, and may print it back."""
        self._given.add(addressed(line) or "", self._redraws.last_output)

    def _take_events(self) -> list[Event]:
        events, self._events, self._judge = self._events, [], None
        return events

    def _text(self, data: bytes) -> None:
        if self.full_screen or not data:
            return
        self.editing.unmarked.note_output(data)
        new, newline, rest = data.rpartition(b"\n")
        if newline:
            whole, self._head = self._head + new, b""
            if len(whole) >= FLOOD and not (self.editing.active or self.editing.at_unmarked_prompt):
                self._flood(whole)
            elif self.collector.lines or self.editing.wants_lines(new, self.in_shell) or may_matter(whole):
                self._lines(whole, data)
            else:
                self._pass_over(whole)
        self.editing.drew(rest)
        self._head += rest
        if len(self._head) > 4 * self.collector.longest_text:
            self._head = self._shortened(self._head)

    def _lines(self, whole: bytes, data: bytes) -> None:
        for raw, new in zip(whole.split(b"\n"), data.split(b"\n"), strict=False):
            self.editing.drew(new + b"\n")
            if self.editing.active:
                self._line_at_prompt(raw)
            elif self.collector.lines or self.editing.at_unmarked_prompt or may_matter(raw):
                self._line(line_text(raw), raw)
            self._redraws.line += 1
            self.last_line = raw[-1000:]
            self.editing.line_ended()

    def _flood(self, whole: bytes) -> None:
        first = self._redraws.line
        wanted = landmarks.lines_that_matter(whole, lambda: bool(self._judge and self._judge.expects_input()))
        for number, raw in enumerate(whole.split(b"\n") if wanted or self.collector.lines else ()):
            if number in wanted or self.collector.lines:
                self._redraws.line = first + number
                self._line(line_text(raw), raw)
        self._redraws.line = first
        self._pass_over(whole)

    def _pass_over(self, whole: bytes) -> None:
        if self._redraws.remembers_blocks or self.collector.lines:  # counting a flood's lines is slow
            self._redraws.line += whole.count(b"\n") + 1
        self.last_line = whole[-1000:].rpartition(b"\n")[2]
        self.editing.interrupted()
        self.editing.line_ended()

    def _shortened(self, raw: bytes) -> bytes:
        """An endless line keeps only what has not been written over, and of that enough to be too long."""
        raw = unstyled(raw)
        return raw[raw.rstrip(b"\r").rfind(b"\r") + 1 :][: 2 * self.collector.longest_text]

    def _line(self, text: str, raw: bytes) -> None:
        if may_matter(raw) and self._is_fed(Line(text, len(text)), finished=False):
            return
        if self.editing.at_unmarked_prompt:
            self.editing.stop(text)
            return
        if self._repainting:
            if not is_routable(text):
                return
            self._repainting = False
            if "".join(self.collector.lines[0].split())[:20] == "".join((addressed(text) or "").split())[:20]:
                self.collector.lines = []
        self._pass_on(self.collector.add(text))

    def _line_at_prompt(self, raw: bytes) -> None:
        """A line editor is drawing, but a job in the background may print too."""
        output = self.editing.after_prompt(raw)
        may_be_typed = self.editing.is_redrawn_address(output) or self.editing.has_rested_after_keyword()
        if landmarks.is_a_workers_line(output, self.in_shell):
            if self.in_shell and not (self.paste_mode or self.editing.ends_at_mark or line_text(output)):
                self.editing.prompt_goes_on()
            if self.editing.has_prompted or not self.in_shell:
                self.editing.interrupted(is_blank=not line_text(output).strip())
            if self.in_shell and may_be_typed and self._judge and self._judge.has_typed_colon():
                return  # a job has printed into the operator's line
            if self.collector.lines or may_matter(output):
                self._line(line_text(output), output)
        elif self.in_shell:
            self._abandon_tentative()
            if self.editing.has_prompted and not (self.paste_mode or self.editing.ends_at_mark):
                self._edit_ended()

    def _landmark(self, landmark: re.Match[bytes]) -> None:
        if landmark.lastgroup in ("top", "up", "row"):
            self._cursor_jumped(landmark)
            return
        if landmark.lastgroup in ("fish", "runs"):
            self._fish_mark(landmark)
            return
        modes, on = set((landmark["modes"] or b"").split(b";")), landmark["switch"] == b"h"
        if self._is_plain and landmark["modes"] and on != (modes == {b"25"}):  # 25 is reset to hide the cursor
            self._is_plain = False
            self._events.append(Switched("\n".join(self.collector.lines)))
        if modes & ALTERNATE_SCREEN:
            self.full_screen, self._head = on, b""
            self.editing.stop()
        if b"2004" in modes:
            self.paste_mode = on
        if landmark["mark"] == b"exit":
            self._finish(line_text(self._head))
            self.full_screen = self.paste_mode = False
            self.editing, self._head, self.last_line = Editing(self.editing.width), b"", b""
            self._start()
        elif self.full_screen:
            return
        elif b"2004" in modes and self.editing.ends_at_mark:
            if on and b"\r" not in self._head and not line_text(self._head):  # fish has gone, and another shell prompts
                self.editing.stop()
                self._prompt_starts(marked_by_sign=False, redrawn=False)
        elif b"2004" in modes and not on:
            self._edit_ended()
            self._start()
        elif b"2004" in modes and self.editing.active:
            self.editing.rested(self._head, b"", exactly=True)
        elif b"2004" in modes or landmark.lastgroup in ("mark", "zsh"):
            self._prompt_starts(marked_by_sign=b"2004" not in modes, redrawn=landmark.lastgroup == "zsh")

    def _fish_mark(self, landmark: re.Match[bytes]) -> None:
        if landmark["fish"]:
            if not self.editing.active:
                self._prompt_starts(marked_by_sign=False, redrawn=False)
            self.editing.ends_at_mark = True
            self.editing.expect_prompt_lines()
        elif self.editing.ends_at_mark:
            self._edit_ended()
            self._start()
        self._text(landmark[0])  # only the start of an escape sequence, which must stay whole

    def _prompt_starts(self, marked_by_sign: bool, redrawn: bool) -> None:
        text = line_text(self._head)
        if not self.editing.active:
            self._finish(landmarks.without_sign(text) if marked_by_sign else text)
        self.editing.start("" if marked_by_sign else text, same_prompt=redrawn and self.paste_mode)
        self.editing.is_zsh = redrawn
        self._head = b""

    def _edit_ended(self) -> None:
        if self.editing.active:
            line = self.editing.line(self.editing.drawing(self._head, b""), finished=True)
            if len(self.collector.lines) == 1 and line.text.endswith(self.collector.lines[0].rstrip()):
                self._abandon_tentative()
            # A message with an apostrophe opens a quotation for the shell, but not for the next message.
            self.editing.stop("" if self._is_fed(line, finished=True) else line.text)
            self._head = b""

    def _cursor_jumped(self, landmark: re.Match[bytes]) -> None:
        if landmark["top"]:
            self.editing.cleared()
        else:
            self.editing.drew(landmark[0])
        if self.editing.active and self.in_shell and not landmark["top"]:
            self._head += landmark[0]
            return
        self._redraws.went_up(int(landmark["rows"] or 1) if landmark["up"] else None)
        self._repainting = bool(self.collector.lines) and self._block_line >= self._redraws.line
        self._head = b""

    def _is_fed(self, line: Line, finished: bool) -> bool:
        shown = input_lines.as_shown(line, self.editing, self.in_shell, finished)
        texts = self._judge.claim(shown) if self._judge and shown else None
        for text in texts or ():
            self._events.append(Entered(text))
            self.expect_echo(text)
        if texts == [] and not finished:
            self._given.take(addressed(line.text) or "")
        return texts is not None

    def _start(self) -> None:
        self._is_plain = True
        self._events.append(Started())

    def _finish(self, last_words: str) -> None:
        """The worker has ended, perhaps in the middle of a line."""
        is_echo = is_routable(last_words) and self._judge and self._judge.has_fed(last_words)
        if last_words.strip() and not (self._repainting or is_echo):
            events = self.collector.add(last_words)
            self._pass_on([event for event in events if isinstance(event, Block)])
            self._events += [Unended()] if is_routable(last_words) and len(self.collector.lines) < 2 else []
            self._pass_on([event for event in events if not isinstance(event, Block)])
        self._pass_on(self.collector.close(Close.WORKER_EXIT))
        self._repainting = False
        if self.in_shell:
            self._redraws, self._given = Redraws(), Given()
        self._events.append(Returned())

    def _abandon_tentative(self) -> None:
        if self._tentative:
            self._tentative, self.collector.lines = [], []

    def _pass_on(self, events: list[BlockEvent]) -> None:
        for event in events:
            if isinstance(event, Opened):
                self._block_line = self._redraws.line
                if self._given.take(event.first_line):
                    self.collector.lines = []
                elif self.editing.active:
                    self._tentative = [event]
                else:
                    self._events.append(event)
            elif isinstance(event, Block):
                held, self._tentative = self._tentative, []
                if not self._redraws.is_redraw(event.text, self._block_line):
                    self._events += [*held, event]
            elif not (self.editing.active and self.in_shell):
                self._events.append(event)
