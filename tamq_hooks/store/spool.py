"""One repo's Maildir: the truth about its messages.

A file never changes. Its name holds the message's state, so one rename is one change of state.
Open messages are in new/ and settled ones in cur/. Mail readers keep that part of a name as it is.
"""

import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tamq_hooks.protocol.message import OPEN_STATES, Message, State
from tamq_hooks.store import files, mail_file
from tamq_hooks.store.error_log import logged
from tamq_hooks.store.paths import folder_name

_SECOND_NS = 10**9
_STATES = {state.value: state for state in State}


class Entry(NamedTuple):
    """What a file's name says. Entries sort in the order accepted."""

    seq: int
    id: str
    state: State
    attempts: int
    due: int
    urgent: bool


def name_stem(seq: int, message_id: str, state: str, attempts: int, due: int) -> str:
    """A file's name, but for its last part, which is `u` for urgent mail and `n` for the rest."""
    return f"{seq}.{message_id}.{state}.{attempts}.{due}"


def id_in_name(name: str) -> str:
    return name.partition(".")[2].partition(".")[0]


def parse_name(name: str) -> Entry | None:
    try:
        seq, message_id, state, attempts, due, rank = name.partition(":")[0].split(".")
        return Entry(int(seq), message_id, _STATES[state], int(attempts), int(due), rank == "u")
    except (KeyError, ValueError):
        return None


def in_delivery_order(entries: Iterable[Entry]) -> list[Entry]:
    return sorted(entries, key=lambda entry: (not entry.urgent, entry.seq))


class Spool:
    def __init__(self, root: str, repo: str) -> None:
        self.repo = repo
        name = folder_name(repo)
        self.folder = f"{root}/spool/{name}"
        self.tmp, self.new, self.cur = f"{self.folder}/tmp", f"{self.folder}/new", f"{self.folder}/cur"
        self.claim_lock = f"{self.folder}/claim.lock"  # Whoever hands out this repo's mail holds this.
        self.aside = f"{root}/damaged/{name}"

    def create(self) -> None:
        for folder in (self.cur, self.new, self.tmp):
            files.make_folder(folder)

    def path(self, item: Entry | Message) -> str:
        name = name_stem(item.seq, item.id, item.state, item.attempts, item.due) + (".u" if item.urgent else ".n")
        if item.state in OPEN_STATES:
            return f"{self.new}/{name}"
        return f"{self.cur}/{name}:2,{'F' if item.state is State.FAILED else 'S'}"

    def draft_path(self, message: Message) -> str:
        return f"{self.tmp}/{message.id}"

    def write_draft(self, message: Message) -> None:
        self.create()
        files.write(self.draft_path(message), mail_file.encode(message))

    def sync_draft(self, message: Message) -> None:
        files.sync(self.draft_path(message))

    def remove_draft(self, message: Message) -> None:
        with logged("removing a draft", OSError):
            files.remove(self.draft_path(message))

    def exists(self) -> bool:
        return all(map(os.path.isdir, (self.cur, self.new, self.tmp)))

    def is_cur_recorded(self) -> bool:
        """Whether the ledger knows of every file in cur/. This costs one stat, however large the folder is.

        `mark_cur_recorded` rounds the folder's mtime down to a whole second, and any later change to the folder
        undoes that. Comparing with a saved mtime would miss a change within the same tick of the kernel's clock.
        """
        modified = files.version(self.cur)[0]
        return modified > 0 and modified % _SECOND_NS == 0

    def mark_cur_recorded(self) -> None:
        with logged("marking a spool as recorded", OSError):
            status = os.stat(self.cur)
            os.utime(self.cur, ns=(status.st_atime_ns, status.st_mtime_ns // _SECOND_NS * _SECOND_NS))

    def open_stems(self) -> list[str]:
        """The `name_stem` of each file in new/, with its state as the ledger gives it."""
        claimed, pending = f".{State.SENDING}.", f".{State.PENDING}."
        return [name[:-2].replace(claimed, pending) for name in files.names(self.new)]

    def paths(self) -> set[str]:
        return {f"{folder}/{name}" for folder in (self.new, self.cur) for name in files.names(folder)}

    def listing(self, part: str) -> Iterator[tuple[str, Entry | None]]:
        """Each path in new/ or cur/, with what its name says if it is one of TAMQ's."""
        folder = f"{self.folder}/{part}"
        return ((f"{folder}/{name}", parse_name(name)) for name in files.names(folder))

    def open_entries(self) -> list[Entry]:
        return in_delivery_order(entry for _, entry in self.listing("new") if entry and entry.state in OPEN_STATES)

    def load(self, entry: Entry, path: str | None = None) -> Message:
        """Raises FileNotFoundError if the message has moved, and ValueError if it is damaged."""
        with open(path or self.path(entry), "rb", buffering=0) as file:
            message = mail_file.decode(file.read())
        if (message.id, message.to) != (entry.id, self.repo):
            raise ValueError("its name and its content disagree")
        return message._replace(seq=entry.seq, state=entry.state, attempts=entry.attempts, due=entry.due)

    def find(self, message: Message) -> tuple[str, Entry] | None:
        """Where a message's file is now, wherever a mail reader may have put it."""
        expected = self.path(message)
        if os.path.exists(expected) and (entry := parse_name(os.path.basename(expected))):
            return expected, entry
        return self.search(message.id)

    def search(self, message_id: str) -> tuple[str, Entry] | None:
        for folder in (self.new, self.cur):
            for name in files.names(folder):
                if message_id in name and (entry := parse_name(name)):
                    return f"{folder}/{name}", entry
        return None

    def make_room(self, message: Message) -> Message:
        """Empty the file of a message that is being purged, so that a full disk can take the record of that.

        The name stays, and gives the state returned, since the ledger may have missed changes while it was full.
        """
        if not (found := self.find(message)):
            return message
        path, entry = found
        os.truncate(path, 0)
        return message._replace(state=entry.state, attempts=entry.attempts)

    def holds_new(self, message_id: str) -> bool:
        return message_id in map(id_in_name, files.names(self.new))

    def set_aside(self, path: str) -> str:
        files.make_folder(self.aside)
        target = f"{self.aside}/{os.path.basename(path)}"
        while os.path.lexists(target):
            target += "+"
        os.rename(path, target)
        return target

    def set_aside_paths(self) -> list[str]:
        return [f"{self.aside}/{name}" for name in sorted(files.names(self.aside))]
