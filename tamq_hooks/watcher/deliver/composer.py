"""Gives a message, or TAMQ's own notes, to an agent or another program that takes keys one by one."""

from tamq_hooks.mail.lifecycle import UNKNOWN
from tamq_hooks.protocol.envelope import envelope
from tamq_hooks.protocol.message import Mode
from tamq_hooks.system.tty import Modes
from tamq_hooks.watcher.deliver.agent_paste import AgentPaste
from tamq_hooks.watcher.deliver.any_program import AnyProgram
from tamq_hooks.watcher.deliver.attempt import Attempt
from tamq_hooks.watcher.deliver.paste import Paste
from tamq_hooks.watcher.deliver.program_paste import ProgramPaste
from tamq_hooks.watcher.occupant import Occupant
from tamq_hooks.watcher.pane import WatchedPane
from tamq_hooks.watcher.read.transcript import Transcript

_NOTE = "From:tamq: "
_CLEARED = "it left the composer before TAMQ submitted it and is not in the transcript; look at the pane before a retry"


class Composing:
    def __init__(self, pane: WatchedPane, transcript: Transcript) -> None:
        self.pane = pane
        self.transcript = transcript
        self._program = AnyProgram("", 0)

    def deliver(self, occupant: Occupant, modes: Modes, attempt: Attempt) -> None:
        paste = self._message(occupant, modes, attempt)
        if not (attempt.is_taken and paste.is_placed):
            self._finish_notes(occupant)
            paste.check_ready()
            try:
                attempt.take()
            except Exception:
                paste.withdraw()
                raise
            paste.token = attempt.token  # it counts attempts
            if not paste.place():
                attempt.give_back(f"{paste.reader.name} did not read the message")
                raise paste.not_reading()
        elif paste.has_left():
            if paste.was_taken():
                attempt.complete(confirmed=True)
            elif paste.was_dropped():
                attempt.give_back(f"{paste.reader.name} dropped the paste")
                raise paste.not_reading()
            else:
                attempt.fail(_CLEARED if occupant.agent else UNKNOWN)
            return
        if attempt.mode is Mode.TRIGGER:
            attempt.about_to_submit()
            paste.submit()
        attempt.complete(confirmed=paste.was_taken())

    def tell_agent(self, occupant: Occupant) -> None:
        """Submit the notes that wait for the agent, as one prompt."""
        self.transcript.follow(occupant)  # notes for an agent that has been replaced are dropped
        notes = self.pane.saved.agent_notes
        if notes and not self._finish_notes(occupant):
            self._notes(occupant).check_ready()
            # Those that go in now are made into lines, which sets them apart from any that come later.
            notes[:] = dict.fromkeys(_NOTE + note.removeprefix(_NOTE) for note in notes)
            if not (paste := self._notes(occupant)).place():
                raise paste.not_reading()
            self._finish_notes(occupant)

    def _finish_notes(self, occupant: Occupant) -> bool:
        """Submit notes that are in the composer already, since nothing else can go in until then."""
        pane, notes = self.pane, self.pane.saved.agent_notes
        if not (notes and occupant.agent and (paste := self._notes(occupant)).is_placed):
            return False
        if paste.has_left():
            pane.control.set_step("")
        else:
            paste.submit()
        notes[:] = [note for note in notes if not note.startswith(_NOTE)]
        pane.save()
        return True

    def _notes(self, occupant: Occupant) -> Paste:
        lines = [note for note in self.pane.saved.agent_notes if note.startswith(_NOTE)]
        return AgentPaste(self.transcript, occupant, "notes", lines, {})

    def _message(self, occupant: Occupant, modes: Modes, attempt: Attempt) -> Paste:
        message = attempt.message
        lines = envelope(message, attempt.policy)
        if occupant.agent:
            about = {"message_id": message.id, "from": message.sender, "to": message.to}
            return AgentPaste(self.transcript, occupant, attempt.token, lines, about)
        if self._program.pid != occupant.pid:
            self._program = AnyProgram(occupant.name, occupant.pid)
        if modes.is_line_editor and not self.pane.stream.full_screen:
            self._program.settle = 0
        return ProgramPaste(self.pane, occupant, attempt.token, lines, self._program)
