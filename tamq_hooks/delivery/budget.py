"""The limit on how many lines of messages one worker may send in a minute."""

from collections import deque

from tamq_hooks.errors import OverLimit


class LineBudget:
    def __init__(self) -> None:
        self._spent: deque[list[int]] = deque()  # [second, lines], so its size does not grow with the rate

    def spend(self, lines: int, per_minute: int, now: float) -> None:
        second = int(now)
        while self._spent and self._spent[0][0] <= second - 60:
            self._spent.popleft()
        if sum(spent for _, spent in self._spent) + lines > per_minute:
            raise OverLimit(f"this worker is past lines_per_minute ({per_minute}); wait a minute, or raise the setting")
        if not self._spent or self._spent[-1][0] != second:
            self._spent.append([second, 0])
        self._spent[-1][1] += lines
