"""Decides what an Enter from the keyboard means while an address is in sight. tmux holds the key until it knows."""

import time
from collections.abc import Callable

from tamq_hooks.pane import line_buffer
from tamq_hooks.pane.occupant import Kind, Occupant
from tamq_hooks.pane.outgoing import Outgoing
from tamq_hooks.pane.watched import WatchedPane
from tamq_hooks.protocol.address import commanded, is_routable
from tamq_hooks.protocol.canvas import Line
from tamq_hooks.protocol.cells import char_width
from tamq_hooks.protocol.prompts import Typed, may_become_address
from tamq_hooks.protocol.text import line_text
from tamq_hooks.terminal.tty import Modes

_LEFT, _RIGHT, _ERASE_LINE, _INTERRUPT = b"\x1b[D", b"\x1b[C", b"\x15", b"\x03"
_MOST_INDENT = 3


class Keyboard:
    def __init__(self, pane: WatchedPane, outgoing: Outgoing) -> None:
        self.pane, self.outgoing = pane, outgoing
        self._deaf_since: float | None = None  # the last output, when the editor last ignored a key
        self._stray_keys = False

    def enter(self, colon_was_typed: bool) -> bool:
        """Returns whether the Enter is dealt with. If not, tmux passes it on."""
        pane = self.pane
        occupant = pane.occupant()
        if occupant.kind not in (Kind.SHELL, Kind.PROGRAM):
            return False
        self._settle(occupant, lambda: False, quiet=0.01)
        pane.stream.editing.width = pane.tty.size().columns
        modes = pane.tty.modes()
        if modes.by_line:
            return modes.echoes and self._from_kernel(occupant, modes, colon_was_typed)
        if colon_was_typed:
            self._wait_for_address(occupant)
        if pane.stream.typed() and not (occupant.kind is Kind.SHELL and pane.stream.editing.active):
            self._settle(occupant, lambda: False)  # with no keys to try, only silence says that the line is whole
        typed = pane.stream.typed()
        if not typed:
            return False
        if occupant.kind is Kind.SHELL:
            return self.take_from_shell(occupant, typed, colon_was_typed)
        # Another program's editor is not tried with keys. A colon that was really typed tells input from output.
        recalled = pane.stream.editing.prompt() == typed.prompt != "" and commanded(typed.text) is None
        if typed.likely and (colon_was_typed or recalled):
            pane.stream.forget_line()
            pane.stream.expect_echo(typed.text)
            self._send(typed.text)
        return False

    def _wait_for_address(self, occupant: Occupant) -> None:
        """An Enter that is passed on before the address has been drawn would run the line."""
        stream = self.pane.stream

        def is_decided() -> bool:
            return bool(stream.typed()) or not may_become_address(stream.edited_line())

        if self._deaf_since != self.pane.last_output and not self._settle(occupant, is_decided):
            self._deaf_since = self.pane.last_output

    def _from_kernel(self, occupant: Occupant, modes: Modes, colon_was_typed: bool) -> bool:
        """The kernel has the line, and can say exactly what was typed."""
        pane = self.pane
        shown = line_text(pane.stream.current_line())
        if occupant.kind is Kind.SHELL and not (colon_was_typed or "o:" in shown.lower() or "d:" in shown.lower()):
            return False
        if occupant.kind is Kind.PROGRAM and colon_was_typed:
            pane.control.note_kernel_echo()
        text = line_buffer.draft(pane, modes)
        if not text or not is_routable(text):
            return False
        pane.stream.forget_line()
        if occupant.kind is Kind.SHELL and pane.stream.editing.asks_for_more(shown, text):
            return False  # a line of a quotation or a here-document
        self._send(text.rstrip())
        if occupant.kind is Kind.SHELL:
            pane.tty.discard_input()
            return False  # the shell gets an empty line, and prompts again
        # A program gets its line as usual. But if it is not reading, the shell would get it later.
        if pane.tty.unread():
            pane.control.paste(modes.erase_line, in_modes=True)
            return True
        pane.stream.expect_echo(text)
        pane.control.paste(modes.end_of_file, in_modes=True)
        pane.pause(0.01)
        if line_buffer.was_read(pane, 0.2) and pane.occupant().pid == occupant.pid:
            line_buffer.submit(pane)
        else:
            pane.memory.placed_in = occupant.pid
            pane.write(b"\r\n")
        return True

    def take_from_shell(self, occupant: Occupant, typed: Typed, colon_was_typed: bool) -> bool:
        """Send the line that a shell's editor holds, and clear it, so that the shell does not run it."""
        pane = self.pane
        text, in_command_mode = typed.text, False
        if pane.stream.editing.active:
            # The arrow keys go in behind all that was typed, so only after them is the line sure to be whole.
            if not (self._walk_to_start(occupant, typed) and (whole := pane.stream.typed())):
                return False
            typed, text = whole._replace(line=Line(whole.line.text, typed.line.cursor)), whole.text
            if typed.line.cursor < len(typed.line.text):
                text, in_command_mode = self._without_suggestion(occupant, typed)
            line = pane.stream.edited_line()
            self._press(occupant, _RIGHT * _keys_between(line, line.cursor, max(len(line.text), typed.line.cursor)))
        elif not (typed.likely and (colon_was_typed or commanded(text) is None)):
            return False

        def is_clear() -> bool:
            line = pane.stream.edited_line()
            return len(line.text) <= typed.start

        if not self._press(occupant, _ERASE_LINE, is_clear):  # in vi modes that key does less, or nothing
            self._press(occupant, _INTERRUPT, is_clear)
        self._send(text.replace("^[[D", "").replace("^[[C", "") if self._stray_keys else text)
        self._stray_keys = False
        return not (in_command_mode and is_clear())  # there, Enter is what leads back to inserting

    def _walk_to_start(self, occupant: Occupant, typed: Typed) -> bool:
        """Whether the address is where the input starts. If so, the cursor is left there; if not, where it was.

        The arrow keys are the only ones that every editor has in every mode, and they change nothing.
        """
        pane, line = self.pane, typed.line
        if self._deaf_since == pane.last_output:
            return False

        def cursor() -> int:
            return pane.stream.edited_line().cursor

        # One key first: before 3.4, tmux runs the Enter binding for each newline inside a paste too.
        if not self._press(occupant, _LEFT if line.cursor > typed.start else _RIGHT, lambda: cursor() != line.cursor):
            self._deaf_since, self._stray_keys = pane.last_output, True
            return False
        is_sure = pane.stream.editing.prompt() == typed.prompt
        for _ in range(2):  # the end of the line may be drawn only now, and then the way is longer
            now = pane.stream.edited_line()
            steps = _keys_between(now, typed.start, now.cursor) + (0 if is_sure else _MOST_INDENT + 1)
            self._press(occupant, _LEFT * steps, lambda: is_sure and cursor() <= typed.start)
            if cursor() <= typed.start or not pane.stream.edited_line().text.startswith(line.text[: line.cursor]):
                break
        reached = cursor()
        if typed.start - _MOST_INDENT <= reached <= typed.start and not line.text[reached : typed.start].strip():
            return True
        self._press(occupant, _RIGHT * _keys_between(line, reached, line.cursor), lambda: cursor() == line.cursor)
        return False

    def _without_suggestion(self, occupant: Occupant, typed: Typed) -> tuple[str, bool]:
        """Right of the cursor there is typed text or a suggestion. Only typed text outlives a change at the start.

        An x makes that change in every mode: it is inserted, or in vi's command mode it deletes.
        Returns the text, and whether it deleted.
        """
        edited_line = self.pane.stream.edited_line
        start = edited_line().cursor
        shown = typed.line.text[start:]
        self._press(occupant, b"x", lambda: edited_line().text[start : start + 3] != shown[:3])
        self._settle(occupant, lambda: False, quiet=0.03)
        changed = edited_line().text[start:]
        for text in (changed[1:], shown[0] + changed, shown[0] + changed[1:]):
            if shown.startswith(text) and len(text) >= len(shown[: typed.line.cursor - start].rstrip()):
                return text, not changed.startswith("x")
        return typed.text, False

    def _press(self, occupant: Occupant, keys: bytes, done: Callable[[], bool] = lambda: True) -> bool:
        if keys:
            self.pane.control.paste(keys, in_modes=True)
        return self._settle(occupant, done)

    def _settle(self, occupant: Occupant, done: Callable[[], bool], quiet: float = 0.08) -> bool:
        """Read output until `done`, or until the occupant has clearly finished with its input."""
        pane, start = self.pane, time.monotonic()
        if occupant.kind is Kind.SHELL and not occupant.is_local_shell:
            quiet *= 5  # the echo comes over a network
        will_read = occupant.kind is Kind.SHELL or pane.stream.editing.active or pane.tty.modes().is_line_editor
        while not done():
            if pane.pump(quiet):
                while pane.pump():
                    if time.monotonic() - start > 1.5:
                        return done()
            elif pane.occupant().is_asleep and not (will_read and pane.tty.unread()):
                before = pane.last_output
                if not pane.catch_up() or pane.last_output == before:
                    return done()
            if time.monotonic() - start > (1.5 if will_read else 0.1):
                return done()
        return True

    def _send(self, line: str) -> None:
        self.outgoing.from_operator(line)
        self.outgoing.commit()


def _keys_between(line: Line, start: int, end: int) -> int:
    return sum(char_width(char) > 0 for char in line.text[start:end]) + max(end - max(len(line.text), start), 0)
