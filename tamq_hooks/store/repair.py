"""Brings the ledger and the spool back into step after a crash, a mail reader or a stray file.

Without the ledger's lock, another process's change in progress looks just like a fault. But every sender needs that
lock. So a spool is first surveyed without it, and only the files in doubt are checked under it, a few at a time.
"""

import json
import os
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice, starmap
from typing import TypeVar

from tamq_hooks.protocol.message import OPEN_STATES, State
from tamq_hooks.store import files, purge_files
from tamq_hooks.store.error_log import logged
from tamq_hooks.store.history import History
from tamq_hooks.store.index import IS_OPEN, IndexBusy
from tamq_hooks.store.spool import Entry, Spool, id_in_name, name_stem, parse_name
from tamq_hooks.store.store import Change, Store

T = TypeVar("T")
Found = tuple[str, Entry | None]  # This is a file's path, and what its name says if it is one of TAMQ's.
Sound = dict[str, str]  # This gives, by message id, the path of each file that agrees with the ledger.

LOST_REASON = "its reason was not recorded"
_CLOCK_TICK_NS = 20_000_000  # Two changes to a folder within this time may leave it with the same mtime.
_ABANDONED_SECONDS = 3600
_BATCH = 500  # This many files are checked in one hold of the lock.
_REWRITE_BATCH = 50  # This is smaller, since each file that is written again is synced.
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
    if purge_files.is_unfinished(store):
        with logged("finishing a purge", OSError):
            when_in_step(history, [], lambda change: purge_files.finish(change, history))
    checked = dict(history.query("SELECT repo, version FROM folders"))
    at_rest = {}
    for repo in {*store.repos_with_mail(), *history.counts()}:
        spool = store.spool(repo)
        with logged(f"repairing the spool of {repo}", OSError):
            version = files.version(spool.new)
            if not thorough and checked.get(repo) == str(version) and spool.is_cur_recorded():
                continue
            is_at_rest = time.time_ns() - version[0] > _CLOCK_TICK_NS
            if thorough or not _in_step(history, spool):
                when_in_step(history, [repo], lambda change: None, thorough=thorough)
            elif is_at_rest:
                at_rest[repo] = str(version)
            remove_abandoned_drafts(spool)
    if at_rest:
        checked_repos = "SELECT repo FROM folders WHERE version IS NOT NULL"
        sql = f"REPLACE INTO folders SELECT key, value FROM json_each(?) WHERE key IN ({checked_repos})"
        history.query(sql, [json.dumps(at_rest)])


def when_in_step(
    history: History, repos: Collection[str], work: Callable[[Change], T], thorough: bool = False, wait: bool = True
) -> T:
    """Do `work` in a change, with the index up to date and these repos' spools in step with it.

    Whatever takes long is done with the lock released, so `work` may be cut short by IndexBusy and called again.
    Without `wait`, IndexBusy is raised instead.
    """
    store = history.store
    surveys: dict[str, Sound] = {}
    while True:
        try:
            if wait:
                history.catch_up()
            with history.promptly():
                history.catch_up()
                with store.change() as change:
                    history.catch_up()
                    # A survey is void if the index has been built anew, or has met damage, since it began.
                    begun = {repo for (repo,) in history.query("SELECT repo FROM folders")}
                    surveys = {repo: sound for repo, sound in surveys.items() if repo in begun}
                    spools = [store.spool(repo) for repo in repos if repo not in surveys]
                    in_doubt = [spool for spool in spools if thorough or not _in_step(history, spool)]
                    if not in_doubt and all(_finish(change, history, *survey) for survey in surveys.items()):
                        return work(change)
            surveys |= {spool.repo: _survey(history, spool, wait) for spool in in_doubt}
        except IndexBusy:
            if not wait:
                raise


def _survey(history: History, spool: Spool, wait: bool) -> Sound:
    """Go through every file without the lock, and mend those that are in doubt."""
    history.query("INSERT OR IGNORE INTO folders VALUES (?, NULL)", [spool.repo])
    sql = "SELECT id, state, attempts, due FROM messages WHERE recipient = ? AND NOT purged"
    recorded = {row[0]: row[1:] for row in history.query(sql, [spool.repo])}
    sound: Sound = {}
    in_doubt: list[Found] = []
    for path, entry in _truest_first([*spool.listing("new"), *spool.listing("cur")]):
        if entry and recorded.pop(entry.id, None) == _as_recorded(entry) and _is_in_place(spool, path, entry):
            sound[entry.id] = path
        else:
            in_doubt.append((path, entry))
    if len(in_doubt) > _BATCH and not wait:
        raise IndexBusy
    for start in range(0, len(in_doubt), _BATCH):
        when_in_step(history, [], partial(_mend, history, spool, in_doubt[start : start + _BATCH], sound), wait=wait)
    return sound


