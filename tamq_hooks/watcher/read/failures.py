"""Tells people of an agent's failed turn, and keeps later mail back until a turn may work again."""

import time
from contextlib import suppress

from tamq_hooks.agents.common.agent import Kind, Record
from tamq_hooks.protocol.envelope import note
from tamq_hooks.store.store import Store
from tamq_hooks.tmux.client import TmuxError
from tamq_hooks.watcher.pane import Held, WatchedPane
from tamq_hooks.watcher.state import FailedTurns

FIRST_PAUSE, LONGEST_PAUSE = 60, 3600  # Each try may spend a message, so a limit of hours must not take many.
_LONGEST_TIMER = 300  # A timer stands still while the machine sleeps, and a limit does not.


class Failures:
    def __init__(self, pane: WatchedPane, store: Store) -> None:
        self.pane, self.store = pane, store

    @property
    def state(self) -> FailedTurns:
        return self.pane.saved.failed_turns

    def read(self, name: str, record: Record) -> None:
        """Every record of the agent `name` comes here."""
        state = self.state
        if record.kind is Kind.FAILURE:
            self._failed(name, record)
        elif record.kind is Kind.TURN_END:
            self.pane.saved.failed_turns = FailedTurns()
            if state.count:
                self.store.endpoint(self.pane.repo).wake()
        elif record.kind is Kind.PROMPT and not state.has_called_tool:  # After a tool, a prompt may steer the turn.
            state.mail = {}
        state.has_called_tool = record.kind is Kind.TOOL or (state.has_called_tool and record.kind is Kind.REPLY)

    def began_by(self, about: dict[str, str]) -> None:
        """The prompt that was just read is TAMQ's. `about` names its message, and is empty for a note."""
        self.state.mail = about

    def check_ready(self) -> None:
        """Raises Held during the pause that follows a failure."""
        if (left := self.state.retry_at - time.time()) > 0:
            raise Held(f"{self.state.warning}; {self._next_try()}", retry_in=min(left, _LONGEST_TIMER))

    def _failed(self, name: str, record: Record) -> None:
        state, repo, now = self.state, self.pane.repo, time.time()
        state.retry_at = retry_time(now, state.count, record.lifts_at)
        state.count += 1
        state.warning = reason = f"{name}'s turn failed ({record.text})"
        mail, state.mail = state.mail, {}
        self.store.record("turn.failed", {"to": repo, **mail, "reason": reason})
        if mail:
            text = f"{mail['message_id']} reached {repo}, but {reason}. It is not given again by itself"
            self.store.endpoint(mail["from"]).leave_note(mail["message_id"], f"{text}; {self._next_try()}")
        if state.count == 1:
            with suppress(TmuxError, OSError):  # The pane may have closed, and the records after this one still count.
                self.pane.control.flash(note(f"{repo}: {reason}; {self._next_try()}"))

    def _next_try(self) -> str:
        return time.strftime("mail waits until %a %H:%M, or until a turn works", time.localtime(self.state.retry_at))


def retry_time(now: float, failures_before: int, lifts_at: float | None) -> float:
    if lifts_at and lifts_at > now:
        return lifts_at + 1  # The time is cut to the second.
    return now + min(FIRST_PAUSE << failures_before, LONGEST_PAUSE)
