"""The pane that a watcher looks after: its output, its terminal and its occupant."""

import os
import re
import select
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from tamq_hooks.protocol.address import is_routable
from tamq_hooks.system import atomic_write, process
from tamq_hooks.system.checkpoint import Checkpoint
from tamq_hooks.system.tty import WRITE_LIMIT, Tty
from tamq_hooks.tmux.client import TmuxError
from tamq_hooks.tmux.pane import PaneControl
from tamq_hooks.vt import insertion, split_echo
from tamq_hooks.vt.events import Event
from tamq_hooks.vt.prompts import Source
from tamq_hooks.vt.text import line_text
from tamq_hooks.watcher.occupant import Kind, Occupant, identify
from tamq_hooks.watcher.progress import Progress
from tamq_hooks.watcher.state import SavedState

PIPE = 0  # pipe-pane gives the pane's output on standard input
_RESIZE_SECONDS = _PROMPT_TIMEOUT = 1


class PipeClosed(Exception):
    """The pane is gone, or something else has taken its pipe."""


class Held(Exception):
    """Delivery has to wait. `poll` is for a reason whose end no output would announce."""

    def __init__(self, reason: str, poll: bool = False, retry_in: float | None = None) -> None:
        super().__init__(reason)
        self.reason, self.poll, self.retry_in = reason, poll, retry_in