def _finish(change: Change, history: History, repo: str, sound: Sound) -> bool:
    """Mend what has changed since the survey, and put back open mail that is missing. False if more is to be done."""
    spool = history.store.spool(repo)
    spool.create()
    paths = spool.paths()
    changed = [(path, parse_name(os.path.basename(path))) for path in paths.difference(sound.values())]
    _mend(history, spool, _truest_first(changed), sound, change)
    change.append_events()
    history.catch_up()
    rows = history.query(f"SELECT id FROM messages WHERE recipient = ? AND {IS_OPEN} AND NOT purged", [repo])
    lost = []
    if missing := {message_id for (message_id,) in rows if sound.get(message_id) not in paths}:
        # These may have just been renamed, here or by a mail reader.
        missing -= {id_in_name(name) for folder in (spool.new, spool.cur) for name in files.names(folder)}
        lost = list(islice(filter(None, map(history.get, missing)), _REWRITE_BATCH))
    for message in lost:
        change.rewrite(message)
        sound[message.id] = spool.path(message)
    if len(lost) == _REWRITE_BATCH:
        return False
    if not change.append_error:
        change.vouch_for(spool)
        history.query("REPLACE INTO folders VALUES (?, '')", [repo])
    return True


def _mend(history: History, spool: Spool, found: list[Found], sound: Sound, change: Change) -> None:
    sql = "SELECT purged, state, attempts, due FROM messages WHERE id = ? AND +recipient = ?"
    for path, entry in found:
        if not os.path.lexists(path):
            continue
        rows = history.query(sql, [entry.id, spool.repo]) if entry else []
        with suppress(FileNotFoundError):  # A mail reader is moving the file right now.
            try:
                if entry is None:
                    raise ValueError("it is not a TAMQ message")
                if rows and rows[0][0]:
                    change.remove(spool, path)
                elif sound.get(entry.id, path) != path and os.path.lexists(sound[entry.id]):
                    raise ValueError("it is a second copy of a message")
                else:
                    sound[entry.id] = _check(change, history, spool, path, entry, rows[0][1:] if rows else None)
            except (ValueError, IsADirectoryError) as error:
                set_aside(change, spool, path, str(error))


def _truest_first(found: Iterable[Found]) -> list[Found]:
    """Of two files for one message, the one that got further is the true one."""
    return sorted(found, key=lambda f: (f[1].seq, f[1].state in OPEN_STATES, -f[1].attempts) if f[1] else ())


def _as_recorded(entry: Entry) -> tuple[str, int, int]:
    return entry.state.public, entry.attempts, entry.due


def _is_in_place(spool: Spool, path: str, entry: Entry) -> bool:
    """The flags of settled mail belong to the mail reader, so any name in cur/ will do for it."""
    return path == spool.path(entry) if entry.state in OPEN_STATES else path.startswith(f"{spool.cur}/")


def set_aside(change: Change, spool: Spool, path: str, why: str) -> None:
    kept = spool.set_aside(path)
    change.record("spool.damaged", {"to": spool.repo, "reason": why, "file": os.path.basename(kept)})


def remove_abandoned_drafts(spool: Spool) -> None:
    """What a sender left when it died before its commit. No id was ever told for these."""
    for path, _ in spool.listing("tmp"):
        os.utime(spool.tmp)  # On a network disk, the clock that stamped the draft is not this machine's.
        age = (files.version(spool.tmp)[0] - files.version(path)[0]) / 1e9
        if age > _ABANDONED_SECONDS and os.path.isfile(path):
            files.remove(path)


def _check(
    change: Change, history: History, spool: Spool, path: str, entry: Entry, recorded: tuple[str, int, int] | None
) -> str:
    """Record what the ledger lacks about a file, and put it in its place. Returns that place."""
    if recorded != _as_recorded(entry):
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
    if _is_in_place(spool, path, entry):
        return path
    change.rename(spool, path, spool.path(entry))
    change.wake(spool.repo)
    return spool.path(entry)


def _in_step(history: History, spool: Spool) -> bool:
    """Whether the ledger tells of every file. The time that this takes grows only with the open mail."""
    was_checked = "SELECT 1 FROM folders WHERE repo = ? AND version IS NOT NULL"
    if not (spool.is_cur_recorded() and history.query(was_checked, [spool.repo])):
        return False
    sql = f"SELECT seq, id, state, attempts, due FROM messages WHERE recipient = ? AND {IS_OPEN}"
    recorded, found = history.query(sql, [spool.repo]), spool.open_stems()
    return len(found) == len(recorded) and set(found) == set(starmap(name_stem, recorded))
