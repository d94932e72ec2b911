"""`tamq mode`, `tamq policy` and `tamq resume`, which change how live windows get their mail."""

from tamq_hooks.cli import options
from tamq_hooks.cli.options import Args, Parser
from tamq_hooks.mail import identity, lifecycle
from tamq_hooks.protocol.envelope import visible
from tamq_hooks.protocol.message import Mode, Policy
from tamq_hooks.status import control
from tamq_hooks.tmux.client import Tmux


def mode_arguments(parser: Parser) -> None:
    parser.add_argument("value", choices=[mode.value for mode in Mode], help="the new mode")
    options.explain_choices(parser, "mode")
    resume_arguments(parser)


def mode(args: Args) -> None:
    _change(args, "mode")


def policy_arguments(parser: Parser) -> None:
    parser.add_argument("value", choices=[policy.value for policy in Policy], help="the new policy")
    options.explain_choices(parser, "policy")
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
