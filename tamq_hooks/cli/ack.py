"""`tamq ack`, `tamq retry` and `tamq cancel`, which change one message's state."""

from collections.abc import Callable

from tamq_hooks.cli import options
from tamq_hooks.cli.options import Args
from tamq_hooks.mail import lifecycle
from tamq_hooks.protocol.message import Message
from tamq_hooks.store.history import History

ack_arguments = retry_arguments = cancel_arguments = options.add_id


def ack(args: Args) -> None:
    _apply(args, lifecycle.acknowledge, "acknowledged")


def retry(args: Args) -> None:
    _apply(args, lifecycle.retry, "is pending again")


def cancel(args: Args) -> None:
    _apply(args, lifecycle.cancel, "cancelled")


def _apply(args: Args, action: Callable[[History, Message], object], done: str) -> None:
    with options.opened_store() as store, lifecycle.current(store) as history:
        message = history.find(args.id)
        action(history, message)
        print(message.id, done)
