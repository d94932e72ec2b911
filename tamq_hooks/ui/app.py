"""The popup: its pages, and the loop that keeps them up to date."""

import asyncio
import time
from contextlib import suppress

from textual.app import App

from tamq_hooks.errors import TamqError
from tamq_hooks.store.store import explain
from tamq_hooks.store.wake import Listener
from tamq_hooks.ui.backend import Backend
from tamq_hooks.ui.dialogs import Help
from tamq_hooks.ui.drawing import plain
from tamq_hooks.ui.inbox import Inbox
from tamq_hooks.ui.page import Page
from tamq_hooks.ui.status import Status

_MIN_UPDATE_INTERVAL = 0.1  # At least this many seconds pass between two updates.


class Popup(App[None]):
    CSS_PATH = "popup.tcss"
    ENABLE_COMMAND_PALETTE = False
    TITLE = "TAMQ"

    def __init__(self, backend: Backend, home: str | None, view: str = "inbox") -> None:
        """`home` is the repo that the popup is opened for."""
        super().__init__()
        self.theme = (
            "ansi-dark"  # This theme uses the terminal's colours. The style sheet undoes what assumes dark ones.
        )
        self.animation_level = "none"
        self._backend, self._view = backend, view
        self._error = ""
        self.inbox = Inbox(backend, home)
        self.install_screen(self.inbox, "inbox")
        self.install_screen(Status(backend, home), "status")
        backend.refresh()

    async def on_mount(self) -> None:
        await self.push_screen(self._view)
        self.run_worker(self._follow())

    async def action_show(self, view: str) -> None:
        await self.switch_screen(view)
        self._reload()

    async def action_open_inbox(self, repo: str | None) -> None:
        await self.action_show("inbox")
        self.inbox.show_repo(repo)

    async def action_help(self) -> None:
        await self.push_screen(Help(self._backend))

    async def _follow(self) -> None:
        try:
            with self._backend.store.listen() as listener:
                while True:
                    started = time.monotonic()
                    deadline = await self._update()
                    # In a burst, rest twice as long as the update took, which leaves the time to keys and senders.
                    await asyncio.sleep(max(_MIN_UPDATE_INTERVAL, 2 * (time.monotonic() - started)))
                    if not await asyncio.to_thread(self._backend.probe_watchers):
                        await _wait_for_change(listener, deadline)
        except OSError as error:
            self._error = f"not updating: {explain(error, self._backend.store.root)}"
            self._reload()

    async def _update(self) -> float | None:
        deadline, self._error = None, ""
        try:
            try:
                deadline = await asyncio.to_thread(self._backend.settle)
            finally:  # An error in the settings must not stop new mail from showing.
                self._backend.refresh()
        except (TamqError, OSError) as error:
            self._error = str(explain(error, self._backend.store.root))
        self._reload()
        return deadline

    def _reload(self) -> None:
        for screen in self.screen_stack:
            if isinstance(screen, Page) and screen.is_mounted and self.is_running:
                screen.put("error", plain(self._error, "bold ansi_red"))
                screen.reload()


async def _wait_for_change(listener: Listener, timeout: float | None) -> None:
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(listener.fd, ready.set)
    try:
        with suppress(TimeoutError):
            await asyncio.wait_for(ready.wait(), timeout)
    finally:
        loop.remove_reader(listener.fd)
    listener.wait(0)
