"""Finds the text in a composer that is drawn around the cursor."""

import re

from tamq_hooks.vt.screen import Screen

RULE = re.compile(r"─{3,}(?: .* ─+)?")  # A rule crosses the screen, and may hold a label.


def row_above(rows: list[str], start: int, pattern: str) -> int | None:
    """The nearest row from `start` upwards that is not indented like a draft, if it matches `pattern`."""
    for index in range(min(start, len(rows) - 1), -1, -1):
        if re.match(pattern, rows[index]):
            return index
        if rows[index][:2].strip():
            break
    return None


def end_of_draft(rows: list[str], start: int, indent: int) -> int:
    """The first row below `start` that is not indented like a draft."""
    return next((index for index in range(start + 1, len(rows)) if rows[index][:indent].strip()), len(rows))


def typed(screen: Screen, top: int, end: int, indent: int) -> str:
    """What was typed in these rows, without placeholders and suggestions."""
    rows = [row[indent:] for row in screen.typed_rows()[top:end]]
    while len(rows) > screen.cursor_y - top + 1 and not rows[-1]:
        rows.pop()
    return "\n".join(rows)
