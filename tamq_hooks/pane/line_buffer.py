"""The line that the kernel edits for a program that reads lines: see what is in it, add to it, submit it."""

import re

from tamq_hooks.pane.watched import WatchedPane
from tamq_hooks.protocol.text import line_text
from tamq_hooks.terminal.tty import Modes

_HIDE, _SHOW = b"\x1bPtamq;hide", b"\x1b\\"
_END_OF_HIDING = _SHOW + _HIDE + _SHOW
_ENTER_ECHO = re.compile(rb" (?:\x08 \x08|\^.)\r?\n")
_REPRINT = re.compile(rb"(\^R|\x12)\r?\n")
_REPRINTED_TWICE = re.compile(rb"(\^R|\x12)\r?\n([^\n]*?)\1\r?\n\2")
_LONGEST_REPRINT = 1800  # bytes. Linux drops a part of an echo that nears 4096
LONGEST_PIECE = 1000  # macOS holds no more than 1024 bytes of a line


def draft(pane: WatchedPane, modes: Modes) -> str | None:
    """What has been typed and not submitted; None if that cannot be found out.

    The reprint key makes the kernel echo it. Pressed twice, it shows where the echo ends. Both echoes
    are put inside a DCS string, which tmux passes down the pipe but does not draw.
    """
    if modes.reprint != b"\x12" or not pane.catch_up() or is_too_long_to_reprint(pane):
        return None
    with pane.holding_output(_HIDE):
        pane.tty.write(_HIDE)
        try:
            pane.control.paste(modes.reprint * 2, in_modes=True)
            pane.wait(lambda: _REPRINTED_TWICE.search(pane.memory.unfed), 1, every=1)
        finally:
            reprinted = _stop_hiding(pane)
    return reprinted


def is_too_long_to_reprint(pane: WatchedPane) -> bool:
    line = pane.stream.current_line()
    return len(line) > _LONGEST_REPRINT and len(line_text(line).encode()) > _LONGEST_REPRINT


def _stop_hiding(pane: WatchedPane) -> str | None:
    memory = pane.memory
    pane.tty.write(_END_OF_HIDING)
    pane.wait(lambda: _END_OF_HIDING in memory.unfed, 2, every=2)
    head, _, after = memory.unfed.partition(_END_OF_HIDING)
    before, _, hidden = head.partition(_HIDE)
    found = _REPRINTED_TWICE.search(hidden)
    printed = hidden[: found.start()] + hidden[found.end() :] if found else _REPRINT.sub(b"", hidden)
    memory.unfed, memory.echo = before + printed + after, None
    if printed:  # the program printed at that very moment, and it must not go undrawn
        pane.write(printed)
    return found[2].decode(errors="replace") if found else None


def recover(pane: WatchedPane) -> None:
    """Take out the echo that a killed watcher was waiting for, if its input got as far as the pane."""
    if (echo := pane.memory.echo) is None:
        return
    with pane.holding_output(echo, pane.memory.echo_step):
        if echo == _HIDE:
            pane.wait(lambda: _REPRINTED_TWICE.search(pane.memory.unfed), 0.2)
            _stop_hiding(pane)
        else:
            # tmux sets the step in the same request as the paste. If it did, the echo is there, whole or split.
            was_typed = pane.control.info.step == pane.memory.echo_step
            pane.cut(1 if was_typed else 0.2, ends_line=echo == _ENTER_ECHO, surely_typed=was_typed)


def add(pane: WatchedPane, text: bytes, key: bytes = b"", step: str | None = None, first: bool = False) -> None:
    """Type text, and then a key that has no echo. The stream does not see the text's echo."""
    with pane.holding_output(text, step):
        pane.control.paste(text + key, step=step, in_modes=not first)
        pane.cut()


def was_read(pane: WatchedPane, seconds: float) -> bool:
    """Whether the program reads what was just handed over. If not, that is taken back."""
    tty, pid = pane.tty, pane.occupant().pid
    # The echo comes an instant before the input is there to be read; a write waits for that instant to pass.
    pane.catch_up()
    pane.wait(lambda: not tty.unread() or pane.occupant().pid != pid, seconds)
    return not (tty.unread() and tty.take_back())


def submit(pane: WatchedPane, step: str | None = None) -> None:
    """Press Enter. The prompt and the input before it neither join nor close the worker's open block."""
    with pane.holding_output(_ENTER_ECHO, step):
        # A space that is rubbed out again tells Enter's echo from a line end that the worker prints just then.
        pane.control.paste(b" " + pane.tty.modes().erase + b"\r", step=step, in_modes=True)
        pane.cut(ends_line=True)
