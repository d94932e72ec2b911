"""The state folder, and the one way to change the messages in it."""

import errno
import json
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache
from typing import Any

from tamq_hooks.errors import TamqError
from tamq_hooks.protocol.message import NEXT_STATES, Message, timestamp
from tamq_hooks.store import files, ledger, mail_file, wake
from tamq_hooks.store.endpoint import Endpoint
from tamq_hooks.store.error_log import logged, record
from tamq_hooks.store.paths import folder_name, slug_of, state_folder
from tamq_hooks.store.spare import SpareFile
from tamq_hooks.store.spool import Spool

FORMAT = 1
NO_ROOM = (errno.ENOSPC, errno.EDQUOT)


class NotSynced(OSError):
    """A change was made and others can see it, but the disk did not confirm that it would outlive a power cut."""


class Store:
    def __init__(self, root: str | None = None) -> None:
        self.root = root or state_folder()
        self.ledger = f"{self.root}/ledger.jsonl"
        self.listeners = f"{self.root}/run/listeners"
        self.changed_unheard = False  # This is set if this process changes something while no watcher runs.
        self._followers = f"{self.root}/run/plugin-socket"
        self._spare: SpareFile | None = None
        self._spools: dict[str, Spool] = {}
        self._endpoints: dict[str, Endpoint] = {}
        self._check_format()

    def spool(self, repo: str) -> Spool:
        return self._spools.get(repo) or self._spools.setdefault(repo, Spool(self.root, repo))

    def endpoint(self, repo: str) -> Endpoint:
        return self._endpoints.get(repo) or self._endpoints.setdefault(repo, Endpoint(self.root, repo))

    def repos_with_mail(self) -> list[str]:
        return _slugs_in(f"{self.root}/spool")

    def repos_with_endpoint(self) -> list[str]:
        return _slugs_in(f"{self.root}/run/repos")

    def repos_with_damage(self) -> list[str]:
        return _slugs_in(f"{self.root}/damaged")

    def live_repos(self) -> list[str]:
        return [repo for repo in self.repos_with_endpoint() if self.endpoint(repo).has_watcher()]

    def locked(self) -> AbstractContextManager[int]:
        """Keeps every change out. A folder that is listed during one can show a later message without an earlier."""
        return files.locked(f"{self.root}/ledger.lock")

    def listen(self, topic: str = "any") -> wake.Listener:
        return wake.Listener(self.listeners, topic)

    def has_followers(self) -> bool:
        return os.path.exists(self._followers)

    @contextmanager
    def followers(self) -> Iterator[dict[str, str]]:
        """The tmux servers that show this store's counts: each one's socket, and the program that talks to it.

        Changes to the dict are saved. The block holds a lock, so that older counts never replace newer ones.
        """
        files.make_folder(f"{self.root}/run")
        with files.locked(f"{self.root}/run/status.lock"):
            before: dict[str, str] = {}
            with logged("reading the list of tmux servers", ValueError):
                before = json.loads(files.read(self._followers) or "{}")
            servers = dict(before)
            yield servers
            if not servers:
                files.remove(self._followers)
            elif servers != before:
                files.replace(self._followers, json.dumps(servers).encode())

    def prepare_to_send(self, repo: str) -> None:
        """Do part of the next `write_drafts` ahead of time. A repo's watcher calls this while it is idle."""
        self._spare = self._spare or SpareFile(self.endpoint(repo).spares_folder)
        self._spare.prepare()

    def write_drafts(self, messages: Sequence[Message]) -> dict[str, OSError]:
        """Write and sync each message in tmp/, ready for `Change.add`. Returns the errors, by message id."""
        if self._spare and len(messages) == 1:
            spool = self.spool(messages[0].to)
            if spool.exists() and self._spare.become(spool.draft_path(messages[0]), mail_file.encode(messages[0])):
                return {}
        errors: dict[str, OSError] = {}
        # Syncing only after all are written lets the file system commit them together.
        for step in (Spool.write_draft, Spool.sync_draft):
            for message in messages:
                try:
                    step(self.spool(message.to), message)
                except OSError as error:
                    errors.setdefault(message.id, error)
        return errors

    @contextmanager
    def change(self, sync_ledger: bool = True, tell_listeners: bool = True) -> Iterator["Change"]:
        """Change messages and record events, one process at a time. All is durable when this returns.

        The spool comes first and the ledger second, so a crash between the two leaves the ledger
        behind, which `repair` makes good. Syncing happens after the lock is released.
        """
        with self.locked():
            change = Change(self)
            try:
                yield change
                change.append_events()
                change.mark_recorded()
            except BaseException:
                change.take_back()
                raise
            finally:
                os.close(change.ledger_fd)
        if not (change.appended or change.folders):
            return
        try:
            for path in (*change.folders, *([self.ledger] if sync_ledger else [])):
                files.sync(path)
        except OSError as error:
            record("syncing a change", error)
            raise NotSynced(error.errno, error.strerror) from error
        finally:
            if tell_listeners:
                with logged("waking those who wait for a change", OSError):
                    wake.poke_listeners(self.listeners)

    def require_room(self) -> None:
        """Raise OSError if the disk cannot take even a small file."""
        files.make_folder(f"{self.root}/run")
        probe = f"{self.root}/run/probe.{os.getpid()}"
        try:
            files.write(probe, bytes(4096))
        except OSError as error:
            raise OSError(error.errno, error.strerror, self.root) from None
        finally:
            files.remove(probe)

    def record(self, event: str, fields: ledger.Event) -> None:
        """Record an event that changes no message. Being unable to must not stop the work it describes."""
        with logged(f"recording {event}", OSError), self.change(sync_ledger=False) as change:
            change.record(event, fields)

    def _check_format(self) -> None:
        path = f"{self.root}/format"
        found = files.read(path).strip().decode(errors="replace")
        if not found:
            files.make_folder(self.root)
            if not files.names(self.root):  # A folder that holds other things keeps its permissions.
                os.chmod(self.root, os.stat(self.root).st_mode & 0o700)
            os.close(files.create(self.ledger, os.O_RDONLY))
            files.replace(path, b"%d\n" % FORMAT, durable=True)
        elif found != str(FORMAT):
            raise TamqError(
                f"{self.root} has format {found[:20]}, and this TAMQ reads format {FORMAT}; "
                "upgrade TAMQ, or set TAMQ_STATE_DIR to another folder"
            )


