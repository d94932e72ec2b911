"""Looks up messages and events."""

import json
from collections.abc import Collection, Sequence
from typing import Any

from tamq_hooks.errors import TamqError
from tamq_hooks.protocol.message import Cause, Message, State, restore
from tamq_hooks.store import ledger
from tamq_hooks.store.error_log import logged
from tamq_hooks.store.index import Index

_COLUMNS = "seq, offset, id, recipient, state, attempts, due, reason, confirmed"
_EVERYTHING = -1
AMONG = "id IN (SELECT value FROM json_each(?))"
_THREAD = """
WITH RECURSIVE
    earlier(id) AS (SELECT ? UNION SELECT reply_to FROM earlier JOIN messages USING (id)),
    members(seq, id, recipient) AS (
        SELECT seq, id, recipient FROM messages WHERE id IN earlier
        UNION SELECT reply.seq, reply.id, reply.recipient FROM members JOIN messages reply ON reply_to = members.id)
SELECT id, recipient FROM members ORDER BY seq
"""


class History(Index):
    met_damage = False  # This is set when a line that was whole when it was indexed is found damaged.

    def where(self, condition: str, values: Sequence[object] = (), limit: int = _EVERYTHING) -> list[Message]:
        """The newest `limit` messages that meet a condition, oldest first."""
        sql = f"SELECT {_COLUMNS} FROM messages WHERE {condition} ORDER BY seq DESC LIMIT ?"
        return self._messages(self.query(sql, [*values, limit])[::-1])

    def get(self, message_id: str) -> Message | None:
        return next(iter(self.where("id = ?", [message_id])), None)

    def with_ids(self, message_ids: Sequence[str]) -> list[Message]:
        """These messages, in the order given."""
        found = {message.id: message for message in self.where(AMONG, [json.dumps(message_ids)])}
        return [found[message_id] for message_id in message_ids if message_id in found]

    def check_lines(self, condition: str, values: Sequence[object]) -> None:
        """Have the index built anew if the line of any such message has been damaged since it was indexed."""
        rows = self.query(f"SELECT offset FROM messages WHERE {condition}", values)
        if not all(ledger.events_at(self.store.ledger, (offset for (offset,) in rows))):
            self.distrust()

    def find(self, prefix: str) -> Message:
        """The message with this id, or the only one whose id starts so."""
        matches = self.ids(prefix, limit=4) if prefix.strip().removeprefix("m-") else []
        if len(matches) > 1:
            raise TamqError(f"'{prefix}' starts more than one id ({', '.join(matches)}); give more of it")
        if not (matches and (message := self.get(matches[0]))):
            raise TamqError(f"no message has the id '{prefix}'; `tamq history` lists the ids")
        return message

    def ids(self, prefix: str, limit: int) -> list[str]:
        start = "m-" + prefix.encode(errors="replace").decode().strip().removeprefix("m-")
        rows = self.query("SELECT id FROM messages WHERE id >= ? AND id < ? LIMIT ?", [start, start + "~", limit])
        return [message_id for (message_id,) in rows]

    def newest(self, repo: str | None = None, state: str | None = None, limit: int = _EVERYTHING) -> list[Message]:
        """The newest messages from or to a repo, oldest first."""
        return self._messages(self._newest("messages", _COLUMNS, "seq", repo, {"state = ?": state}, limit))

    def starting_with(self, prefix: str, states: Collection[State], limit: int) -> list[Message]:
        """The newest messages whose id starts so, in any of these states, or in any at all if none is given."""
        conditions, values = ["1"], list[str](states)
        if states:  # Walking the index by state pays only if there is one state.
            conditions.append("state = ?" if len(states) == 1 else f"+state IN ({', '.join('?' * len(states))})")
        if len(prefix) > len("m-") and prefix.isascii():
            conditions, values = [*conditions, "id >= ? AND id < ?"], [*values, prefix, prefix + "~"]
        return self.where(" AND ".join(conditions), values, limit)

    def with_key(self, message: Message) -> list[Message]:
        """The messages that have this one's sender, recipient and key."""
        return self.where("key = ? AND +sender = ? AND +recipient = ?", [message.key, message.sender, message.to])

    def pending_for(self, repo: str) -> dict[str, str | None]:
        """The id of each message that waits for a repo, and the id of the message that it answers."""
        return dict(self.query("SELECT id, reply_to FROM messages WHERE recipient = ? AND state = 'pending'", [repo]))

    def overdue(self, now: int, latest_ack: int) -> list[Message]:
        """The messages whose deadline has passed, or that await an acknowledgement until after `latest_ack`."""
        due = "due > 0 AND (due <= ? OR due > ? AND state = 'awaiting_ack')"
        rows = self.query(f"SELECT id FROM messages INDEXED BY by_due WHERE {due}", [now, latest_ack])
        return self.with_ids([message_id for (message_id,) in rows]) if rows else []

    def next_due(self) -> int | None:
        due: int | None = self.query("SELECT min(due) FROM messages WHERE due > 0")[0][0]
        return due

    def withdrawn_counts(self) -> dict[str, int]:
        """For each recipient, how many messages failed because the user cancelled or purged them."""
        sql = "SELECT recipient, count(*) FROM messages WHERE state = 'failed' AND reason IN (?, ?) GROUP BY +recipient"
        return dict(self.query(sql, [Cause.CANCELLED, Cause.PURGED]))

    def position(self) -> int:
        """How far the history goes, for `changed_since`."""
        return int(self.query("SELECT offset FROM progress")[0][0])

    def changed_since(self, position: int) -> list[Message]:
        return self.where("id IN (SELECT +message_id FROM events WHERE offset >= ?)", [position])

    def search(self, text: str, repo: str | None = None, limit: int = _EVERYTHING) -> list[Message]:
        """The newest messages whose body, id or ends hold the text, whatever its case; oldest first."""
        text = text.casefold()
        found: list[Message] = []
        for line in ledger.lines_holding(self.store.ledger, json.dumps(text, ensure_ascii=False)[1:-1]):
            # A word like "message" is in every line, so the index is asked only about real matches.
            if b'"event":"message.accepted"' in line and (event := ledger.parse(line)):
                message_id, *ends, body = (event.get(name, "") for name in ("message_id", "from", "to", "body"))
                if repo in (None, *ends) and text in "\n".join((message_id, *ends, body)).casefold():
                    found += self.where("id = ?", [message_id])
            if len(found) == limit:
                break
        return found[::-1]

    def replies(self, message_id: str) -> list[Message]:
        return self.where("reply_to = ?", [message_id])

    def thread(self, message: Message) -> list[Message]:
        """The whole conversation that a message is part of, oldest first."""
        return self.with_ids(list(self.thread_members(message)))

    def thread_members(self, message: Message) -> dict[str, str]:
        """The id and recipient of each message in its conversation, oldest first. It reads no body."""
        return dict(self.query(_THREAD, [message.id])) or {message.id: message.to}

    def counts(self) -> dict[str, dict[str, int]]:
        """For each recipient, how many messages are in each state."""
        counts: dict[str, dict[str, int]] = {}
        for repo, state, count in self.query("SELECT recipient, state, n FROM counts WHERE n > 0"):
            counts.setdefault(repo, {})[state] = count
        return counts

    def states(self, message_ids: Collection[str]) -> dict[str, int]:
        """How many of these messages are in each state."""
        sql = f"SELECT state, count(*) FROM messages WHERE {AMONG} GROUP BY +state"
        return dict(self.query(sql, [json.dumps(list(message_ids))]))

    def events(
        self,
        repo: str | None = None,
        message_id: str | None = None,
        event: str | None = None,
        limit: int = _EVERYTHING,
    ) -> list[ledger.Event]:
        """The newest matching events, oldest first."""
        # SQLite does not know that the index by message is always the narrowest.
        table = "events" if message_id is None else "events INDEXED BY event_by_message"
        rows = self._newest(table, "offset", "offset", repo, {"message_id = ?": message_id, "event = ?": event}, limit)
        return [event for event in self._events_at([offset for (offset,) in rows]) if event]

    def _newest(
        self, table: str, columns: str, order: str, repo: str | None, filters: dict[str, Any], limit: int
    ) -> list[Any]:
        # There is one query for each end, since each can then walk its own index from the newest down.
        rows = set()
        for end in ("",) if repo is None else ("sender = ?", "recipient = ?"):
            given = {condition: value for condition, value in {**filters, end: repo}.items() if value is not None}
            sql = f"SELECT {columns} FROM {table} WHERE {' AND '.join(given) or 1} ORDER BY {order} DESC LIMIT ?"
            rows.update(self.query(sql, [*given.values(), limit]))
        return sorted(rows, key=lambda row: row[0])[-limit if limit > 0 else 0 :]

    def _events_at(self, offsets: list[int]) -> list[ledger.Event | None]:
        events = list(ledger.events_at(self.store.ledger, offsets))
        if None in events:
            self.met_damage = True
            self.distrust()
        return events

    def _messages(self, rows: list[Any]) -> list[Message]:
        messages = []
        for row, event in zip(rows, self._events_at([row[1] for row in rows]), strict=True):
            seq, _, message_id, to, state, attempts, due, reason, confirmed = row
            if event and event.get("message_id") == message_id and "body" in event:
                message: Message | None = restore(event, event["body"])
            else:
                message = self._from_spool(to, message_id)
            if message:
                confirmed = None if confirmed is None else bool(confirmed)
                now = {"attempts": attempts, "due": due, "reason": reason, "confirmed": confirmed}
                messages.append(message._replace(seq=seq, state=State(state), **now))
        return messages

    def _from_spool(self, repo: str, message_id: str) -> Message | None:
        spool = self.store.spool(repo)
        with logged("reading a message whose ledger line is damaged", OSError, ValueError):
            if found := spool.search(message_id):
                return spool.load(found[1], found[0])
        return None


