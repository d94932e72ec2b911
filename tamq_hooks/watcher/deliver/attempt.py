"""One attempt to deliver some messages, from the claim to its outcome."""

from tamq_hooks.mail import lifecycle
from tamq_hooks.protocol.message import Message, Mode, Policy, State
from tamq_hooks.store.settings import Settings
from tamq_hooks.store.store import Store


class Overtaken(Exception):
    """The message was acknowledged, cancelled or read before it could be claimed."""


class Attempt:
    """A write to a terminal and a rename cannot commit together. So the rename to `sending` comes first:
    after a crash it says that the write may have happened, and the deliverer finds out before it goes on."""

    def __init__(self, store: Store, settings: Settings, mode: Mode, policy: Policy, messages: list[Message]) -> None:
        self.store, self.settings, self.mode, self.policy = store, settings, mode, policy
        self.messages = messages
        self.starts_chain = False

    @property
    def message(self) -> Message:
        return self.messages[0]

    @property
    def is_taken(self) -> bool:
        return self.message.state is State.SENDING

    @property
    def token(self) -> str:
        """This names the attempt in the record of its progress."""
        return self.tokens[0]

    @property
    def tokens(self) -> list[str]:
        return [f"{message.id}.{message.attempts}" for message in self.messages]

    @property
    def next_token(self) -> str:
        return f"{self.message.id}.{self.message.attempts + 1}"

    def take(self) -> None:
        if self.is_taken:
            return
        # To users a claimed message is still pending, so nobody needs to hear of this.
        with self.store.change(sync_ledger=False, tell_listeners=False) as change:
            pairs = [(m, m._replace(state=State.SENDING, attempts=m.attempts + 1, reason=None)) for m in self.messages]
            taken = [new for old, new in pairs if change.move(old, new, "delivery.attempted", mode=self.mode)]
        if not taken:
            raise Overtaken
        self.messages = taken

    def about_to_submit(self) -> None:
        """What the program sends from now on is the next hop of this message's chain."""
        self.store.endpoint(self.message.to).extend_chain(1 if self.starts_chain else self.message.hops)

    def complete(self, confirmed: bool | None = None) -> None:
        with self.store.change(sync_ledger=False) as change:
            for message in self.messages:
                done = lifecycle.delivered(message, self.policy, self.settings)
                # A quick reply may have acknowledged it already.
                if not change.move(message, done, "delivery.completed", mode=self.mode, confirmed=confirmed):
                    change.record_about(message, "delivery.completed", mode=self.mode, confirmed=confirmed)

    def give_back(self, reason: str, counts: bool = True) -> None:
        """Nothing was submitted, so the messages can safely be tried again."""
        spent = [m for m in self.messages if counts and m.attempts >= self.settings.max_attempts]
        lifecycle.fail(self.store, spent, f"{reason}; max_attempts ({self.settings.max_attempts}) reached")
        with self.store.change() as change:
            for message in self.messages:
                again = message._replace(state=State.PENDING, attempts=message.attempts - (not counts), reason=reason)
                change.move(message, again, "message.retried")
            change.wake(self.message.to)

    def fail(self, reason: str) -> None:
        lifecycle.fail(self.store, self.messages, reason)
