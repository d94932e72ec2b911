"""Brings the ledger and the spool back into step after a crash, a mail reader or a stray file."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tamq_hooks.protocol.message import OPEN_STATES, Message, State
from tamq_hooks.store import files
from tamq_hooks.store.history import History
from tamq_hooks.store.spool import Entry, Spool
from tamq_hooks.store.store import Change, Store

_CLOCK_TICK_NS = 20_000_000  # two changes to a folder within this may leave it with the same mtime
_ABANDONED_SECONDS = 3600
_EVENT_FOR = {
    State.PENDING: "message.retried",
    State.SENDING: "delivery.attempted",
    State.INJECTED: "delivery.completed",
    State.AWAITING_ACK: "delivery.completed",
    State.ACKNOWLEDGED: "message.acknowledged",
    State.FAILED: "delivery.failed",
}


@contextmanager
def opened(store: Store) -> Iterator[History]:
    """The history, up to date and in step with the spool."""
    history = History(store)
    try:
        refresh(history)
        yield history
    finally:
        history.close()


def refresh(history: History, thorough: bool = False) -> None:
    """Costs one stat a repo where nothing changed. `thorough` also goes through all settled mail."""
    history.catch_up()
    store = history.store
    thorough = thorough or not history.query("SELECT scanned FROM progress")[0][0]
    checked = dict(history.query("SELECT repo, version FROM folders"))
    with suppress(OSError):  # on a full or read-only disk, looking must still work
        for repo in {*store.repos_with_mail(), *history.counts()}:
            version = files.version(f"{store.spool(repo).folder}/new")
            if not thorough and checked.get(repo) == str(version):
                continue
            at_rest = time.time_ns() - version[0] > _CLOCK_TICK_NS
            if thorough or not _in_step(history, store.spool(repo)):
                with store.change() as change:
                    repair(change, history, repo, thorough)
            elif at_rest:
                history.query("REPLACE INTO folders VALUES (?, ?)", [repo, str(version)])
        if thorough:
            history.query("UPDATE progress SET scanned = 1")


def repair(change: Change, history: History, repo: str, thorough: bool = False) -> None:
    """Mend one repo's spool and record what the ledger lacks. The history is up to date afterwards."""
    change.append_events()
    history.catch_up()
    spool = history.store.spool(repo)
    spool.create()
    recorded = _recorded(history, repo, only_open=not thorough)
    found = list(spool.listing("new"))
    # cur/ grows with the history, so it is listed only when something is missing from new/.
    if thorough or recorded.keys() - {entry.id for _, entry in found if entry}:
        found += [(path, e) for path, e in spool.listing("cur") if thorough or not e or _matters(e, recorded)]
    seen: set[str] = set()
    # Of two files for one message, the one that got further is the true one.
    found.sort(key=lambda item: (item[1].seq, item[1].state in OPEN_STATES, -item[1].attempts) if item[1] else ())
    for path, entry in found:
        with suppress(FileNotFoundError):  # a mail reader is moving it right now
            try:
                if entry is None or entry.id in seen:
                    raise ValueError("it is a second copy of a message" if entry else "it is not a TAMQ message")
                _check(change, history, spool, path, entry, recorded.get(entry.id))
                seen.add(entry.id)
            except (ValueError, IsADirectoryError) as error:
                set_aside(change, spool, path, str(error))
    for message_id in recorded.keys() - seen:
        if recorded[message_id][0] in OPEN_STATES and (message := history.get(message_id)) and not spool.find(message):
            rewrite(change, spool, message)
    for name in files.names(f"{spool.folder}/tmp"):
        if time.time() - files.version(f"{spool.folder}/tmp/{name}")[0] / 1e9 > _ABANDONED_SECONDS:
            files.remove(f"{spool.folder}/tmp/{name}")
    change.append_events()
    history.catch_up()


def set_aside(change: Change, spool: Spool, path: str, why: str) -> None:
    kept = spool.set_aside(path)
    change.record("spool.damaged", {"to": spool.repo, "reason": why, "file": os.path.basename(kept)})


def rewrite(change: Change, spool: Spool, message: Message) -> None:
    """Make a message's file again from the ledger's copy."""
    spool.write_draft(message)
    files.sync(spool.draft_path(message))
    change.rename(spool.draft_path(message), spool.path(message))
    change.to_wake.add(spool.repo)


def _check(
    change: Change, history: History, spool: Spool, path: str, entry: Entry, recorded: tuple[str, int] | None
) -> None:
    in_place = path == spool.path(entry) or (entry.state not in OPEN_STATES and "/cur/" in path[len(spool.folder) :])
    if recorded != (entry.state.public, entry.attempts):
        known = history.get(entry.id)
        if known and history.query("SELECT purged FROM messages WHERE id = ?", [entry.id])[0][0]:
            files.remove(path)
            return
        message = spool.load(entry, path)
        if known is None:
            change.record_accepted(message, backfilled=True)
        elif (known.state, known.attempts) != (entry.state.public, entry.attempts):
            lost = "a crash lost the reason" if entry.state is State.FAILED else None
            change.record_state(message._replace(reason=lost), _EVENT_FOR[entry.state], backfilled=True)
        change.to_wake.add(spool.repo)
    if not in_place:
        change.rename(path, spool.path(entry))
        change.to_wake.add(spool.repo)


def _matters(entry: Entry, recorded: dict[str, tuple[str, int]]) -> bool:
    return entry.id in recorded or entry.state in OPEN_STATES


def _in_step(history: History, spool: Spool) -> bool:
    found = {
        entry.id if entry and path == spool.path(entry) else path: entry and (entry.state.public, entry.attempts)
        for path, entry in spool.listing("new")
    }
    return found == _recorded(history, spool.repo, only_open=True)


def _recorded(history: History, repo: str, only_open: bool) -> dict[str, tuple[str, int]]:
    which = "AND state IN ('pending', 'awaiting_ack')" if only_open else "AND NOT purged"
    rows = history.query(f"SELECT id, state, attempts FROM messages WHERE recipient = ? {which}", [repo])
    return {message_id: (state, attempts) for message_id, state, attempts in rows}
