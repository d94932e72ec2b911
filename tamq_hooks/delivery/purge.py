"""Removes message bodies from every file. The rest of a message's record stays."""

import json
import time

from tamq_hooks.protocol.message import OPEN_STATES, PURGED, Message, State, timestamp
from tamq_hooks.store import repair, scrub
from tamq_hooks.store.history import AMONG, History
from tamq_hooks.store.index import IS_OPEN
from tamq_hooks.store.store import NO_ROOM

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
    # A damaged line must be made good from the message's file while that is still there.
    history.check_lines(f"NOT purged AND {condition}", values)
    try:
        return _try_purge(history, condition, values, is_full=False)
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
    return _try_purge(history, condition, values, is_full=True)


def _try_purge(history: History, condition: str, values: list[str], is_full: bool) -> int:
    store = history.store
    with store.change() as change:
        history.catch_up()
        for repo in () if is_full else store.repos_with_mail():
            repair.repair(change, history, repo)
            repair.remove_abandoned_drafts(store.spool(repo))
        chosen = history.where(f"NOT purged AND {condition}", values)
        since = scrub.begin(history) if chosen else 0
        for message in chosen:
            if is_full:
                message = store.spool(message.to).make_room(message)
            if message.state in OPEN_STATES:
                message = message._replace(state=State.FAILED, reason=PURGED)
                change.wake(message.to)
            change.record_state(message._replace(due=0), "message.purged")
        change.append_events()
        if change.append_error:
            raise change.append_error
        scrub.finish(change, history, since)
    return len(chosen)
