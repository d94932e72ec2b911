"""The addresses that a program was given as input, and may print back."""

from tamq_hooks.protocol.text import fingerprint

_BURST_SECONDS = 5
_MOST_IN_BURST, _MOST_OLDER = 10_000, 3


class Given:
    def __init__(self) -> None:
        self._lines: list[int] = []
        self._last_added = 0.0

    def add(self, text: str, now: float) -> None:
        """A script may be far ahead of the program. Otherwise, one that has not echoed a line soon never will."""
        del self._lines[: -(_MOST_IN_BURST if now - self._last_added < _BURST_SECONDS else _MOST_OLDER)]
        self._lines.append(fingerprint(text))
        self._last_added = now

    def take(self, text: str) -> bool:
        """Whether this is such an echo. Each line has only one."""
        if not self._lines or (line := fingerprint(text)) not in self._lines:
            return False
        self._lines.remove(line)
        return True
