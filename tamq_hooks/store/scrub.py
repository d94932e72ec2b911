"""Takes the bodies of purged messages out of the spool and the ledger.

A mark stands from before a purge is recorded until its bodies are gone, so that whoever looks next
finishes a purge that a crash cut short.
"""

import os
from contextlib import suppress

from tamq_hooks.store import files, ledger, mail
from tamq_hooks.store.history import History
from tamq_hooks.store.store import Change, Store


def begin(store: Store) -> None:
    files.write(_mark(store), b"")
    files.sync(store.root)


def is_unfinished(store: Store) -> bool:
    return files.version(_mark(store)) != (0, 0, 0)


def finish(change: Change, history: History) -> None:
    """Must be the last step of its change, since it puts a new file in the ledger's place."""
    store = history.store
    if not is_unfinished(store):
        return
    history.catch_up()
    files.sync(store.ledger)  # or a power cut could leave the record of a waiting message, and no file
    purged = {message_id for (message_id,) in history.query("SELECT id FROM messages WHERE purged")}
    for repo in {*store.repos_with_mail(), *history.counts()}:
        spool = store.spool(repo)
        for folder in (spool.tmp, spool.new, spool.cur, spool.aside):
            for name in files.names(folder):
                path = f"{folder}/{name}"
                # A mail reader that edits a message saves it under a name of its own, which is then set aside.
                if purged.intersection(name.split(".")) or (folder == spool.aside and _id_in(path) in purged):
                    change.remove(path)
    for folder in change.folders:
        files.sync(folder)
    ledger.blank_bodies(store.ledger, purged)
    files.remove(_mark(store))


def _id_in(path: str) -> str | None:
    with suppress(OSError), open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
        return mail.id_in(file.read(4096) or b"")
    return None


def _mark(store: Store) -> str:
    return f"{store.root}/purging"
