"""What happens to a message after it is accepted, whoever brings it about."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from tamq_hooks.errors import TamqError
from tamq_hooks.protocol.envelope import wants_ack
from tamq_hooks.protocol.message import OPEN_STATES, Cause, Message, Mode, Policy, State
from tamq_hooks.store import files, repair
from tamq_hooks.store import settings as settings_file
from tamq_hooks.store.error_log import logged
from tamq_hooks.store.history import History
from tamq_hooks.store.settings import Settings
from tamq_hooks.store.store import Change, Store

EXPIRED = Cause.EXPIRED
UNKNOWN = "unknown whether it was submitted: its deliverer stopped midway; look at the pane before a retry"
_CLAIM_TIMEOUT = 30


def now_ms() -> int:
    return time.time_ns() // 1_000_000


@contextmanager
def current(store: Store) -> Iterator[History]:
    """The history as of now: in step with the spool, and with every passed deadline acted on."""
    settings = settings_file.load(store.root)
    with repair.opened(store) as history:
        settle_overdue(history, settings)
        yield history


def refresh(history: History, settings: Settings) -> float | None:
    """Bring an open history up to now. Returns the seconds until the next deadline, if there is one."""
    repair.refresh(history)
    return settle_overdue(history, settings)


def delivered(message: Message, policy: Policy, settings: Settings) -> Message:
    """The message as it is once it has been written to its recipient."""
    if wants_ack(message, policy):
        due = now_ms() + int(settings.ack_timeout * 1000)
        return message._replace(state=State.AWAITING_ACK, due=due, reason=None)
    return message._replace(state=State.INJECTED, due=0, reason=None)


def policy_of(store: Store, repo: str, settings: Settings) -> Policy:
    endpoint = store.endpoint(repo)
    return endpoint.report().policy if endpoint.has_watcher() else Policy(settings.policy)


def consume(store: Store, settings: Settings, messages: list[Message], how: str = Mode.INBOX) -> None:
    """Record that the recipient has read these."""
    policies = {repo: policy_of(store, repo, settings) for repo in {message.to for message in messages}}
    with store.change() as change:
        for message in messages:
            done = delivered(message._replace(attempts=message.attempts + 1), policies[message.to], settings)
            change.wake(message.to)
            change.move(message, done, "delivery.completed", mode=how)


def is_expired(message: Message) -> bool:
    return message.state is State.PENDING and 0 < message.due <= now_ms()


def fail(store: Store, messages: list[Message], reason: str, tell: bool = True) -> list[Message]:
    """Give up on messages, and tell their senders. Returns those that nothing else had changed meanwhile."""
    if not messages:
        return []
    failed = []
    with store.change() as change:
        for old in messages:
            if change.move(old, new := old._replace(state=State.FAILED, due=0, reason=reason), "delivery.failed"):
                change.wake(new.to)
                failed.append(new)
                if tell:  # This comes before the ledger's event, so that after a crash `repair` tells the sender.
                    store.endpoint(new.sender).tell_of_failure(new)
    return failed


def settle_overdue(history: History, settings: Settings) -> float | None:
    """Act on passed deadlines. Returns the seconds until the next, if there is one."""
    now = now_ms()
    # A deadline further off than any that is ever set means that the clock was turned back.
    beyond = now + int(settings.ack_timeout * 1000) + 1000
    if overdue := history.overdue(now, beyond):
        with logged("acting on deadlines", OSError):  # The next look tries again.
            _settle(history.store, overdue, settings)
        history.catch_up()
    due = history.next_due()
    # One that is still overdue is being delivered right now; look again soon.
    return None if due is None else (due - now + 1) / 1000 if due > now else 1.0


def _settle(store: Store, overdue: list[Message], settings: Settings) -> None:
    unanswered = [message for message in overdue if message.state is State.AWAITING_ACK]
    spent = [message for message in unanswered if message.attempts >= settings.max_attempts]
    fail(store, [message for message in overdue if message.state is State.PENDING], EXPIRED)
    fail(store, spent, f"not acknowledged within ack_timeout, after max_attempts ({settings.max_attempts}) deliveries")
    with store.change() as change:
        for message in unanswered:
            if message.attempts < settings.max_attempts:
                again = message._replace(state=State.PENDING, due=0, reason="not acknowledged within ack_timeout")
                change.wake(message.to)
                change.move(message, again, "message.retried")


def acknowledge(history: History, message: Message) -> None:
    repair.when_in_step(history, [], lambda change: acknowledge_in(change, history.get(message.id) or message))
    history.catch_up()


def acknowledge_in(change: Change, message: Message, reply: str | None = None) -> None:
    """Whatever its state was, the recipient has it, so it is not delivered again."""
    path, message = _on_disk(change.store, message)
    if message.state is not State.ACKNOWLEDGED:
        done = message._replace(state=State.ACKNOWLEDGED, due=0, reason=None)
        _move(change, path, message, done, "message.acknowledged", reply=reply)


def retry(history: History, message: Message) -> None:
    """Deliver a failed message again, under the same id and with a fresh count of attempts."""
    repair.when_in_step(history, [], lambda change: _retry_in(change, history.get(message.id) or message))


def _retry_in(change: Change, message: Message) -> None:
    path, message = _on_disk(change.store, message)
    if not message.body:
        raise TamqError(f"{message.id} was purged, so there is nothing to deliver; send it anew")
    if message.state is not State.FAILED:
        raise TamqError(f"{message.id} is {message.state.public}; only a failed message can be retried")
    again = message._replace(state=State.PENDING, attempts=0, due=0, reason=None)
    _move(change, path, message, again, "message.retried")


def cancel(history: History, message: Message) -> None:
    with claim(history.store, message.to):  # The claim shows that no `tamq inbox` is printing it.
        history.catch_up()
        _, message = _on_disk(history.store, history.get(message.id) or message)
        is_untouched = message.state is State.PENDING and not message.attempts
        if is_untouched and fail(history.store, [message], Cause.CANCELLED, tell=False):
            return
    if message.state in OPEN_STATES:
        raise TamqError(f"{message.id} may have arrived already; `tamq ack {message.id}` stops further deliveries")
    raise TamqError(f"{message.id} is {message.state}; only a message that has not been delivered can be cancelled")


@contextmanager
def claim(store: Store, repo: str) -> Iterator[None]:
    """Keep a repo's watcher and every other reader from handing out its mail until the block ends."""
    spool = store.spool(repo)
    spool.create()
    with ExitStack() as stack:
        stack.callback(store.endpoint(repo).wake)
        try:
            stack.enter_context(files.locked(spool.claim_lock, timeout=_CLAIM_TIMEOUT))
        except BlockingIOError:
            raise TamqError(
                f"another reader has held {repo}'s inbox for {_CLAIM_TIMEOUT} s; let it finish first"
            ) from None
        yield


def resume(store: Store, repos: list[str]) -> None:
    """Let what the loop breaker has parked go on, as the start of a new chain."""
    with store.change() as change:
        seq = change.next_seq()
    for repo in repos:
        store.endpoint(repo).resume(seq)


def _on_disk(store: Store, message: Message) -> tuple[str | None, Message]:
    """A message's file and its state by that file, which may be ahead of the ledger."""
    if not (found := store.spool(message.to).find(message)):
        return None, message
    path, entry = found
    return path, message._replace(state=entry.state, attempts=entry.attempts, due=entry.due)


def _move(change: Change, path: str | None, old: Message, new: Message, event: str, reply: str | None = None) -> None:
    change.wake(new.to)
    change.move_file(path, old, new, event, reply=reply)
    with logged("withdrawing word of a failed message", OSError):
        change.store.endpoint(new.sender).forget_failure(new)
