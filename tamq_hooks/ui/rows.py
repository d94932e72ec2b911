"""A list with a cursor that holds no items, so its length costs nothing."""

from collections.abc import Sequence

from textual import events
from textual.content import Content
from textual.message import Message
from textual.widgets import Static

from tamq_hooks.ui.drawing import cell, plain


class Rows(Static):
    class Moved(Message):
        """Other rows are in view, or another is chosen."""

    def __init__(self) -> None:
        super().__init__(id="rows")
        self.cursor = 0
        self._top = 0

    def in_view(self, total: int) -> range:
        """Scroll so that the cursor is on screen, and return the numbers of the rows that are."""
        height = max(self.size.height, 1)
        self.cursor = max(min(self.cursor, total - 1), 0)
        self._top = max(min(self._top, self.cursor, total - height), self.cursor - height + 1, 0)
        return range(self._top, min(self._top + height, total))

    def show(self, lines: Sequence[Content], if_empty: str) -> None:
        drawn = [cell(" " + line, self.size.width - 1) + " " for line in lines]
        if (chosen := self.cursor - self._top) < len(drawn):
            drawn[chosen] = plain(drawn[chosen].plain, "reverse")
        self.update(Content("\n").join(drawn) if drawn else plain(f"\n {if_empty}", "dim"), layout=False)

    def on_resize(self) -> None:
        self._go_to(self.cursor)

    def on_click(self, event: events.Click) -> None:
        self._go_to(self._top + event.y)

    def on_mouse_scroll_down(self) -> None:
        self._go_to(self.cursor + 1)

    def on_mouse_scroll_up(self) -> None:
        self._go_to(self.cursor - 1)

    def _go_to(self, row: int) -> None:
        self.cursor = row
        self.post_message(self.Moved())
