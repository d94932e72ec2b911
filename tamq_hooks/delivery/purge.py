"""Removes message bodies from every file. The rest of a message's record stays."""

import json
import time

from tamq_hooks.errors import TamqError
from tamq_hooks.protocol.message import OPEN_STATES, PURGED, Message, State, timestamp
from tamq_hooks.store import repair, scrub
from tamq_hooks.store.history import AMONG, History
from tamq_hooks.store.index import IS_OPEN

_BATCH = 2000  # messages for each hold of the lock that senders need too


def purge_one(history: History, message: Message) -> int:
    return _purge(history, "id = ?", [message.id])


def purge_older_than(history: History, seconds: float) -> int:
    """Mail that still waits, for delivery or for an acknowledgement, is left alone."""
    old, moment = f"created <= ? AND NOT +{IS_OPEN}", timestamp(time.time() - seconds)
    # The first round also finishes what a crash cut short, and its repair may bring more to light.
    first = f"id IN (SELECT id FROM messages WHERE {old} AND NOT purged LIMIT {_BATCH})"
    count = _purge(history, first, [moment])
    ids = [found for (found,) in history.query(f"SELECT id FROM messages WHERE {old} AND NOT purged", [moment])]
    for start in range(0, len(ids), _BATCH):
        count += _purge(history, f"{AMONG} AND {old}", [json.dumps(ids[start : start + _BATCH]), moment])
    return count


def _purge(history: History, condition: str, values: list[str]) -> int:
    store = history.store
    # A damaged line must be made good from the message's file while that is still there.
    history.check_lines(f"NOT purged AND {condition}", values)
    with store.change() as change:
        for repo in store.repos_with_mail():
            repair.repair(change, history, repo)
            repair.remove_abandoned_drafts(store.spool(repo))
        columns = "id, sender, recipient, state, attempts, reason"
        chosen = history.query(f"SELECT {columns} FROM messages WHERE NOT purged AND {condition}", values)
        since = scrub.begin(history) if chosen else 0
        for message_id, sender, to, state, attempts, reason in chosen:
            if state in OPEN_STATES:
                state, reason = State.FAILED, PURGED
                change.wake(to)
            fields = {"message_id": message_id, "from": sender, "to": to}
            change.record("message.purged", {**fields, "state": state, "attempts": attempts, "reason": reason})
        change.append_events()
        if not change.is_recorded:
            raise TamqError("the ledger cannot take the record of a purge; free some space and try again")
        scrub.finish(change, history, since)
    return len(chosen)
