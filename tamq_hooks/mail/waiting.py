"""Blocking until something happens to a message. Every change to the store wakes the waiter; nothing polls."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tamq_hooks.errors import TamqError, TimedOut
from tamq_hooks.mail import accept, lifecycle
from tamq_hooks.protocol.message import Cause, Message, State
from tamq_hooks.store.error_log import logged
from tamq_hooks.store.history import History
from tamq_hooks.store.settings import Settings
from tamq_hooks.store.store import explain
from tamq_hooks.store.wake import Listener, poke_listeners


def changes(history: History, settings: Settings, listener: Listener, timeout: float | None) -> Iterator[None]:
    """Yields now and after each change, with the history up to date, until the time is up."""
    end = None if timeout is None else time.monotonic() + timeout
    while True:
        deadline = lifecycle.refresh(history, settings)
        yield
        left = None if end is None else end - time.monotonic()
        if left is not None and left <= 0:
            return
        listener.wait(min((seconds for seconds in (left, deadline) if seconds is not None), default=None))


def wait_for(history: History, settings: Settings, message: Message, ack: bool, timeout: float | None) -> Message:
    """Block until a message is delivered or, with `ack`, acknowledged."""
    enough = (State.ACKNOWLEDGED,) if ack else (State.ACKNOWLEDGED, State.AWAITING_ACK, State.INJECTED)
    with history.store.listen() as listener:
        for _ in changes(history, settings, listener, timeout):
            message = _unless_failed(history, message)
            if message.state in enough:
                return message
    raise TimedOut(f"{message.id} is still {message.state} after {timeout:g} s; `tamq inspect {message.id}` says why")


@contextmanager
def ask(
    history: History,
    settings: Settings,
    draft: accept.Draft,
    timeout: float | None,
    warn: Callable[[str], object],
    check: Callable[[], object] = lambda: None,
) -> Iterator[Message]:
    """Send a question and yield its answer. If the block ends well, the answer is not delivered again.

    `warn` is told if the disk fails once the question is queued.
    `check` is called at each wake-up, and can end the wait by raising.
    """
    store = history.store
    question_id, question = accept.new_id(), None
    try:
        # While a listener named for the question lives, the asker's watcher leaves answers to it alone.
        with store.listen(question_id):
            (question,) = sent = accept.send(store, settings, draft._replace(question_id=question_id))
            if sent.warning:
                warn(sent.warning)
            with store.listen(question.id) as listener:  # A repeated key gives the first question's id.
                answer = _answer(history, question, (check() for _ in changes(history, settings, listener, timeout)))
                if answer is None:
                    raise TimedOut(f"no answer to {question.id} within {timeout:g} s; a late one is delivered as usual")
                yield answer
                if answer.state is State.PENDING:
                    with logged("consuming an answer", OSError):  # At worst it is delivered as well.
                        lifecycle.consume(store, settings, [answer], how="ask")
    except OSError as error:
        if question is None or isinstance(error, BrokenPipeError):
            raise
        raise TamqError(f"the question was sent as {question.id}; after that: {explain(error, store.root)}") from None
    finally:
        # An answer that was kept for this asker is now anyone's to deliver.
        store.endpoint(draft.sender).wake()
        with logged("waking those who wait for a change", OSError):
            poke_listeners(store.listeners)


def _answer(history: History, question: Message, looks: Iterator[object]) -> Message | None:
    for _ in looks:
        for reply in history.replies(question.id):
            if reply.sender == question.to and reply.reason != Cause.CANCELLED:
                if not reply.body:
                    raise TamqError(f"the answer to {question.id} was purged; ask again with a new key")
                return reply
        _unless_failed(history, question)
    return None


def _unless_failed(history: History, message: Message) -> Message:
    message = history.get(message.id) or message
    if message.state is State.FAILED:
        raise TamqError(message.failure())
    return message
