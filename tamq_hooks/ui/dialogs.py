"""Small panels that open over the foot of a page."""

from collections.abc import Callable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Input, Static

from tamq_hooks.protocol.message import MEANINGS
from tamq_hooks.ui import drawing
from tamq_hooks.ui.backend import Backend
from tamq_hooks.ui.drawing import cell, plain
from tamq_hooks.ui.page import BaseScreen, key
from tamq_hooks.ui.rows import Rows

_HELP = (
    ("↑ ↓ j k", "move", "r", "reply"),
    ("PgUp PgDn", "move by a page", "c", "compose"),
    ("Home End", "newest, oldest", "a", "acknowledge"),
    ("← → h l", "another repo's inbox", "R", "retry a failed message"),
    ("Tab", "inbox or status", "x", "cancel a pending message"),
    ("Enter t", "open the thread", "m", "change the repo's mode"),
    ("J K", "scroll the preview", "p", "change the repo's policy"),
    ("/", "search", "w", "go to the repo's window"),
    ("f", "filter by state, or sent", "q", "close; Esc goes back"),
)


class Dialog(BaseScreen, ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [("escape,ctrl+c", "close")]

    def panel(self, title: Content) -> Vertical:
        panel = Vertical(id="panel")
        panel.border_title = title
        return panel

    def action_close(self) -> None:
        if self.is_active:
            self.app.pop_screen()


class Field(Input):
    """One line that takes no control characters, which the terminal would act on."""

    def __init__(self, value: str = "", placeholder: str = "") -> None:
        super().__init__(value, placeholder, restrict=r"[^\x00-\x1f\x7f-\x9f]*", compact=True)
        self.cursor_blink = False


class SearchDialog(Dialog):
    def __init__(self, backend: Backend, search: Callable[[str], None]) -> None:
        super().__init__(backend)
        self._search = search

    def compose(self) -> ComposeResult:
        with self.panel(plain("Search", "bold")):
            yield Field(placeholder="some text, an id or a slug")
            yield Static(drawing.keys(["Enter search", "Esc back"]))

    def on_mount(self) -> None:
        self.set_focus(self.query_one(Field))

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.action_close()
        self._search(event.value.strip())


class SettingDialog(Dialog):
    """Picks a repo's mode or policy."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key("down,j,tab", "move(1)"),
        key("up,k,shift+tab", "move(-1)"),
        key("enter", "apply"),
        key("q,escape", "close"),
    ]

    def __init__(self, page: BaseScreen, repo: str, setting: str) -> None:
        super().__init__(page.backend)
        self._page, self._repo, self._setting = page, repo, setting
        self._values = list(MEANINGS[setting])
        self._rows = Rows()
        now = getattr(self.backend.repos.get(repo), setting, None)
        self._rows.cursor = self._values.index(now) if now in self._values else 0

    def compose(self) -> ComposeResult:
        self._rows.styles.height = len(self._values)
        with self.panel(plain(f"{self._setting.capitalize()} of {self._repo}", "bold")):
            yield self._rows
            yield Static(drawing.keys(["↑↓ choose", "Enter apply", "Esc back"]))

    def on_rows_moved(self) -> None:
        self.action_move(0)

    def action_move(self, step: int) -> None:
        self._rows.cursor += step
        width = max(map(len, self._values)) + 2
        shown = (self._values[row] for row in self._rows.in_view(len(self._values)))
        self._rows.show([cell(plain(v, "bold"), width) + plain(MEANINGS[self._setting][v]) for v in shown], "")

    def action_apply(self) -> None:
        value = self._values[self._rows.cursor]
        self.action_close()
        with self._page.showing_errors():
            self.backend.change(self._repo, self._setting, value)
            self._page.say(f"{self._setting}={value} for {self._repo}.")


class Help(Dialog):
    BINDINGS: ClassVar[list[BindingType]] = [key("q,question_mark,enter,escape", "close")]

    def compose(self) -> ComposeResult:
        accent = f"bold {drawing.ACCENT}"
        lines = [
            Content.assemble((f"{move:<11}", accent), f"{where:<26}", (f"{act:<3}", accent), what)
            for move, where, act, what in _HELP
        ]
        with self.panel(plain("Keys", "bold")), VerticalScroll(id="help"):
            yield Static(Content("\n").join(lines))
