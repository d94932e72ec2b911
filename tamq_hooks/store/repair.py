"""Brings the ledger and the spool back into step after a crash, a mail reader or a stray file."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tamq_hooks.protocol.message import OPEN_STATES, Message, State
from tamq_hooks.store import files, scrub, seal
from tamq_hooks.store.error_log import logged
from tamq_hooks.store.history import History
from tamq_hooks.store.index import IS_OPEN
from tamq_hooks.store.spool import Entry, Spool
from tamq_hooks.store.store import Change, Store

LOST_REASON = "its reason was not recorded"
_CLOCK_TICK_NS = 20_000_000  # two changes to a folder within this may leave it with the same mtime
_ABANDONED_SECONDS = 3600
_BATCH = 500  # events held in memory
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
    """Costs two stats a repo where nothing changed. `thorough` goes through every file even so.

    On a full or read-only disk it mends what it can, since looking must still work.
    """
    history.catch_up()
    store = history.store
    if scrub.is_unfinished(store):
        with logged("finishing a purge", OSError), store.change() as change:
            scrub.finish(change, history)
    checked = dict(history.query("SELECT repo, version FROM folders"))
    at_rest = {}
    for repo in {*store.repos_with_mail(), *history.counts()}:
        spool = store.spool(repo)
        with logged(f"repairing the spool of {repo}", OSError):
            version = files.version(spool.new)
            if not thorough and checked.get(repo) == str(version) and seal.is_intact(spool.cur):
                continue
            is_at_rest = time.time_ns() - version[0] > _CLOCK_TICK_NS
            if thorough or not _in_step(history, spool):
                with store.change() as change:
                    repair(change, history, repo, thorough)
            elif is_at_rest:
                at_rest[repo] = str(version)
            remove_abandoned_drafts(spool)
    if at_rest:
        sql = "REPLACE INTO folders SELECT key, value FROM json_each(?) WHERE key IN (SELECT repo FROM folders)"
        history.query(sql, [json.dumps(at_rest)])


def repair(change: Change, history: History, repo: str, thorough: bool = False) -> None:
    """Mend one repo's spool and record what the ledger lacks. Once is enough for a change."""
    if repo in change.mended:
        return
    change.mended.add(repo)
    change.append_events()
    history.catch_up()
    spool = history.store.spool(repo)
    # Without the lock, another process's change in progress looks just like a fault.
    if not thorough and _in_step(history, spool):
        return
    spool.create()
    rows = history.query("SELECT id, state, attempts, due, purged FROM messages WHERE recipient = ?", [repo])
    recorded = {row[0]: row[1:4] for row in rows if not row[4]}
    purged = {row[0] for row in rows if row[4]}
    found = [*spool.listing("new"), *spool.listing("cur")]
    # Of two files for one message, the one that got further is the true one.
    found.sort(key=lambda item: (item[1].seq, item[1].state in OPEN_STATES, -item[1].attempts) if item[1] else ())
    seen: set[str] = set()
    for path, entry in found:
        with suppress(FileNotFoundError):  # a mail reader is moving it right now
            try:
                if entry and entry.id in purged:
                    change.remove(path)
                    continue
                if entry is None or entry.id in seen:
                    raise ValueError("it is a second copy of a message" if entry else "it is not a TAMQ message")
                _check(change, history, spool, path, entry, recorded.get(entry.id))
                seen.add(entry.id)
            except (ValueError, IsADirectoryError) as error:
                set_aside(change, spool, path, str(error))
        if len(change.lines) >= _BATCH:
            change.append_events()
    if missing := {message_id for message_id in recorded.keys() - seen if recorded[message_id][0] in OPEN_STATES}:
        # A mail reader may only have been moving them.
        missing -= {entry.id for part in ("new", "cur") for _, entry in spool.listing(part) if entry}
        for message in filter(None, map(history.get, missing)):
            rewrite(change, spool, message)
    change.vouch_for(spool.cur)
    change.append_events()
    history.catch_up()
    if not change.append_error:
        history.query("REPLACE INTO folders VALUES (?, '')", [repo])


def set_aside(change: Change, spool: Spool, path: str, why: str) -> None:
    kept = spool.set_aside(path)
    change.record("spool.damaged", {"to": spool.repo, "reason": why, "file": os.path.basename(kept)})


def rewrite(change: Change, spool: Spool, message: Message) -> None:
    """Make a message's file again from the ledger's copy."""
    spool.write_draft(message)
    files.sync(spool.draft_path(message))
    change.rename(spool.draft_path(message), spool.path(message))
    change.wake(spool.repo)


def remove_abandoned_drafts(spool: Spool) -> None:
    """What a sender left when it died before its commit. No id was ever told for these."""
    for path, _ in spool.listing("tmp"):
        os.utime(spool.tmp)  # to read the clock that stamped the draft, which on a network disk is not ours
        age = (files.version(spool.tmp)[0] - files.version(path)[0]) / 1e9
        if age > _ABANDONED_SECONDS and os.path.isfile(path):
            files.remove(path)


def _check(
    change: Change, history: History, spool: Spool, path: str, entry: Entry, recorded: tuple[str, int, int] | None
) -> None:
    if recorded != (entry.state.public, entry.attempts, entry.due):
        # The ledger's copy comes first, since a purge on a full disk may have emptied the file and then failed.
        message = (recorded and history.get(entry.id)) or spool.load(entry, path)
        reason = LOST_REASON if entry.state is State.FAILED else None
        message = message._replace(state=entry.state, attempts=entry.attempts, due=entry.due, reason=reason)
        if recorded is None:
            change.record_accepted(message, backfilled=True)
        else:
            change.record_state(message, _EVENT_FOR[entry.state], backfilled=True)
            if entry.state is State.FAILED:
                history.store.endpoint(message.sender).tell_of_failure(message)
        change.wake(spool.repo)
    # The flags of settled mail belong to the mail reader.
    if path != spool.path(entry) and (entry.state in OPEN_STATES or os.path.dirname(path) != spool.cur):
        change.rename(path, spool.path(entry))
        change.wake(spool.repo)


def _in_step(history: History, spool: Spool) -> bool:
    """Whether the ledger tells of every file. Takes time for open mail only: the seal speaks for the rest."""
    if not (seal.is_intact(spool.cur) and history.query("SELECT 1 FROM folders WHERE repo = ?", [spool.repo])):
        return False
    name = "printf('%d.%s.%s.%d.%d', seq, id, state, attempts, due)"
    recorded = history.query(f"SELECT {name} FROM messages WHERE recipient = ? AND {IS_OPEN}", [spool.repo])
    found = [name[:-2].replace(".sending.", ".pending.") for name in files.names(spool.new)]
    return len(found) == len(recorded) and set(found) == {name for (name,) in recorded}
