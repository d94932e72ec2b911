"""Reads the line in a line editor from what it draws, and takes it out of a shell's editor with keys."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from tamq_hooks.pane.occupant import Kind, Occupant
from tamq_hooks.pane.paste import CLOSE, OPEN
from tamq_hooks.pane.watched import WatchedPane
from tamq_hooks.protocol.address import commanded
from tamq_hooks.protocol.canvas import Line
from tamq_hooks.protocol.cells import char_width
from tamq_hooks.protocol.prompts import Typed

_LEFT, _RIGHT, _ERASE_LINE, _INTERRUPT = b"\x1b[D", b"\x1b[C", b"\x15", b"\x03"
_BACKSPACE = b"\x7f"
_MOST_INDENT = 3
_LONGEST_WALK, _PART_WALK = 300, 20  # keys. In a long line, an editor may take 20 ms over each
_ROOMY = 4000  # rows
_PATIENCE = 1.5  # seconds for one step
_ALL_PATIENCE = 5  # and for all steps, well within what scripts/enter.py waits


class Taken(NamedTuple):
    text: str
    needs_enter: bool  # in vi's command mode, Enter is what leads back to inserting


class NotNow(Exception):
    """The line may be an address, but the shell is still busy with keys or a job keeps printing into it."""


class Editor:
    def __init__(self, pane: WatchedPane) -> None:
        self.pane = pane
        self._end = 0.0
        self._deaf_since: float | None = None  # the last output, when the editor last ignored a key
        self._stray_keys = False
        self._timed_out = False

    def begin(self, occupant: Occupant) -> None:
        """Let the occupant work through what was typed. Some take seconds over a long paste."""
        self._end = time.monotonic() + _ALL_PATIENCE
        self.settle(occupant, quiet=0.01)
        pane = self.pane
        while self._timed_out and pane.stream.editing.active and time.monotonic() < self._end:
            if pane.occupant().is_asleep and not pane.tty.unread():
                break  # the output is some job's
            self.settle(occupant, quiet=0.01)
        pane.stream.editing.width = pane.tty.size().columns

    def settle(self, occupant: Occupant, done: Callable[[], bool] = lambda: False, quiet: float = 0.08) -> bool:
        """Read output until `done`, or until the occupant has clearly finished with its input."""
        pane, self._timed_out = self.pane, False
        if occupant.kind is Kind.SHELL and not occupant.is_local_shell:
            quiet *= 5  # the echo comes over a network
        will_read = occupant.kind is Kind.SHELL or pane.stream.editing.active or pane.tty.modes().is_line_editor
        end = min(time.monotonic() + (_PATIENCE if will_read else 0.1), self._end)
        while not done():
            if time.monotonic() > end:
                self._timed_out = True
                return False
            if pane.pump(quiet):
                while pane.pump() and time.monotonic() < end:
                    pass
            elif pane.occupant().is_asleep and not (will_read and pane.tty.unread()):
                before = pane.last_output
                if not pane.catch_up() or pane.last_output == before:
                    return done()
        return True

    def wait_for_address(self, occupant: Occupant) -> None:
        """An Enter that is passed on before the address has been drawn would run the line."""
        stream = self.pane.stream

        def is_decided() -> bool:
            return bool(stream.typed()) or not stream.editing.may_become_address(stream.edited_line())

        if not self._timed_out and self._deaf_since != self.pane.last_output and not self.settle(occupant, is_decided):
            self._deaf_since = self.pane.last_output

    @contextmanager
    def drawn_whole(self, occupant: Occupant, colon_was_typed: bool) -> Iterator[None]:
        """Has a shell draw its line again, if that is clipped or a job has printed into it. A taller terminal does."""
        tty, stream = self.pane.tty, self.pane.stream
        rows, editing = tty.size().lines, stream.editing
        is_spoilt = editing.active and (editing.lost_address or (editing.was_printed_over and colon_was_typed))
        if occupant.kind is not Kind.SHELL or not (is_spoilt or stream.may_be_clipped(rows)):
            yield
            return
        editing.expect_redraw()
        tty.set_rows(_ROOMY)
        try:
            self.settle(occupant, lambda: editing.lost_address and not stream.typed())
            yield
        finally:
            if tty.size().lines == _ROOMY:  # or the pane has been resized meanwhile
                tty.set_rows(rows)
            self.settle(occupant, lambda: editing.was_printed_over)

    def recover(self) -> None:
        """A watcher may have been killed while the terminal was taller than its pane."""
        control = self.pane.control
        if self.pane.tty.size().lines == _ROOMY:
            self.pane.tty.set_rows(int(control.tmux.show("#{pane_height}", control.id)))

    def take(self, occupant: Occupant, typed: Typed, colon_was_typed: bool) -> Taken | None:
        """Erase a shell's line and return it, if the address starts its input."""
        stream = self.pane.stream
        text, in_command_mode = typed.text, False
        if stream.editing.active:
            # The arrow keys go in behind all that was typed, so only after them is the line sure to be whole.
            if not (self._walk_back(occupant, typed) and (whole := stream.typed())):
                if self._timed_out or stream.editing.lost_address:
                    raise NotNow
                return None
            typed, text = whole._replace(line=Line(whole.line.text, typed.line.cursor)), whole.text
            if typed.line.cursor < len(typed.line.text):
                text, in_command_mode = self._without_suggestion(occupant, typed)
            line = stream.edited_line()
            steps = _keys_between(line, line.cursor, max(len(line.text), typed.line.cursor))
            self._press(occupant, _RIGHT * steps if steps <= _LONGEST_WALK + _PART_WALK else b"")
        elif not (typed.likely and (colon_was_typed or commanded(text) is None)):
            return None
        elif typed.prompt == "> " and stream.editing.asks_for_more(typed.prompt):
            return None  # a line of a quotation or a here-document

        def is_clear() -> bool:
            return len(stream.edited_line().text) <= typed.start

        if not self._press(occupant, _ERASE_LINE, is_clear):  # that key may leave a part, and in vi modes all
            self._press(occupant, _INTERRUPT, is_clear)
        if self._stray_keys:
            text, self._stray_keys = text.replace("^[[D", "").replace("^[[C", ""), False
        return Taken(text, in_command_mode and is_clear())

    def _walk_back(self, occupant: Occupant, typed: Typed) -> bool:
        """Whether the address is where the input starts. If not, the cursor is left where it was.

        The arrow keys are the only ones that every editor has in every mode, and they change nothing.
        """
        pane, line = self.pane, typed.line
        self._timed_out = time.monotonic() > self._end
        if self._timed_out or not self._obeys_arrow(occupant, typed):
            return False

        def cursor() -> int:
            return pane.stream.edited_line().cursor

        # Right after the known prompt an address can only be input or a job's output, and a part of the way tells.
        editing = pane.stream.editing
        is_sure = editing.is_whole_prompt(typed.prompt) and not editing.lost_address
        goal = line.cursor - _PART_WALK if is_sure and line.cursor - typed.start > _LONGEST_WALK else typed.start
        for _ in range(2):  # the end of the line may be drawn only now, and then the way is longer
            steps = _keys_between(pane.stream.edited_line(), goal, cursor()) + (0 if is_sure else _MOST_INDENT + 1)
            self._move(occupant, _LEFT * steps, lambda: is_sure and cursor() <= goal)
            now = pane.stream.typed()
            if cursor() <= goal or self._timed_out or not now or now.prompt != typed.prompt:
                break
        reached = cursor()
        if typed.start - _MOST_INDENT <= reached <= goal and not line.text[reached : typed.start].strip():
            return True
        is_multiline_message = pane.stream.edited_line().is_after_newline and commanded(typed.text) is None
        if is_sure and is_multiline_message and not editing.lost_address:
            return True  # in zsh's vi mode the key stays within a line of the input
        if not self._timed_out:
            self._press(occupant, _RIGHT * _keys_between(line, reached, line.cursor), lambda: cursor() == line.cursor)
        return False

    def _obeys_arrow(self, occupant: Occupant, typed: Typed) -> bool:
        """Tries one key. Before 3.4, tmux runs the Enter binding for each newline inside a paste too."""
        pane, line = self.pane, typed.line
        if self._deaf_since == pane.last_output:
            return False
        edited_line, place = pane.stream.edited_line, line.cursor
        if line.is_after_newline and place > len(line.text):  # in zsh's vi mode, no arrow leaves an empty line
            self._press(occupant, b" ", lambda: edited_line().cursor != line.cursor)
            place = edited_line().cursor
        key = _LEFT if place > typed.start else _RIGHT
        moved = self._move(occupant, key, lambda: edited_line().cursor != place)

        def became_text() -> bool:
            now = edited_line()
            return now.cursor >= place + 2 and now.text[: now.cursor].endswith(key[1:].decode())

        if edited_line().cursor > place and self.settle(occupant, became_text):  # fish 3 draws a paste as it comes
            self._press(occupant, CLOSE + _BACKSPACE * (place - line.cursor + 2) + OPEN, lambda: False)
            pane.control.set_option("@tamq_kept", "1")
            pane.stream.editing.lost_address = False  # this Enter is a part of the text
            return False
        if not moved and not self._timed_out:
            self._deaf_since, self._stray_keys = pane.last_output, True
        return moved and not self._timed_out

    def _without_suggestion(self, occupant: Occupant, typed: Typed) -> tuple[str, bool]:
        """Right of the cursor there is typed text or a suggestion. Only typed text outlives a change further left.

        An x makes that change in every mode: it is inserted, or in vi's command mode it deletes.
        Returns the text, and whether it deleted.
        """
        edited_line = self.pane.stream.edited_line
        start = edited_line().cursor
        shown = typed.line.text[start:]
        self._press(occupant, b"x", lambda: edited_line().text[start : start + 3] != shown[:3])
        self.settle(occupant, quiet=0.03)
        changed = edited_line().text[start:]
        for text in (changed[1:], shown[:1] + changed, shown[:1] + changed[1:]):
            if shown.startswith(text) and len(text) >= len(shown[: typed.line.cursor - start].rstrip()):
                return typed.line.text[typed.start : start] + text, not changed.startswith("x")
        return typed.text, False

    def _move(self, occupant: Occupant, keys: bytes, has_arrived: Callable[[], bool]) -> bool:
        """In the middle of a redraw the cursor may pass any place, so it must also stay there."""
        if not self._press(occupant, keys, has_arrived):
            return False
        self.settle(occupant, quiet=0.01)
        return not self._timed_out and self.settle(occupant, has_arrived)

    def _press(self, occupant: Occupant, keys: bytes, done: Callable[[], bool] = lambda: True) -> bool:
        if keys:
            self.pane.control.paste(keys, in_modes=True)
        return self.settle(occupant, done)


def _keys_between(line: Line, start: int, end: int) -> int:
    return sum(char_width(char) > 0 for char in line.text[start:end]) + max(end - max(len(line.text), start), 0)