class WatchedPane:
    def __init__(self, repo: str, control: PaneControl, checkpoint: Checkpoint, saved: SavedState) -> None:
        self.repo = repo
        self.control = control
        self.saved = saved
        self.stream = saved.stream
        self.last_output = 0.0  # This is when the program last printed. TAMQ's own writes do not count.
        self.on_events: Callable[[list[Event]], None] = lambda events: None
        self.before_addresses: Callable[[], None] = lambda: None
        self.while_waiting: Callable[[], None] = lambda: None
        self.checkpoint = checkpoint
        self._holding = False
        self._full_screen_since = -1.0
        self._tty_size = self._size = os.terminal_size((0, 0))
        self._resized_at = 0.0

    @property
    def tty(self) -> Tty:
        return Tty(self.control.info.tty)

    @property
    def progress(self) -> Progress:
        return Progress.parse(self.control.info.step)

    def set_progress(self, progress: Progress) -> None:
        self.control.set_step(str(progress))

    def occupant(self) -> Occupant:
        occupant = self._identify()
        if occupant.kind is Kind.NOTHING:  # A respawned pane has a new process and a new terminal.
            with suppress(TmuxError, OSError):  # A pane that has closed may still have last words to send.
                self.control.refresh()
            occupant = self._identify()
        self.stream.saw_shell(occupant.kind is Kind.SHELL)
        self.stream.is_relayed = occupant.is_relay
        return occupant

    def is_under_hook(self, occupant: Occupant) -> bool:
        """Whether input that the occupant leaves unread goes to a shell with the hook."""
        return self.stream.has_hook and occupant.shell == self.stream.marked_shell and not occupant.is_relay

    def note_size(self) -> None:
        if (size := self.tty.size()) != self._tty_size:
            self._tty_size, self._size, self._resized_at = size, size, time.monotonic()
            self.stream.width = max(size.columns, 2)

    def is_redrawing(self) -> bool:
        """Whether text that is printed now could be wiped by the shell, or be laid out for the wrong width."""
        return self.is_drawing_prompt() or self._is_being_resized()

    def is_drawing_prompt(self) -> bool:
        """Text between the rows of a prompt would be lost at the prompt's next redraw."""
        prompt = self.stream.prompt
        if not prompt or prompt.source is not Source.HOOK or time.monotonic() > prompt.changed_at + _PROMPT_TIMEOUT:
            return False
        occupant = self.occupant()
        is_at_rest = len(occupant.front) == 1 and occupant.is_asleep and not self.tty.modes().by_line
        if is_at_rest and self.catch_up() and prompt is self.stream.prompt and not prompt.is_over:
            prompt.changed_at = 0
        return bool(prompt.changed_at)

    def _is_being_resized(self) -> bool:
        """tmux tells the terminal of one resize at once, but of any that follows only up to half a second later."""
        self.note_size()
        if time.monotonic() - self._resized_at > _RESIZE_SECONDS:
            return False
        self._size = self.control.size()
        is_drawing = self.stream.prompt and self.occupant().shell_is_busy
        return self._size != self._tty_size or bool(is_drawing) or not self.catch_up()

    def _identify(self) -> Occupant:
        info = self.control.info
        return identify(process.family(info.pid), self.stream.full_screen, info.command, self.tty)

    def has_only_drawn_once(self) -> bool:
        """Whether a full-screen program has been silent since its first drawing, so that nothing typed shows."""
        return self.stream.full_screen and self.last_output - self._full_screen_since < 0.1

    def save(self) -> None:
        self.checkpoint.save(self.saved)

    def pump(self, timeout: float = 0) -> int:
        """Take in one piece of output, if it comes in time. Returns its size."""
        if not select.select([PIPE], [], [], max(timeout, 0))[0]:
            return 0
        try:
            data = self.checkpoint.read(PIPE)
        except ConnectionError:
            data = b""
        if not data:
            raise PipeClosed
        self.take_in(data)
        return len(data)

    def take_in(self, data: bytes) -> None:
        self.saved.unfed += self.saved.own_writes.remove(data)
        if not self._holding:
            output, self.saved.unfed = self.saved.unfed, b""
            if events := self._feed(output):
                self.on_events(events)
        self.save()

    def _feed(self, output: bytes) -> list[Event]:
        if not output:
            return []
        self.last_output = time.monotonic()
        if not self.stream.full_screen:
            self._full_screen_since = self.last_output
        if b":" in output or b"tamq;" in output:
            self.before_addresses()
        return self.stream.feed(output, self.last_output)

    def wait(self, condition: Callable[[], object], seconds: float, every: float = 0.001) -> bool:
        """Go on reading output until the condition holds. False if the time ran out first."""
        end = time.monotonic() + seconds
        while not condition():
            if (left := end - time.monotonic()) <= 0:
                return False
            self.pump(min(every, left, 0.5))
            self.while_waiting()
        return True

    def pause(self, seconds: float) -> None:
        self.wait(lambda: False, seconds, every=seconds)

    def catch_up(self) -> bool:
        """Take in everything that was printed before this moment."""
        if self.tty.is_stopped():
            return False
        number = self.write(b"")
        return self.wait(lambda: number in self.saved.own_writes.came_back, 2, every=2)

    def write(self, data: bytes, tag: int = 0) -> int:
        """Write to the screen, unseen by the stream. Returns the write's number."""
        marks = self.saved.own_writes
        is_empty = marks.written in marks.came_back and time.monotonic() - self.last_output > 0.05
        marked = marks.around(data, tag)
        # Half a write would show mail twice, and would hide the output after it from the stream.
        if not data or (is_empty and len(marked) <= WRITE_LIMIT):
            self.tty.write(marked)
        else:
            atomic_write.in_child(lambda: self.tty.write(marked))
        return marks.written

    def print_above(self, lines: list[str], tag: int = 0) -> None:
        self.note_size()
        self.write(insertion.above(lines, self.stream.drawing(), *self._size).encode(errors="replace"), tag)

    @contextmanager
    def holding_output(self, echo: bytes | re.Pattern[bytes], step: str | None = None) -> Iterator[None]:
        """Keep output from the stream until this echo of TAMQ's input is out of it, even across a kill."""
        self._holding, self.saved.echo, self.saved.echo_step = True, echo, step
        self.save()
        try:
            yield
        finally:
            self._holding, self.saved.echo = False, None
            self.take_in(b"")

    def cut(self, seconds: float = 1, ends_line: bool = False, surely_typed: bool = True) -> None:
        """Wait for that echo and drop it. With `ends_line` its line goes too, unless that is a worker's address."""
        saved, echo = self.saved, self.saved.echo
        assert echo is not None

        def span() -> tuple[int, int] | None:
            if isinstance(echo, bytes):
                start = saved.unfed.find(echo)
                return (start, start + len(echo)) if start >= 0 else None
            return match.span() if (match := echo.search(saved.unfed)) else None

        self.wait(lambda: span() or len(saved.unfed) > 1 << 20, seconds, every=seconds)
        if found := span():
            before, saved.unfed, saved.echo = saved.unfed[: found[0]], saved.unfed[found[1] :], None
            events = self._feed(before)
            if ends_line and not is_routable(line_text(self.stream.current_line())):
                self.stream.forget_line()
                self.stream.may_hold_draft = False
            if events:
                self.on_events(events)
        elif surely_typed and isinstance(echo, bytes):
            rest = split_echo.without_split(saved.unfed, echo)
            saved.unfed, saved.echo = saved.unfed if rest is None else rest, None
