"""One text on its way into a known agent, whose screen and transcript both say what became of it."""

import time

from tamq_hooks.agents.common.agent import Agent, Composer, ComposerState
from tamq_hooks.protocol.envelope import FROM_TAMQ, envelope
from tamq_hooks.protocol.guide import lesson
from tamq_hooks.protocol.message import Mode
from tamq_hooks.system import process
from tamq_hooks.tmux.pane import Blocked
from tamq_hooks.vt.screen import Screen
from tamq_hooks.watcher.conversation import Mail
from tamq_hooks.watcher.deliver.attempt import Attempt
from tamq_hooks.watcher.deliver.paste import BACKSPACE, CLOSE, OPEN, SHOW_TIMEOUT, Paste, PasteRoute
from tamq_hooks.watcher.occupant import Occupant
from tamq_hooks.watcher.pane import Held
from tamq_hooks.watcher.progress import Progress
from tamq_hooks.watcher.read.transcript import Transcript

_STARTING_SECONDS = 1
_SLOWEST_SETTLE = 2
_MOST_NOTES_IN_A_ROW = 3  # An agent that keeps making the same mistake is not told for ever.


class AgentPaste(Paste):
    reader: Agent
    route = "agent"

    def __init__(
        self, transcript: Transcript, occupant: Occupant, token: str, lines: list[str], about: dict[str, str]
    ) -> None:
        self.transcript, self.about = transcript, about
        self.reader = transcript.follow(occupant)
        # The space closes any menu that the last word opened.
        super().__init__(transcript.pane, occupant, token, self.reader.escape("\n".join(lines)) + " ")

    def check_ready(self) -> None:
        if self.transcript.is_mid_turn(self.reader):
            raise Held(f"{self.reader.name} {ComposerState.BUSY.value}", retry_in=0.1)
        self.transcript.failures.check_ready()
        screen = self._open_screen()
        self.transcript.last_seen[self.reader.composer(screen).state] = time.monotonic()
        self._check_empty(screen)
        if self.transcript.awaits_end(self.reader):
            raise Held(f"{self.reader.name} {ComposerState.BUSY.value}", retry_in=0.03)
        if self.transcript.may_be_running_a_command():
            raise Held(f"{self.reader.name} had a draft in its composer a moment ago", poll=True)
        self._check_started(screen)
        # The screen may be left from before a Ctrl-Z, or keys that it does not show yet may be on their way.
        if self.tty.modes().by_line or self.tty.unread():
            raise self.not_reading()
        self.transcript.replies.notice_clearing(self.reader, screen)

    def _check_started(self, screen: Screen) -> None:
        """A first empty composer may not last: Gemini's gives way to the trust dialog, opencode's to another."""
        agent, pane = self.reader, self.pane
        if agent.replied or agent.prompts:
            return
        watched_its_start = process.started(agent.process.pid) > pane.saved.since
        if agent.empty_for(screen) < _STARTING_SECONDS or (watched_its_start and not pane.stream.paste_mode):
            raise Held(f"{agent.name} is starting", poll=True)

    def place(self) -> bool:
        self.reader.pending.add(self.token, self.about, self.text)
        return super().place()

    def was_taken(self) -> bool:
        return self.reader.pending.last_taken == self.token

    def was_dropped(self) -> bool:
        return not self.reader.pending.was_shown and not self.reader.warning

    def has_left(self) -> bool:
        pending = self.reader.pending
        self.transcript.read()
        if self.was_taken():
            return True
        if self.tty.unread():
            raise self.not_reading()
        if self._composer().state is not ComposerState.EMPTY:
            pending.missed_since = None
            return False
        pending.missed_since = pending.missed_since or time.monotonic()
        if time.monotonic() - pending.missed_since < SHOW_TIMEOUT:  # The transcript lags the screen.
            raise Held(f"placed in {self.reader.name}, whose composer does not show it", poll=True)
        return True

    def submit(self) -> None:
        pane, agent = self.pane, self.reader
        while self._became_new_line(before := self._submit_once()):
            # The screen shows that Enter submitted nothing, so another is not blind. This agent needs more time.
            agent.pending.set_submitted(self.token, None)
            pane.control.paste(BACKSPACE, step=self._placed, in_modes=True)
            agent.settle = min(2 * agent.settle + 0.1, _SLOWEST_SETTLE)
            pane.wait(lambda: self._composer() == before, SHOW_TIMEOUT, every=0.05)
            pane.pause(agent.settle)
            if agent.settle == _SLOWEST_SETTLE:
                raise Held(f"placed in {agent.name}, which takes Enter for a new line", poll=True)

    def _submit_once(self) -> Composer:
        """Returns the composer as it was just before."""
        agent = self.reader
        agent.pending.set_submitted(self.token, time.monotonic())
        self.pane.save()  # Saving comes first, so that nothing lengthens the gap between the look and Enter.
        try:
            composer = agent.composer(self._last_look())
            if composer.state not in (ComposerState.DRAFT, ComposerState.EMPTY):
                raise Held(f"placed in {agent.name}, which {composer.state.value}; Enter waits")
            if not self._is_in(composer):
                raise self._not_alone()
            self._press_submit()
        except (Held, Blocked):
            agent.pending.set_submitted(self.token, None)
            raise
        return composer

    def _became_new_line(self, before: Composer) -> bool:
        """Wait for the agent to act on Enter. One that is slow to read takes it for the end of the paste."""
        end = time.monotonic() + SHOW_TIMEOUT
        while time.monotonic() < end:
            self.pane.pause(0.04)
            self.transcript.read()
            if self.was_taken() or self._has_ended():
                break
            if (now := self._composer()) != before:
                return self._is_in(now) and _empty_rows(now) > _empty_rows(before)
        return False

    def _write(self) -> int:
        # Our own brackets: tmux leaves them out while the agent has not asked for them, and a key can answer a menu.
        self.pane.control.paste(data := OPEN + self.text.encode() + CLOSE, step=self._placed)
        return len(data)

    def _wait_until_read(self) -> bool:
        pane = self.pane

        def has_arrived() -> bool:
            while pane.pump() > 2000:  # A whole drawing needs only one look.
                pass
            composer = self._composer()
            return self._is_in(composer) or (composer.state is ComposerState.DIALOG and not self.tty.unread())

        def has_stopped_reading() -> bool:
            return self.tty.modes().by_line or self._has_ended()

        pane.pump(0.05)
        if not pane.wait(lambda: has_stopped_reading() or has_arrived(), SHOW_TIMEOUT, every=0.05):
            return not self.tty.unread()
        if has_stopped_reading() and not self.reader.pending.was_shown:
            return False
        pane.pause(self.reader.settle)
        return True

    def _composer(self) -> Composer:
        return self.reader.composer(self.pane.control.look())

    def _is_in(self, composer: Composer) -> bool:
        self.reader.pending.was_shown |= composer.state is ComposerState.DRAFT
        return composer.state is ComposerState.DRAFT and self.reader.shows_paste(composer, self.text)