class Change:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.ledger_fd = files.create(store.ledger, os.O_RDWR | os.O_APPEND)
        self._size, self._seq = ledger.mend_tail(self.ledger_fd)
        if not self._seq:  # The ledger is lost, and the clock may have been turned back as well.
            waiting = (entry for repo in store.repos_with_mail() for entry in store.spool(repo).open_entries())
            self._seq = max((entry.seq for entry in waiting), default=0)
        self._adds = False
        self._renames: list[tuple[str, str]] = []
        self._was_recorded: dict[Spool, bool] = {}  # This has each spool whose cur/ is touched.
        self.append_error: OSError | None = None  # This is set once the ledger could not take an event.
        self.lines: list[bytes] = []
        self.appended = 0
        self.folders: set[str] = set()  # These are synced once the lock is released.
        self._woken: set[str] = set()
        self._has_stand_in = False

    def wake(self, repo: str) -> None:
        """Have a repo's watcher look. It waits for the lock, so it sees all of this change, even one cut short."""
        store = self.store
        if repo not in self._woken:
            self._woken.add(repo)
            # Any watcher will keep the status line and the deadlines of a repo that has none.
            if not store.endpoint(repo).wake() and not self._has_stand_in:
                self._has_stand_in = True
                store.changed_unheard |= not any(store.endpoint(other).wake() for other in store.repos_with_endpoint())

    def next_seq(self, at_least: int = 0) -> int:
        """The time in microseconds, except that it never repeats and never goes back with the clock."""
        self._seq = max(self._seq + 1, time.time_ns() // 1000, at_least)
        return self._seq

    def record(self, event: str, fields: ledger.Event) -> None:
        given = {name: value for name, value in fields.items() if value is not None}
        line = {"time": timestamp(time.time()), "event": event, **given, "seq": self.next_seq()}
        self.lines.append(ledger.line_for(line))

    def record_about(self, message: Message, event: str, **fields: Any) -> None:
        self.record(event, {"message_id": message.id, "from": message.sender, "to": message.to, **fields})

    def record_state(self, message: Message, event: str, **fields: Any) -> None:
        state = {"state": message.state.public, "attempts": message.attempts, "due": message.due or None}
        self.record_about(message, event, **state, reason=message.reason, **fields)

    def record_accepted(self, message: Message, **fields: Any) -> None:
        self.next_seq(at_least=message.seq)
        details = {**message.details(), "order": message.seq, **fields, "body": message.body}
        self.record_state(message, "message.accepted", **details)

    def add(self, message: Message) -> Message:
        """Commit a message whose draft is written and synced."""
        message = message._replace(seq=self.next_seq())
        spool = self.store.spool(message.to)
        self._adds = True
        self.wake(message.to)
        self.rename(spool, spool.draft_path(message), spool.path(message))
        self.record_accepted(message)
        return message

    def move(self, old: Message, new: Message, event: str, **fields: Any) -> bool:
        """Change a message's state. False, and no change, if someone else changed it first."""
        spool = self.store.spool(old.to)
        # A mail reader may have moved the file, which changes nothing but the flags after the colon.
        moved = None if spool.is_cur_recorded() or self._was_recorded.get(spool) else spool.find(old)
        is_same = moved and (moved[1].state, moved[1].attempts, moved[1].due) == (old.state, old.attempts, old.due)
        try:
            self.move_file(moved[0] if moved and is_same else spool.path(old), old, new, event, **fields)
        except FileNotFoundError:
            return False
        return True

    def move_file(self, path: str | None, old: Message, new: Message, event: str, **fields: Any) -> None:
        """Change the state of a message whose file is at `path`, or has been purged or deleted."""
        if new.state not in NEXT_STATES[old.state]:
            raise ValueError(f"{old.id} cannot go from {old.state} to {new.state}")
        spool = self.store.spool(old.to)
        if path:
            self.rename(spool, path, spool.path(new))
        elif new.body:
            self.rewrite(new)
        self.record_state(new, event, **fields)

    def rewrite(self, message: Message) -> None:
        """Make a message's file again from the ledger's copy."""
        spool = self.store.spool(message.to)
        spool.write_draft(message)
        spool.sync_draft(message)
        self.wake(message.to)
        self.rename(spool, spool.draft_path(message), spool.path(message))

    def rename(self, spool: Spool, source: str, target: str) -> None:
        self._before_touching(spool, source, target)
        os.rename(source, target)
        self._renames.append((source, target))
        self.folders.add(os.path.dirname(target))

    def remove(self, spool: Spool, path: str) -> None:
        self._before_touching(spool, path)
        files.remove(path)
        self.folders.add(os.path.dirname(path))

    def vouch_for(self, spool: Spool) -> None:
        """Say that, with this change's events, the ledger knows of all that the spool's cur/ holds."""
        self._was_recorded[spool] = True

    def mark_recorded(self) -> None:
        for spool, was_recorded in self._was_recorded.items():
            if was_recorded and not self.append_error:
                spool.mark_cur_recorded()

    def _before_touching(self, spool: Spool, *paths: str) -> None:
        if spool not in self._was_recorded and spool.cur in map(os.path.dirname, paths):
            self._was_recorded[spool] = spool.is_cur_recorded()

    def append_events(self) -> None:
        data = b"".join(self.lines)
        self.lines.clear()
        try:
            with open(self.ledger_fd, "ab", closefd=False) as file:
                file.write(data)
            self.appended += len(data)
        except OSError as error:
            self.append_error = error
            os.ftruncate(self.ledger_fd, self._size + self.appended)
            # A new message must be in both places before its id is told. A move stands without its event.
            if self._adds or not self._renames:
                raise
            record("appending to the ledger", error)

    def take_back(self) -> None:
        """A change that adds messages is all or nothing, since its caller will say that none was sent."""
        if self._adds:
            with logged("taking back a change", OSError):
                os.ftruncate(self.ledger_fd, self._size)
            for source, target in reversed(self._renames):
                with logged("taking back a change", OSError):
                    os.rename(target, source)


def has_state() -> bool:
    """Whether the state folder has been made. Asking this does not make it."""
    return os.path.exists(f"{state_folder()}/format")


def explain(error: OSError | TamqError, root: str) -> TamqError:
    """An error from the file system, with the fix. TAMQ's own errors name theirs already."""
    if isinstance(error, TamqError):
        return error
    cause = f"{error.strerror or error}{f' ({error.filename})' if error.filename else ''}"
    if isinstance(error, NotSynced):
        return TamqError(f"the change was made, but a power cut could undo it: {cause}; check the disk")
    if error.errno in (*NO_ROOM, errno.EFBIG):
        return TamqError(f"cannot write: {cause}; free some space and try again")
    path = str(error.filename)
    if error.filename and (path.startswith(root) or root.startswith(path)):
        return TamqError(
            f"cannot use the state folder {root}: {cause}; make it a writable folder or set TAMQ_STATE_DIR. "
            "In a sandbox, print a To: block instead"
        )
    return TamqError(cause)


def _slugs_in(folder: str) -> list[str]:
    with suppress(FileNotFoundError, NotADirectoryError), os.scandir(folder) as entries:
        return sorted(filter(None, (_slug_named(entry.name) for entry in entries if entry.is_dir())))
    return []


@cache
def _slug_named(name: str) -> str | None:
    """None for a folder that TAMQ did not make."""
    if name.isascii() and name.islower() and name.replace("-", "").isalnum():  # Most names need no decoding.
        return name
    with suppress(ValueError):
        return slug if folder_name(slug := slug_of(name)) == name else None
    return None
