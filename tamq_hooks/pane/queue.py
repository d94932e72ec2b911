"""A watcher's view of its repo's open mail. The folder is listed again only after a change."""

from collections.abc import Callable

from tamq_hooks.delivery import lifecycle
from tamq_hooks.pane.watched import Held
from tamq_hooks.protocol.message import Message, State
from tamq_hooks.store import files, repair, wake
from tamq_hooks.store.spool import Entry, in_delivery_order
from tamq_hooks.store.store import Store

_BATCH_BYTES = 128 * 1024


class Queue:
    def __init__(self, store: Store, repo: str, mend: Callable[[], None]) -> None:
        self.store = store
        self.spool = store.spool(repo)
        self._mend = mend  # puts the spool right, wherever a mail reader or a crash has left things
        self._pending: dict[str, Entry] = {}
        self._claimed: list[Entry] = []
        self._stale = True

    def changed(self) -> None:
        self._stale = True

    def done(self, messages: list[Message]) -> None:
        for message in messages:
            self._pending.pop(message.id, None)
        self._claimed = []

    def has_claimed(self) -> bool:
        self._list()
        return bool(self._claimed)

    def has_work(self) -> bool:
        return self.has_claimed() or bool(self._pending)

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
        entries = self._open_entries()
        # What has left without us may have been read or cancelled, but a mail reader may have moved it too.
        if self._pending.keys() - {entry.id for entry in entries}:
            self._mend()
            entries = self._open_entries()
        self._pending = {entry.id: entry for entry in entries if entry.state is State.PENDING}
        self._claimed = [entry for entry in entries if entry.state is State.SENDING]
        self._stale = False

    def _open_entries(self) -> list[Entry]:
        with self.store.locked():
            names = files.names(self.spool.new)
        return in_delivery_order(names)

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
