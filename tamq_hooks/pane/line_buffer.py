"""The line that the kernel edits for a program that reads lines: see what is in it, add to it, submit it."""

import re

from tamq_hooks.pane.watched import WatchedPane
from tamq_hooks.protocol.address import is_routable
from tamq_hooks.protocol.text import line_text
from tamq_hooks.terminal.tty import Modes

_HIDE, _SHOW = b"\x1bPtamq;hide", b"\x1b\\"
_REPRINTED_TWICE = re.compile(rb"(\^R|\x12)\r?\n([^\n]*?)\1\r?\n\2")
LONGEST_PIECE = 1000  # macOS holds no more than 1024 bytes of a line


def draft(pane: WatchedPane, modes: Modes) -> str | None:
    """What has been typed and not submitted; None if that cannot be found out.

    The reprint key makes the kernel echo it. Pressed twice, it shows where the echo ends. Both echoes
    are put inside a DCS string, which tmux passes down the pipe but does not draw.
    """
    if modes.reprint != b"\x12" or not pane.catch_up():
        return None
    memory = pane.memory
    with pane.holding_output():
        pane.tty.write(_HIDE)
        try:
            pane.control.paste(modes.reprint * 2, in_modes=True)
            pane.wait(lambda: _REPRINTED_TWICE.search(memory.unfed), 1, every=1)
        finally:
            pane.tty.write(_SHOW + _HIDE + _SHOW)
            pane.wait(lambda: _SHOW + _HIDE + _SHOW in memory.unfed, 2, every=2)
            before, _, hidden = memory.unfed.partition(_HIDE)
            hidden, _, after = hidden.partition(_SHOW + _HIDE + _SHOW)
            found = _REPRINTED_TWICE.search(hidden)
            printed = hidden[: found.start()] + hidden[found.end() :] if found else hidden
            memory.unfed = before + printed + after
        if printed:  # the program printed at that very moment, and it must not go undrawn
            pane.write(printed)
    return found[2].decode(errors="replace") if found else None


def add(pane: WatchedPane, text: bytes, key: bytes = b"", step: str | None = None, first: bool = False) -> None:
    """Type text, and then a key that has no echo. The stream does not see the text's echo."""
    with pane.holding_output():
        pane.control.paste(text + key, step=step, in_modes=not first)
        pane.cut(text)


def was_read(pane: WatchedPane, seconds: float) -> bool:
    """Whether the program reads what was just handed over. If not, that is taken back."""
    tty, pid = pane.tty, pane.occupant().pid
    # The echo comes an instant before the input is there to be read; a write waits for that instant to pass.
    pane.catch_up()
    pane.wait(lambda: not tty.unread() or pane.occupant().pid != pid, seconds)
    return not (tty.unread() and tty.take_back())


def submit(pane: WatchedPane, step: str | None = None) -> None:
    """Press Enter. The prompt and the input before it neither join nor close the worker's open block."""
    with pane.holding_output():
        pane.control.paste(b"\r", step=step, in_modes=True)
        if pane.cut(re.compile(rb"\r?\n")) and not _is_workers_address(pane):
            pane.stream.forget_line()
            pane.stream.may_hold_draft = False


def _is_workers_address(pane: WatchedPane) -> bool:
    return is_routable(line_text(pane.stream.current_line()))
