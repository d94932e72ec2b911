"""The limit on how many lines of messages one worker may send in a minute."""

from tamq_hooks.errors import OverLimit


class LineBudget:
    def __init__(self) -> None:
        self._spent: dict[int, int] = {}  # lines by the second, so its size does not grow with the rate

    def spend(self, lines: int, per_minute: int, now: float) -> None:
        second = int(now)
        if second not in self._spent:
            self._spent = {then: spent for then, spent in self._spent.items() if then > second - 60} | {second: 0}
        if sum(self._spent.values()) + lines > per_minute:
            raise OverLimit(f"this worker is past lines_per_minute ({per_minute}); wait a minute, or raise the setting")
        self._spent[second] += lines
