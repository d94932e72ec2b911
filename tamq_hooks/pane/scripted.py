"""Knows which lines `tmux send-keys` fed to the pane. Their echo looks just like a worker's output.

The after-send-keys hook keeps the keys in a pane option, and starts a process that pokes the watcher.
"""

import re
import time
from collections.abc import Callable
from contextlib import suppress

from tamq_hooks.pane.schedule import Timer
from tamq_hooks.pane.watched import WatchedPane
from tamq_hooks.protocol.events import Shown
from tamq_hooks.protocol.fed import UNKNOWN_KEY
from tamq_hooks.protocol.landmarks import may_matter
from tamq_hooks.terminal import process
from tamq_hooks.terminal.tmux import TmuxError, as_stored
from tamq_hooks.terminal.wiring import BETWEEN_CALLS, BETWEEN_KEYS, ENTER_KEYS

_ECHO_SECONDS = 0.4
_KEY_NAME = (
    r"(?:[CMS]-|\^)\S+|F\d+|KP\S+|0x\w+|BSpace|B?Tab|Escape|Up|Down|Left|Right|Home|End|[DI]C|Delete|Insert"
    r"|[NP]Page|Page(?:Up|Down)|Pg(?:Up|Dn)"
)


class Scripted:
    def __init__(self, pane: WatchedPane, was_poked: Callable[[], bool]) -> None:
        self.pane = pane
        self._was_poked = was_poked
        self._fed = pane.memory.fed
        self._server_children: set[int] = set()
        self.echo_wait = Timer()

    def fetch(self) -> None:
        self._take_in(self.pane.control.take_option("@tamq_fed", "@tamq_taken", self._label()))

    def recover(self) -> None:
        """A watcher may have been killed between a fetch and its next checkpoint."""
        taken = self.pane.control.tmux.show("#{@tamq_taken}", self.pane.control.id)
        if taken.startswith(self._label()):
            self._take_in(taken.removeprefix(self._label()))
        self.fetch()  # its poke may have gone with that watcher

    def expects_input(self, look_for_hook: bool = True) -> bool:
        # The hook's process exists before the echo does, and its poke is there before it ends.
        if (look_for_hook and self._server_has_forked()) | self._was_poked():
            with suppress(TmuxError, OSError):  # or the rest of the output that is being read would be lost
                self.fetch()
        self._fed.forget_old(time.monotonic())
        return self._fed.is_awaited(time.monotonic())

    def has_fed(self, start: str) -> bool:
        return self.expects_input() and self._fed.has_begun(start, time.monotonic())

    def claim(self, shown: Shown) -> list[str] | None:
        self.expects_input(look_for_hook=may_matter(shown.line.encode()))
        return self._fed.claim(shown, time.monotonic())

    def has_typed_colon(self) -> bool:
        return self.pane.control.has_unsubmitted_colon()

    def _label(self) -> str:
        return f"{self.pane.memory.since}/{self.pane.memory.fed_fetches}/"

    def _take_in(self, fed: str) -> None:
        self.pane.memory.fed_fetches += bool(fed)
        now = time.monotonic()
        for call in as_stored(fed, self.pane.control.info.version).split(BETWEEN_CALLS):
            self._fed.add([_typed_by(key) for key in call.split(BETWEEN_KEYS)], now)
        if self._fed.has_unsent(now):
            self.echo_wait.when_quiet(_ECHO_SECONDS, at_most=2)

    def _server_has_forked(self) -> bool:
        """Spares each block a call to tmux, which would take longer than the rest of its journey."""
        known, self._server_children = self._server_children, set(process.children(self.pane.control.info.server))
        return bool(self._server_children - known)


def _typed_by(key: str) -> str:
    if re.fullmatch(ENTER_KEYS, key, re.I):
        return "\n"
    return " " if key.lower() == "space" else UNKNOWN_KEY if re.fullmatch(_KEY_NAME, key, re.I) else key
