"""Sends what a pane's worker and operator say, and tells the pane what became of it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import cast

from tamq_hooks.errors import TamqError
from tamq_hooks.mail.accept import Draft, accept, recipients_of
from tamq_hooks.protocol.address import addressed, addressed_in_markdown, commanded, split
from tamq_hooks.protocol.blocks import Block, InertCommand, NearMiss, Opened
from tamq_hooks.protocol.envelope import visible
from tamq_hooks.protocol.message import Message, Origin
from tamq_hooks.status import control
from tamq_hooks.store import registry, wake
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
        self._wants_receipt = False

    def from_worker(self, events: Sequence[object], wants_receipt: bool = False) -> None:
        self._wants_receipt |= wants_receipt
        budget, refused_command = self.pane.saved.budget, False
        for event in events:
            if isinstance(event, Opened):
                self._unrecorded_start, self._start_is_recorded = True, False
            elif isinstance(event, Block):
                self.add(block_draft(self.pane.repo, event, self._start_is_recorded))
                self._unrecorded_start = self._start_is_recorded = False
                if event.unclosed and budget.allows_refusal("notice"):
                    self.tell_if_unclosed(event)
            elif isinstance(event, NearMiss) and self.names_a_repo(event.text) and budget.allows_refusal("notice"):
                self.tell(f"not sent to {split(event.text, registry.repos())[0]}: {event.why}")
            refused_command |= isinstance(event, InertCommand)
        if refused_command and budget.allows_refusal("command.refused"):
            reason = "Cmd: is for the operator, and a worker printed it"
            self.store.record("command.refused", {"from": self.pane.repo, "origin": Origin.WORKER, "reason": reason})

    def names_a_repo(self, text: str) -> bool:
        return bool(self.reached_by(text))

    def reached_by(self, text: str) -> list[str]:
        """The repos that an address stands for. `text` is what follows `To:`."""
        name = split(text, slugs := registry.repos())[0]
        if name in slugs or "," in name or name.startswith("@"):
            with suppress(TamqError):
                return recipients_of(self.store, name, self.pane.repo, slugs)
        return [name] if name in slugs else []

    def add(self, draft: Draft) -> None:
        saved = self.pane.saved
        saved.unsent.append(draft._replace(key=saved.next_key(), first_use_of_key=True))

    def from_operator(self, line: str) -> None:
        self.store.endpoint(self.pane.repo).end_chain()
        if (command := commanded(line)) is None:
            self.add(Draft(self.pane.repo, addressed(line) or "", Origin.OPERATOR))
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
        self._wants_receipt = False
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
        _queue(self.pane.saved.notices, text)
        if agent_too:
            self.tell_agent(text)

    def tell_agent(self, text: str) -> None:
        if self.pane.saved.agent:
            _queue(self.pane.saved.agent_notes, text)

    def tell_if_unclosed(self, block: Block) -> None:
        if block.unclosed:
            name = split(block.text, registry.repos())[0]
            took_address = any(map(addressed_in_markdown, block.text.split("\n")[1:]))
            text = f"no line was only {block.unclosed}, so the message to {name} took all that followed"
            self.tell(text + ", and the addresses in that sent nothing" * took_address, agent_too=took_address)

    def _send(self, drafts: list[Draft]) -> None:
        saved = self.pane.saved
        # An asker may be gone a moment after its answer is accepted.
        asked = wake.topics(self.store.listeners) if any(d.reply_to or d.answers for d in drafts) else set()
        outcomes = accept(self.store, self.settings(), drafts, saved.budget)
        for draft, outcome in zip(drafts, outcomes, strict=True):
            if isinstance(outcome, TamqError):
                if draft.origin is Origin.OPERATOR or saved.budget.allows_refusal("notice"):
                    self.tell(f"not sent: {outcome}", agent_too=draft.by_agent)
                continue
            if draft.by_agent:
                self._tell_of_cut(outcome)
                self._tell_of_absence([message for message in outcome if message.reply_to not in asked])
            if outcome.warning:
                self.tell(outcome.warning)
            elif (draft.origin is Origin.OPERATOR or self._wants_receipt) and not saved.agent:
                self.tell(_receipt(outcome))
        self.sent_something = True

    def _tell_of_cut(self, messages: list[Message]) -> None:
        if messages[0].more_may_follow:
            self.pane.saved.conversation.knows_of_cuts = True
            to, lines = ",".join(message.to for message in messages), messages[0].body.count("\n") + 1
            self.tell(
                f"{to} was sent {lines} line(s), up to the empty line, and not the text after it. If that text was "
                f"meant for {to}, send only it: To:{to}: <<END, then the text, then a line that is only END. "
                "If not, do nothing.",
                agent_too=True,
            )

    def _tell_of_absence(self, messages: list[Message]) -> None:
        """Once for each absence, so that an agent which answers the note with a message is not told again."""
        known = self.pane.saved.conversation.knows_absent
        for message in messages:
            if self.store.endpoint(message.to).has_watcher():
                known.discard(message.to)
            elif message.to not in known:
                known.add(message.to)
                text = f"{message.to} has no window, so {message.id} waits until it has one. Do not send it again."
                self.tell(text, agent_too=True)

    def _obey(self, command: str) -> None:
        try:
            self.tell(control.apply_command(self.store, self.pane.control.tmux, self.pane.repo, command))
        except (TamqError, OSError) as error:
            self.tell(str(error))


def block_draft(repo: str, block: Block, start_is_recorded: bool = False) -> Draft:
    closed = ("block.closed", {"reason": block.closed_by})
    story = (closed,) if start_is_recorded else (("block.started", {}), closed)
    return Draft(repo, block.text, Origin.WORKER, events=story)


def _queue(waiting: list[str], text: str) -> None:
    if visible(text) not in waiting and len(waiting) <= _MOST_NOTICES:
        waiting.append(visible(text) if len(waiting) < _MOST_NOTICES else "there is more in `tamq capture`")


def _receipt(messages: list[Message]) -> str:
    """A shell's line is erased when it is sent, so this shows how it began."""
    body = messages[0].body
    start = body.partition("\n")[0][:_RECEIPT_LENGTH]
    accepted = "; ".join(f"{message.id} accepted for {message.to}" for message in messages)
    return f"{accepted}: {start}{'' if start == body else '…'}"
