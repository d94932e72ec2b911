"""`tamq allow`."""

from tamq_hooks.cli import options
from tamq_hooks.cli.options import Args, Parser
from tamq_hooks.mail import identity
from tamq_hooks.protocol.envelope import visible
from tamq_hooks.status import control
from tamq_hooks.tmux.client import Tmux


def allow_arguments(parser: Parser) -> None:
    which = parser.add_mutually_exclusive_group()
    which.add_argument(
        "program", metavar="PROGRAM", nargs="?", help="its name, or its script's (default: the one in front)"
    )
    which.add_argument("--revoke", action="store_true", help="allow none again")
    options.add_repo(parser, "whose pane (default: this pane's repo, else the folder's)")


def allow(args: Args) -> None:
    with options.opened_store() as store:
        repo = identity.own_repo(store, "--repo") if args.repo is None else identity.registered(args.repo, store)
        print(visible(control.allow(store, Tmux(), repo, "" if args.revoke else args.program, "cli")))
