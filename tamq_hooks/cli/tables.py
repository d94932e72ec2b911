"""Tables: drawn by Rich on a terminal, and plain aligned text anywhere else."""

import sys
from collections.abc import Sequence

from tamq_hooks.protocol.cells import text_width
from tamq_hooks.protocol.envelope import inert, visible

_STYLES = {"pending": "yellow", "awaiting_ack": "cyan", "injected": "green", "acknowledged": "green", "failed": "red"}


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
    table = Table(box=box.ROUNDED, border_style="dim", expand=True, padding=0)
    for heading in headings[:-1]:
        table.add_column(heading, no_wrap=True)
    table.add_column(headings[-1], ratio=1, min_width=8, no_wrap=not fold, overflow="fold" if fold else "ellipsis")
    for row in cells:
        table.add_row(*(Text(cell, style=_STYLES.get(cell, "")) for cell in row))
    Console().print(table)
