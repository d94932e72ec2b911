"""Knows which lines `tmux send-keys` fed to the pane. Their echo looks just like a worker's output.

The after-send-keys hook keeps the keys in a pane option, and starts a process that pokes the watcher.
"""

import re
import time
from collections.abc import Callable
from contextlib import suppress

from tamq_hooks.pane.watched import WatchedPane
from tamq_hooks.protocol.prompts import Typed
from tamq_hooks.terminal import process
from tamq_hooks.terminal.tmux import TmuxError, as_stored
from tamq_hooks.terminal.wiring import BETWEEN_CALLS, BETWEEN_KEYS, ENTER_KEYS

_ENTER_SECONDS = 5  # an Enter that no line has claimed by then went to something else
_ECHO_SECONDS = 0.4


class Scripted:
    def __init__(self, pane: WatchedPane, was_poked: Callable[[], bool]) -> None:
        self.pane = pane
        self._was_poked = was_poked
        self._fed = pane.memory.fed
        self._server_children: set[int] = set()
        self.unclaimed_at: float | None = None  # when to give up waiting for an echo

    def fetch(self) -> None:
        self._take_in(self.pane.control.take_option("@tamq_fed", "@tamq_taken", self._label()))

    def recover(self) -> None:
        """A watcher may have been killed between a fetch and its next checkpoint."""
        taken = self.pane.control.tmux.show("#{@tamq_taken}", self.pane.control.id)
        if taken.startswith(self._label()):
            self._take_in(taken.removeprefix(self._label()))
        if self._fed.enters:
            self.unclaimed_at = time.monotonic() + _ECHO_SECONDS
        self.fetch()  # its poke may have gone with that watcher

    def _label(self) -> str:
        return f"{self.pane.memory.since}/{self._fed.fetches}/"

    def _take_in(self, fed: str) -> None:
        self._fed.fetches += bool(fed)
        for call in as_stored(fed, self.pane.control.info.version).split(BETWEEN_CALLS):
            keys = ("\n" if re.fullmatch(ENTER_KEYS, key, re.I) else key for key in call.split(BETWEEN_KEYS))
            for piece in re.split(r"(?i)(?<=[\r\n])|\0(?= {0,3}(?:to|cmd):)", "\0".join(keys)):
                if re.match(r"(?i)\0* {0,3}(to|cmd):", piece):
                    self._fed.texts.append(piece.replace("\0Space\0", " ").replace("\0", "").strip())
                if piece.endswith(("\r", "\n")):
                    self._fed.enters.append(time.monotonic())
                    self.unclaimed_at = time.monotonic() + _ECHO_SECONDS
        del self._fed.texts[:-1000]

    def expects_input(self, look_for_hook: bool = True) -> bool:
        # The hook's process exists before the echo does, and its poke is there before it ends.
        if (look_for_hook and self._server_has_forked()) | self._was_poked():
            with suppress(TmuxError, OSError):  # or the rest of the output that is being read would be lost
                self.fetch()
        self._fed.enters = [at for at in self._fed.enters if time.monotonic() - at < _ENTER_SECONDS]
        return bool(self._fed.enters)

    def is_input(self, typed: Typed | None, finished: bool) -> bool:
        """Whether this line was fed. An editor that has just finished it shows that it was input at all."""
        if not self.expects_input(look_for_hook=bool(typed)):
            return False
        text = typed and self._fed_text(typed.text)
        stream = self.pane.stream
        any_prompt_will_do = not stream.in_shell or (finished and not stream.editing.prompt())
        if typed and (text or finished) and (typed.likely or (text and any_prompt_will_do)):
            self._claim(text)
            return True
        if finished and len(self._fed.enters) > len(self._fed.texts):
            self._fed.enters.pop(0)
        return False

    def has_typed_colon(self) -> bool:
        return self.pane.control.has_unsubmitted_colon()

    def unclaimed(self) -> list[str]:
        """Fed and entered lines that never came back as such."""
        self.unclaimed_at = None
        return self._fed.texts[-len(self._fed.enters) :] if self._fed.enters else []

    def forget(self) -> None:
        self._fed.texts, self._fed.enters = [], []

    def _fed_text(self, line: str) -> str | None:
        # Only the start is compared: keys may have edited the rest, and tmux escapes some of what it prints.
        letters = "".join(line.split())
        heads = ((text, "".join(re.split(r"[^ -\[\]-~]|[$;]", text)[0].split())) for text in self._fed.texts)
        return next((text for text, head in heads if letters.startswith(head[: head.find(":") + 4])), None)

    def _claim(self, text: str | None) -> None:
        self._fed.enters.pop(0)
        if text:
            self._fed.texts.remove(text)

    def _server_has_forked(self) -> bool:
        """Spares each block a call to tmux, which would take longer than the rest of its journey."""
        if not process.HAS_PROC:
            return True
        known, self._server_children = self._server_children, set(process.children(self.pane.control.info.server))
        return bool(self._server_children - known)
