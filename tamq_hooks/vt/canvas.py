"""Just enough of a terminal to follow a line editor from its prompt on. Row 0 is the prompt's first row."""

import re
from typing import NamedTuple

from tamq_hooks.vt.cells import char_width
from tamq_hooks.vt.text import ESCAPE

_TOKEN = re.compile(rf"{ESCAPE}|[\x00-\x1f\x7f]|[^\x00-\x1f\x7f]+")
_CUT_ESCAPE = re.compile(r"\x1b\[[0-?]*\Z")
_CSI = re.compile(r"\x1b\[(\d{0,4})\d*(?:;[\d;]*)?([@A-Z`])")
_MOST_ROWS = 5000
_UNWRITTEN = "\0"  # This stands in a cell that the cursor skipped. The second half of a wide character is "".


class Line(NamedTuple):
    """Rows joined as the editor means them: where a row is not full, a newline follows."""

    text: str
    cursor: int


class Canvas:
    def __init__(self, width: int) -> None:
        self.width = max(width, 2)
        self.rows: list[list[str]] = [[]]
        self.x = self.y = 0

    def draw(self, data: bytes) -> "Canvas":
        for token in _TOKEN.findall(_CUT_ESCAPE.sub("", data.decode(errors="replace"))):
            if token[0] >= " " and token != "\x7f":
                self._write(token)
            elif match := _CSI.fullmatch(token):
                self._control(match[2], int(match[1] or 0))
            elif token == "\r":
                self.x = 0
            elif token in ("\n", "\x1bD"):
                self._go(self.y + 1)
            elif token == "\x1bM":
                self._go(self.y - 1)
            elif token == "\t":
                self.x = min(self.x // 8 * 8 + 8, self.width - 1)
            elif token == "\b" and self.x:
                self.x -= 1
            elif token == "\b" and self.y and self._is_full(self.y - 1):
                self.x, self.y = self.width - 1, self.y - 1
        return self

    def rows_below_cursor(self) -> int:
        return max((y for y, row in enumerate(self.rows) if _text(row).strip()), default=0) - self.y

    def starts(self) -> list[int]:
        """The rows where the cursor's line may have begun, nearest first."""
        return [y for y in range(self.y, -1, -1) if y == 0 or not self._is_full(y - 1) or self._right_prompt(y - 1)]

    def line_from(self, top: int) -> Line:
        text, cursor = "", 0
        for y in range(top, len(self.rows)):
            row = self.rows[y][: self._right_prompt(y) if y == top else None]
            # fish indents the later lines of a command by moving the cursor.
            skip = 0 if y == top else next((x for x, cell in enumerate(row) if cell != _UNWRITTEN), len(row))
            if y == self.y:
                cursor = len(text) + len(_text(row[skip : self.x])) + max(self.x - len(row), 0)
            text += _text(row[skip:]) if len(row) >= self.width else _text(row[skip:]).rstrip(" ") + "\n"
        return Line(text.rstrip(), cursor)

    def _is_full(self, y: int) -> bool:
        return len(self.rows[y]) >= self.width

    def _right_prompt(self, y: int) -> int | None:
        """Where the gap before a right-hand prompt starts. Editors jump that gap; they never write it."""
        row = self.rows[y]
        if len(row) < self.width - 2 or _UNWRITTEN not in row:
            return None
        gap = len(row) - row[::-1].index(_UNWRITTEN) - 1
        return gap if _text(row[:gap]).strip() else None

    def _go(self, y: int) -> None:
        self.y = min(max(y, 0), _MOST_ROWS)
        self.rows += [[] for _ in range(self.y + 1 - len(self.rows))]

    def _write(self, text: str) -> None:
        for char in text:
            width, row = char_width(char), self.rows[self.y]
            if not width:
                if 0 < self.x <= len(row):
                    row[self.x - 1] += char
                continue
            if self.x + width > self.width:
                row[self.x :] = [""] * (self.width - self.x)
                self.x = 0
                self._go(self.y + 1)
                row = self.rows[self.y]
            row += [_UNWRITTEN] * (self.x - len(row))
            row[self.x : self.x + width] = [char, ""][:width]
            self.x += width

    def _control(self, action: str, number: int) -> None:
        count, row = number or 1, self.rows[self.y]
        if action in "ABEF":
            self.x = min(self.x, self.width - 1) if action in "AB" else 0
            self._go(self.y + (count if action in "BE" else -count))
        elif action in "CDG`":
            target = {"C": self.x + count, "D": self.x - count}.get(action, count - 1)
            self.x = min(max(target, 0), self.width - 1)
        elif action in "JK":
            row[:] = [row[: self.x], [_UNWRITTEN] * (self.x + 1) + row[self.x + 1 :], []][min(number, 2)]
            if action == "J" and not number:
                del self.rows[self.y + 1 :]
        elif action == "P":
            del row[self.x : self.x + count]
        elif action == "@":
            row[self.x :] = ([" "] * count + row[self.x :])[: self.width - self.x]
        elif action == "X":
            row[self.x : self.x + count] = [_UNWRITTEN] * len(row[self.x : self.x + count])
        elif action == "L" and len(self.rows) < _MOST_ROWS:
            self.rows[self.y : self.y] = [[] for _ in range(count)]
        elif action == "M":
            del self.rows[self.y : self.y + count]
            self._go(self.y)


def _text(cells: list[str]) -> str:
    return "".join(cells).replace(_UNWRITTEN, " ")
