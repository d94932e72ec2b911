"""Removes message bodies from every file. The rest of a message's record stays."""

import time

from tamq_hooks.protocol.message import OPEN_STATES, Message, State, timestamp
from tamq_hooks.store import files, ledger, repair
from tamq_hooks.store.history import History

PURGED = "purged"


def purge_one(history: History, message: Message) -> int:
    return _purge(history, "id = ?", [message.id])


def purge_older_than(history: History, seconds: float) -> int:
    """Mail that still waits, for delivery or for an acknowledgement, is left alone."""
    settled = "state NOT IN ('pending', 'awaiting_ack')"
    return _purge(history, f"created <= ? AND {settled}", [timestamp(time.time() - seconds)])


def _purge(history: History, condition: str, values: list[str]) -> int:
    """The purge is recorded first, so if a crash cuts it short, the next purge finishes it."""
    store = history.store
    with store.change() as change:
        for repo in store.repos_with_mail():
            repair.repair(change, history, repo)
        columns = "id, sender, recipient, state, attempts, reason"
        chosen = history.query(f"SELECT {columns} FROM messages WHERE NOT purged AND {condition}", values)
        for message_id, sender, to, state, attempts, reason in chosen:
            if state in OPEN_STATES:
                state, reason = State.FAILED, PURGED
                change.to_wake.add(to)
            fields = {"message_id": message_id, "from": sender, "to": to}
            change.record("message.purged", {**fields, "state": state, "attempts": attempts, "reason": reason})
        change.append_events()
        history.catch_up()
        purged = {message_id for (message_id,) in history.query("SELECT id FROM messages WHERE purged")}
        for repo in store.repos_with_mail():
            spool = store.spool(repo)
            paths = [path for part in ("tmp", "new", "cur") for path, _ in spool.listing(part)]
            for path in paths + spool.set_aside_paths():
                if purged.intersection(path.rpartition("/")[2].split(".")):
                    files.remove(path)
            change.folders.update(f"{spool.folder}/{part}" for part in ("new", "cur"))
        if purged:
            ledger.blank_bodies(store.ledger, purged)
    return len(chosen)
