"""Takes the bodies of purged messages out of the spool and the ledger.

The file `purging` stands from before a purge is recorded until its bodies are gone, so that whoever looks next
finishes a purge that a crash cut short.
"""

import os
from collections.abc import Iterator
from contextlib import suppress

from tamq_hooks.protocol.message import OPEN_STATES, State
from tamq_hooks.store import files, ledger, mail_file, spare
from tamq_hooks.store.history import History
from tamq_hooks.store.spool import Entry, Spool
from tamq_hooks.store.store import Change, Store

_PURGED = "SELECT message_id FROM events INDEXED BY event_by_name WHERE event = 'message.purged' AND offset >= ?"


def begin(history: History) -> int:
    """Returns the position in the history from which there are purges to finish."""
    store = history.store
    since = 0 if is_unfinished(store) else history.position()
    files.write(_marker(store), b"")
    files.sync(store.root)
    return since


def is_unfinished(store: Store) -> bool:
    return files.version(_marker(store)) != (0, 0, 0)


def finish(change: Change, history: History, since: int = 0) -> None:
    store = history.store
    if not is_unfinished(store):
        return
    history.catch_up()
    files.sync(store.ledger)  # Otherwise a power cut could leave a waiting message with no file.
    purged = {message_id for (message_id,) in history.query(_PURGED, [since])}
    for spool, path in _files_of_purged(history, purged, since):
        change.remove(spool, path)
    for folder in change.folders:
        files.sync(folder)
    for repo in store.repos_with_endpoint():
        spare.clear(store.endpoint(repo).spares_folder)
    _blank_ledger(history, purged, since)
    files.remove(_marker(store))


def _files_of_purged(history: History, purged: set[str], since: int) -> Iterator[tuple[Spool, str]]:
    store = history.store
    sql = f"SELECT sender, recipient, key, seq, id, state, attempts FROM messages WHERE id IN ({_PURGED})"
    keys, entries = set(), dict[str, list[Entry]]()
    for sender, to, key, seq, message_id, state, attempts in history.query(sql, [since]):
        keys.add((sender, to, key))
        entries.setdefault(to, []).append(Entry(seq, message_id, State(state), attempts, 0, False))
    for repo in {*store.repos_with_mail(), *history.counts()}:
        spool = store.spool(repo)
        in_new = dict(spool.listing("new"))
        waiting = {entry.id for entry in in_new.values() if entry and entry.state in OPEN_STATES}
        settled = [entry for entry in entries.get(repo, []) if entry.id not in waiting]
        in_cur = _settled(spool, settled) if since else _named_in(spool.cur, purged)
        yield from ((spool, path) for path in (*in_cur, *in_new) if _is_named(path, purged))
        # A mail reader that edits a message saves it under a name of its own, which is then set aside.
        for path in spool.set_aside_paths():
            if _is_named(path, purged) or mail_file.id_in(_head(path)) in purged:
                yield spool, path
        # A sender that was killed and then repeated itself has left a draft under another id.
        for path, _ in spool.listing("tmp"):
            if _is_named(path, purged) or mail_file.key_in(_head(path)) in keys:
                yield spool, path


def _settled(spool: Spool, entries: list[Entry]) -> list[str]:
    """cur/ may be huge, so it is listed only for a file that is not under the name that TAMQ gave it."""
    either = (spool.path(entry._replace(urgent=urgent)) for entry in entries for urgent in (False, True))
    paths = list(filter(os.path.exists, either))
    return paths if len(paths) == len(entries) else _named_in(spool.cur, {entry.id for entry in entries})


def _named_in(folder: str, ids: set[str]) -> list[str]:
    return [f"{folder}/{name}" for name in files.names(folder) if _is_named(name, ids)]


def _is_named(path: str, ids: set[str]) -> bool:
    return not ids.isdisjoint(os.path.basename(path).split("."))


def _blank_ledger(history: History, purged: set[str], since: int) -> None:
    path = history.store.ledger
    sql = f"SELECT offset, message_id FROM events WHERE +event = 'message.accepted' AND message_id IN ({_PURGED})"
    accepted = dict(history.query(sql, [since]))
    if [event and event.get("message_id") for event in ledger.events_at(path, accepted)] != list(accepted.values()):
        history.distrust()
        history.catch_up()
        accepted = dict(history.query(sql, [since]))
    damaged = [offset for (offset,) in history.query("SELECT offset FROM damage")]
    ledger.blank_bodies(path, [*accepted, *damaged], purged)
    if any(ledger.events_at(path, damaged)):  # A line that a crash tore in the last purge is whole again.
        history.distrust()
        history.catch_up()


def _head(path: str) -> bytes:
    with suppress(OSError), open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
        return file.read(16384) or b""
    return b""


def _marker(store: Store) -> str:
    return f"{store.root}/purging"
