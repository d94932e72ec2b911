"""How a new message relates to earlier ones: as a repeat, or as a reply. Runs under the store's lock."""

from tamq_hooks.delivery.accept import tidied
from tamq_hooks.delivery.lifecycle import acknowledge_in
from tamq_hooks.errors import TamqError
from tamq_hooks.protocol.message import Message, State
from tamq_hooks.store import files
from tamq_hooks.store.history import History
from tamq_hooks.store.repair import repair
from tamq_hooks.store.store import Change

_MOST_IDS = 200  # looked up in one body


def reply_text(original: Message, body: str) -> str:
    """A draft's text for an answer to `original`."""
    return f"{original.sender}: {tidied(body)}"


def sent_before(change: Change, history: History, messages: list[Message]) -> dict[str, Message]:
    """By recipient, the earlier messages that used the same key."""
    earlier = {}
    for message in messages:
        if message.key is None:
            continue
        # The first sender may have died between the spool and the ledger.
        repair(change, history, message.to)
        for first in history.where(
            "key = ? AND +sender = ? AND +recipient = ?", [message.key, message.sender, message.to]
        ):
            if first.body not in (message.body, ""):
                raise TamqError(f"the key '{message.key}' was used for {first.id}, with another text; use a new key")
            earlier[message.to] = first
            change.folders.add(history.store.spool(first.to).new)  # it may have died before its sync, too
    return earlier


def add_linked(change: Change, history: History, message: Message, named: list[str]) -> Message:
    """Commit a message. If it names ones that its recipient sent to its sender, it answers those."""
    history.catch_up()
    found = filter(None, map(history.get, list(dict.fromkeys(named))[:_MOST_IDS]))
    answered = [other for other in found if (other.sender, other.to) == (message.to, message.sender)]
    if answered and not message.reply_to:
        # An answer may mention old messages too; an open question has first claim on it.
        chosen = min(answered, key=lambda other: (other.state is State.ACKNOWLEDGED, not other.asks))
        message = message._replace(reply_to=chosen.id)
        spool = history.store.spool(message.to)
        spool.write_draft(message)
        files.sync(spool.draft_path(message))
    # In this order, a crash cannot leave an answered message to be delivered again.
    for other in answered:
        acknowledge_in(change, history, other, reply=message.id)
    return change.add(message)
