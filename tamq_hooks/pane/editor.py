"""Waits for a line editor to draw what was typed, and has it draw its line again where that is needed."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tamq_hooks.pane.occupant import Kind, Occupant
from tamq_hooks.pane.watched import WatchedPane
from tamq_hooks.protocol.landmarks import has_standout

_ROOMY = 4000  # rows
_QUIET = 0.08  # seconds without output, after which an idle editor has drawn all
_KEYTIMEOUT = 0.4  # zsh's default
_PATIENCE = 1.5  # seconds for one step
_ALL_PATIENCE = 5  # and for all steps, well within what scripts/enter.py waits


class Editor:
    def __init__(self, pane: WatchedPane) -> None:
        self.pane = pane
        self._began = 0.0
        self._was_silent = False  # after this Enter, a remote zsh drew nothing for longer than an echo takes
        self._deaf_since: float | None = None  # the last output, when the editor last ignored a key
        self._cut_at = ""  # where the cursor was when a paste was opened again
        self.timed_out = False  # in the last wait

    @property
    def has_time(self) -> bool:
        return time.monotonic() < self._began + _ALL_PATIENCE

    @property
    def is_deaf(self) -> bool:
        """Whether it has ignored a key and drawn nothing since, as it does within a paste."""
        return self._deaf_since == self.pane.last_output

    @property
    def _may_cut_paste(self) -> bool:
        editing = self.pane.stream.editing
        return editing.active and editing.is_zsh and self.pane.control.info.version < (3, 4)

    def note_deafness(self) -> None:
        self._deaf_since = self.pane.last_output

    def begin(self, occupant: Occupant) -> None:
        """Let the occupant work through what was typed. Some take seconds over a long paste."""
        self._began, self._was_silent = time.monotonic(), False
        self.settle(occupant, quiet=0.01)
        pane = self.pane
        while self.timed_out and pane.stream.editing.active and self.has_time:
            if pane.occupant().is_asleep and not pane.tty.unread():
                break  # the output is some job's
            self.settle(occupant, quiet=0.01)
        pane.stream.editing.width = pane.tty.size().columns

    def settle(self, occupant: Occupant, done: Callable[[], bool] = lambda: False, quiet: float = _QUIET) -> bool:
        """Read output until `done`, or until the occupant has clearly finished with its input."""
        pane, self.timed_out = self.pane, False
        if occupant.kind is Kind.SHELL and not occupant.is_local_shell:
            quiet *= 5  # the echo comes over a network
            if self._may_cut_paste and quiet >= _KEYTIMEOUT:
                quiet += _KEYTIMEOUT  # a wait that may cut a paste must last until that shows
        will_read = occupant.kind is Kind.SHELL or pane.stream.editing.active or pane.tty.modes().is_line_editor
        end = min(time.monotonic() + (_PATIENCE if will_read else 0.1), self._began + _ALL_PATIENCE)
        while not done():
            if time.monotonic() > end:
                self.timed_out = True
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

        if self._may_cut_paste and not occupant.is_local_shell and not is_decided():
            self._was_silent = self.pane.last_output < self._began and not self.pane.pump(_KEYTIMEOUT - 0.1)
        if not (self.timed_out or self.is_deaf or self.settle(occupant, is_decided)):
            self.note_deafness()

    def has_cut_paste(self, occupant: Occupant, cursor_at_enter: str) -> bool:
        """Before 3.4, tmux holds an Enter inside a paste too. After KEYTIMEOUT, zsh takes the rest for typing."""
        control, stream = self.pane.control, self.pane.stream
        goes_on, self._cut_at = cursor_at_enter == self._cut_at, ""
        if goes_on:  # zsh has drawn nothing of the part after the last cut, and will soon give up on that too
            self.pane.wait(lambda: control.cursor() != cursor_at_enter, _PATIENCE, every=_QUIET)
            self.settle(occupant, quiet=0.01)
        shows_paste = self._may_cut_paste and stream.editing.highlights_paste(stream.drawing())
        return (goes_on or shows_paste or self._was_silent) and control.cursor() != cursor_at_enter

    def has_cut_paste_since(self, drawn: int) -> bool:
        """The same, for a cut after the drawing had so many bytes."""
        return self._may_cut_paste and has_standout(self.pane.stream.drawing()[drawn:])

    def reopen_paste(self) -> None:
        self._cut_at = self.pane.control.cursor()
        self.pane.control.note_cut_paste()

    @contextmanager
    def drawn_whole(self, occupant: Occupant, colon_was_typed: bool) -> Iterator[None]:
        """If a shell's line is clipped, or a job has printed into it, a taller terminal has it drawn again."""
        tty, stream = self.pane.tty, self.pane.stream
        rows, editing = tty.size().lines, stream.editing
        is_spoilt = editing.active and (editing.lost_address or (editing.overprint and colon_was_typed))
        if occupant.kind is not Kind.SHELL or not (is_spoilt or stream.may_be_clipped(rows)) or tty.is_stopped():
            yield
            return
        if editing.rows_at_risk:
            self.pane.write(b"\r\n" * (editing.rows_at_risk + 1))  # for the editor to wipe
        editing.expect_redraw()
        tty.set_rows(_ROOMY)
        try:
            self.settle(occupant, lambda: editing.lost_address and not stream.typed())
            yield
        finally:
            if tty.size().lines == _ROOMY:  # or the pane has been resized meanwhile
                tty.set_rows(rows)
            self.settle(occupant, lambda: bool(editing.overprint))
            editing.awaits_redraw = False

    def recover(self) -> None:
        """A watcher may have been killed while the terminal was taller than its pane."""
        control = self.pane.control
        if self.pane.tty.size().lines == _ROOMY:
            self.pane.tty.set_rows(int(control.tmux.show("#{pane_height}", control.id)))

    def move(self, occupant: Occupant, keys: bytes, has_arrived: Callable[[], bool]) -> None:
        """In the middle of a redraw the cursor may pass any place, so it must also stay there."""
        if self.press(occupant, keys, has_arrived):
            self.settle(occupant, quiet=0.01)
            if not self.timed_out:
                self.settle(occupant, has_arrived)

    def press(self, occupant: Occupant, keys: bytes, done: Callable[[], bool] = lambda: True) -> bool:
        if keys:
            self.pane.control.paste(keys, in_modes=True)
        return self.settle(occupant, done)
