"""A SQLite index over the ledger, so that looking things up does not slow as history grows.

It is derived: it holds no bodies, writers never wait for it, and it is built again whenever it is
missing, damaged or does not match the ledger. Readers bring it up to date.
"""

import re
import sqlite3
from binascii import crc32
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from itertools import islice
from typing import Any

from tamq_hooks.protocol.message import Cause
from tamq_hooks.store import files, ledger
from tamq_hooks.store.error_log import logged, record
from tamq_hooks.store.store import Store

_VERSION = 4
_SCHEMA = """
CREATE TABLE progress(offset INTEGER, last_length INTEGER, last_crc INTEGER);
INSERT INTO progress VALUES (0, 0, 0);
-- The spools that have been checked whole against this index, each with new/ as it was when last in step.
-- The version is NULL while the first check is under way.
CREATE TABLE folders(repo TEXT PRIMARY KEY, version TEXT);
CREATE TABLE damage(offset INTEGER PRIMARY KEY);
CREATE TABLE counts(recipient TEXT, state TEXT, n INTEGER, PRIMARY KEY (recipient, state)) WITHOUT ROWID;
CREATE TABLE messages(
    seq INTEGER, id TEXT UNIQUE, sender TEXT, recipient TEXT, state TEXT, attempts INTEGER, due INTEGER, reason TEXT,
    confirmed INTEGER, purged INTEGER, reply_to TEXT, key TEXT, created TEXT, offset INTEGER);
CREATE INDEX by_seq ON messages(seq);
CREATE INDEX by_sender ON messages(sender, seq);
CREATE INDEX by_recipient ON messages(recipient, seq);
CREATE INDEX by_state ON messages(state, seq);
CREATE INDEX by_queue ON messages(recipient, state, seq);
CREATE INDEX by_outbox ON messages(sender, state, seq);
CREATE INDEX by_due ON messages(due) WHERE due > 0;
CREATE INDEX by_reply ON messages(reply_to) WHERE reply_to IS NOT NULL;
CREATE INDEX by_key ON messages(key) WHERE key IS NOT NULL;
CREATE TABLE events(offset INTEGER PRIMARY KEY, event TEXT, message_id TEXT, sender TEXT, recipient TEXT);
CREATE INDEX event_by_name ON events(event);
CREATE INDEX event_by_message ON events(message_id) WHERE message_id IS NOT NULL;
CREATE INDEX event_by_sender ON events(sender);
CREATE INDEX event_by_recipient ON events(recipient);
CREATE INDEX named_event_by_sender ON events(sender, event);
CREATE INDEX named_event_by_recipient ON events(recipient, event);
CREATE TRIGGER count_new AFTER INSERT ON messages BEGIN INSERT INTO counts VALUES (new.recipient, new.state, 1)
    ON CONFLICT (recipient, state) DO UPDATE SET n = n + 1; END;
CREATE TRIGGER count_moved AFTER UPDATE OF state ON messages WHEN old.state != new.state BEGIN UPDATE counts
    SET n = n - 1 WHERE recipient = old.recipient AND state = old.state; INSERT INTO counts
    VALUES (new.recipient, new.state, 1) ON CONFLICT (recipient, state) DO UPDATE SET n = n + 1; END;
"""
IS_OPEN = "state IN ('pending', 'awaiting_ack')"
_FAIL_PURGED = f"UPDATE messages SET state = 'failed', reason = '{Cause.PURGED}', due = 0 WHERE {IS_OPEN} AND purged"
_MEMORY = ":memory:"
_DAMAGE = (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CONSTRAINT)
_BATCH = 5000  # A transaction takes this many events, unless an index that is in use is built anew.
_BUILD_TIMEOUT = 300  # A reader waits this many seconds for another process that is building the index.
_PROMPT_TIMEOUT = 0.5  # Inside `promptly`, it waits only this long.
_PROMPT_BYTES = 1 << 20  # Inside `promptly`, at most this much of the ledger is indexed.


class IndexBusy(Exception):
    """The index is far behind or is being built, and the caller cannot wait."""


