"""Draws the real popup, over a scratch state, into docs/popup.svg (or the file named)."""

import asyncio
import io
import os
import re
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from unittest.mock import patch

from rich.console import Console
from rich.terminal_theme import TerminalTheme

from tamq_hooks.mail import accept, lifecycle
from tamq_hooks.protocol.message import Message, Mode, Origin
from tamq_hooks.store import files, repair, wake
from tamq_hooks.store.endpoint import Report
from tamq_hooks.store.settings import Settings
from tamq_hooks.store.store import Store
from tamq_hooks.tmux.client import Tmux
from tamq_hooks.ui.app import Popup
from tamq_hooks.ui.backend import Backend

SIZE = (88, 22)
HELD = "codex has a draft in its composer"
WINDOWS = {
    "audit-core": Report(mode=Mode.TRIGGER, occupant="codex", reason=HELD),
    "billing": Report(mode=Mode.OUTPUT, occupant="bash"),
    "flex-auth": Report(mode=Mode.TRIGGER, occupant="claude"),
}


def palette(colours: str) -> TerminalTheme:
    """From the background, the foreground and the eight ANSI colours, in hex."""
    background, foreground, *ansi = (tuple(bytes.fromhex(colour)) for colour in colours.split())
    return TerminalTheme(background, foreground, ansi)


DARK = palette("1b1e24 dcdfe4 1b1e24 f0717b 98c379 e5c07b 6cb2f5 c678dd 56b6c2 dcdfe4")


@contextmanager
def scratch_backend() -> Iterator[Backend]:
    with tempfile.TemporaryDirectory() as home, ExitStack() as stack:
        stack.enter_context(patch.dict(os.environ, {"HOME": home, "TZ": "UTC"}, clear=True))
        time.tzset()
        registry = Path(home, ".config/gita/repos.csv")
        registry.parent.mkdir(parents=True)
        registry.write_text("".join(f"{home}/{slug},{slug},,\n" for slug in [*WINDOWS, "docs-site"]))
        store = Store()
        for slug, report in WINDOWS.items():
            # A repo counts as watched while someone reads its FIFO.
            endpoint = store.endpoint(slug)
            files.make_folder(endpoint.folder)
            stack.callback(os.close, wake.listen(endpoint.fifo))
            endpoint.publish(report)
        converse(store)
        yield Backend(stack.enter_context(repair.opened(store)), Tmux(f"{home}/no-server"))


def converse(store: Store) -> None:
    """A morning's mail. Its ids and times are fixed, so the picture changes only when the popup does."""
    start = datetime.now(UTC).replace(hour=9, minute=12, second=0, microsecond=0).timestamp()
    ids = (f"m-{n * 0x9E3779B97F % 16**10:010x}" for n in range(1, 100))
    with patch("time.time", return_value=start) as clock, patch.object(accept, "new_id", ids.__next__):

        def send(sender: str, text: str, origin: Origin = Origin.WORKER, answers: Message | None = None) -> Message:
            clock.return_value += 217
            draft = accept.Draft(sender, text, origin, reply_to=answers.id if answers else None)
            return accept.send(store, Settings(), draft)[0]

        def delivered(message: Message) -> Message:
            lifecycle.consume(store, Settings(), [message], how=WINDOWS[message.to].mode)
            return message

        delivered(send("billing", "audit-core: Invoices now carry a tenant id.", Origin.OPERATOR))
        lifecycle.fail(store, [send("billing", "docs-site: Please rebuild the API pages.")], lifecycle.EXPIRED)
        question = delivered(send("audit-core", "flex-auth: Which claim names the tenant?"))
        delivered(send("flex-auth", "audit-core: It is `tid`; see docs/claims.md.", answers=question))
        delivered(send("audit-core", "billing: Schema 14 is merged. Rebase when you can."))
        send("flex-auth", "docs-site: The token guide has moved to docs/tokens.md.")
        review = send(
            "flex-auth",
            "audit-core: Please review the authorization boundary.\n"
            "Context: AUTH-WP-0004-T02 in docs/auth-boundary.md.\n"
            "Expected reply: accepted, or one blocking question. Do not modify files yet.",
        )
        clock.return_value += 1
        with store.change() as change:
            change.record_about(review, "delivery.held", reason=HELD)


def as_svg(popup: Popup, theme: TerminalTheme) -> str:
    # Textual's own export would paint the terminal's colours in a palette that is not ours to choose.
    width, height = popup.size
    console = Console(width=width, height=height, file=io.StringIO(), force_terminal=True, record=True)
    console.print(popup.screen._compositor.render_update(full=True, screen_stack=popup._background_screens))
    svg = console.export_svg(title="prefix Q", theme=theme, unique_id="popup")
    svg = re.sub(r"@font-face \{.*?\}\s*", "", svg, flags=re.DOTALL)  # it would fetch a font from the web
    svg = svg.replace("<svg ", '<svg xml:space="preserve" ', 1)  # or some viewers drop leading spaces
    return svg.replace("Fira Code, monospace", "DejaVu Sans Mono, Menlo, Consolas, monospace")


async def picture() -> str:
    with scratch_backend() as backend:
        popup = Popup(backend, home=None)
        async with popup.run_test(size=SIZE) as pilot:
            await pilot.pause()
            return as_svg(popup, DARK)


if __name__ == "__main__":
    target = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).with_name("popup.svg")
    target.write_text(asyncio.run(picture()), encoding="utf-8")
