"""Failures that a user can act on. Each message names the cause and the fix."""

from collections.abc import Collection


class TamqError(Exception):
    exit_code = 1


class UsageError(TamqError):
    exit_code = 2


class TimedOut(TamqError):
    exit_code = 124


class OverLimit(TamqError):
    """Input past a limit of size or rate."""


class UnknownName(TamqError):
    """The search for the nearest known name is slow, so it is done only if the error is shown."""

    def __init__(self, kind: str, name: str, known: Collection[str], fix: str) -> None:
        self._kind, self._name, self._known, self._fix = kind, name, known, fix

    def __str__(self) -> str:
        from difflib import get_close_matches

        folded = {candidate.lower(): candidate for candidate in self._known}
        nearest = get_close_matches(self._name.lower(), folded, n=1, cutoff=0.5)
        hint = f" Did you mean '{folded[nearest[0]]}'?" if nearest else ""
        return f"unknown {self._kind} '{self._name}'.{hint} {self._fix}"
