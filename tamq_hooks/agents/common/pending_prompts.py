"""What TAMQ has put in an agent's composer, until it turns up in the transcript."""

import time
from typing import NamedTuple

from tamq_hooks.vt.screen import comparable

CONFIRM_SECONDS = 10
_MOST_WAITING = 8


class Prompt(NamedTuple):
    token: str  # The token names the attempt.
    about: dict[str, str]  # The ledger needs the message's id, sender and recipient. A note has none.
    text: str
    submitted: float | None = None  # This time is by the monotonic clock.
    is_late: bool = False

    def is_all_of(self, recorded: str) -> bool:
        return self.text == _plain(recorded)


class PendingPrompts:
    def __init__(self) -> None:
        self.waiting: list[Prompt] = []
        self.last_taken = ""  # This is the token of the latest prompt that the transcript showed.
        self.was_shown = True  # The composer has shown something since the newest prompt was pasted.
        self.missed_since: float | None = None  # That prompt has been gone from the composer since then.
        self.notes_in_a_row = 0

    def add(self, token: str, about: dict[str, str], text: str) -> None:
        others = [prompt for prompt in self.waiting if prompt.token != token]
        self.waiting = [*others[1 - _MOST_WAITING :], Prompt(token, about, _plain(text))]
        self.last_taken, self.was_shown, self.missed_since = "", False, None
        self.notes_in_a_row = 0 if about else self.notes_in_a_row + 1

    def set_submitted(self, token: str, when: float | None) -> None:
        self.waiting = [p._replace(submitted=when, is_late=False) if p.token == token else p for p in self.waiting]

    def take(self, recorded: str) -> Prompt | None:
        """The prompt of ours that a recorded one holds. The operator may have added to it."""
        recorded = _plain(recorded)
        found = next((prompt for prompt in reversed(self.waiting) if prompt.text in recorded), None)
        if found:
            self.waiting.remove(found)
            self.last_taken = found.token
        return found

    def deadlines(self) -> dict[str, float]:
        return {p.token: p.submitted + CONFIRM_SECONDS for p in self.waiting if p.submitted and not p.is_late}

    def newly_late(self) -> list[Prompt]:
        late = [token for token, deadline in self.deadlines().items() if deadline <= time.monotonic()]
        self.waiting = [p._replace(is_late=True) if p.token in late else p for p in self.waiting]
        return [prompt for prompt in self.waiting if prompt.token in late]


def _plain(text: str) -> str:
    """Some agents drop the backslash that kept an @ inert."""
    return comparable(text).replace("\\", "")
