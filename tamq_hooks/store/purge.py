"""Chooses the messages to purge and records that. The rest of a message's record stays."""

import json
import time
from functools import partial

from tamq_hooks.protocol.message import OPEN_STATES, Cause, Message, Origin, State, timestamp
from tamq_hooks.store import purge_files, repair
from tamq_hooks.store.history import AMONG, History
from tamq_hooks.store.index import IS_OPEN
from tamq_hooks.store.store import NO_ROOM, Change

_BATCH = 2000  # This many messages are purged in one hold of the lock, since senders need it too.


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
    store, count = history.store, 0

    def record_and_remove(change: Change, is_full: bool = False) -> None:
        nonlocal count
        columns = "id, sender, recipient, seq, state, attempts, due, reason"
        rows = history.query(f"SELECT {columns} FROM messages WHERE NOT purged AND {condition}", values)
        since = purge_files.begin(history) if rows else 0
        for message_id, sender, to, seq, state, attempts, due, reason in rows:
            # The body is not loaded, since those of a whole batch may not fit in memory.
            message = Message(message_id, sender, to, Origin.CLI, "", "", seq=seq, attempts=attempts, due=due)
            message = message._replace(state=State(state), reason=reason)
            if is_full:
                message = store.spool(to).make_room(message)
            if message.state in OPEN_STATES:
                message = message._replace(state=State.FAILED, reason=Cause.PURGED)
                change.wake(to)
            change.record_state(message._replace(due=0), "message.purged")
        change.append_events()
        if change.append_error:
            raise change.append_error
        count += len(rows)
        purge_files.finish(change, history, since)

    # A damaged line must be made good from the message's file while that is still there.
    history.check_lines(f"NOT purged AND {condition}", values)
    try:
        for repo in store.repos_with_mail():
            repair.remove_abandoned_drafts(store.spool(repo))
        repair.when_in_step(history, store.repos_with_mail(), record_and_remove)
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        repair.when_in_step(history, [], partial(record_and_remove, is_full=True))
    return count
