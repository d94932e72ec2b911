"""Knows which lines `tmux send-keys` fed to the pane. Their echo looks just like a worker's output.

The after-send-keys hook keeps the keys in a pane option, and starts a process that pokes the watcher.
"""

import re
import time
from collections.abc import Callable

from tamq_hooks.pane.watched import WatchedPane
from tamq_hooks.protocol.prompts import Typed
from tamq_hooks.terminal import process
from tamq_hooks.terminal.tmux import as_stored
from tamq_hooks.terminal.wiring import BETWEEN_CALLS, BETWEEN_KEYS, ENTER_KEYS

_ENTER_SECONDS = 5  # an Enter that no line has claimed by then went to something else
_ECHO_SECONDS = 0.4


class Scripted:
    def __init__(self, pane: WatchedPane, was_poked: Callable[[], bool]) -> None:
        self.pane = pane
        self._was_poked = was_poked
        self._texts: list[str] = []  # each begins with an address
        self._enters: list[float] = []
        self._server_children: set[int] = set()
        self.unclaimed_at: float | None = None  # when to give up waiting for an echo

    def fetch(self) -> None:
        fed = as_stored(self.pane.control.take_option("@tamq_fed"), self.pane.control.info.version)
        for call in fed.split(BETWEEN_CALLS):
            keys = ("\n" if re.fullmatch(ENTER_KEYS, key, re.I) else key for key in call.split(BETWEEN_KEYS))
            for piece in re.split(r"(?i)(?<=[\r\n])|\0(?= {0,3}(?:to|cmd):)", "\0".join(keys)):
                if re.match(r"(?i)\0* {0,3}(to|cmd):", piece):
                    self._texts.append(piece.replace("\0Space\0", " ").replace("\0", "").strip())
                if piece.endswith(("\r", "\n")):
                    self._enters.append(time.monotonic())
                    self.unclaimed_at = time.monotonic() + _ECHO_SECONDS
        del self._texts[:-1000]

    def judge(self, typed: Typed | None, finished: bool) -> bool:
        """Whether this line was fed. An editor that has just finished it shows that it was input at all."""
        # The hook's process exists before the echo does, and its poke is there before it ends.
        if self._server_has_forked() | self._was_poked():
            self.fetch()
        self._enters = [at for at in self._enters if time.monotonic() - at < _ENTER_SECONDS]
        if not self._enters:
            return False
        text = typed and self._fed_text(typed.text)
        if typed and (text or finished) and (typed.likely or (text and not self.pane.stream.in_shell)):
            self._claim(text)
            return True
        if finished and len(self._enters) > len(self._texts):
            self._enters.pop(0)
        return False

    def unclaimed(self) -> list[str]:
        """Fed and entered lines that never came back as such."""
        self.unclaimed_at = None
        return self._texts[-len(self._enters) :] if self._enters else []

    def forget(self) -> None:
        self._texts, self._enters = [], []

    def _fed_text(self, line: str) -> str | None:
        # Only the start is compared: keys may have edited the rest, and tmux escapes some of what it prints.
        letters = "".join(line.split())
        heads = ((text, "".join(re.split(r"[^ -\[\]-~]|[$;]", text)[0].split())) for text in self._texts)
        return next((text for text, head in heads if letters.startswith(head[: head.find(":") + 4])), None)

    def _claim(self, text: str | None) -> None:
        self._enters.pop(0)
        if text:
            self._texts.remove(text)

    def _server_has_forked(self) -> bool:
        """Spares each block a call to tmux, which would take longer than the rest of its journey."""
        if not process.HAS_PROC:
            return True
        known, self._server_children = self._server_children, set(process.children(self.pane.control.info.server))
        return bool(self._server_children - known)
