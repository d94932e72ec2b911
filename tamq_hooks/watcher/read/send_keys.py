"""Fetches the lines that `tmux send-keys` fed to the pane away from a hooked prompt.

The after-send-keys hook keeps the keys in a pane option, and starts a process that pokes the watcher.
"""

import re
import time
from collections.abc import Callable

from tamq_hooks.store.error_log import logged
from tamq_hooks.system import process
from tamq_hooks.tmux.bindings import BETWEEN_CALLS, BETWEEN_KEYS, CANCEL_KEYS, ENTER_KEYS
from tamq_hooks.tmux.client import TmuxError, as_stored
from tamq_hooks.tmux.options import PaneOption
from tamq_hooks.vt.fed_lines import CANCEL, ERASE, UNKNOWN_KEY
from tamq_hooks.watcher.pane import WatchedPane
from tamq_hooks.watcher.timer import Timer

_ECHO_SECONDS = 0.4
_OTHER_KEYS = (
    r"(?:[CMS]-|\^)\S+|F\d+|KP\S+|0x\w+|B?Tab|Escape|Up|Down|Left|Right|Home|End|[DI]C|Delete|Insert"
    r"|[NP]Page|Page(?:Up|Down)|Pg(?:Up|Dn)"
)
_KEYS = {ENTER_KEYS: "\n", "Space": " ", "BSpace": ERASE, CANCEL_KEYS: CANCEL, _OTHER_KEYS: UNKNOWN_KEY}


class SendKeys:
    def __init__(self, pane: WatchedPane, was_poked: Callable[[], bool]) -> None:
        self.pane = pane
        self._was_poked = was_poked
        self._server_children: set[int] = set()
        self.echo_wait = Timer()

    def fetch(self) -> None:
        self._take_in(self.pane.control.take_option(PaneOption.FED, PaneOption.TAKEN, self._label()))

    def fetch_if_fed(self) -> None:
        """A call to tmux would take longer than the rest of a block's journey, so it is made only if need be.

        The hook's process exists before the echo does, and its poke is there before that process ends.
        """
        known, self._server_children = self._server_children, set(process.children(self.pane.control.info.server))
        if self._was_poked() or self._server_children - known:
            with logged("fetching fed keys", TmuxError, OSError):
                self.fetch()

    def recover(self) -> None:
        """A watcher may have been killed between a fetch and its next checkpoint."""
        taken = self.pane.control.option(PaneOption.TAKEN)
        if taken.startswith(self._label()):
            self._take_in(taken.removeprefix(self._label()))
        self.fetch()  # Its poke may have gone with that watcher.

    def _label(self) -> str:
        return f"{self.pane.saved.since}/{self.pane.saved.fed_fetches}/"

    def _take_in(self, keys: str) -> None:
        self.pane.saved.fed_fetches += bool(keys)
        fed = self.pane.stream.fed
        for call in as_stored(keys, self.pane.control.info.version).split(BETWEEN_CALLS):
            fed.add([_typed_by(key) for key in call.split(BETWEEN_KEYS)], time.monotonic())
        if fed.has_unsent() or fed.has_garbled_line:
            self.echo_wait.when_quiet(_ECHO_SECONDS, at_most=2)


def _typed_by(key: str) -> str:
    return next((typed for names, typed in _KEYS.items() if re.fullmatch(names, key, re.I)), key)
