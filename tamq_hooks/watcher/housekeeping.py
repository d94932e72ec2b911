"""Indexes what is new, mends the spool, acts on deadlines and updates the status line.

Any of these can take long, so they run in a thread, and reading and delivery go on meanwhile.
"""

import threading
from collections.abc import Callable
from contextlib import closing

from tamq_hooks.mail import lifecycle
from tamq_hooks.status import status_line
from tamq_hooks.store.error_log import logged
from tamq_hooks.store.history import History
from tamq_hooks.store.settings import Settings
from tamq_hooks.store.store import Store
from tamq_hooks.tmux.client import Tmux
from tamq_hooks.watcher.timer import Timer


class Housekeeping:
    def __init__(self, root: str, tmux: Tmux, settings: Callable[[], Settings], on_end: Callable[[], object]) -> None:
        # The thread's tmux clients must not inherit the paste lock, nor its changes share a store with the loop's.
        self._store, self._tmux = Store(root), Tmux(tmux.socket, tmux.program)
        self._settings, self._on_end = settings, on_end
        self._thread: threading.Thread | None = None
        self._is_wanted_again = False
        self._outcome: float | Exception | None = None  # the seconds until the next deadline, or a fault of ours
        self.has_ended = False
        self.timer = Timer()

    def soon(self) -> None:
        self.timer.when_quiet(0.1, at_most=2)

    def start(self) -> None:
        if self._thread:
            self._is_wanted_again = True
        else:
            self._thread = threading.Thread(target=self._run, args=(self._settings(),), daemon=True)
            self._thread.start()

    def collect(self) -> None:
        """Take in the outcome of a round that has ended."""
        self._thread, self.has_ended, outcome, self._outcome = None, False, self._outcome, None
        if isinstance(outcome, Exception):
            raise outcome
        if self._is_wanted_again or outcome is not None:
            self.timer.within(0 if self._is_wanted_again else outcome or 0)
        self._is_wanted_again = False

    def run_now(self, timeout: float = 1) -> None:
        """Wait for one whole round, but not for a rebuild."""
        for _ in range(1 + bool(self._thread)):
            self.start()
            assert self._thread
            self._thread.join(timeout)
            if self._thread.is_alive():
                return
            self.collect()

    def _run(self, settings: Settings) -> None:
        try:
            with logged("housekeeping", OSError), closing(History(self._store)) as history:
                self._outcome = lifecycle.refresh(history, settings)
                status_line.publish(history, self._tmux)
        except Exception as error:
            self._outcome = error
        self.has_ended = True
        self._on_end()
