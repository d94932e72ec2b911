"""`tamq plugin`."""

from tamq_hooks.cli.options import Args, Parser
from tamq_hooks.tmux.client import Tmux


def plugin_arguments(parser: Parser) -> None:
    parser.add_argument("--load", action="store_true", help="load it into the running tmux now, as that line does")


def plugin(args: Args) -> None:
    from tamq_hooks.session.plugin import config_line, load

    if args.load:
        load(Tmux())
    else:
        print(config_line())
