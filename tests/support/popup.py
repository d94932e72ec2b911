"""Runs the popup under Textual's pilot."""

import asyncio
import time
from contextlib import asynccontextmanager, closing

from tamq_hooks.store.history import History
from tamq_hooks.store.store import Store
from tamq_hooks.tmux.client import Tmux
from tamq_hooks.ui.app import Popup
from tamq_hooks.ui.backend import Backend
from tests.support.world import PATIENCE


async def eventually(condition, explain=lambda: ""):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, explain()
        await asyncio.sleep(0.02)
    return value


class User:
    def __init__(self, pilot):
        self.pilot, self.app, self.press = pilot, pilot.app, pilot.press

    def segments(self):
        return [segment for strip in self.app.screen._compositor.render_strips() for segment in strip]

    def screen(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    async def sees(self, *texts):
        await eventually(lambda: all(text in self.screen() for text in texts), self.screen)
        return self.screen()


@asynccontextmanager
async def popup(repo="b", view="inbox", size=(70, 19)):
    with closing(History(Store())) as history:
        async with Popup(Backend(history, Tmux()), repo, view).run_test(size=size) as pilot:
            yield User(pilot)
