"""Sends what a pane's worker and operator say, and tells the pane what became of it."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from tamq_hooks.delivery import control
from tamq_hooks.delivery.accept import Draft, accept
from tamq_hooks.errors import TamqError
from tamq_hooks.pane.watched import WatchedPane
from tamq_hooks.protocol.address import addressed, commanded
from tamq_hooks.protocol.blocks import Block, InertCommand, Opened
from tamq_hooks.protocol.envelope import visible
from tamq_hooks.protocol.message import Origin
from tamq_hooks.store.settings import Settings
from tamq_hooks.store.store import Store

_MOST_NOTICES = 20


class Outgoing:
    def __init__(self, pane: WatchedPane, store: Store, settings: Callable[[], Settings]) -> None:
        self.pane, self.store, self.settings = pane, store, settings
        self.sent_something = False
        self._start_is_recorded = False
        self._unrecorded_start = False
        self._by_agent = False

    def from_worker(self, events: Sequence[object], by_agent: bool = False) -> None:
        self._by_agent |= by_agent
        refused_command = False
        for event in events:
            if isinstance(event, Opened):
                self._unrecorded_start, self._start_is_recorded = True, False
            elif isinstance(event, Block):
                closed = ("block.closed", {"reason": event.closed_by})
                story = (closed,) if self._start_is_recorded else (("block.started", {}), closed)
                self._unrecorded_start = self._start_is_recorded = False
                self._add(Draft(self.pane.repo, event.text, Origin.WORKER, events=story))
            refused_command |= isinstance(event, InertCommand)
        self._unrecorded_start &= not by_agent
        if refused_command:
            reason = "Cmd: is for the operator, and a worker printed it"
            self.store.record("command.refused", {"from": self.pane.repo, "origin": Origin.WORKER, "reason": reason})

    def from_operator(self, line: str) -> None:
        self.store.endpoint(self.pane.repo).end_chain()
        if (command := commanded(line)) is None:
            self._add(Draft(self.pane.repo, addressed(line) or "", Origin.OPERATOR))
            return
        self.commit()
        try:
            self.tell(control.obey(self.store, self.pane.control.tmux, self.pane.repo, command))
        except (TamqError, OSError) as error:
            self.tell(str(error))

    def commit(self) -> None:
        """Accept what is in the outbox. It is saved first, so a kill at any point loses none and repeats none."""
        memory = self.pane.memory
        if memory.outbox:
            self.pane.save()
            outcomes = accept(self.store, self.settings(), memory.outbox, memory.budget)
            for draft, outcome in zip(memory.outbox, outcomes, strict=True):
                if isinstance(outcome, TamqError):
                    self.tell(f"not sent: {outcome}", agent_too=self._by_agent and draft.origin is Origin.WORKER)
                elif draft.origin is Origin.OPERATOR and not memory.agent:
                    self.tell("; ".join(f"{message.id} accepted for {message.to}" for message in outcome))
            memory.outbox, self.sent_something = [], True
        self._by_agent = False
        self.pane.save()
        if self._unrecorded_start:
            self._unrecorded_start, self._start_is_recorded = False, True
            self.store.record("block.started", {"from": self.pane.repo})

    def recover(self) -> None:
        """Finish what a killed watcher was committing."""
        memory = self.pane.memory
        memory.outbox = [draft._replace(first_use_of_key=False) for draft in memory.outbox]
        self.commit()

    def collect_notes(self) -> None:
        """Take what other processes have left for this pane, such as word of a failed message."""
        with suppress(OSError):
            for note in self.store.endpoint(self.pane.repo).take_notes():
                self.tell(note, agent_too=True)
        self.pane.save()

    def tell(self, text: str, agent_too: bool = False) -> None:
        memory = self.pane.memory
        for waiting in (memory.notices, memory.agent_notes) if agent_too and memory.agent else (memory.notices,):
            if visible(text) not in waiting and len(waiting) <= _MOST_NOTICES:
                waiting.append(visible(text) if len(waiting) < _MOST_NOTICES else "there is more in `tamq capture`")

    def _add(self, draft: Draft) -> None:
        memory = self.pane.memory
        memory.outbox.append(draft._replace(key=memory.next_key(), first_use_of_key=True))
