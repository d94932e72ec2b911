"""What TAMQ writes to a pane comes back through the pane's pipe. Marks around it let the watcher take it out."""

import os


class Marks:
    def __init__(self) -> None:
        # tmux ignores a DCS string that it does not know. The random part keeps workers from forging one.
        self._start = b"\x1bPtamq;" + os.urandom(6).hex().encode()
        self._held = b""  # may be the beginning of a mark
        self._skipping = False
        self.came_back: list[int] = []  # the numbers of the latest writes that have
        self.written = 0

    def around(self, data: bytes) -> bytes:
        self.written += 1
        return b"%s[\x1b\\%s%s]%d\x1b\\" % (self._start, data, self._start, self.written)

    def remove(self, data: bytes) -> bytes:
        """The bytes that are not TAMQ's own."""
        data, self._held = self._held + data, b""
        if b"\x1b" not in data:
            return b"" if self._skipping else data
        kept = []
        position = 0
        while (found := data.find(self._start, position)) >= 0 and (end := data.find(b"\x1b\\", found)) >= 0:
            if not self._skipping:
                kept.append(data[position:found])
            label, position = data[found + len(self._start) : end], end + 2
            self._skipping = label == b"["
            if label[1:].isdigit():
                self.came_back = [*self.came_back[-7:], int(label[1:])]
        if found < 0:
            last = data.rfind(b"\x1b", max(position, len(data) - len(self._start)))
            found = last if last >= 0 and self._start.startswith(data[last:]) else len(data)
        self._held = data[found:]
        return b"".join(kept) + (b"" if self._skipping else data[position:found])
