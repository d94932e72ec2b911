"""One repo's Maildir: the truth about its messages.

A file never changes. Its name holds the message's state, so one rename is one change of state.
Open messages are in new/ and settled ones in cur/. Mail readers keep that part of a name as it is.
"""

import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tamq_hooks.protocol.message import OPEN_STATES, Message, State
from tamq_hooks.store import files, mail
from tamq_hooks.store.blank import Blank
from tamq_hooks.store.paths import folder_name

_STATES = {state.value: state for state in State}


class Entry(NamedTuple):
    """What a file's name says. Entries sort in the order accepted."""

    seq: int
    id: str
    state: State
    attempts: int
    due: int
    urgent: bool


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
        self.claim_lock = f"{self.folder}/claim.lock"  # held by whoever is handing out this repo's mail
        self.aside = f"{root}/damaged/{name}"

    def create(self) -> None:
        for folder in (self.cur, self.new, self.tmp):
            files.make_folder(folder)

    def path(self, item: Entry | Message) -> str:
        name = f"{item.seq}.{item.id}.{item.state}.{item.attempts}.{item.due}.{'u' if item.urgent else 'n'}"
        if item.state in OPEN_STATES:
            return f"{self.new}/{name}"
        return f"{self.cur}/{name}:2,{'F' if item.state is State.FAILED else 'S'}"

    def draft_path(self, message: Message) -> str:
        return f"{self.tmp}/{message.id}"

    def write_draft(self, message: Message) -> None:
        files.write(self.draft_path(message), mail.encode(message))

    def draft_in(self, blank: Blank, message: Message) -> bool:
        """Make a synced draft out of a blank, if that can be done."""
        exists = all(map(os.path.isdir, (self.cur, self.new, self.tmp)))
        return exists and blank.become(self.draft_path(message), mail.encode(message))

    def listing(self, part: str) -> Iterator[tuple[str, Entry | None]]:
        """Each path in new/ or cur/, with what its name says if it is one of TAMQ's."""
        folder = f"{self.folder}/{part}"
        return ((f"{folder}/{name}", parse_name(name)) for name in files.names(folder))

    def open_entries(self) -> list[Entry]:
        return in_delivery_order(entry for _, entry in self.listing("new") if entry and entry.state in OPEN_STATES)

    def load(self, entry: Entry, path: str | None = None) -> Message:
        """Raises FileNotFoundError if the message has moved, and ValueError if it is damaged."""
        with open(path or self.path(entry), "rb", buffering=0) as file:
            message = mail.decode(file.read())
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
        return any(message_id in name for name in files.names(self.new))

    def set_aside(self, path: str) -> str:
        files.make_folder(self.aside)
        target = f"{self.aside}/{os.path.basename(path)}"
        while os.path.lexists(target):
            target += "+"
        os.rename(path, target)
        return target

    def set_aside_paths(self) -> list[str]:
        return [f"{self.aside}/{name}" for name in sorted(files.names(self.aside))]
