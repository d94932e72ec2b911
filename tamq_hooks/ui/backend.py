"""What the popup reads and does. Nothing here draws, and reading a message does not change its state."""

import os
from contextlib import closing
from typing import NamedTuple

from tamq_hooks.errors import TamqError
from tamq_hooks.mail import accept, identity, lifecycle
from tamq_hooks.protocol.message import Message, Origin, State
from tamq_hooks.status import control, overview
from tamq_hooks.status.overview import RepoStatus
from tamq_hooks.store import repair
from tamq_hooks.store import settings as settings_file
from tamq_hooks.store.history import History, Listing
from tamq_hooks.store.ledger import Event
from tamq_hooks.tmux import sessions
from tamq_hooks.tmux.client import Tmux

MAX_MATCHES = 1000
MAX_EVENTS = 40
FILTERS = {"received": None, **{state.value: state for state in (State.PENDING, State.AWAITING_ACK, State.FAILED)}}
SENT = "sent"


class Search(NamedTuple):
    text: str
    found: list[int]  # This holds each match's `seq`.


class Backend:
    def __init__(self, history: History, tmux: Tmux, client: str | None = None) -> None:
        self.history = history
        self.store = history.store
        self.repos: dict[str, RepoStatus] = {}
        self.drafts: dict[str | None, str] = {}  # Unsent text is kept by the id that it answers, or under None.
        self._stuck: set[str] = set()
        self._tmux = tmux
        self._client = client

    def refresh(self) -> None:
        """Read what has changed in the store and in tmux."""
        self.history.catch_up()
        self.repos = {status.repo: status for status in overview.statuses(self.history, self._tmux, self._stuck)}

    def probe_watchers(self) -> bool:
        """Find the watchers that are stuck, and return whether that is news. It may wait, so run it in a thread."""
        before, self._stuck = self._stuck, overview.stuck_repos(self.store)
        return self._stuck != before

    def settle(self) -> float | None:
        """Repair the store, act on deadlines, and return the seconds to the next. It is slow, so use a thread."""
        with repair.opened(self.store) as history:
            return lifecycle.settle_overdue(history, settings_file.load(self.store.root))

    def search(self, text: str, repo: str | None) -> Search:
        """This reads the whole ledger if little matches, so run it in a thread."""
        with closing(History(self.store)) as history:
            return Search(text, [message.seq for message in history.search(text, repo, MAX_MATCHES)])

    def listing(self, repo: str | None, which: str | Search) -> Listing:
        if isinstance(which, Search):
            return Listing(self.history, seqs=which.found)
        if which == SENT:
            return Listing(self.history, sender=repo)
        return Listing(self.history, to=repo, state=FILTERS[which])

    def timeline(self, message: Message) -> list[Event]:
        return list(self.history.events(message_id=message.id, limit=MAX_EVENTS))

    def with_reasons(self, messages: list[Message]) -> list[Message]:
        return overview.with_reasons(self.store, messages, self._stuck)

    def send(self, sender: str, text: str) -> accept.Sent:
        if not sender:
            raise TamqError("say which repo it is from; Shift+Tab goes to that field")
        return self._send(accept.Draft(identity.registered(sender), accept.text_after_to(text), Origin.OPERATOR))

    def reply(self, original: Message, body: str) -> accept.Sent:
        text = accept.reply_text(original, body)
        return self._send(accept.Draft(original.to, text, Origin.OPERATOR, reply_to=original.id))

    def change(self, repo: str, setting: str, value: str) -> None:
        control.change(self.store, self._tmux, control.live_panes(self._tmux, repo), setting, value)

    def jump(self, repo: str) -> None:
        (pane,) = control.live_panes(self._tmux, repo)
        # Left to choose, tmux would move whichever client was used last.
        if not self._client and "TMUX" not in os.environ:
            raise TamqError(f"this terminal is outside tmux; `tamq {repo}` attaches to that window")
        sessions.switch_client(self._tmux, pane.id, self._client)

    def _send(self, draft: accept.Draft) -> accept.Sent:
        return accept.send(self.store, settings_file.load(self.store.root), draft)
