"""One text on its way into a known agent, whose screen and transcript both say what became of it."""

import time

from tamq_hooks.agents.common.agent import Agent, Composer, ComposerState
from tamq_hooks.system import process
from tamq_hooks.tmux.pane import Blocked
from tamq_hooks.vt.screen import Screen
from tamq_hooks.watcher.deliver.paste import BACKSPACE, CLOSE, OPEN, PATIENCE, Paste
from tamq_hooks.watcher.occupant import Occupant
from tamq_hooks.watcher.pane import Held
from tamq_hooks.watcher.read.transcript import Transcript

_STARTING_SECONDS = 1
_SLOWEST_SETTLE = 2


class AgentPaste(Paste):
    reader: Agent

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
        screen = self._open_screen()
        self.transcript.last_seen[self.reader.composer(screen).state] = time.monotonic()
        self._check_empty(screen)
        if self.transcript.may_be_running_a_command():
            raise Held(f"{self.reader.name} had a draft in its composer a moment ago", poll=True)
        self._check_started(screen)
        # The screen may be left from before a Ctrl-Z, or keys that it does not show yet may be on their way.
        if self.pane.tty.modes().by_line or self.pane.tty.unread():
            raise self.not_reading()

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
        if self.pane.tty.unread():
            raise self.not_reading()
        if self._composer().state is not ComposerState.EMPTY:
            pending.missed_since = None
            return False
        pending.missed_since = pending.missed_since or time.monotonic()
        if time.monotonic() - pending.missed_since < PATIENCE:  # the transcript is written after the screen
            raise Held(f"placed in {self.reader.name}, whose composer does not show it", poll=True)
        return True

    def submit(self) -> None:
        pane, agent = self.pane, self.reader
        while self._became_new_line(before := self._submit_once()):
            # The screen shows that Enter submitted nothing, so another is not blind. This agent needs more time.
            agent.pending.set_submitted(self.token, None)
            pane.saved.placed_in = self.occupant.pid
            pane.control.paste(BACKSPACE, step=self._placed, in_modes=True)
            agent.settle = min(2 * agent.settle + 0.1, _SLOWEST_SETTLE)
            pane.wait(lambda: self._composer() == before, PATIENCE, every=0.05)
            pane.pause(agent.settle)
            if agent.settle == _SLOWEST_SETTLE:
                raise Held(f"placed in {agent.name}, which takes Enter for a new line", poll=True)

    def _submit_once(self) -> Composer:
        """Returns the composer as it was just before."""
        agent = self.reader
        agent.pending.set_submitted(self.token, time.monotonic())
        self.pane.save()  # ahead of the look, so that nothing lengthens the gap after it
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
        end = time.monotonic() + PATIENCE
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
            while pane.pump() > 2000:  # one look for a whole drawing
                pass
            composer = self._composer()
            return self._is_in(composer) or (composer.state is ComposerState.DIALOG and not pane.tty.unread())

        def has_stopped_reading() -> bool:
            return pane.tty.modes().by_line or self._has_ended()

        pane.pump(0.05)
        if not pane.wait(lambda: has_stopped_reading() or has_arrived(), PATIENCE, every=0.05):
            return not pane.tty.unread()
        if has_stopped_reading() and not self.reader.pending.was_shown:
            return False
        pane.pause(self.reader.settle)
        return True

    def _composer(self) -> Composer:
        return self.reader.composer(self.pane.control.look())

    def _is_in(self, composer: Composer) -> bool:
        self.reader.pending.was_shown |= composer.state is ComposerState.DRAFT
        return composer.state is ComposerState.DRAFT and self.reader.shows_paste(composer, self.text)


def _empty_rows(composer: Composer) -> int:
    return composer.text[len(composer.text.rstrip()) :].count("\n")
