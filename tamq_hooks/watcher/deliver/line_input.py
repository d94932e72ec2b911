"""Gives a message to a program that reads lines.

If such a program ends without reading its input, the shell reads it instead. So the text is handed
over in pieces that have no newline and so submit nothing, and Enter follows only once the
program has read them all and is still there. The first piece is a mere `From:`.
"""

from tamq_hooks.protocol.envelope import envelope, pointer
from tamq_hooks.protocol.message import Mode
from tamq_hooks.system.tty import INPUT_LIMIT, Modes
from tamq_hooks.vt import prompts
from tamq_hooks.vt.text import line_text
from tamq_hooks.watcher import kernel_line
from tamq_hooks.watcher.deliver.attempt import Attempt
from tamq_hooks.watcher.deliver.route import InputRoute
from tamq_hooks.watcher.occupant import Occupant
from tamq_hooks.watcher.pane import Held, WatchedPane
from tamq_hooks.watcher.progress import DONE, Progress

_LEAD = b"From:"
_LONGEST_LINE = INPUT_LIMIT - 95  # The operator may want to add a few words.
_NOT_READING = "is not reading its input"


class LineRoute(InputRoute):
    name = "line"

    def ready(self, occupant: Occupant, attempt: Attempt) -> None:
        super().ready(occupant, attempt)
        if not _pieces_placed(self.pane, occupant, attempt):
            _check_ready(self.pane, occupant, self.pane.tty.modes())

    def deliver(self, occupant: Occupant, attempt: Attempt) -> None:
        pane, placed = self.pane, _pieces_placed(self.pane, occupant, attempt)
        text = _joined(envelope(attempt.message, attempt.policy))
        if attempt.mode is Mode.PUSHY and not placed:
            # The text stays in the kernel's line, where the operator can still edit or erase it.
            text = text if len(text) <= _LONGEST_LINE else _joined(envelope(pointer(attempt.message), attempt.policy))
            attempt.take()
            kernel_line.add(pane, text, step=str(Progress(attempt.token, self.name, occupant.pid, DONE)), first=True)
            pane.stream.may_hold_draft = True
        else:
            size = kernel_line.LONGEST_PIECE
            pieces = [_LEAD, *(text[start : start + size] for start in range(len(_LEAD), len(text), size))]
            for number in range(placed, len(pieces)):
                if number:
                    attempt.take()
                _hand_over(pane, occupant, attempt, pieces[number], number)
            attempt.about_to_submit()
            kernel_line.submit(pane, step=str(Progress(attempt.token, self.name, 0, DONE)))
        attempt.complete()


def _joined(lines: list[str]) -> bytes:
    return " ".join(lines).encode()


def _progress(attempt: Attempt, occupant: Occupant, pieces: int) -> Progress:
    # Every message starts with `From:`, so that piece names no attempt.
    return Progress(attempt.token if pieces > 1 else "", LineRoute.name, occupant.pid if pieces else 0, str(pieces))


def _pieces_placed(pane: WatchedPane, occupant: Occupant, attempt: Attempt) -> int:
    """How many pieces this program has from an attempt that was cut short."""
    count = int(pane.progress.stage) if pane.progress.stage.isdigit() else 0
    return count if pane.progress == _progress(attempt, occupant, count) else 0


def _check_ready(pane: WatchedPane, occupant: Occupant, modes: Modes) -> None:
    name, stream = occupant.name, pane.stream
    # A program that has just been given a line is usually about to read the next.
    pane.wait(lambda: pane.occupant().is_asleep and not pane.tty.unread(), 0.02)
    if not modes.echoes:
        raise Held(f"{name} is asking for a password or other hidden input", poll=True)
    if pane.tty.unread() or not occupant.may_be_reading():
        raise Held(f"{name} {_NOT_READING}", poll=True)
    if not pane.catch_up():
        raise Held("the pane's output is stopped or far behind", poll=True)
    # Between two prompts a line editor gives the terminal back. To it, the keys that follow are commands.
    if pane.tty.modes() != modes or not modes.by_line:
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


def _hand_over(pane: WatchedPane, occupant: Occupant, attempt: Attempt, piece: bytes, number: int) -> None:
    step = str(_progress(attempt, occupant, number + 1))
    kernel_line.add(pane, piece, pane.tty.modes().end_of_file, step, first=not number)
    echoed_at = pane.last_output
    was_read = kernel_line.was_read(pane, 2 if number else 0.15)
    if was_read:  # A program that wanted only this much is on its way out, and must be gone before the look.
        pane.wait(lambda: (now := pane.occupant()).pid != occupant.pid or now.is_asleep, 0.25)
    if pane.occupant().pid != occupant.pid:
        if attempt.is_taken:
            attempt.give_back(f"{occupant.name} ended before the message was submitted")
        raise Held(f"{occupant.name} has just ended", retry_in=0)
    if not was_read:
        pane.set_progress(_progress(attempt, occupant, number))
        if not number and pane.last_output == echoed_at:
            pane.write(b"\b" * len(_LEAD) + b"\x1b[K")
        raise Held(f"{occupant.name} {_NOT_READING}", poll=True)
