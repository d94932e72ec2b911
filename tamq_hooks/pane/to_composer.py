"""Gives a message to an agent, or to another program that takes keys one by one.

Enter approves whatever dialog is open. So: paste only into an empty composer, see the text arrive,
look again, and only then submit, once.
"""

from collections.abc import Callable

from tamq_hooks.agents.base import Agent, Showing
from tamq_hooks.delivery.lifecycle import UNKNOWN
from tamq_hooks.pane.any_program import AnyProgram
from tamq_hooks.pane.claim import Claim
from tamq_hooks.pane.occupant import Occupant
from tamq_hooks.pane.transcript import Transcript
from tamq_hooks.pane.watched import Held, WatchedPane
from tamq_hooks.protocol.envelope import envelope
from tamq_hooks.protocol.message import Mode
from tamq_hooks.terminal import process
from tamq_hooks.terminal.pane import Blocked
from tamq_hooks.terminal.screen import Screen
from tamq_hooks.terminal.tty import Modes

Reader = Agent | AnyProgram

_ARRIVAL_SECONDS = 5


class Composing:
    def __init__(self, pane: WatchedPane, transcript: Transcript) -> None:
        self.pane = pane
        self.transcript = transcript
        self._program = AnyProgram("", 0)

    def deliver(self, occupant: Occupant, modes: Modes, claim: Claim) -> None:
        pane, reader = self.pane, self._reader(occupant, modes)
        text = self._text(reader, envelope(claim.message, claim.policy))
        placed = f"{claim.token}:{occupant.pid}:placed"
        if pane.control.info.step != placed or not claim.is_taken:
            self._check_ready(occupant, reader)
            claim.take()
            self._place(occupant, reader, text, placed, claim.give_back)
        elif (screen := self._look()) and reader.composer(screen).showing is Showing.EMPTY:
            # It was placed some time ago and is gone: the operator has submitted it, or cleared it.
            if self.transcript.has_seen(text):
                claim.complete(confirmed=True)
                return
            if isinstance(reader, Agent) or pane.memory.placed_in != occupant.pid or reader.draws_input(screen):
                claim.fail(UNKNOWN)
                return
        if claim.mode is Mode.TRIGGER:
            self._check_only_holds(occupant, reader, text)
            claim.about_to_submit()
            self._submit(reader, f"{claim.token}:done")
        claim.complete(confirmed=False if isinstance(reader, Agent) else None)
        if isinstance(reader, Agent):
            self.transcript.expect(claim.message, text, submitted=claim.mode is Mode.TRIGGER)

    def tell_agent(self, occupant: Occupant, modes: Modes, notes: list[str], on_placed: Callable[[], None]) -> None:
        """Submit notes from TAMQ as one prompt."""
        reader = self._reader(occupant, modes)
        text = self._text(reader, [f"From:tamq: {note}" for note in notes])
        placed = f"note:{occupant.pid}:placed"
        if self.pane.control.info.step != placed or reader.composer(self._look()).showing is Showing.EMPTY:
            self._check_ready(occupant, reader)
            self._place(occupant, reader, text, placed, lambda reason: None)
        self._check_only_holds(occupant, reader, text)
        on_placed()
        self._submit(reader, "note:done")
        self.transcript.expect(None, text, submitted=True)

    def _reader(self, occupant: Occupant, modes: Modes) -> Reader:
        if occupant.agent:
            return self.transcript.follow(occupant)
        if self._program.pid != occupant.pid:
            self._program = AnyProgram(occupant.name, occupant.pid)
        if modes.is_line_editor and not self.pane.stream.full_screen:
            self._program.settle = 0
        return self._program

    def _text(self, reader: Reader, lines: list[str]) -> str:
        if isinstance(reader, Agent):
            return reader.escape("\n".join(lines)) + " "  # the space closes any menu that the last word opened
        if self.pane.stream.paste_mode:
            return "\n".join(lines)
        return " ".join(lines).replace("\t", "␉")  # as keys, a newline would submit and a tab would complete

    def _look(self) -> Screen:
        return self.pane.control.look()

    def _check_ready(self, occupant: Occupant, reader: Reader) -> None:
        pane = self.pane
        if isinstance(reader, Agent):
            self.transcript.check_not_starting_turn()
        elif pane.tty.unread() or not any(process.may_be_reading(member.pid) for member in occupant.front):
            raise Held(f"{reader.name} is not reading its input", poll=True)
        screen, blocked = pane.control.look_closely()
        if blocked:
            raise Blocked(blocked)
        if isinstance(reader, AnyProgram) and reader.resting_row is None and pane.has_only_drawn_once():
            reader.resting_row = [*screen.typed_rows(), ""][screen.cursor_y].strip()
        showing = reader.composer(screen).showing
        if showing is not Showing.EMPTY:
            raise Held(f"{reader.name} {showing.value}", poll=showing is Showing.UNKNOWN)

    def _place(
        self, occupant: Occupant, reader: Reader, text: str, step: str, give_back: Callable[[str], None]
    ) -> None:
        pane = self.pane
        pane.memory.placed_in = occupant.pid
        pane.save()
        pane.control.paste(text.encode(), bracketed=True, step=step)
        pane.catch_up()

        def is_gone() -> bool:
            return pane.occupant().pid != occupant.pid

        def has_arrived() -> bool:
            if isinstance(reader, Agent):
                composer = reader.composer(self._look())
                return composer.showing is Showing.DIALOG or self._holds(reader, text)
            return not pane.tty.unread() and pane.occupant().is_asleep

        pane.wait(lambda: is_gone() or has_arrived(), _ARRIVAL_SECONDS, every=0.02 if occupant.agent else 0.001)
        if not is_gone() and not pane.tty.unread():
            pane.pause(reader.settle)
        if is_gone() or pane.tty.unread():
            pane.tty.discard_input()
            give_back(f"{reader.name} did not read the message")
            raise Held(f"{reader.name} is not reading its input", poll=True)

    def _holds(self, reader: Reader, text: str) -> bool:
        screen = self._look()
        if isinstance(reader, AnyProgram):
            return reader.holds_paste(screen, text)
        composer = reader.composer(screen)
        return composer.showing is Showing.DRAFT and reader.shows_paste(composer, text)

    def _check_only_holds(self, occupant: Occupant, reader: Reader, text: str) -> None:
        if self.pane.occupant().pid != occupant.pid:
            raise Held(f"{reader.name} has just ended", retry_in=0)
        if not self._holds(reader, text):
            raise Held(f"placed in {reader.name}; Enter waits until its screen shows the message and nothing else")

    def _submit(self, reader: Reader, step: str) -> None:
        self.pane.control.paste(reader.submit_key, step=step, in_modes=True)
        self.pane.memory.placed_in = 0
        self.pane.save()
