"""Checks and decodes the marks that the hooks in shell/ print: `KEY;PID.RANDOM;COUNT;KIND;LENGTH;TEXT`.

A file cannot pose as a shell. It lacks the pane's key, and a recording of the pane repeats counts that have been seen.
"""

import re
from typing import NamedTuple

_MARK = re.compile(rb"(\w+);((\d+)\.\d+);(\d+);([a-z]+);(\d+);(.*)", re.DOTALL)
_MOST_SHELLS = 200
_MOST_PIECES = 20_000  # enough for the largest message that the settings allow


class HookMark(NamedTuple):
    pid: int
    kind: str
    text: str | None = ""  # None if a piece is missing


class HookMarks:
    def __init__(self) -> None:
        self.key = b""
        self._counts: dict[bytes, int] = {}
        self._pieces: list[bytes] = []

    def read(self, payload: bytes) -> HookMark | None:
        """Returns None for a piece, and for a mark that is forged, replayed or damaged."""
        if not (match := _MARK.fullmatch(payload)):
            return None
        key, shell, pid, count, kind, length, text = match.groups()
        # A shell counts characters or bytes, as its locale has it.
        is_whole = int(length) in (len(text), len(text.decode(errors="surrogateescape")))
        if key != self.key or int(count) <= self._counts.get(shell, 0) or not is_whole:
            return None
        self._counts[shell] = int(count)
        if len(self._counts) > _MOST_SHELLS:
            del self._counts[next(iter(self._counts))]
        if kind == b"piece":
            self._pieces += [text] if len(self._pieces) < _MOST_PIECES else []
            return None
        pieces, self._pieces = self._pieces, []
        return HookMark(int(pid), kind.decode(), _decoded(pieces) if (text or b"0") == b"%d" % len(pieces) else None)


def _decoded(pieces: list[bytes]) -> str:
    data = re.sub(rb"%([0-9A-F]{2})", lambda code: bytes([int(code[1], 16)]), b"".join(pieces))
    return data.decode(errors="surrogateescape")
