"""Writing a message or a reply. It is sent as the operator's."""

from collections.abc import Callable
from os.path import commonprefix
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal
from textual.content import Content
from textual.widgets import Static, TextArea

from tamq_hooks.protocol.address_completion import complete_address
from tamq_hooks.protocol.envelope import visible
from tamq_hooks.protocol.message import Message
from tamq_hooks.store import registry
from tamq_hooks.ui import drawing
from tamq_hooks.ui.dialogs import Dialog, Field
from tamq_hooks.ui.drawing import plain
from tamq_hooks.ui.page import BaseScreen

_TO = "To:"
_MAX_OFFERED = 30
_QUOTE_CHARS = 1000  # A reply shows this many characters of the original.


class Editor(TextArea):
    """Enter and Tab are handled here, in the queue of the typed text, so that they cannot overtake it."""

    def __init__(self, composer: "Composer", text: str) -> None:
        super().__init__(text, compact=True, highlight_cursor_line=False)
        self.cursor_blink = False
        self._composer = composer

    def on_mount(self) -> None:
        self.move_cursor(self.document.end)

    def on_key(self, event: events.Key) -> None:
        actions: dict[str, Callable[[], object]] = {
            "enter": self._composer.send,
            "tab": self._composer.complete,
            **dict.fromkeys(("ctrl+j", "shift+enter", "alt+enter"), lambda: self.insert("\n")),
        }
        if action := actions.get(event.key):
            event.prevent_default().stop()
            action()

    def on_paste(self, event: events.Paste) -> None:
        lines = event.text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        event.text = "\n".join(map(visible, lines))
        event.stop()


class Composer(Dialog):
    BINDINGS: ClassVar[list[BindingType]] = [("tab", "leave_sender")]

    def __init__(
        self, page: BaseScreen, original: Message | None = None, sender: str | None = None, to: str | None = None
    ) -> None:
        super().__init__(page.backend)
        self._page, self._drafts, self._original = page, page.backend.drafts, original
        self._draft_key = original.id if original else None
        self._blank = "" if original else f"{_TO}{visible(to)}: " if to else _TO
        self._sender = Field(visible(sender or ""), "the repo that it is from")
        self._editor = Editor(self, self._drafts.get(self._draft_key, self._blank))

    def compose(self) -> ComposeResult:
        original = self._original
        title = f"Reply to {original.sender} as {original.to}" if original else "New message"
        with self.panel(plain(title, "bold")):
            if original:
                yield Static(plain(original.body[:_QUOTE_CHARS], "dim"), id="quote")
            else:
                with Horizontal(id="from"):
                    yield Static("From:")
                    yield self._sender
            yield self._editor
            yield Static(id="offers")
            yield Static(id="notice")
            hints = ["Enter send", "Ctrl+J new line", *([] if original else ["Tab complete"]), "Esc back"]
            yield Static(drawing.keys(hints))

    def on_mount(self) -> None:
        self.set_focus(self._editor if self._original or self._sender.value else self._sender)

    def on_descendant_focus(self) -> None:
        self._offer()

    def on_text_area_changed(self) -> None:
        self._offer()

    def on_input_changed(self) -> None:
        self._offer()

    def on_input_submitted(self) -> None:
        self.action_leave_sender()

    def action_leave_sender(self) -> None:
        """Complete the sender, and go on to the text once it is a whole slug."""
        offers = self._offers()
        if offers and self._sender.value not in offers:
            self._sender.value = commonprefix(offers)  # noqa: RUF071 (these are not paths)
            self._sender.action_end()
        if not offers or self._sender.value in offers:
            self.set_focus(self._editor)

    def complete(self) -> None:
        """Complete the address as far as all offers agree. If it is a whole one already, close it."""
        if offers := self._offers():
            typed = self._editor.text[len(_TO) :].lstrip(" ")
            shared = commonprefix(offers)  # noqa: RUF071 (these are not paths)
            self._editor.move_cursor(self._editor.document.end)
            self._editor.insert(shared[len(typed) :] + (": " if len(offers) == 1 or typed in offers else ""))

    def send(self) -> None:
        text = self._editor.text
        if not self.is_active:  # A second Enter must not send the text again.
            return
        with self.showing_errors():
            sent = (
                self.backend.reply(self._original, text)
                if self._original
                else self.backend.send(self._sender.value, text)
            )
            self._editor.text = self._blank
            self.action_close()
            self._page.say_sent(sent)

    def action_close(self) -> None:
        self._drafts.pop(self._draft_key, None)
        if self._editor.text.strip() not in ("", _TO, self._blank.strip()):
            self._drafts[self._draft_key] = self._editor.text
            self._page.say(f"The draft is kept while this is open; {'r' if self._original else 'c'} resumes it.", "dim")
        super().action_close()

    def _offers(self) -> list[str]:
        text = self._editor.text
        with self.showing_errors():
            if self.focused is self._sender:
                return [slug for slug in sorted(registry.repos()) if slug.startswith(self._sender.value)]
            if not self._original and text.lower().startswith(_TO.lower()):
                found = complete_address(text[len(_TO) :].lstrip(" "), registry.repos(), registry.groups())
                return [offer for offer in found if offer.isprintable()]
        return []

    def _offer(self) -> None:
        names = [plain(offer.rpartition(",")[2].strip(), "ansi_cyan") for offer in self._offers()[:_MAX_OFFERED]]
        self.put("offers", Content("  ").join(names) or Content(" "))
