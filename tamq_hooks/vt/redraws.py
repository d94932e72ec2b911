"""Tells a block that a program paints again from one that it sends again."""

from array import array

from tamq_hooks.vt.text import fingerprint

_REMEMBERED = 1000
_REPAINT_SECONDS = 1.0  # A program that is silent this long has finished its repaint.


class Redraws:
    def __init__(self) -> None:
        self.line = 0  # how many lines down the cursor is
        self._shown = array("q")  # Lines and fingerprints alternate. An array adds little to a checkpoint.
        self._wiped: list[int] = []  # the blocks that a repaint may bring back
        self.last_output = 0.0

    def output_at(self, now: float) -> None:
        if now - self.last_output > _REPAINT_SECONDS:
            self._wiped.clear()
        self.last_output = now

    @property
    def remembers_blocks(self) -> bool:
        return bool(self._shown)

    def went_up(self, rows: int | None) -> None:
        """The cursor went up, or with None to the top: what is below it may now be drawn again."""
        self.line = 0 if rows is None else max(self.line - rows, 0)
        while self._shown and self._shown[-2] >= self.line:
            self._wiped.append(self._shown[-1])
            del self._shown[-2:]
        del self._wiped[:-_REMEMBERED]

    def is_redraw(self, text: str, line: int) -> bool:
        block = fingerprint(text)
        self._shown.extend((line, block))
        del self._shown[: -2 * _REMEMBERED]
        if block not in self._wiped:
            return False
        self._wiped.remove(block)
        return True
