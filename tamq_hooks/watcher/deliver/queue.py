"""A watcher's view of its repo's open mail. The folder is listed again only after a change."""

import os
from collections.abc import Callable

from tamq_hooks.mail import lifecycle
from tamq_hooks.protocol.message import Message, State
from tamq_hooks.store import files, repair, wake
from tamq_hooks.store.spool import Entry, in_delivery_order, parse_name
from tamq_hooks.store.store import Store
from tamq_hooks.watcher.pane import Held

_BATCH_BYTES = 128 * 1024


class Queue:
    def __init__(self, store: Store, repo: str, mend: Callable[[], None]) -> None:
        self.store = store
        self.spool = store.spool(repo)
        self._mend = mend  # This puts the spool right after a mail reader or a crash.
        self._pending: dict[str, Entry] = {}
        self._claimed: list[Entry] = []
        self._listed: set[str] = set()
        self._stale = True

    def changed(self) -> None:
        self._stale = True

    def done(self, messages: list[Message]) -> None:
        for message in messages:
            if entry := self._pending.pop(message.id, None):
                self._listed.discard(os.path.basename(self.spool.path(entry)))  # A retry would bring it back.
        self._claimed = []

    def has_claimed(self) -> bool:
        self._list()
        return bool(self._claimed)

    def has_work(self) -> bool:
        return self.has_claimed() or bool(self._pending)

    def has_several(self) -> bool:
        return len(self._pending) > 1

    def size(self) -> tuple[int, int]:
        """How many wait, and the newest one's `seq`."""
        return len(self._pending), max((entry.seq for entry in self._pending.values()), default=0)

    def claimed(self) -> list[Message]:
        return [self._load(entry) for entry in self._claimed]

    def next(self, most: int) -> list[Message]:
        """The next messages in order, at least one."""
        found: list[Message] = []
        room, asked = _BATCH_BYTES, None
        for entry in self._pending.values():
            message = self._load(entry)
            if lifecycle.is_expired(message):
                lifecycle.fail(self.store, [message], lifecycle.EXPIRED)
                raise self._out_of_date()
            if message.reply_to:
                asked = wake.topics(self.store.listeners) if asked is None else asked
                if message.reply_to in asked:
                    continue
            found.append(message)
            room -= len(message.body)
            if len(found) == most or room <= 0:
                break
        if not found:
            raise Held("`tamq ask` is taking it", poll=True)
        return found

    def _list(self) -> None:
        if not self._stale:
            return
        # What has left without us may have been read or cancelled, but a mail reader may have moved it too.
        if self._take_in(self._names()) and not self.spool.is_cur_recorded():
            self._mend()
            self._take_in(self._names())
        self._stale = False

    def _names(self) -> set[str]:
        with self.store.locked():
            return set(files.names(self.spool.new))

    def _take_in(self, names: set[str]) -> bool:
        """Only what has changed is parsed, since thousands may wait. Returns whether pending mail has left new/."""
        gone = [entry for name in self._listed - names if (entry := parse_name(name))]
        come = [entry for name in names - self._listed if (entry := parse_name(name))]
        left = {entry.id for entry in gone if self._pending.pop(entry.id, None)} - {entry.id for entry in come}
        if fresh := [entry for entry in come if entry.state is State.PENDING]:
            self._pending = {entry.id: entry for entry in in_delivery_order([*self._pending.values(), *fresh])}
        claimed = (parse_name(name) for name in names if State.SENDING in name)
        self._claimed = in_delivery_order(entry for entry in claimed if entry and entry.state is State.SENDING)
        self._listed = names
        return bool(left)

    def _load(self, entry: Entry) -> Message:
        try:
            return self.spool.load(entry)
        except FileNotFoundError:
            pass
        except (ValueError, IsADirectoryError) as error:
            with self.store.change() as change:
                repair.set_aside(change, self.spool, self.spool.path(entry), str(error))
        self._mend()
        raise self._out_of_date()

    def _out_of_date(self) -> "OutOfDate":
        self._stale = True
        return OutOfDate()


class OutOfDate(Exception):
    """The folder has changed since it was listed. Start again."""
