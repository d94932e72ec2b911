"""Follows the transcript of the agent in a pane: its replies, its operator's lines, and what it took from us."""

import re
import time

from tamq_hooks.agents.base import Agent, Kind, Record
from tamq_hooks.pane.occupant import Occupant
from tamq_hooks.pane.outgoing import Outgoing
from tamq_hooks.pane.watched import Held, WatchedPane
from tamq_hooks.protocol.address import commanded, is_routable
from tamq_hooks.protocol.blocks import Block, blocks_in
from tamq_hooks.protocol.message import Message
from tamq_hooks.store.store import Store
from tamq_hooks.terminal import process

_TURN_START_SECONDS = 3  # how long an agent may look idle after it was given a prompt
_CONFIRM_SECONDS = 10


class Transcript:
    def __init__(self, pane: WatchedPane, store: Store, outgoing: Outgoing) -> None:
        self.pane, self.store, self.outgoing = pane, store, outgoing
        self.notes_in_a_row = 0
        self._expected: list[tuple[Message | None, str, float | None]] = []  # with when it was submitted
        self._recent_prompts: list[str] = []
        self._operator_lines: list[str] = []

    @property
    def warning(self) -> str | None:
        agent, now = self.pane.memory.agent, time.monotonic()
        late = [message.id for message, _, at in self._expected if message and at and now - at > _CONFIRM_SECONDS]
        unconfirmed = f"submitted, but not in the agent's transcript: {', '.join(late)}" if late else None
        return "; ".join(filter(None, (agent and agent.warning, unconfirmed))) or None

    def next_deadline(self) -> float | None:
        """When `warning` will next change by itself."""
        deadlines = [at + _CONFIRM_SECONDS + 0.1 for _, _, at in self._expected if at]
        return min((deadline for deadline in deadlines if deadline > time.monotonic()), default=None)

    def follow(self, occupant: Occupant) -> Agent:
        """The agent in front. One that was suspended and comes back goes on where it was."""
        assert occupant.agent
        kind, running = occupant.agent
        memory = self.pane.memory
        if not memory.agent or memory.agent.process.pid != running.pid:
            self.read()
            memory.agent = kind(running, max(process.started(running.pid) - 0.02, memory.since))
            memory.agent_notes.clear()
            self.pane.save()
        return memory.agent

    def read(self) -> None:
        memory = self.pane.memory
        if not memory.agent:
            return
        has_ended = not process.family(memory.agent.process.pid)
        for record in memory.agent.read(self.pane.control.look):
            (self._prompt if record.kind is Kind.PROMPT else self._reply)(record)
        if has_ended:
            memory.agent = None
        self.outgoing.commit()

    def expect(self, message: Message | None, text: str, submitted: bool) -> None:
        """This text was given to the agent, and should turn up in its transcript."""
        self.notes_in_a_row = 0 if message else self.notes_in_a_row + 1
        self._expected = [*self._expected[-20:], (message, _letters(text), time.monotonic() if submitted else None)]

    def has_seen(self, text: str) -> bool:
        self.read()
        return any(_letters(text) in prompt for prompt in self._recent_prompts)

    def check_not_starting_turn(self) -> None:
        if self._expected:
            self.read()
        if any(at and time.monotonic() - at < _TURN_START_SECONDS for _, _, at in self._expected):
            raise Held("the agent is starting on the last message", retry_in=0.05)

    def _prompt(self, record: Record) -> None:
        letters = _letters(record.text)
        self._recent_prompts = [*self._recent_prompts[-2:], letters]
        self._operator_lines = []
        if ours := next((entry for entry in self._expected if entry[1] in letters), None):
            self._expected.remove(ours)
            self._recent_prompts.pop()
            if message := ours[0]:
                about = {"message_id": message.id, "from": message.sender, "to": message.to}
                self.store.record("message.confirmed", {**about, "confirmed": True})
        elif not record.text.startswith("From:"):
            self.notes_in_a_row = 0
            self.store.endpoint(self.pane.repo).end_chain()
            self._operator_input(record.text.strip("\n"))

    def _operator_input(self, text: str) -> None:
        # An address further down is part of an instruction, such as "print this".
        if not is_routable(text):
            return
        if commanded(text) is not None:
            self.outgoing.from_operator(text.partition("\n")[0])
            return
        for block in blocks_in(text, self.pane.stream.collector.max_bytes):
            if isinstance(block, Block):
                self.outgoing.from_operator(f"To:{block.text.rstrip()}")
                self._operator_lines.append(_letters(block.text))
                break

    def _reply(self, record: Record) -> None:
        events = blocks_in(record.text, self.pane.stream.collector.max_bytes)
        # An agent that repeats its operator's line is not sending it again.
        echoes = [event for event in events if isinstance(event, Block) and self._is_echo(event)]
        self.outgoing.from_worker([event for event in events if event not in echoes], by_agent=True)

    def _is_echo(self, block: Block) -> bool:
        return bool({_letters(block.text), _letters(block.text.partition("\n")[0])} & {*self._operator_lines})


def _letters(text: str) -> str:
    """Agents change tabs and trailing spaces, and some drop the backslash that kept an @ inert."""
    return re.sub(r"[\s\\]+", "", text)
