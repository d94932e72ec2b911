"""Decides what an Enter from the keyboard means while an address is in sight. tmux holds the key until it knows."""

import time

from tamq_hooks.pane import line_buffer
from tamq_hooks.pane.editor import Editor
from tamq_hooks.pane.occupant import Kind, Occupant
from tamq_hooks.pane.outgoing import Outgoing
from tamq_hooks.pane.shell_line import NotNow, ShellLine
from tamq_hooks.pane.watched import WatchedPane
from tamq_hooks.protocol.address import commanded, is_routable
from tamq_hooks.protocol.events import Shown
from tamq_hooks.protocol.prompts import Typed
from tamq_hooks.protocol.text import line_text
from tamq_hooks.terminal.tty import Modes


class Keyboard:
    def __init__(self, pane: WatchedPane, outgoing: Outgoing) -> None:
        self.pane, self.outgoing = pane, outgoing
        self.editor = Editor(pane)
        self._shell_line = ShellLine(self.editor)

    def enter(self, cursor: str, colon_was_typed: bool) -> bool:
        """Returns whether the Enter is dealt with. If not, tmux passes it on."""
        pane = self.pane
        occupant = pane.occupant()
        if occupant.kind not in (Kind.SHELL, Kind.PROGRAM):
            return False
        self.editor.begin(occupant)
        modes = pane.tty.modes()
        if modes.by_line:
            return modes.echoes and self._from_kernel(occupant, modes, colon_was_typed)
        if colon_was_typed:
            self.editor.wait_for_address(occupant)
        if self.editor.has_cut_paste(occupant, cursor):
            self.editor.reopen_paste()
            return False
        with self.editor.drawn_whole(occupant, colon_was_typed):
            return self._from_editor(occupant, colon_was_typed)

    def take_fed_line(self, occupant: Occupant) -> None:
        """A shell has kept a line that `tmux send-keys` submitted. fish does so if, say, it has one quote in it."""
        self.editor.begin(occupant)
        try:
            if (typed := self.pane.stream.typed()) and (taken := self._shell_line.take(occupant, typed, True)):
                shown = Shown(taken.text, taken.text, is_finished=True, follows_prompt=True)
                texts = self.pane.memory.fed.claim(shown, time.monotonic())
                self._send(*([taken.text] if texts is None else texts))
        except NotNow:
            self._keep_line()

    def _from_shell(self, occupant: Occupant, typed: Typed, colon_was_typed: bool) -> bool:
        """Send the line that a shell's editor holds, and clear it, so that the shell does not run it."""
        try:
            taken = self._shell_line.take(occupant, typed, colon_was_typed)
        except NotNow:
            return self._keep_line()
        if taken:
            self._send(taken.text)
        return bool(taken and not taken.needs_enter)

    def _from_editor(self, occupant: Occupant, colon_was_typed: bool) -> bool:
        stream = self.pane.stream
        if stream.typed() and not (occupant.kind is Kind.SHELL and stream.editing.active):
            self.editor.settle(occupant)  # with no keys to try, only silence says that the line is whole
        if not (typed := stream.typed()):
            job = stream.editing.overprint if occupant.kind is Kind.SHELL else None
            is_lost = bool(job and (job.hid_address or (colon_was_typed and job.showed_bare_address)))
            return is_lost and self._keep_line()
        if occupant.kind is Kind.SHELL:
            return self._from_shell(occupant, typed, colon_was_typed)
        # Another program's editor is not tried with keys. A colon that was really typed tells input from output.
        recalled = stream.editing.prompt() == typed.prompt != "" and commanded(typed.text) is None
        if typed.likely and (colon_was_typed or recalled):
            stream.forget_line()
            stream.expect_echo(typed.text)
            self._send(typed.text)
        return False

    def _from_kernel(self, occupant: Occupant, modes: Modes, colon_was_typed: bool) -> bool:
        """The kernel has the line, and can say exactly what was typed."""
        pane = self.pane
        shown = line_text(pane.stream.current_line())
        if occupant.kind is Kind.SHELL and not (colon_was_typed or "o:" in shown.lower() or "d:" in shown.lower()):
            return False
        if colon_was_typed:
            pane.control.note_kernel_echo()
        text = line_buffer.draft(pane, modes)
        if text is None and line_buffer.is_too_long_to_reprint(pane) and (typed := pane.stream.typed()):
            text = typed.text if typed.likely and commanded(typed.text) is None else None
        if not text or not is_routable(text):
            return False
        pane.stream.forget_line()
        if occupant.kind is Kind.SHELL and pane.stream.editing.unmarked.asks_for_more(shown, text):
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
        line_buffer.hand_over_draft(pane, modes, text)
        pane.pause(0.01)
        was_read, has_ended = line_buffer.was_read(pane, 0.2), pane.occupant().pid != occupant.pid
        if has_ended:  # so the shell may have the line
            pane.memory.placed_in = occupant.pid
        if was_read and not has_ended:
            line_buffer.submit(pane)
        else:
            pane.write(b"\r\n")
        return True

    def _keep_line(self) -> bool:
        self.pane.control.note_kept_line()
        self.outgoing.tell("not sent yet: the shell is slow, or a job prints into the line; press Enter again")
        return True

    def _send(self, *lines: str) -> None:
        for line in lines:
            self.pane.stream.forget_early_echo(line)
            self.outgoing.from_operator(line)
        self.outgoing.commit()
