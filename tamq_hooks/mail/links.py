"""How a new message relates to earlier ones: as a repeat of one with the same key, or as a reply."""

from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from typing import TypeVar

from tamq_hooks.errors import TamqError
from tamq_hooks.mail.lifecycle import acknowledge_in
from tamq_hooks.protocol.message import Message, State
from tamq_hooks.store import repair
from tamq_hooks.store.history import History
from tamq_hooks.store.index import IndexBusy
from tamq_hooks.store.scan import Scan
from tamq_hooks.store.store import Change, Store

T = TypeVar("T")
Lookup = History | Scan


def with_lookup(store: Store, messages: Sequence[Message], ids: set[str], work: Callable[[Change, Lookup], T]) -> T:
    """Do `work` in a change, with a way to find these ids and these messages' keys. It never waits for the index."""
    # An earlier sender may have died between the spool and the ledger, so these spools count too.
    repos = {message.to for message in messages if message.key} | {message.sender for message in messages if ids}
    repos &= set(store.repos_with_mail())
    with closing(History(store)) as history, suppress(IndexBusy):
        return repair.when_in_step(history, repos, lambda change: work(change, history), wait=False)
    scan = Scan(store, repos, ids, {message.key for message in messages if message.key})
    with store.change() as change:
        scan.finish()
        return work(change, scan)


def sent_before(change: Change, lookup: Lookup, messages: list[Message]) -> dict[str, Message]:
    """By recipient, the earlier messages that used the same key."""
    earlier = {}
    for message in messages:
        for first in lookup.with_key(message) if message.key else ():
            if first.body not in (message.body, ""):
                raise TamqError(f"the key '{message.key}' was used for {first.id}, with another text; use a new key")
            earlier[message.to] = first
            change.folders.add(change.store.spool(first.to).new)  # Its sender may have died before syncing it.
    return earlier


def add_linked(change: Change, lookup: Lookup, message: Message, named: list[str]) -> Message:
    """Commit a message. If it names ones that its recipient sent to its sender, it answers those."""
    found = filter(None, map(lookup.get, dict.fromkeys(named)))
    answered = [other for other in found if (other.sender, other.to) == (message.to, message.sender)]
    if answered and not message.reply_to:
        # An answer may mention old messages too, so an open question is preferred.
        chosen = min(answered, key=lambda other: (other.state is State.ACKNOWLEDGED, not other.asks))
        message = message._replace(reply_to=chosen.id)
        spool = change.store.spool(message.to)
        spool.write_draft(message)
        spool.sync_draft(message)
    # In this order, a crash cannot leave an answered message to be delivered again.
    for other in answered:
        acknowledge_in(change, other, reply=message.id)
    return change.add(message)
