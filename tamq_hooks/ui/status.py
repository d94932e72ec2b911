"""The list of repos: what runs in each window, its mode and its counts."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.content import Content
from textual.widgets import Static

from tamq_hooks.protocol.message import MEANINGS, State
from tamq_hooks.status.overview import RepoStatus
from tamq_hooks.ui import drawing
from tamq_hooks.ui.backend import Backend
from tamq_hooks.ui.composer import Composer
from tamq_hooks.ui.drawing import COUNTED, cell, plain
from tamq_hooks.ui.list_page import ListPage
from tamq_hooks.ui.page import key
from tamq_hooks.ui.rows import Rows

_RUNS, _MODE = 11, 7  # These are column widths.
_COUNT_WIDTHS = [max(len(kind), 7) for kind in COUNTED]


class Status(ListPage):
    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter", "open"),
        key("c", "compose"),
        key("tab,shift+tab", "app.show('inbox')"),
        key("escape", "app.quit"),
    ]
    TAB = "Status"

    def __init__(self, backend: Backend, home: str | None) -> None:
        super().__init__(backend)
        self._chosen = self._home = home
        self._listed: list[RepoStatus] = []

    def parts(self) -> ComposeResult:
        yield Static(id="heading")
        yield Rows()
        yield Static(id="route")
        yield Static(id="about")

    def hints(self) -> list[str]:
        return ["Enter inbox", "w window", "m mode", "c compose", "p policy", "Tab inbox"]

    def chosen_repo(self) -> str | None:
        return self._chosen

    def reload(self) -> None:
        self._listed = list(self.backend.repos.values())
        if self._chosen in self.backend.repos:
            self.rows.cursor = list(self.backend.repos).index(self._chosen)
        self.draw()

    def draw_parts(self) -> None:
        longest = max((plain(repo.repo).cell_length for repo in self._listed), default=0)
        width = min(max(longest, 4) + 1, self.size.width - _RUNS - _MODE - sum(_COUNT_WIDTHS) - len(COUNTED) - 4)
        headings = [plain(word) for word in ("repo", "runs", "mode", *COUNTED)]
        self.put("heading", ("\n " + _columns(headings, width)).stylize("dim"))
        in_view = self.rows.in_view(len(self._listed))
        lines = [_columns(_cells(self._listed[row]), width) for row in in_view]
        self.rows.show(lines, "No repo has a window or mail yet. `tamq REPO...` starts some.")
        if self._listed:
            repo = self._listed[self.rows.cursor]
            self._chosen = repo.repo
            place = plain(f"{self.rows.cursor + 1} of {len(self._listed)}", "dim")
            self.put("route", drawing.bar(plain(repo.repo, "bold"), place, self.size.width, "─"))
            self.put("about", _about(repo))

    async def action_open(self) -> None:
        await self.run_action(f"app.open_inbox({self._chosen!r})")

    async def action_compose(self) -> None:
        to = self._chosen if self._chosen != self._home else None
        await self.app.push_screen(Composer(self, sender=self._home, to=to))


def _cells(repo: RepoStatus) -> list[Content]:
    counts = drawing.counts([repo])
    numbers = [plain(f"{counts[w]:,}", drawing.colour(w)) if w in counts else plain("·", "dim") for w in COUNTED]
    return [plain(repo.repo, "bold"), drawing.window(repo), plain(repo.mode if repo.live else ""), *numbers]


def _columns(cells: list[Content], width: int) -> Content:
    repo, runs, mode, *numbers = cells
    counts = map(Content.right, numbers, _COUNT_WIDTHS)
    return Content(" ").join([cell(repo, width), cell(runs, _RUNS), cell(mode, _MODE), *counts])


def _about(repo: RepoStatus) -> Content:
    lines = []
    if repo.reason:
        label = plain(f"{State.PENDING}: " * bool(repo.pending), f"bold {drawing.colour(State.PENDING)}")
        lines.append(label + plain(repo.reason))
    if repo.warning:
        lines.append(plain("warning: ", "bold ansi_red") + plain(repo.warning))
    for setting, value in (("mode", repo.mode), ("policy", repo.policy)) if repo.live else ():
        lines.append(plain(f"{value}: ") + plain(MEANINGS[setting].get(value, ""), "dim"))
    return Content("\n").join(lines) or plain(f"`tamq {repo.repo}` starts its window.", "dim")
