"""The escape sequences that print lines above a prompt and leave the prompt, the draft and the cursor as they were."""

from tamq_hooks.vt.canvas import Canvas
from tamq_hooks.vt.cells import char_width


def above(lines: list[str], drawing: bytes, width: int, height: int) -> str:
    """`drawing` is what made the prompt and its draft. The lines hold no control characters but tabs."""
    up = down = 0
    if drawing:
        canvas = Canvas(width).draw(drawing)
        up, down = canvas.y, max(canvas.rows_below_cursor(), 0)
    if up + down + 3 > height:
        up = down = 0
    room = max(height - up - down - 2, 1)
    rows = [(row, index > 0) for line in lines for index, row in enumerate(_rows(line.expandtabs(), max(width, 2)))]
    steps = []
    for start in range(0, len(rows), room):
        batch = rows[start : start + room]
        count = len(batch)
        text = "".join(row if wraps or not index else f"\r\n{row}" for index, (row, wraps) in enumerate(batch))
        if batch[0][1]:  # Writing the row before once more makes the terminal join the two.
            text = f"\x1b[A{rows[start - 1][0]}{text}"
        make_room = "\x1bD" * (down + count) + f"\x1b[{down + count}A"
        go_up = f"\x1b[{up}A" if up else ""
        steps.append(f"{make_room}\x1b7\x1b[m{go_up}\x1b[{count}L\r{text}\x1b8\x1b[{count}B")
    return "".join(steps)


def _rows(line: str, width: int) -> list[str]:
    if line.isascii():
        return [line[start : start + width] for start in range(0, len(line) or 1, width)]
    rows, used = [""], 0
    for char in line:
        # Terminals disagree on whether U+FE0F widens an emoji. A spare row does no harm; a missing one would.
        cells = char_width(char) or char == "\ufe0f"
        if used + cells > width:
            rows.append("")
            used = 0
        rows[-1] += char
        used += cells
    return rows
