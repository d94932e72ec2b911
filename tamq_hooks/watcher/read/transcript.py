"""Follows the transcript of the agent in a pane: its replies, its operator's lines, and what it took from us."""

import time

from tamq_hooks.agents.common.agent import Agent, ComposerState, Kind
from tamq_hooks.protocol.address import addressed, commanded, is_routable
from tamq_hooks.protocol.blocks import Block
from tamq_hooks.protocol.envelope import note
from tamq_hooks.store.store import Store
from tamq_hooks.system import process
from tamq_hooks.watcher.conversation import Conversation
from tamq_hooks.watcher.occupant import Occupant
from tamq_hooks.watcher.outbox import Outbox
from tamq_hooks.watcher.pane import WatchedPane
from tamq_hooks.watcher.read.failures import Failures
from tamq_hooks.watcher.read.replies import Replies
from tamq_hooks.watcher.state import FailedTurns

_TURN_START_SECONDS = 3  # how long an agent may look idle after it was given a prompt
_COMMAND_SECONDS = 2
_END_SECONDS = 0.5  # An agent records how its turn ended at most this long after its screen is idle.
_NOT_TAKEN = "submitted, but not in the agent's transcript"


class Transcript:
    def __init__(self, pane: WatchedPane, store: Store, outbox: Outbox) -> None:
        self.pane, self.store, self.outbox = pane, store, outbox
        self.replies = Replies(pane, store, outbox)
        self.failures = Failures(pane, store)
        self._idle_since = 0.0
        self._last_record = 0.0  # when it was read
        self.last_seen = dict.fromkeys(ComposerState, 0.0)  # by the looks that come before a paste

    @property
    def notes_in_a_row(self) -> int:
        agent = self.pane.saved.agent
        return agent.pending.notes_in_a_row if agent else 0

    @property
    def warning(self) -> str | None:
        if not (agent := self.pane.saved.agent):
            return None
        late = [prompt.about["message_id"] for prompt in agent.pending.waiting if prompt.is_late and prompt.about]
        not_taken = f"{_NOT_TAKEN}: {', '.join(late)}" if late else None
        return "; ".join(filter(None, (agent.warning, self.failures.state.warning, not_taken))) or None

    def next_deadline(self) -> float | None:
        """When to read again, if no output has the watcher do so sooner."""
        if not (agent := self.pane.saved.agent):
            return None
        if time.time() < agent.reply_due:
            return time.monotonic() + 0.005
        due = [time.monotonic() + agent.read_due - time.time()] if agent.read_due else []
        return min([*due, *agent.pending.deadlines().values()], default=None)

    def follow(self, occupant: Occupant) -> Agent:
        """The agent in front. One that was suspended and comes back goes on where it was."""
        assert occupant.agent
        kind, running = occupant.agent
        saved = self.pane.saved
        if not saved.agent or saved.agent.process.pid != running.pid:
            self.read()
            # One that was suspended while another ran has been read before, and its past must not be sent again.
            saved.agent = kind(running, max(process.started(running.pid) - 0.02, saved.agent_seen))
            saved.agent_notes.clear()
            saved.conversation, saved.failed_turns = Conversation(), FailedTurns()
            self.pane.save()
        saved.agent_seen = time.time()
        return saved.agent

    def read(self) -> None:
        saved = self.pane.saved
        if not (agent := saved.agent):
            return
        has_ended = not process.family(agent.process.pid)
        for record in agent.read(self.pane.control.look):
            self.replies.read(agent, record)
            self.failures.read(agent.name, record)
            if record.kind not in (Kind.PROMPT, Kind.REPLY):
                continue
            self._last_record = time.monotonic()
            if record.kind is Kind.PROMPT:
                self._prompt(agent, record.text)
            agent.last_kind = record.kind
        for prompt in agent.pending.newly_late():
            if prompt.about:
                self.store.record("delivery.unconfirmed", {**prompt.about, "confirmed": False, "reason": _NOT_TAKEN})
                self.pane.control.flash(note(f"{prompt.about['message_id']} was {_NOT_TAKEN}"))
        if has_ended:
            saved.agent = None
        self.outbox.commit()

    def is_mid_turn(self, agent: Agent) -> bool:
        """Whether the agent is busy, as far as that is known without a look at its screen."""
        self.read()
        now = time.monotonic()
        if (
            now - self.last_seen[ComposerState.BUSY] < 0.3 and now - self._last_record > 1
        ):  # a turn mostly ends with a reply
            return True
        starts = [prompt.submitted or 0 for prompt in agent.pending.waiting]
        starts.append(self._last_record if agent.in_turn and agent.last_kind is Kind.PROMPT else 0)
        return now - max(starts) < _TURN_START_SECONDS

    def awaits_end(self, agent: Agent) -> bool:
        """Whether the turn that the screen shows to be over may yet prove to have failed. One cut short has no end."""
        if self._idle_since < max(self._last_record, self.last_seen[ComposerState.BUSY]):
            self._idle_since = time.monotonic()
        return agent.in_turn and time.monotonic() - self._idle_since < _END_SECONDS

    def may_be_running_a_command(self) -> bool:
        """A draft that has just gone without a record may have been `/exit`, `/clear` or one that opens a menu."""
        return max(self._last_record, time.monotonic() - _COMMAND_SECONDS) < self.last_seen[ComposerState.DRAFT]

    def _prompt(self, agent: Agent, text: str) -> None:
        if agent.last_kind is Kind.REPLY:  # prompts in a row are answered together, or one after the other
            agent.operator_said = []
        if ours := agent.pending.take(text):
            self.failures.began_by(ours.about)
            if ours.about:
                self.store.record("message.confirmed", {**ours.about, "confirmed": True})
                self.replies.began_by_mail(ours.about["message_id"], is_alone=ours.is_all_of(text))
            else:
                self.replies.began_by_note()
        elif text.startswith("From:"):
            self.replies.began_by_operator(has_sent=False)
        else:
            # The operator is at the pane, and can see what became of anything that was not taken.
            agent.pending.waiting = [prompt for prompt in agent.pending.waiting if not prompt.is_late]
            agent.pending.notes_in_a_row = 0
            self.store.endpoint(self.pane.repo).end_chain()
            self.replies.began_by_operator(has_sent=addressed(text.strip("\n")) is not None)
            self._operator_input(agent, text.strip("\n"))

    def _operator_input(self, agent: Agent, text: str) -> None:
        # An address further down is part of an instruction, such as "print this".
        if not is_routable(text):
            return
        if commanded(text) is not None:
            self.outbox.from_operator(text.partition("\n")[0])
        elif block := next((event for event in self.replies.events_in(text) if isinstance(event, Block)), None):
            self.outbox.from_operator(f"To:{block.text.rstrip()}")
            agent.operator_said = [*agent.operator_said[-7:], "".join(block.text.split())]
            if block.lines_left:
                self.outbox.tell("your message ended at its first empty line; <<END after the address sends more")
