"""What the popup's screens share: the frame, and the way that errors show."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.screen import Screen
from textual.widgets import Static

from tamq_hooks.errors import TamqError
from tamq_hooks.mail.accept import Sent
from tamq_hooks.store.store import explain
from tamq_hooks.ui import drawing
from tamq_hooks.ui.backend import Backend


def key(keys: str, action: str) -> Binding:
    # With priority, a key is acted on before the next is looked at. So what is typed right behind
    # `c` goes to the composer, where otherwise it would be lost or taken for more commands.
    return Binding(keys, action, priority=True)


class BaseScreen(Screen[None]):
    """A screen with a line for remarks and errors."""

    def __init__(self, backend: Backend) -> None:
        super().__init__()
        self.backend = backend

    def put(self, name: str, content: Content) -> None:
        widget = self.query_one(f"#{name}", Static)
        if not (isinstance(widget.content, Content) and widget.content.is_same(content)):
            widget.update(content)
        widget.display = bool(content)

    def say(self, text: str, style: str = "ansi_green") -> None:
        self.put("notice", drawing.plain(text, style))

    @contextmanager
    def showing_errors(self) -> Iterator[None]:
        try:
            yield
        except (TamqError, OSError) as error:
            self.say(str(explain(error, self.backend.store.root)), "bold ansi_red")

    def say_sent(self, sent: Sent) -> None:
        if sent.warning:
            self.say(sent.warning, "bold ansi_yellow")
        else:
            self.say(f"Sent to {', '.join(message.to for message in sent)}.")


class Page(BaseScreen):
    """A whole screen that follows the store."""

    AUTO_FOCUS = ""
    BINDINGS: ClassVar[list[BindingType]] = [
        key("question_mark", "app.help"),
        key("q,ctrl+c", "app.quit"),
    ]
    TAB = "Inbox"

    def compose(self) -> ComposeResult:
        yield Static(id="title")
        yield from self.parts()
        yield Static(id="error")
        yield Static(id="notice")
        yield Static(id="keys")

    def parts(self) -> ComposeResult:
        raise NotImplementedError

    def hints(self) -> list[str]:
        """The keys worth showing now, the most useful first."""
        raise NotImplementedError

    def draw_parts(self) -> None:
        raise NotImplementedError

    def reload(self) -> None:
        """The store has changed."""
        self.draw()

    def draw(self) -> None:
        width = self.size.width
        with self.showing_errors():
            self.draw_parts()
        names = ("Inbox", "Status" if self.TAB == "Inbox" else self.TAB)
        tabs = [
            drawing.plain(name, f"bold underline {drawing.ACCENT}" if name == self.TAB else "dim") for name in names
        ]
        title = drawing.joined([drawing.plain("TAMQ", "bold"), *tabs], "  ")
        self.put("title", drawing.bar(title, drawing.totals(list(self.backend.repos.values())), width))
        always = drawing.keys(["? keys", "q close"])
        self.put("keys", drawing.bar(drawing.keys(self.hints(), width - always.cell_length - 4), always, width))

    def on_screen_resume(self) -> None:
        self.reload()

    def on_resize(self) -> None:
        self.draw()
