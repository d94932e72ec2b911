"""The list of messages, with a preview of the chosen one."""

import asyncio
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from tamq_hooks.mail import lifecycle
from tamq_hooks.protocol.message import Message, State
from tamq_hooks.store.history import Listing
from tamq_hooks.ui import drawing
from tamq_hooks.ui.backend import FILTERS, MAX_MATCHES, SENT, Backend, Search
from tamq_hooks.ui.composer import Composer
from tamq_hooks.ui.dialogs import SearchDialog
from tamq_hooks.ui.drawing import plain
from tamq_hooks.ui.list_page import ListPage
from tamq_hooks.ui.page import key
from tamq_hooks.ui.rows import Rows
from tamq_hooks.ui.thread import Thread

_EVERYTHING = next(iter(FILTERS))
_PREVIEW_CHARS = 4000  # The preview is cut at this many characters, since wrapping a long body would slow the cursor.
_CHANGES = {
    "ack": (lifecycle.acknowledge, "acknowledged"),
    "retry": (lifecycle.retry, "is pending again"),
    "cancel": (lifecycle.cancel, "cancelled"),
}
_STATE_HINTS = {State.FAILED: ["R retry", "a ack"], State.AWAITING_ACK: ["a ack"], State.PENDING: ["a ack"]}


class Inbox(ListPage):
    BINDINGS: ClassVar[list[BindingType]] = [
        key("right,l", "next_repo(1)"),
        key("left,h", "next_repo(-1)"),
        key("enter,t", "thread"),
        key("r", "reply"),
        key("c", "compose"),
        key("a", "change('ack')"),
        key("R", "change('retry')"),
        key("x", "change('cancel')"),
        key("f", "filter"),
        key("slash", "search"),
        key("J", "scroll_preview(1)"),
        key("K", "scroll_preview(-1)"),
        key("tab,shift+tab", "app.show('status')"),
        key("escape", "back"),
    ]

    def __init__(self, backend: Backend, home: str | None) -> None:
        super().__init__(backend)
        self.repo = self._home = home
        self.message: Message | None = None
        self._which: str | Search = _EVERYTHING
        self._listing: Listing | None = None

    def parts(self) -> ComposeResult:
        yield Static(id="repos")
        yield Static(id="heading")
        yield Rows()
        yield Static(id="route")
        yield Static(id="why")
        with VerticalScroll(id="preview", can_focus=False):
            yield Static(id="body")
        yield Static(id="timeline")

    def hints(self) -> list[str]:
        if self.message is None:
            return ["c compose", "←→ repo", "f filter", "/ search", "Tab status", "m mode", "w window"]
        rest = ["Enter thread", "/ search", "Tab status", "←→ repo", "f filter", "m mode", "w window"]
        return ["r reply", "c compose", *_STATE_HINTS.get(self.message.state, []), *rest]

    def chosen_repo(self) -> str | None:
        return self.repo or (self.message.to if self.message else None)

    def show_repo(self, repo: str | None, which: str | Search = _EVERYTHING) -> None:
        self.repo, self._which, self.message = repo, which, None
        self.rows.cursor = 0
        self.say("")
        self.reload()

    def reload(self) -> None:
        with self.showing_errors():
            self._listing = self.backend.listing(self.repo, self._which)
            if self.message:  # The cursor stays on its message, so that a key never hits one that just came.
                self.rows.cursor = self._listing.row_of(self.message)
        self.draw()

    def draw_parts(self) -> None:
        if self._listing is None:
            return
        in_view = self.rows.in_view(self._listing.total)
        messages = self.backend.with_reasons(self._listing.rows(in_view))
        both_ends = self.repo is None or self._which not in tuple(FILTERS)
        self.rows.show(drawing.message_rows(messages, self.backend.repos, both_ends), self._if_empty())
        self.put("repos", self._repo_tabs())
        self.put("heading", self._heading(self._listing.total))
        self._preview(dict(zip(in_view, messages, strict=False)).get(self.rows.cursor))

    def action_next_repo(self, step: int) -> None:
        repos = self._repos()
        which = self._which if self._which in tuple(FILTERS) else _EVERYTHING
        self.show_repo(repos[(repos.index(self.repo) + step) % len(repos)], which)

    def action_filter(self) -> None:
        names: list[str | Search] = [*FILTERS, *([SENT] if self.repo else [])]
        now = names.index(self._which) if self._which in names else -1
        self.show_repo(self.repo, names[(now + 1) % len(names)])

    async def action_search(self) -> None:
        await self.app.push_screen(SearchDialog(self.backend, self._start_search))

    def action_back(self) -> None:
        if self._which == _EVERYTHING:
            self.app.exit()
        else:
            self.show_repo(self.repo)

    async def action_thread(self) -> None:
        if self.message:
            await self.app.push_screen(Thread(self.backend, self.message))

    async def action_reply(self) -> None:
        if self.message:
            await self.app.push_screen(Composer(self, original=self.message))

    async def action_compose(self) -> None:
        await self.app.push_screen(Composer(self, sender=self.repo or self._home))

    def action_change(self, name: str) -> None:
        if self.message:
            action, done = _CHANGES[name]
            with self.showing_errors():
                action(self.backend.history, self.message)
                self.say(f"{self.message.id} {done}.")

    def action_scroll_preview(self, lines: int) -> None:
        self.query_one("#preview").scroll_relative(y=lines, animate=False)

    def _start_search(self, text: str) -> None:
        async def search(repo: str | None) -> None:
            with self.showing_errors():
                found = await asyncio.to_thread(self.backend.search, text, repo) if text else _EVERYTHING
                self.show_repo(repo, found)

        self.say("Searching…", "dim")
        self.run_worker(search(self.repo), exclusive=True)

    def _preview(self, message: Message | None) -> None:
        if not (message and self.message and message.id == self.message.id):
            self.query_one("#preview").scroll_home(animate=False)
        self.message, width = message, self.size.width
        if message is None:
            for name in ("route", "why", "body", "timeline"):
                self.put(name, Content())
            return
        self.put("route", drawing.bar(drawing.route(message), plain(message.id, "dim"), width, "─"))
        self.put("why", drawing.why(message, self.backend.repos))
        self.put("body", drawing.body(message, _PREVIEW_CHARS, "Enter shows the rest."))
        timeline = drawing.short_timeline(self.backend.timeline(message), width - 4)
        self.put("timeline", drawing.bar(timeline, Content(), width, "─"))

    def _repos(self) -> list[str | None]:
        return [None, *sorted({*self.backend.repos, *filter(None, (self._home, self.repo))})]

    def _repo_tabs(self) -> Content:
        """Every repo with its counts, scrolled so that the one shown is in view."""
        repos, tabs = self._repos(), []
        for repo in repos:
            name = plain(repo or "everyone", f"bold underline {drawing.ACCENT}" if repo == self.repo else "")
            status = self.backend.repos.get(repo or "")
            tabs.append(name + drawing.badges(status) if status else name)
        first = chosen = repos.index(self.repo)
        room = self.size.width - 16 - tabs[chosen].cell_length  # Some is kept to show that more tabs follow.
        while first and (room := room - tabs[first - 1].cell_length - 3) >= 0:
            first -= 1
        line = drawing.joined([plain("…" * bool(first), "dim"), *tabs[first : chosen + 40]], "   ")
        return drawing.bar(line, Content(), self.size.width)

    def _heading(self, total: int) -> Content:
        if isinstance(self._which, Search):
            which = f"{'newest ' * (total == MAX_MATCHES)}matches for '{self._which.text}'"
        else:
            which = self._which
        about = [plain(which, "" if which == _EVERYTHING else f"bold {drawing.ACCENT}")]
        if (status := self.backend.repos.get(self.repo or "")) and which == _EVERYTHING:
            about += [drawing.window(status), plain(f"{status.mode} mode" * status.live)]
        place = plain(f"{self.rows.cursor + 1:,} of {total:,}" if total else "", "dim")
        return drawing.bar(drawing.joined(about), place, self.size.width, "─")

    def _if_empty(self) -> str:
        if self._which == _EVERYTHING:
            return f"No messages{f' for {self.repo}' if self.repo else ''} yet. Press c to write one."
        return "Nothing here. Escape shows all messages again."
