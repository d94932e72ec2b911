"""What other processes share with a repo's watcher: its wake-up FIFO, its report, and notes for its pane."""

import fcntl
import json
import os
import termios
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from tamq_hooks.protocol.message import Message, Mode, Policy
from tamq_hooks.store import files, wake
from tamq_hooks.store.error_log import logged
from tamq_hooks.store.paths import watcher_lock

ANSWER_SECONDS = 2  # A watcher that leaves its FIFO unread for this long is stopped or stuck.
CHAIN_SECONDS = 60
_DEEP = 4  # A request, its answer and the thanks for it take fewer hops than this.


class Report(NamedTuple):
    """What a watcher says about its pane. It holds only while the repo is watched."""

    socket: str = ""
    pane: str = ""
    server: int = 0  # The tmux server's pid is kept because pane ids repeat from one server to the next.
    pid: int = 0
    mode: Mode = Mode.OUTPUT
    policy: Policy = Policy.TERMINAL_WRITE
    occupant: str = ""
    reason: str | None = None  # This says why mail is held.
    warning: str | None = None
    guide_files: Sequence[str] | None = None  # The pane's agent reads these by itself. None means no agent.


class Endpoint:
    def __init__(self, root: str, repo: str) -> None:
        self.repo = repo
        self.watcher_lock = watcher_lock(root, repo)
        self.folder = self.watcher_lock.rpartition("/")[0]
        self.fifo = f"{self.folder}/wake"
        self.notes_folder = f"{self.folder}/notes"
        self.spares_folder = f"{self.folder}/blanks"
        self.paste_lock = f"{self.folder}/paste.lock"
        self.crash_log = f"{self.folder}/crash.log"

    def wake(self, request: str = "") -> bool:
        return wake.poke(self.fifo, f"{request}\n".encode())

    def is_watched(self) -> bool:
        """Whether a watcher has the FIFO open. `unresponsive` tells whether it also reads it."""
        return wake.poke(self.fifo, b"")

    def unread_for(self) -> float | None:
        """The seconds since the last write to the FIFO, or None if its watcher has read everything."""
        with suppress(FileNotFoundError):
            fd = os.open(self.fifo, os.O_RDONLY | os.O_NONBLOCK)
            try:
                if any(fcntl.ioctl(fd, termios.FIONREAD, bytes(4))):
                    return time.time() - os.fstat(fd).st_mtime
            finally:
                os.close(fd)
        return None

    def has_watcher(self) -> bool:
        """Whether a watcher runs, is being started again, or has yet to finish."""
        return files.is_locked(self.watcher_lock)

    def report(self) -> Report:
        with suppress(ValueError, TypeError):
            report = Report(**json.loads(files.read(f"{self.folder}/report")))
            return report._replace(mode=Mode(report.mode), policy=Policy(report.policy))
        return Report()

    def publish(self, report: Report) -> None:
        self._write("report", json.dumps(report._asdict()))

    def tell_of_failure(self, message: Message) -> None:
        """Tell this repo that its message failed: now, or when it next has a window or reads its inbox."""
        with logged("leaving word of a failed message", OSError):
            files.make_folder(self.notes_folder)
            try:
                files.replace(self._note_path(message), message.failure().encode(errors="replace"))
            except OSError:  # A full disk still takes an empty file, whose name says enough.
                files.write(self._note_path(message), b"")
        self.wake("notes")

    def leave_note(self, message_id: str, text: str) -> None:
        """Tell this repo something else about its message. A second note replaces one that is still unread."""
        with logged("leaving a note", OSError):
            files.make_folder(self.notes_folder)
            files.replace(f"{self.notes_folder}/turn.{message_id}.note", text.encode(errors="replace"))
        self.wake("notes")

    def forget_failure(self, message: Message) -> None:
        files.remove(self._note_path(message))

    @contextmanager
    def notes(self) -> Iterator[list[str]]:
        """What this repo has yet to be told. It is forgotten only if the block ends well."""
        names = sorted(name for name in files.names(self.notes_folder) if name.endswith(".note"))
        yield [self._read_note(name) for name in names]
        for name in names:
            files.remove(f"{self.notes_folder}/{name}")

    def take_notes(self) -> list[str]:
        with self.notes() as notes:
            return notes

    def hops_so_far(self) -> int:
        """The length of the chain that a message from this repo would continue."""
        return max(self._chain())

    def extend_chain(self, hops: int) -> None:
        # A loop that branches, as through @all, grows wide and stays short. So each deep message in a row counts too.
        deep_in_a_row = self._chain()[1] + 1 if hops >= _DEEP else 0
        # A full disk must not stop a delivery. It stops loops by itself, since nothing can be sent.
        with logged("counting hops", OSError):
            self._write("chain", f"{hops} {deep_in_a_row} {time.monotonic()}")

    def renew_chain(self) -> None:
        """The turn that is about to send has only talked, so it is the next hop however long it took."""
        with logged("counting hops", OSError):
            if counts := files.read(f"{self.folder}/chain").decode(errors="replace").rpartition(" ")[0]:
                self._write("chain", f"{counts} {time.monotonic()}")

    def _chain(self) -> tuple[int, int]:
        with suppress(ValueError):
            hops, deep_in_a_row, when = files.read(f"{self.folder}/chain").split()
            # The monotonic clock is one for all processes, and starts again at boot.
            if 0 <= time.monotonic() - float(when) <= CHAIN_SECONDS:
                return int(hops), int(deep_in_a_row)
        return 0, 0

    def end_chain(self) -> None:
        with logged("ending a chain of hops", OSError):
            files.remove(f"{self.folder}/chain")

    def resumed_through(self) -> int:
        """Messages up to this `seq` are past the loop breaker."""
        return int(files.read(f"{self.folder}/resumed") or 0)

    def resume(self, seq: int) -> None:
        self._write("resumed", str(seq))
        self.end_chain()
        self.wake()

    def _note_path(self, message: Message) -> str:
        return f"{self.notes_folder}/{message.seq}.{message.id}.note"

    def _read_note(self, name: str) -> str:
        message_id = name.removesuffix(".note").partition(".")[2]
        text = files.read(f"{self.notes_folder}/{name}").decode(errors="replace")
        return text or f"{message_id} failed; `tamq inspect {message_id}` says why"

    def _write(self, name: str, text: str) -> None:
        files.make_folder(self.folder)
        files.replace(f"{self.folder}/{name}", text.encode(errors="replace"))


def unresponsive(endpoints: Iterable[Endpoint]) -> set[str]:
    """The repos whose watcher is alive and does not take its turns.

    A watcher empties its FIFO on every turn and ignores lines that it does not know. So it needs no heartbeat:
    all are sent a line at once, and those that leave it unread are stuck. An old unread line spares the wait.
    """
    start = time.monotonic()
    waiting = [e for e in endpoints if e.is_watched() and (e.unread_for() is not None or e.wake("ping"))]
    while waiting:
        waited = time.monotonic() - start
        time.sleep(min(0.0005 + waited / 4, 0.05))
        ages = {endpoint: age for endpoint in waiting if (age := endpoint.unread_for()) is not None}
        waiting = list(ages)
        # A write reaches the FIFO a moment before its time does, so an age is not believed at once.
        if waited > ANSWER_SECONDS or (waited > 0.02 and all(age > ANSWER_SECONDS for age in ages.values())):
            break
    return {endpoint.repo for endpoint in waiting}
