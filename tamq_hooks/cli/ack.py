"""Commands that change a message's state or a live window's settings."""

from collections.abc import Callable

from tamq_hooks.cli import options
from tamq_hooks.cli.options import Args, Parser
from tamq_hooks.delivery import control, identity, lifecycle
from tamq_hooks.protocol.envelope import visible
from tamq_hooks.protocol.message import Message, Mode, Policy
from tamq_hooks.store import purge as purging
from tamq_hooks.store.history import History
from tamq_hooks.terminal.tmux import Tmux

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


def purge_arguments(parser: Parser) -> None:
    which = parser.add_mutually_exclusive_group(required=True)
    which.add_argument("id", metavar="ID", nargs="?", help="one message, even if it still waits")
    which.add_argument("--older-than", metavar="TIME", type=options.seconds, help="all settled mail older, like 30d")


def purge(args: Args) -> None:
    if args.id is not None:
        _apply(args, purging.purge_one, "purged")
        return
    with options.opened_store() as store, lifecycle.current(store) as history:
        print(f"purged {purging.purge_older_than(history, args.older_than)} message(s)")


def mode_arguments(parser: Parser) -> None:
    parser.add_argument("value", choices=[mode.value for mode in Mode], help="the new mode")
    resume_arguments(parser)


def mode(args: Args) -> None:
    _change(args, "mode")


def policy_arguments(parser: Parser) -> None:
    parser.add_argument("value", choices=[policy.value for policy in Policy], help="the new policy")
    resume_arguments(parser)


def policy(args: Args) -> None:
    _change(args, "policy")


def _change(args: Args, setting: str) -> None:
    with options.opened_store() as store:
        tmux = Tmux()
        targets = control.live_panes(tmux, args.repo and identity.registered(args.repo, store))
        control.change_and_wait(store, tmux, targets, setting, args.value)
        print(visible(f"{setting}={args.value} for {', '.join(pane.repo for pane in targets)}"))


def resume_arguments(parser: Parser) -> None:
    options.add_repo(parser, "only this repo (default: all)")


def resume(args: Args) -> None:
    with options.opened_store() as store:
        every = sorted({*store.repos_with_endpoint(), *store.repos_with_mail()})
        lifecycle.resume(store, every if args.repo is None else [identity.registered(args.repo, store)])
        store.record("command.applied", {"to": args.repo, "origin": "cli", "command": "resume"})
        print("resumed")
