"""Limits on one pane's worker: the lines that it may send, and the refusals that it may leave behind."""

import time
from collections import Counter

from tamq_hooks.errors import OverLimit
from tamq_hooks.store.store import Store

_BURST = 20  # This many refusals of one kind are reported in a row.
_REFILL_SECONDS = 60  # After a burst, one more is reported for each stretch of this length.
_FIRST_SUMMARY_SECONDS = 2
_SLOWEST_SUMMARY_SECONDS = 600


class LineBudget:
    """A watcher keeps one in its saved state, so it holds only plain values."""

    def __init__(self) -> None:
        self._spent: dict[int, int] = {}  # Lines are counted by the second, so this does not grow with the rate.
        self._repaid_at: dict[str, float] = {}  # Each kind of refusal has its whole burst again at this time.
        self._left_out: Counter[str] = Counter()
        self._summary_at = 0.0
        self._summary_gap = _FIRST_SUMMARY_SECONDS

    def spend(self, lines: int, per_minute: int, now: float) -> None:
        second = int(now)
        if second not in self._spent:
            self._spent = {then: spent for then, spent in self._spent.items() if then > second - 60} | {second: 0}
        if sum(self._spent.values()) + lines > per_minute:
            raise OverLimit(f"this worker is past lines_per_minute ({per_minute}); wait a minute, or raise the setting")
        self._spent[second] += lines

    def has_room(self, kind: str = "message.rejected") -> bool:
        return self._repaid_at.get(kind, 0) - time.monotonic() <= (_BURST - 1) * _REFILL_SECONDS

    def allows_refusal(self, kind: str = "message.rejected") -> bool:
        """Whether to report one more refusal of this kind: an event's name, or "notice". If not, it is counted."""
        now = time.monotonic()
        if self.has_room(kind):
            self._repaid_at[kind] = max(self._repaid_at.get(kind, 0), now) + _REFILL_SECONDS
            return True
        if not self._left_out:
            # Summaries come more and more seldom while a flood lasts, or they would be a flood themselves.
            is_new_flood = now - self._summary_at > _SLOWEST_SUMMARY_SECONDS
            longer = min(2 * self._summary_gap, _SLOWEST_SUMMARY_SECONDS)
            self._summary_gap = _FIRST_SUMMARY_SECONDS if is_new_flood or not self._summary_at else longer
            self._summary_at = now + self._summary_gap
        self._left_out[kind] += 1
        return False

    def record_left_out(self, store: Store, repo: str, at_once: bool = False) -> float | None:
        """Record how many refusals were only counted. If that is not due yet, return the seconds until it is."""
        if self._left_out and not at_once and (wait := self._summary_at - time.monotonic()) > 0:
            return wait
        for kind, count in self._left_out.items():
            store.record("refusals.omitted", {"from": repo, "kind": kind, "count": count})
        self._left_out.clear()
        return None
