"""The line that the kernel edits for a program that reads lines: see what is in it, add to it, submit it."""

import re
from contextlib import nullcontext

from tamq_hooks.system import tty
from tamq_hooks.system.tty import Modes
from tamq_hooks.vt.text import line_text
from tamq_hooks.watcher.pane import WatchedPane

_HIDE, _SHOW = b"\x1bPtamq;hide", b"\x1b\\"
_END_OF_HIDING = _SHOW + _HIDE + _SHOW
_ENTER_ECHO = re.compile(rb" (?:\x08 \x08|\^.)\r?\n")
_TRIES = 3
_REPRINT_KEY = b"\x12"
_REPRINT = re.compile(rb"(\^R|\x12)\r?\n")
_REPRINTED_TWICE = re.compile(rb"(\^R|\x12)\r?\n([^\n]*?)\1\r?\n\2")
# Linux has to hold both reprints at once, and drops a part of an echo that nears its limit.
_LONGEST_REPRINT = tty.ECHO_LIMIT - 8 if tty.IS_MACOS else 1800
LONGEST_PIECE = min(tty.ECHO_LIMIT // 2, 1000)  # The echo of a piece shares its queue with the program's output.


def draft(pane: WatchedPane, modes: Modes) -> str | None:
    """What has been typed and not submitted; None if that cannot be found out.

    The reprint key makes the kernel echo it. Pressed twice, it shows where the echo ends. Both echoes
    are put inside a DCS string, which tmux passes down the pipe but does not draw.
    """
    for _ in range(_TRIES):  # Another program's output can come between the two echoes.
        if not (pane.catch_up() and can_reprint(pane, modes) and pane.tty.modes().by_line):
            break
        if (text := _reprinted(pane, modes)) is not None:
            return text
    return None


def can_reprint(pane: WatchedPane, modes: Modes) -> bool:
    return modes.reprint == _REPRINT_KEY and not is_too_long_to_reprint(pane)


def _reprinted(pane: WatchedPane, modes: Modes) -> str | None:
    with pane.holding_output(_HIDE):
        pane.tty.write(_HIDE)
        try:
            if tty.IS_MACOS:
                _reprint_in_turn(pane)
            else:
                pane.control.paste(modes.reprint * 2, in_modes=True)
            pane.wait(lambda: _REPRINTED_TWICE.search(pane.saved.unfed) or not pane.tty.modes().by_line, 1, every=1)
        finally:
            reprinted = _stop_hiding(pane)
    if reprinted is None and not pane.tty.modes().by_line:
        # A line editor took over just then, and has begun a search of its history. Ctrl-G ends that.
        pane.control.paste(b"\x07", in_modes=True)
    return reprinted


def is_too_long_to_reprint(pane: WatchedPane) -> bool:
    line = pane.stream.current_line()
    return len(line) > _LONGEST_REPRINT and len(line_text(line).encode()) > _LONGEST_REPRINT


def _reprints(pane: WatchedPane) -> int:
    return len(_REPRINT.findall(pane.saved.unfed))


def _reprint_in_turn(pane: WatchedPane) -> None:
    """The queue on macOS has room for one reprint of a long line, so each waits until tmux has emptied it."""
    if not _reprints(pane) and pane.wait(lambda: _HIDE in pane.saved.unfed, 1, every=1):
        pane.control.paste(_REPRINT_KEY, in_modes=True)
    if pane.wait(lambda: _reprints(pane), 1, every=1):
        pane.control.paste(_REPRINT_KEY, in_modes=True)


def _stop_hiding(pane: WatchedPane) -> str | None:
    saved = pane.saved
    pane.tty.write(_END_OF_HIDING)
    pane.wait(lambda: _END_OF_HIDING in saved.unfed, 2, every=2)
    head, _, after = saved.unfed.partition(_END_OF_HIDING)
    before, _, hidden = head.partition(_HIDE)
    found = _REPRINTED_TWICE.search(hidden)
    printed = hidden[: found.start()] + hidden[found.end() :] if found else _REPRINT.sub(b"", hidden)
    saved.unfed, saved.echo = before + printed + after, None
    if printed:  # The program printed at that very moment, and its output must not go undrawn.
        pane.write(printed)
    if found and tty.IS_MACOS and found.end(2) >= tty.ECHO_LIMIT:
        return None  # The queue may have been full, and then the reprint lacks its end.
    return found[2].decode(errors="replace") if found else None


def recover(pane: WatchedPane) -> None:
    """Take out the echo that a killed watcher was waiting for, if its input got as far as the pane."""
    if (echo := pane.saved.echo) is None:
        return
    with pane.holding_output(echo, pane.saved.echo_step):
        if echo == _HIDE:
            pane.wait(lambda: _REPRINTED_TWICE.search(pane.saved.unfed), 0.2)
            if tty.IS_MACOS and _reprints(pane) == 1:
                _reprint_in_turn(pane)
                pane.wait(lambda: _REPRINTED_TWICE.search(pane.saved.unfed), 1, every=1)
            _stop_hiding(pane)
        else:
            # tmux sets the step in the same request as the paste. If it did, the echo is there, whole or split.
            was_typed = pane.control.info.step == pane.saved.echo_step
            pane.cut(1 if was_typed else 0.2, ends_line=echo == _ENTER_ECHO, surely_typed=was_typed)
            if tty.IS_MACOS and isinstance(echo, bytes):
                pane.tty.stop_handing_over_at(echo[-1:])


def add(pane: WatchedPane, text: bytes, key: bytes = b"", step: str | None = None, first: bool = False) -> None:
    """Type text, unseen by the stream. With the end-of-file key as `key`, the program gets it with no newline.

    macOS echoes that key, and leaves it in the queue after a read that fills its buffer, so that a `while read`
    loop would end. There the text's own last byte is made to hand it over, and the key is not pressed.
    """
    by_last_byte = bool(key) and tty.IS_MACOS
    with pane.holding_output(text, step), pane.tty.handing_over_at(text[-1:]) if by_last_byte else nullcontext():
        pane.control.paste(text if by_last_byte else text + key, step=step, in_modes=not first)
        pane.cut()


def was_read(pane: WatchedPane, seconds: float) -> bool:
    """Whether the program reads what was just handed over. If not, that is taken back."""
    device, pid = pane.tty, pane.occupant().pid
    # The echo comes an instant before the input is there to be read; a write waits for that instant to pass.
    pane.catch_up()
    pane.wait(lambda: not device.unread() or pane.occupant().pid != pid, seconds)
    return not (device.unread() and device.take_back())


def submit(pane: WatchedPane, step: str | None = None) -> None:
    """Press Enter. The prompt and the input before it neither join nor close the worker's open block."""
    with pane.holding_output(_ENTER_ECHO, step):
        # A space that is rubbed out again tells Enter's echo from a line end that the worker prints just then.
        pane.control.paste(b" " + pane.tty.modes().erase + b"\r", step=step, in_modes=True)
        pane.cut(ends_line=True)
