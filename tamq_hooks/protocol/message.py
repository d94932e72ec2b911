"""A message, the states it goes through, and the words that describe an endpoint."""

import time
from enum import StrEnum
from typing import Any, NamedTuple

ID_LETTERS = "0123456789abcdefghjkmnpqrstvwxyz"  # no i, l, o or u, which get misread
ID_LENGTH = 10
ID_PATTERN = rf"m-[0-9a-z]{{{ID_LENGTH}}}"


class Origin(StrEnum):
    WORKER = "worker"
    OPERATOR = "operator"
    CLI = "cli"


class Mode(StrEnum):
    OUTPUT = "output"
    INBOX = "inbox"
    PUSHY = "pushy"
    TRIGGER = "trigger"


class Policy(StrEnum):
    TERMINAL_WRITE = "terminal-write"
    ACKNOWLEDGED = "acknowledged"


# `--help` and the popup both explain the choices in these words.
MEANINGS: dict[str, dict[str, str]] = {
    "mode": {
        Mode.OUTPUT: "shown in the pane, never given as input",
        Mode.INBOX: "kept until `tamq inbox` reads it",
        Mode.PUSHY: "placed in the program's input, not submitted",
        Mode.TRIGGER: "placed in the program's input and submitted",
    },
    "policy": {
        Policy.TERMINAL_WRITE: "done once it is written to the pane",
        Policy.ACKNOWLEDGED: "delivered again until it is acknowledged",
    },
}


class State(StrEnum):
    PENDING = "pending"
    SENDING = "sending"  # claimed by the deliverer; users see it as pending
    INJECTED = "injected"
    AWAITING_ACK = "awaiting_ack"
    ACKNOWLEDGED = "acknowledged"
    FAILED = "failed"

    @property
    def public(self) -> "State":
        return State.PENDING if self is State.SENDING else self


OPEN_STATES = (State.PENDING, State.SENDING, State.AWAITING_ACK)
PUBLIC_STATES = [state.value for state in State if state is not State.SENDING]

# The store refuses any change of state that is not listed here.
NEXT_STATES = {
    # `tamq inbox` and `tamq ask` deliver without a claim, so they skip `sending`.
    State.PENDING: {State.SENDING, State.INJECTED, State.AWAITING_ACK, State.ACKNOWLEDGED, State.FAILED},
    State.SENDING: {State.PENDING, State.INJECTED, State.AWAITING_ACK, State.ACKNOWLEDGED, State.FAILED},
    State.AWAITING_ACK: {State.PENDING, State.ACKNOWLEDGED, State.FAILED},
    State.INJECTED: {State.ACKNOWLEDGED},
    State.FAILED: {State.PENDING, State.ACKNOWLEDGED},
    State.ACKNOWLEDGED: set(),
}


class Cause(StrEnum):
    """The reasons for a failure that code acts on. They are part of the stored format; all others are free text."""

    CANCELLED = "cancelled"
    EXPIRED = "expired"
    PURGED = "purged"


class Message(NamedTuple):
    id: str
    sender: str
    to: str
    origin: Origin
    body: str  # empty once purged
    created: str
    reply_to: str | None = None
    key: str | None = None  # a repeat with the same key sends nothing
    hops: int = 1  # its place in a chain of triggered messages
    asks: bool = False  # the sender is waiting for an answer
    urgent: bool = False
    more_may_follow: bool = False  # an agent's text went on after the block
    # The rest changes as the message moves.
    seq: int = 0  # the order of acceptance
    state: State = State.PENDING
    attempts: int = 0
    due: int = 0  # in ms since the epoch: when it expires if pending, or is overdue if awaiting_ack
    reason: str | None = None
    confirmed: bool | None = None  # whether an agent's transcript shows it; None where there is none

    def details(self) -> dict[str, Any]:
        """What never changes, but for the body and the two ends."""
        values = {name: getattr(self, name) for name in _DETAILS}
        return {name: value for name, value in values.items() if value != self._field_defaults.get(name)}

    def failure(self) -> str:
        """What the sender of a failed message is told."""
        return f"{self.id} to {self.to} failed: {self.reason}. `tamq retry {self.id}` sends it again"

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "from": self.sender,
            "to": self.to,
            "origin": self.origin,
            "body": self.body,
            "state": self.state.public,
            "reason": self.reason,
            "attempts": self.attempts,
            "created": self.created,
            "reply_to": self.reply_to,
            "urgent": self.urgent,
            "confirmed": self.confirmed,
            "purged": not self.body,
        }


_DETAILS = ("origin", "created", "reply_to", "key", "hops", "asks", "urgent", "more_may_follow")


def restore(record: dict[str, Any], body: str) -> Message:
    """A message from the `message_id`, `from`, `to` and details that were stored for it."""
    details = {name: record[name] for name in _DETAILS if name in record}
    details["origin"] = Origin(record["origin"])
    return Message(record["message_id"], record["from"], record["to"], body=body, **details)


def timestamp(seconds: float) -> str:
    """RFC 3339 in UTC, to the millisecond. These sort as text."""
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds)) + f".{int(seconds % 1 * 1000):03}Z"