class Listing:
    """Messages that meet a condition, newest first. Only the rows on screen are ever loaded."""

    def __init__(
        self,
        history: History,
        sender: str | None = None,
        to: str | None = None,
        state: State | None = None,
        seqs: list[int] | None = None,
    ) -> None:
        self._history = history
        conditions = {"sender = ?": sender, "recipient = ?": to, "state = ?": state}
        conditions["seq IN (SELECT value FROM json_each(?))"] = None if seqs is None else json.dumps(seqs)
        given = {condition: value for condition, value in conditions.items() if value is not None}
        self._where, self._values = " AND ".join([*given, "1"]), list(given.values())
        # Mail that comes later is left out, so that a row keeps its number while the listing is in use.
        self._newest = history.query("SELECT coalesce(max(seq), 0) FROM messages")[0][0]
        self.total = self._count("seq <= ?", self._newest)

    def row_of(self, message: Message) -> int:
        """Its row, or the row of the next older message if it is not listed."""
        return self._count("seq > ? AND seq <= ?", message.seq, self._newest)

    def rows(self, rows: range) -> list[Message]:
        where = f"{self._where} AND seq <= ?"
        sql = f"SELECT seq FROM messages WHERE {where} ORDER BY seq DESC LIMIT 1 OFFSET ?"
        first = self._history.query(sql, [*self._values, self._newest, rows.start])
        found = self._history.where(where, [*self._values, first[0][0]], len(rows)) if first else []
        return found[::-1]

    def _count(self, condition: str, *values: int) -> int:
        sql = f"SELECT count(*) FROM messages WHERE {self._where} AND {condition}"
        return int(self._history.query(sql, [*self._values, *values])[0][0])
