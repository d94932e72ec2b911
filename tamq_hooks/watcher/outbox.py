"""Sends what a pane's worker and operator say, and tells the pane what became of it."""

from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import cast

from tamq_hooks.errors import TamqError
from tamq_hooks.mail.accept import Draft, accept
from tamq_hooks.protocol.address import addressed, commanded, split
from tamq_hooks.protocol.blocks import Block, InertCommand, NearMiss, Opened
from tamq_hooks.protocol.envelope import visible
from tamq_hooks.protocol.message import Message, Origin
from tamq_hooks.status import control
from tamq_hooks.store import registry
from tamq_hooks.store.error_log import logged
from tamq_hooks.store.settings import Settings
from tamq_hooks.store.store import Store
from tamq_hooks.watcher.pane import WatchedPane

_MOST_NOTICES = 20
_RECEIPT_LENGTH = 60


class Outbox:
    def __init__(self, pane: WatchedPane, store: Store, settings: Callable[[], Settings]) -> None:
        self.pane, self.store, self.settings = pane, store, settings
        self.sent_something = False
        self._start_is_recorded = False
        self._unrecorded_start = False
        self._by_agent = self._wants_receipt = False

    def from_worker(self, events: Sequence[object], by_agent: bool = False, wants_receipt: bool = False) -> None:
        self._wants_receipt |= wants_receipt
        self._by_agent |= by_agent
        budget, refused_command = self.pane.saved.budget, False
        for event in events:
            if isinstance(event, Opened):
                self._unrecorded_start, self._start_is_recorded = True, False
            elif isinstance(event, Block):
                closed = ("block.closed", {"reason": event.closed_by})
                story = (closed,) if self._start_is_recorded else (("block.started", {}), closed)
                self._unrecorded_start = self._start_is_recorded = False
                self._add(Draft(self.pane.repo, event.text, Origin.WORKER, events=story))
            elif isinstance(event, NearMiss) and self.names_a_repo(event.text) and budget.allows_refusal("notice"):
                self.tell(f"not sent to {split(event.text, registry.repos())[0]}: {event.why}")
            refused_command |= isinstance(event, InertCommand)
        self._unrecorded_start &= not by_agent
        if refused_command and budget.allows_refusal("command.refused"):
            reason = "Cmd: is for the operator, and a worker printed it"
            self.store.record("command.refused", {"from": self.pane.repo, "origin": Origin.WORKER, "reason": reason})

    def names_a_repo(self, text: str) -> bool:
        """`text` is what follows `To:`."""
        return split(text, slugs := registry.repos())[0] in slugs

    def from_operator(self, line: str) -> None:
        self.store.endpoint(self.pane.repo).end_chain()
        if (command := commanded(line)) is None:
            self._add(Draft(self.pane.repo, addressed(line) or "", Origin.OPERATOR))
        else:
            self.pane.saved.unsent.append(command)

    def commit(self) -> None:
        """Deal with what is in the outbox. It is saved first, so a kill at any point loses none and repeats none.

        Nothing else here saves: until all events of a read are in the outbox, a checkpoint would lose the rest.
        """
        outbox = self.pane.saved.unsent
        while outbox:
            self.pane.save()
            if isinstance(outbox[0], str):
                self._obey(outbox[0])
                del outbox[0]
            else:
                drafts = cast(list[Draft], list(takewhile(lambda item: isinstance(item, Draft), outbox)))
                self._send(drafts)
                del outbox[: len(drafts)]
        self._by_agent = self._wants_receipt = False
        self.pane.save()
        if self._unrecorded_start and self.pane.saved.budget.has_room():
            self._unrecorded_start, self._start_is_recorded = False, True
            self.store.record("block.started", {"from": self.pane.repo})

    def recover(self) -> None:
        """Finish what a killed watcher was committing."""
        saved = self.pane.saved
        saved.unsent = [i._replace(first_use_of_key=False) if isinstance(i, Draft) else i for i in saved.unsent]
        self.commit()

    def collect_notes(self) -> None:
        """Take what other processes have left for this pane, such as word of a failed message."""
        with logged("collecting notes", OSError), self.store.endpoint(self.pane.repo).notes() as notes:
            for note in notes:
                self.tell(note, agent_too=True)
            self.pane.save()

    def tell(self, text: str, agent_too: bool = False) -> None:
        saved = self.pane.saved
        for waiting in (saved.notices, saved.agent_notes) if agent_too and saved.agent else (saved.notices,):
            if visible(text) not in waiting and len(waiting) <= _MOST_NOTICES:
                waiting.append(visible(text) if len(waiting) < _MOST_NOTICES else "there is more in `tamq capture`")

    def _send(self, drafts: list[Draft]) -> None:
        saved = self.pane.saved
        outcomes = accept(self.store, self.settings(), drafts, saved.budget)
        for draft, outcome in zip(drafts, outcomes, strict=True):
            if isinstance(outcome, TamqError):
                if draft.origin is Origin.OPERATOR or saved.budget.allows_refusal("notice"):
                    self.tell(f"not sent: {outcome}", agent_too=self._by_agent and draft.origin is Origin.WORKER)
            elif outcome.warning:
                self.tell(outcome.warning)
            elif (draft.origin is Origin.OPERATOR or self._wants_receipt) and not saved.agent:
                self.tell(_receipt(outcome))
        self.sent_something = True

    def _obey(self, command: str) -> None:
        try:
            self.tell(control.obey(self.store, self.pane.control.tmux, self.pane.repo, command))
        except (TamqError, OSError) as error:
            self.tell(str(error))

    def _add(self, draft: Draft) -> None:
        saved = self.pane.saved
        saved.unsent.append(draft._replace(key=saved.next_key(), first_use_of_key=True))


def _receipt(messages: list[Message]) -> str:
    """A shell's line is erased when it is sent, so this shows how it began."""
    body = messages[0].body
    start = body.partition("\n")[0][:_RECEIPT_LENGTH]
    accepted = "; ".join(f"{message.id} accepted for {message.to}" for message in messages)
    return f"{accepted}: {start}{'' if start == body else '…'}"
