"""Takes the bodies of purged messages out of the spool and the ledger.

A mark stands from before a purge is recorded until its bodies are gone, so that whoever looks next
finishes a purge that a crash cut short.
"""

import os
from contextlib import suppress

from tamq_hooks.store import blank, files, ledger, mail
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
    keys = set(history.query("SELECT sender, recipient, key FROM messages WHERE purged AND key IS NOT NULL"))
    for repo in {*store.repos_with_mail(), *history.counts()}:
        spool = store.spool(repo)
        for folder in (spool.tmp, spool.new, spool.cur, spool.aside):
            for name in files.names(folder):
                path = f"{folder}/{name}"
                # A mail reader that edits a message saves it under a name of its own, which is then set aside.
                is_edited = folder == spool.aside and mail.id_in(_head(path)) in purged
                # A sender that was killed and then repeated itself has left a draft under another id.
                is_first_try = folder == spool.tmp and mail.key_in(_head(path)) in keys
                if is_edited or is_first_try or purged.intersection(name.split(".")):
                    change.remove(path)
    for repo in store.repos_with_endpoint():
        blank.clear(store.endpoint(repo).blanks_folder)
    for folder in change.folders:
        files.sync(folder)
    ledger.blank_bodies(store.ledger, purged)
    files.remove(_mark(store))


def _head(path: str) -> bytes:
    with suppress(OSError), open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
        return file.read(16384) or b""
    return b""


def _mark(store: Store) -> str:
    return f"{store.root}/purging"