class Index:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._path = f"{store.root}/index-{_VERSION}.sqlite"
        self._db: sqlite3.Connection | None = None
        self._timeout: float = _BUILD_TIMEOUT

    @contextmanager
    def promptly(self) -> Iterator[None]:
        """In this block, whatever would take long raises IndexBusy. Use it wherever the ledger's lock is held."""
        self._set_timeout(_PROMPT_TIMEOUT)
        try:
            yield
        finally:
            self._set_timeout(_BUILD_TIMEOUT)

    def _set_timeout(self, seconds: float) -> None:
        self._timeout = seconds
        if self._db:
            self._db.execute(f"PRAGMA busy_timeout = {int(seconds * 1000)}")

    def close(self) -> None:
        if self._db:
            self._db.close()
            self._db = None

    def query(self, sql: str, values: Sequence[object] = ()) -> list[Any]:
        if self._db:
            try:
                return self._db.execute(sql, values).fetchall()
            except sqlite3.DatabaseError as error:
                self._start_over(error)
        return self.catch_up().execute(sql, values).fetchall()

    def catch_up(self) -> sqlite3.Connection:
        """Take in what the ledger has gained."""
        for is_last_try in (False, True):
            try:
                return self._catch_up()
            except (sqlite3.DatabaseError, OSError) as error:
                self._start_over(error, may_remove=not is_last_try)
        return self._catch_up()

    def distrust(self) -> None:
        """Have the next `catch_up` build the index anew."""
        self.query("UPDATE progress SET last_crc = -1")

    def _start_over(self, error: Exception, may_remove: bool = True) -> None:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code == sqlite3.SQLITE_BUSY and self._timeout == _PROMPT_TIMEOUT:
            raise IndexBusy from error
        record("using the index", error)
        self.close()
        with logged("removing a damaged index", OSError):
            if may_remove and self._path != _MEMORY and code in _DAMAGE:
                return files.remove(self._path)
        self._path = _MEMORY  # The disk is full or read-only. Memory is slower, but gives the same answers.
        return None

    def _connect(self) -> sqlite3.Connection:
        # Switching to WAL does not wait its turn as other statements do.
        with nullcontext() if self._path == _MEMORY else files.locked(f"{self.store.root}/index.lock"):
            if self._path != _MEMORY and not files.version(self._path)[1]:
                # Those who still have the old index open go on using its side files, so these must be new too.
                for name in files.names(self.store.root):
                    if re.fullmatch(r"index-\d+\.sqlite(-wal|-shm)?", name):
                        files.remove(f"{self.store.root}/{name}")
                files.write(self._path, b"")
            db = self._db = sqlite3.connect(
                self._path, timeout=self._timeout, isolation_level=None, check_same_thread=False
            )
            db.execute("PRAGMA synchronous = NORMAL")
            db.execute("PRAGMA fullfsync = ON")
            if not db.execute("PRAGMA user_version").fetchone()[0]:
                db.executescript(f"PRAGMA journal_mode = WAL; BEGIN; {_SCHEMA} PRAGMA user_version = 1; COMMIT")
        return db

    def _catch_up(self) -> sqlite3.Connection:
        db = self._db or self._connect()
        offset = self._offset(db)
        while offset != files.version(self.store.ledger)[1]:
            self._refuse_long_work(offset)
            with db:
                db.execute("BEGIN IMMEDIATE")
                self._refuse_long_work(offset := self._offset(db))
                if offset is None:
                    for table in ("folders", "damage", "counts", "messages", "events"):
                        db.execute(f"DELETE FROM {table}")
                    db.execute("UPDATE progress SET offset = 0, last_length = 0, last_crc = 0")
                    offset = 0
                    # This is one transaction, since a process that has caught up must never find half an index.
                    while self._take_in(db, offset) == _BATCH:
                        ((offset,),) = db.execute("SELECT offset FROM progress")
                    break
                if self._take_in(db, offset) < _BATCH:
                    break
                offset = self._offset(db)
        return db

    def _refuse_long_work(self, offset: int | None) -> None:
        if self._timeout == _PROMPT_TIMEOUT and files.version(self.store.ledger)[1] - (offset or 0) > _PROMPT_BYTES:
            raise IndexBusy

    def _offset(self, db: sqlite3.Connection) -> int | None:
        """How much of the ledger is indexed, or None if it is no longer the ledger that was."""
        offset, length, crc = db.execute("SELECT offset, last_length, last_crc FROM progress").fetchone()
        last = next(ledger.lines_from(self.store.ledger, offset - length), b"") if length else b""
        return offset if (len(last), crc32(last)) == (length, crc) else None

    def _take_in(self, db: sqlite3.Connection, offset: int) -> int:
        count, line = 0, b""
        for line in islice(ledger.lines_from(self.store.ledger, offset), _BATCH):
            if event := ledger.parse(line) or ledger.read_again(self.store.ledger, offset):
                _apply(db, event, offset)
            else:
                db.execute("INSERT INTO damage VALUES (?)", (offset,))
                db.execute("DELETE FROM folders")  # Some spool has what this damaged line had.
                db.execute(_FAIL_PURGED)  # A purge leaves no file, so its lost record is made good here.
            offset += len(line)
            count += 1
        if count:
            db.execute(
                "UPDATE progress SET offset = ?, last_length = ?, last_crc = ?", (offset, len(line), crc32(line))
            )
        return count


def _apply(db: sqlite3.Connection, event: ledger.Event, offset: int) -> None:
    name = event["event"]
    message_id, ends = event.get("message_id"), (event.get("from"), event.get("to"))
    state = (event.get("state"), event.get("attempts"), event.get("due", 0), event.get("reason"))
    if name == "message.accepted":
        links = (event.get("reply_to"), event.get("key"), event["created"], offset)
        row = (event["order"], message_id, *ends, *state, None, not event["body"], *links)
        db.execute("INSERT OR IGNORE INTO messages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
    elif "state" in event:
        sql = "UPDATE messages SET state = ?, attempts = ?, due = ?, reason = ? WHERE id = ?"
        if not db.execute(sql, (*state, message_id)).rowcount:  # Its sender died before recording it.
            db.execute("DELETE FROM folders WHERE repo = ?", (event["to"],))
    if "confirmed" in event:
        db.execute("UPDATE messages SET confirmed = ? WHERE id = ?", (bool(event["confirmed"]), message_id))
    if name == "message.purged":
        db.execute("UPDATE messages SET purged = 1 WHERE id = ?", (message_id,))
    db.execute("INSERT INTO events VALUES (?, ?, ?, ?, ?)", (offset, name, message_id, *ends))
