"""Tables: drawn by Rich on a terminal, and plain aligned text anywhere else."""

import sys
from collections.abc import Sequence

from tamq_hooks.protocol.envelope import inert, visible
from tamq_hooks.vt.cells import text_width

_STYLES = {"pending": "yellow", "awaiting_ack": "cyan", "injected": "green", "acknowledged": "green", "failed": "red"}
_ROOMY, _LEAST_LAST, _LEAST_SLUG = 100, 8, 6  # These widths are in cells.


def print_table(headings: Sequence[str], rows: Sequence[Sequence[object]], fold: bool = False) -> None:
    """On a terminal the last column takes what width is left: folded, or else cut short."""
    cells = [[visible("" if cell is None else str(cell)).replace("\t", " ") for cell in row] for row in rows]
    if sys.stdout.isatty():
        _print_rich(headings, cells, fold)
        return
    lines = [[heading.upper() for heading in headings], *cells]
    widths = [max(map(text_width, column)) for column in zip(*lines, strict=True)][:-1]
    for line in lines:
        padded = [cell + " " * (width - text_width(cell)) for cell, width in zip(line, widths, strict=False)]
        print(inert("  ".join([*padded, line[-1]]).rstrip()))


def _print_rich(headings: Sequence[str], cells: list[list[str]], fold: bool) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    # The frame starts every row, so no folded line of a body can pass for an address.
    frame = box.Box("╭──╮\n│  │\n├──┤\n│  │\n├──┤\n├──┤\n│  │\n╰──╯\n")
    console = Console()
    padding = int(console.width >= _ROOMY)
    table = Table(box=frame, border_style="dim", expand=True, padding=(0, padding))
    room = console.width - 1 - (1 + 2 * padding) * len(headings) - _LEAST_LAST
    for heading, width in _widths(headings, cells, room).items():
        table.add_column(heading, no_wrap=True, width=width)
    table.add_column(headings[-1], ratio=1, no_wrap=not fold, overflow="fold" if fold else "ellipsis")
    for row in cells:
        named = zip(headings, row, strict=True)
        table.add_row(*(Text(cell, style=_style(heading, cell)) for heading, cell in named))
    console.print(table)


def _widths(headings: Sequence[str], cells: list[list[str]], room: int) -> dict[str, int]:
    """Of all but the last column. Long slugs give way first, since an id is of use only whole."""
    widths = {name: max(map(text_width, [name, *(row[n] for row in cells)])) for n, name in enumerate(headings[:-1])}
    slugs = [name for name in widths if name in ("repo", "from", "to")]
    while slugs and sum(widths.values()) > room and widths[widest := max(slugs, key=widths.__getitem__)] > _LEAST_SLUG:
        widths[widest] -= 1
    return widths


def _style(heading: str, cell: str) -> str:
    if heading == "state":
        return _STYLES.get(cell, "")
    if heading in _STYLES:  # The column counts the messages in that state.
        return "dim" if cell == "0" else _STYLES[heading]
    return "red" if (heading, cell) == ("window", "not watched") else ""
