"""A whole conversation, each message with its timeline."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from tamq_hooks.protocol.message import Message
from tamq_hooks.ui import drawing
from tamq_hooks.ui.backend import Backend
from tamq_hooks.ui.composer import Composer
from tamq_hooks.ui.drawing import plain
from tamq_hooks.ui.page import Page, key

_AROUND = 30  # This many messages are shown on each side of the one that was opened.
_MAX_BODY_CHARS = 40_000  # Their bodies share this many characters, since wrapping sixty long ones would take seconds.


class Thread(Page):
    BINDINGS: ClassVar[list[BindingType]] = [
        key("down,j", "scroll('down')"),
        key("up,k", "scroll('up')"),
        key("pagedown,ctrl+f,space", "scroll('page_down')"),
        key("pageup,ctrl+b", "scroll('page_up')"),
        key("end,G", "scroll('end')"),
        key("home,g", "scroll('home')"),
        key("r", "reply"),
        key("escape,left,h,t,enter", "app.pop_screen"),
    ]
    TAB = "Thread"

    def __init__(self, backend: Backend, opened: Message) -> None:
        super().__init__(backend)
        self._opened = self._to_answer = opened

    def parts(self) -> ComposeResult:
        with VerticalScroll(id="thread", can_focus=False):
            yield Static(id="earlier")
            yield Static(id="later")

    def hints(self) -> list[str]:
        return ["r reply", "↑↓ scroll", "Esc back"]

    def on_mount(self) -> None:
        self.reload()
        self.call_after_refresh(self.query_one("#later").scroll_visible, animate=False, top=True)

    def draw_parts(self) -> None:
        members = self.backend.history.thread_members(self._opened)
        ids = list(members)
        here = ids.index(self._opened.id)
        # A reply speaks for the repo that got the opened message, and answers the last thing it was told.
        last_told = next(message_id for message_id in reversed(ids) if members[message_id] == self._opened.to)
        self._to_answer = self.backend.history.get(last_told) or self._opened
        first, end = max(here - _AROUND, 0), here + _AROUND + 1
        messages = self.backend.with_reasons(self.backend.history.with_ids(ids[first:end]))
        entries = [self._entry(message, _MAX_BODY_CHARS // len(messages)) for message in messages]
        earlier = [self._left_out(first, "earlier"), *entries[: here - first]]
        later = [*entries[here - first :], self._left_out(len(ids[end:]), "later")]
        self.put("earlier", drawing.joined(earlier, "\n"))
        self.put("later", drawing.joined(later, "\n"))

    def action_scroll(self, how: str) -> None:
        getattr(self.query_one("#thread"), f"scroll_{how}")(animate=False)

    async def action_reply(self) -> None:
        await self.app.push_screen(Composer(self, original=self._to_answer))

    def _entry(self, message: Message, room: int) -> Content:
        repos = self.backend.repos
        room = len(message.body) if message.id == self._opened.id else room
        right = drawing.joined([drawing.state(message, repos), plain(message.id, "dim")])
        steps = [
            drawing.joined([drawing.step(event), plain(str(event.get("reason") or event.get("mode") or ""))], ": ")
            for event in self.backend.timeline(message)
        ]
        lines = [
            drawing.bar(drawing.route(message), right, self.size.width - 3, "─"),
            drawing.body(message, room, f"`tamq inspect {message.id}` prints the rest."),
            drawing.why(message, repos),
            *(("  " + step).stylize("dim") for step in steps),
        ]
        return "\n" + drawing.joined(lines, "\n")

    def _left_out(self, count: int, which: str) -> Content:
        return plain(f"\n{count:,} {which}; `tamq thread {self._opened.id}` prints them all" if count else "", "dim")
