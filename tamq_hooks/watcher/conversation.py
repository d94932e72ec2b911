"""What a watcher remembers of its agent's conversation and of the turn that is running."""

import time
from typing import NamedTuple

from tamq_hooks.protocol.message import timestamp

_MOST_MAIL = 8


class Mail(NamedTuple):
    """A message that was put in the agent's composer."""

    id: str
    sender: str
    asks: bool
    has_lesson: bool


class Turn:
    def __init__(self, mail: tuple[Mail, ...] = ()) -> None:
        self.mail = mail  # A block back to the sender of one of these is a reply to it.
        self.began = timestamp(time.time())
        self.question: Mail | None = None  # It began the turn alone, and no block has gone back to its asker.
        self.last_text = ""
        self.has_sent = self.has_ended = False
        self.near_miss = ""  # The agent is told this at the end, if the turn has sent nothing.


class Conversation:
    def __init__(self) -> None:
        self.placed: dict[str, Mail] = {}
        self.turn = Turn()
        self.is_hop = False  # Mail began this turn or an earlier one, and no tool has been called since.
        self.last_words: dict[str, set[str]] = {}  # pieces of the latest prompt and of the latest reply
        self.last_untied = 0  # the fingerprint of a reply that could not be tied to the pane
        self.begin("")

    def begin(self, name: str) -> None:
        """The agent remembers nothing that it was told before."""
        self.name = name
        self.is_taught = self.knows_of_cuts = False
        self.knows_absent: set[str] = set()  # It was told that these repos have no window.

    def place(self, mail: Mail) -> None:
        others = [other for other in self.placed.values() if other.id != mail.id]
        self.placed = {each.id: each for each in (*others[1 - _MOST_MAIL :], mail)}
