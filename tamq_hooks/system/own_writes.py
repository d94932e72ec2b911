"""What TAMQ writes to a pane comes back through the pane's pipe. Marks around it let the watcher take it out.

Linux keeps a write whole, so one mark opens it and another closes it. macOS lets a worker's output into the
middle of a write. There a write goes in short pieces, and the mark before each gives its length and checksum,
which tell its bytes from the worker's even after the watcher that wrote it was killed.
"""

import os
import re
from binascii import crc32

from tamq_hooks.store.error_log import record
from tamq_hooks.system import tty
from tamq_hooks.vt.text import ESCAPE

_END = b"\x1b\\"
_PIECE_TEXT = tty.WRITE_PIECE - 72  # The rest of a piece is for its mark.
_PIECE_LABEL = rb"=(\d+);(\d+);(\d+);(\d+)"  # the length, the checksum, and in a last piece the number and the tag
_LONGEST_INTERRUPTION = 1 << 20


class OwnWrites:
    def __init__(self) -> None:
        # tmux ignores a DCS string that it does not know. The random part keeps workers from forging one.
        self._start = b"\x1bPtamq;" + os.urandom(6).hex().encode()
        self._held = b""  # These bytes may be the beginning of a mark or of a piece.
        self._skipping = False
        self.came_back: list[int] = []  # These are the numbers of the latest writes that came back whole.
        self.written = 0
        self.last_tag = 0  # This is the tag of the latest write that had one and came back whole.

    def around(self, data: bytes, tag: int = 0) -> bytes:
        self.written += 1
        if not tty.IS_MACOS:
            return b"%s[%s%s%s]%d;%d%s" % (self._start, _END, data, self._start, self.written, tag, _END)
        # The terminal may add a CR to a newline, which would spoil the checksum. ESC D moves down just the same.
        *texts, last = _split(data.replace(tty.PIECE_END, b"").replace(b"\n", b"\x1bD"))
        return b"".join([*(self._piece(text, 0, 0) for text in texts), self._piece(last, self.written, tag)])

    def remove(self, data: bytes) -> bytes:
        """The bytes that are not TAMQ's own."""
        data, self._held = self._held + data, b""
        if b"\x1b" not in data:
            return b"" if self._skipping else data
        kept = []
        position = 0
        while (found := data.find(self._start, position)) >= 0 and (end := data.find(_END, found)) >= 0:
            if not self._skipping:
                kept.append(data[position:found])
            label, position = data[found + len(self._start) : end], end + len(_END)
            self._skipping = label == b"["
            if fields := re.fullmatch(rb"\](\d+);(\d+)", label):
                self._note_return(*map(int, fields.groups()))
            elif label.startswith(b"=") and (fields := re.fullmatch(_PIECE_LABEL, label)):
                if not (rest := self._after_piece(data, position, *map(int, fields.groups()))):
                    position = found
                    break
                kept.append(rest[0])
                position = rest[1]
        if found < 0:
            last = data.rfind(b"\x1b", max(position, len(data) - len(self._start)))
            found = last if last >= 0 and self._start.startswith(data[last:]) else len(data)
        self._held = data[found:]
        return b"".join(kept) + (b"" if self._skipping else data[position:found])

    def _piece(self, text: bytes, number: int, tag: int) -> bytes:
        return b"%s=%d;%d;%d;%d%s%s%s" % (self._start, len(text), crc32(text), number, tag, _END, text, tty.PIECE_END)

    def _after_piece(self, data: bytes, start: int, size: int, checksum: int, *mark: int) -> tuple[bytes, int] | None:
        """The worker's bytes inside the piece at `start`, and where the piece ends. None while more is to come."""
        following = data.find(self._start, start)
        limit = len(data) if following < 0 else following
        end = start + size - 1
        while (end := data.find(tty.PIECE_END, end + 1, limit)) >= 0:
            extra = end - start - size
            for cut in range(start, start + size + 1):
                if crc32(data[cut + extra : end], crc32(data[start:cut])) == checksum:
                    self._note_return(*mark)
                    return data[cut : cut + extra], end + 1
        if following < 0 and limit - start < _LONGEST_INTERRUPTION:
            return None
        # Ctrl-C threw the piece's end away, or it was interrupted twice. A mix of two texts must not be sent.
        record("reading output that was mixed with TAMQ's own", ValueError())
        self._note_return(*mark)
        return b"", limit

    def _note_return(self, number: int, tag: int) -> None:
        self.last_tag = tag or self.last_tag
        if number:
            self.came_back = [*self.came_back[-7:], number]


def _split(data: bytes) -> list[bytes]:
    """A mark goes between the parts, so none ends inside a character or an escape sequence."""
    parts, start = [], 0
    while len(data) - start > _PIECE_TEXT:
        end = start + _PIECE_TEXT
        for escape in re.compile(ESCAPE.encode()).finditer(data, start):
            if escape.end() > end:
                end = min(end, escape.start()) if escape.start() > start else escape.end()
                break
        while end < len(data) and data[end] & 0xC0 == 0x80:
            end += 1
        parts.append(data[start:end])
        start = end
    return [*parts, data[start:]]
