"""Finds a few messages without the index, so that a send need not wait while the index is built."""

import json
import os
from collections.abc import Collection
from contextlib import suppress

from tamq_hooks.protocol.message import Message, State, restore
from tamq_hooks.store import files, ledger
from tamq_hooks.store.spool import id_in_name, parse_name
from tamq_hooks.store.store import Store


class Scan:
    """The messages with any of some ids or keys. Make it without the ledger's lock, and `finish` it under the lock."""

    def __init__(self, store: Store, repos: Collection[str], ids: Collection[str], keys: Collection[str]) -> None:
        self._store, self._repos, self._ids, self._keys = store, repos, ids, keys
        self._found: dict[str, Message] = {}
        self._seen: set[str] = set()
        self._offset = 0
        with store.locked():  # What lies past this point may yet be taken back.
            end = files.version(store.ledger)[1]
        self._read_ledger(end)
        self._read_unrecorded_files()

    def finish(self) -> None:
        self._read_ledger(files.version(self._store.ledger)[1])
        self._found |= self._read_unrecorded_files()

    def get(self, message_id: str) -> Message | None:
        return self._found.get(message_id)

    def with_key(self, message: Message) -> list[Message]:
        return [m for m in self._found.values() if (m.key, m.sender, m.to) == (message.key, message.sender, message.to)]

    def _read_ledger(self, end: int) -> None:
        """Parsing is slow, so a line is parsed only if it holds one of the ids or keys."""
        keys = [b'"key":' + json.dumps(key, ensure_ascii=False).encode() for key in self._keys]
        for line in ledger.lines_from(self._store.ledger, self._offset):
            if self._offset + len(line) > end:
                return
            self._offset += len(line)
            message_id = ledger.message_id_in(line)
            if b'"event":"message.accepted"' in line:
                if message_id in self._ids or any(key in line for key in keys):
                    if not (event := ledger.parse(line)):
                        continue  # The message's file will have what this damaged line had.
                    self._found[message_id] = restore(event, event["body"])._replace(seq=event["order"])
                self._seen.add(message_id)
            if message_id in self._found and (event := ledger.parse(line)) and "state" in event:
                old = self._found[message_id]
                body = "" if event["event"] == "message.purged" else old.body
                self._found[message_id] = old._replace(
                    body=body, state=State(event["state"]), attempts=event["attempts"]
                )

    def _read_unrecorded_files(self) -> dict[str, Message]:
        """The matches among messages that the ledger lacks, as when a sender died between the spool and the ledger."""
        found = {}
        for spool in map(self._store.spool, self._repos):
            for folder in (spool.new, spool.cur):
                for name in files.names(folder):
                    if id_in_name(name) in self._seen or not (entry := parse_name(name)):
                        continue
                    with suppress(FileNotFoundError, IsADirectoryError, ValueError):  # `repair` sees to these.
                        message = spool.load(entry, os.path.join(folder, name))
                        if message.id in self._ids or message.key in self._keys:
                            found[message.id] = message
                        else:
                            self._seen.add(message.id)
        return found
