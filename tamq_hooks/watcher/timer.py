"""A watcher's timers. With none set, it sleeps until the pane prints or someone pokes it."""

import time


class Timer:
    def __init__(self) -> None:
        self.at: float | None = None
        self._latest: float | None = None

    def within(self, seconds: float) -> None:
        """Fire in this time, or sooner if that was asked for already."""
        at = time.monotonic() + seconds
        self._latest = at if self._latest is None else min(self._latest, at)
        self.at = at if self.at is None else min(self.at, at)

    def when_quiet(self, seconds: float, at_most: float) -> None:
        """Fire once this has not been called for `seconds`, but `at_most` after the first call."""
        now = time.monotonic()
        self._latest = now + at_most if self._latest is None else min(self._latest, now + at_most)
        self.at = min(now + seconds, self._latest)

    def fires(self) -> bool:
        if self.at is None or self.at > time.monotonic():
            return False
        self.at = self._latest = None
        return True


def seconds_until(*moments: float | None) -> float | None:
    first = min((moment for moment in moments if moment is not None), default=None)
    return None if first is None else max(first - time.monotonic(), 0)
