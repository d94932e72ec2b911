"""A page with a list, and the keys that act on the repo of the chosen row."""

from typing import ClassVar

from textual.binding import BindingType

from tamq_hooks.errors import TamqError
from tamq_hooks.ui.dialogs import SettingDialog
from tamq_hooks.ui.page import Page, key
from tamq_hooks.ui.rows import Rows

_FAR = 10**12


class ListPage(Page):
    BINDINGS: ClassVar[list[BindingType]] = [
        key("down,j", "move(1)"),
        key("up,k", "move(-1)"),
        key("pagedown,ctrl+f,space", "page(1)"),
        key("pageup,ctrl+b", "page(-1)"),
        key("end,G", f"move({_FAR})"),
        key("home,g", f"move(-{_FAR})"),
        key("m", "choose('mode')"),
        key("p", "choose('policy')"),
        key("w", "jump"),
    ]

    @property
    def rows(self) -> Rows:
        return self.query_one(Rows)

    def chosen_repo(self) -> str | None:
        raise NotImplementedError

    def on_rows_moved(self) -> None:
        self.draw()

    def action_move(self, step: int) -> None:
        self.rows.cursor += step
        self.say("")
        self.draw()

    def action_page(self, pages: int) -> None:
        self.action_move(pages * self.rows.size.height)

    async def action_choose(self, setting: str) -> None:
        with self.showing_errors():
            await self.app.push_screen(SettingDialog(self, self._repo(), setting))

    def action_jump(self) -> None:
        with self.showing_errors():
            self.backend.jump(self._repo())
            self.app.exit()

    def _repo(self) -> str:
        if repo := self.chosen_repo():
            return repo
        raise TamqError("no repo is chosen; `tamq REPO...` starts some")
