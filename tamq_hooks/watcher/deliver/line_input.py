"""Gives a message to a program that reads lines.

If such a program ends without reading its input, the shell reads it instead. So the text is handed
over in pieces that have no newline and so submit nothing, and Enter follows only once the
program has read them all and is still there. The first piece is a mere `From:`.
"""

from tamq_hooks.protocol.envelope import envelope, pointer
from tamq_hooks.protocol.message import Mode
from tamq_hooks.system import process
from tamq_hooks.system.tty import INPUT_LIMIT, Modes
from tamq_hooks.vt import prompts
from tamq_hooks.vt.text import line_text
from tamq_hooks.watcher import kernel_line
from tamq_hooks.watcher.deliver.attempt import Attempt
from tamq_hooks.watcher.occupant import Occupant
from tamq_hooks.watcher.pane import Held, WatchedPane

_LEAD = b"From:"
_LONGEST_LINE = INPUT_LIMIT - 95  # The operator may want to add a few words.
_NOT_READING = "is not reading its input"


def deliver(pane: WatchedPane, occupant: Occupant, modes: Modes, attempt: Attempt) -> None:
    placed = _pieces_placed(pane, occupant, attempt)
    if not placed:
        _check_ready(pane, occupant, modes)
    text = _joined(envelope(attempt.message, attempt.policy))
    if attempt.mode is Mode.PUSHY and not placed:
        # The text stays in the kernel's line, where the operator can still edit or erase it.
        fitting = text if len(text) <= _LONGEST_LINE else _joined(envelope(pointer(attempt.message), attempt.policy))
        attempt.take()
        _note_placed(pane, occupant.pid)
        kernel_line.add(pane, fitting, step=f"{attempt.token}:done", first=True)
        pane.stream.may_hold_draft = True
        attempt.complete()
        return
    size = kernel_line.LONGEST_PIECE
    pieces = [_LEAD, *(text[start : start + size] for start in range(len(_LEAD), len(text), size))]
    _note_placed(pane, occupant.pid)
    for number in range(placed, len(pieces)):
        if number:
            attempt.take()
        _hand_over(pane, occupant, modes, attempt, pieces[number], number)
    attempt.about_to_submit()
    kernel_line.submit(pane, step=f"{attempt.token}:done")
    _note_placed(pane, 0)
    attempt.complete()


def _joined(lines: list[str]) -> bytes:
    return " ".join(lines).encode()


def _step(attempt: Attempt, occupant: Occupant, pieces: int) -> str:
    # Every message starts with `From:`, so the step after that piece carries no message id.
    return f"{attempt.token if pieces > 1 else 'lead'}:{occupant.pid}:{pieces}"


def _pieces_placed(pane: WatchedPane, occupant: Occupant, attempt: Attempt) -> int:
    """How many pieces this program has from an attempt that was cut short."""
    step = pane.control.info.step
    count = step.rpartition(":")[2]
    return int(count) if count.isdigit() and step == _step(attempt, occupant, int(count)) else 0


def _check_ready(pane: WatchedPane, occupant: Occupant, modes: Modes) -> None:
    name, stream = occupant.name, pane.stream
    # A program that has just been given a line is usually about to read the next.
    pane.wait(lambda: pane.occupant().is_asleep and not pane.tty.unread(), 0.02)
    if not modes.echoes:
        raise Held(f"{name} is asking for a password or other hidden input", poll=True)
    if pane.tty.unread() or not any(process.may_be_reading(member.pid) for member in occupant.front):
        raise Held(f"{name} {_NOT_READING}", poll=True)
    if not pane.catch_up():
        raise Held("the pane's output is stopped or far behind", poll=True)
    # Between two prompts a line editor gives the terminal back. To it, the keys that follow are commands.
    if pane.tty.modes() != modes:
        raise Held(f"{name} {_NOT_READING}", retry_in=0)
    if stream.may_hold_draft:
        typed = kernel_line.draft(pane, modes)
        seems_bare = prompts.is_prompt(line_text(stream.current_line()))
        if typed or (typed is None and (not seems_bare or kernel_line.is_too_long_to_reprint(pane))):
            raise Held(f"{name} has a draft on its input line")
        stream.may_hold_draft = False
    current, last = line_text(stream.current_line()), line_text(stream.last_line)
    # A line that merely ends in ? is too common to wait for, unless the cursor is still in it.
    asked_above = prompts.is_question(last.rstrip(" ?")) or prompts.is_menu(last)
    if prompts.is_question(current) or (asked_above and not stream.collector.lines):
        raise Held(f"{name} is asking a question")
    if pane.occupant().pid != occupant.pid:
        raise Held(f"{name} has just ended", retry_in=0)


def _hand_over(
    pane: WatchedPane, occupant: Occupant, modes: Modes, attempt: Attempt, piece: bytes, number: int
) -> None:
    kernel_line.add(pane, piece, modes.end_of_file, _step(attempt, occupant, number + 1), first=not number)
    echoed_at = pane.last_output
    was_read = kernel_line.was_read(pane, 2 if number else 0.15)
    if was_read:  # A program that wanted only this much is on its way out, and must be gone before the look.
        pane.wait(lambda: (now := pane.occupant()).pid != occupant.pid or now.is_asleep, 0.25)
    if pane.occupant().pid != occupant.pid:
        if attempt.is_taken:
            attempt.give_back(f"{occupant.name} ended before the message was submitted")
        raise Held(f"{occupant.name} has just ended", retry_in=0)
    if not was_read:
        pane.control.set_step(_step(attempt, occupant, number))
        if not number:
            _note_placed(pane, 0)
            if pane.last_output == echoed_at:
                pane.write(b"\b" * len(_LEAD) + b"\x1b[K")
        raise Held(f"{occupant.name} {_NOT_READING}", poll=True)


def _note_placed(pane: WatchedPane, pid: int) -> None:
    pane.saved.placed_in = pid
    pane.save()