class AgentRoute(PasteRoute):
    name = AgentPaste.route

    def paste_for(self, occupant: Occupant, attempt: Attempt) -> Paste:
        message = attempt.message
        about = {"message_id": message.id, "from": message.sender, "to": message.to}
        agent, conversation = self.transcript.follow(occupant), self.pane.saved.conversation
        # A claimed message may be in the composer, where it is recognised only by the text that it was placed with.
        if not (attempt.is_taken and message.id in conversation.placed):
            needs_lesson = attempt.settings.teach and not agent.has_guide and not conversation.is_taught
            conversation.place(Mail(message.id, message.sender, message.asks, needs_lesson))
        lines = envelope(message, attempt.policy, for_agent=True)
        if conversation.placed[message.id].has_lesson:
            lines += lesson(message.to, message.sender)
        return AgentPaste(self.transcript, occupant, attempt.token, lines, about)

    def ready(self, occupant: Occupant, attempt: Attempt) -> None:
        self._finish_notes(occupant)
        super().ready(occupant, attempt)
        self._paste = self.paste_for(occupant, attempt)  # The look may have shown a new conversation.

    def give_notes(self, mode: Mode) -> bool:
        """Submit TAMQ's own notes for the agent, as one prompt. Returns whether there were any."""
        pane = self.pane
        if not (notes := pane.saved.agent_notes):
            return False
        occupant = pane.occupant()
        is_worn_out = self.transcript.notes_in_a_row >= _MOST_NOTES_IN_A_ROW and not pane.progress.pid
        if mode is not Mode.TRIGGER or not occupant.agent or is_worn_out:
            notes.clear()
            return False
        self.transcript.follow(occupant)  # This drops the notes for an agent that has been replaced.
        if notes and not self._finish_notes(occupant):
            self._notes(occupant).check_ready()
            # Those that go in now are made into lines, which sets them apart from any that come later.
            notes[:] = dict.fromkeys(FROM_TAMQ + note.removeprefix(FROM_TAMQ) for note in notes)
            if not (paste := self._notes(occupant)).place():
                raise paste.not_reading()
            self._finish_notes(occupant)
        return True

    def _finish_notes(self, occupant: Occupant) -> bool:
        """Submit notes that are in the composer already, since nothing else can go in until then."""
        pane, notes = self.pane, self.pane.saved.agent_notes
        if not (notes and (paste := self._notes(occupant)).is_placed):
            return False
        if paste.has_left():
            pane.set_progress(Progress())
        else:
            paste.submit()
        notes[:] = [note for note in notes if not note.startswith(FROM_TAMQ)]
        pane.save()
        return True

    def _notes(self, occupant: Occupant) -> Paste:
        lines = [note for note in self.pane.saved.agent_notes if note.startswith(FROM_TAMQ)]
        return AgentPaste(self.transcript, occupant, "notes", lines, {})


def _empty_rows(composer: Composer) -> int:
    return composer.text[len(composer.text.rstrip()) :].count("\n")
