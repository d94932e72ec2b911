"""What the popup reads and does. Nothing here draws, and looking consumes nothing."""

import os
from contextlib import closing
from typing import NamedTuple

from tamq_hooks.delivery import accept, control, identity, lifecycle, links, overview
from tamq_hooks.delivery.overview import RepoStatus
from tamq_hooks.errors import TamqError
from tamq_hooks.protocol.message import Message, Origin, State
from tamq_hooks.store import repair
from tamq_hooks.store import settings as settings_file
from tamq_hooks.store.history import History
from tamq_hooks.store.ledger import Event
from tamq_hooks.terminal.tmux import Tmux

MOST_MATCHES = 1000
MOST_EVENTS = 40
FILTERS = {"received": None, "waiting": State.PENDING, "unacked": State.AWAITING_ACK, "failed": State.FAILED}
SENT = "sent"


class Listing:
    """Messages that meet a condition, newest first. Only the rows on screen are ever loaded."""

    def __init__(self, history: History, stuck: set[str], conditions: dict[str, object]) -> None:
        self._history, self._stuck = history, stuck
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
        return overview.with_reasons(self._history.store, found[::-1], self._stuck)

    def _count(self, condition: str, *values: int) -> int:
        sql = f"SELECT count(*) FROM messages WHERE {self._where} AND {condition}"
        return int(self._history.query(sql, [*self._values, *values])[0][0])


class Search(NamedTuple):
    text: str
    found: list[int]  # each match's `seq`


class Mailroom:
    def __init__(self, history: History, tmux: Tmux, client: str | None = None) -> None:
        self.history = history
        self.store = history.store
        self.repos: dict[str, RepoStatus] = {}
        self._stuck: set[str] = set()
        self._tmux = tmux
        self._client = client

    def look(self) -> None:
        """Take in what has changed."""
        self.history.catch_up()
        self.repos = {status.repo: status for status in overview.statuses(self.history, self._tmux, self._stuck)}

    def probe_watchers(self) -> bool:
        """Find the watchers that are stuck, and return whether that is news. It may wait, so it is for a thread."""
        before, self._stuck = self._stuck, overview.stuck_repos(self.store)
        return self._stuck != before

    def settle(self) -> float | None:
        """Mend the store and act on deadlines; returns the seconds to the next. Slow at times, so fit for a thread."""
        with repair.opened(self.store) as history:
            return lifecycle.settle_overdue(history, settings_file.load(self.store.root))

    def search(self, text: str, repo: str | None) -> Search:
        """Reads the whole ledger if little matches, so it too is fit for a thread."""
        with closing(History(self.store)) as history:
            return Search(text, [message.seq for message in history.search(text, repo, MOST_MATCHES)])

    def listing(self, repo: str | None, which: str | Search) -> Listing:
        if isinstance(which, Search):
            return Listing(self.history, self._stuck, {"seq IN (SELECT value FROM json_each(?))": str(which.found)})
        end = "sender = ?" if which == SENT else "recipient = ?"
        return Listing(self.history, self._stuck, {end: repo, "state = ?": FILTERS.get(which)})

    def timeline(self, message: Message) -> list[Event]:
        return list(self.history.events(message_id=message.id, limit=MOST_EVENTS))

    def messages(self, message_ids: list[str]) -> list[Message]:
        return overview.with_reasons(self.store, self.history.with_ids(message_ids), self._stuck)

    def send(self, sender: str, text: str) -> accept.Sent:
        if not sender:
            raise TamqError("say which repo it is from; Shift+Tab goes to that field")
        return self._send(accept.Draft(identity.registered(sender), accept.text_after_to(text), Origin.OPERATOR))

    def reply(self, original: Message, body: str) -> accept.Sent:
        text = links.reply_text(original, body)
        return self._send(accept.Draft(original.to, text, Origin.OPERATOR, reply_to=original.id))

    def change(self, repo: str, setting: str, value: str) -> None:
        control.change(self.store, self._tmux, control.live_panes(self._tmux, repo), setting, value)

    def jump(self, repo: str) -> None:
        (pane,) = control.live_panes(self._tmux, repo)
        # Left to choose, tmux would move whichever client was used last.
        if not self._client and "TMUX" not in os.environ:
            raise TamqError(f"this terminal is outside tmux; `tamq {repo}` attaches to that window")
        self._tmux.run(["switch-client", *(["-c", self._client] if self._client else []), "-t", pane.id])

    def _send(self, draft: accept.Draft) -> accept.Sent:
        return accept.send(self.store, settings_file.load(self.store.root), draft)
