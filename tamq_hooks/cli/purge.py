"""`tamq purge`."""

from tamq_hooks.cli import options
from tamq_hooks.cli.options import Args, Parser
from tamq_hooks.mail import lifecycle
from tamq_hooks.store.purge import purge_older_than, purge_one


def purge_arguments(parser: Parser) -> None:
    which = parser.add_mutually_exclusive_group(required=True)
    which.add_argument("id", metavar="ID", nargs="?", help="one message, even if it still waits")
    which.add_argument("--older-than", metavar="TIME", type=options.seconds, help="all settled mail older, like 30d")


def purge(args: Args) -> None:
    with options.opened_store() as store, lifecycle.current(store) as history:
        if args.id is None:
            print(f"purged {purge_older_than(history, args.older_than)} message(s)")
        else:
            purge_one(history, message := history.find(args.id))
            print(message.id, "purged")
