"""`tamq pane`."""

from tamq_hooks.cli import options
from tamq_hooks.cli.options import Args, Parser
from tamq_hooks.store import settings
from tamq_hooks.store.store import Store
from tamq_hooks.tmux.client import Tmux


def pane_arguments(parser: Parser) -> None:
    parser.add_argument("repo", metavar="REPO", help="a slug that gita knows, or the path of a git repo")
    options.add_window_options(parser)
    parser.add_argument("--side", action="store_true", help="only an ordinary pane in the repo's folder")


def pane(args: Args) -> None:
    from tamq_hooks.session import repos
    from tamq_hooks.session.pane import own_pane, start_managed, start_side
    from tamq_hooks.session.pane_setup import WindowOptions

    own_pane()  # Outside tmux this raises, before any path is registered.
    store = Store()
    if args.side:
        start_side(store, Tmux(), repos.resolve([args.repo])[0], args.command)
    chosen = WindowOptions(args.command, args.mode, args.policy).with_defaults(settings.load(store.root))
    start_managed(store, Tmux(), repos.resolve([args.repo])[0], chosen)
