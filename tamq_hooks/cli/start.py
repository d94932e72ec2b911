"""`tamq start`, or `tamq REPO...` for short."""

import gc
import os
import sys
from contextlib import suppress

from tamq_hooks.cli import options, output
from tamq_hooks.cli.options import Args, Parser
from tamq_hooks.errors import TamqError, UsageError
from tamq_hooks.store import settings
from tamq_hooks.store.paths import bundled
from tamq_hooks.store.store import Store
from tamq_hooks.tmux import sessions
from tamq_hooks.tmux.client import Tmux, TmuxError


def start_arguments(parser: Parser) -> None:
    parser.add_argument("repos", metavar="REPO", nargs="*", help="a slug that gita knows, or the path of a git repo")
    options.add_window_options(parser)
    parser.add_argument("--profile", metavar="FILE", help="a tmuxp workspace, or shells, agents or side-shell")
    parser.add_argument("--detach", "-d", action="store_true", help="return once all are watched; do not attach")


def start(args: Args) -> None:
    gc.disable()  # Importing tmuxp would set the collector off again and again, and this process is soon over.
    # session/ is imported only here, because --help and completion load this module and need none of it.
    from tamq_hooks.session import pane_setup, repos
    from tamq_hooks.session import start as starting

    if args.profile and (args.repos or args.command):
        raise UsageError("a profile names its own repos and commands; give --profile without them")
    if not (args.profile or args.repos):
        raise UsageError("name at least one repo, like `tamq flex-auth audit-core`; see `tamq --help`")
    tmux, chosen = Tmux(), pane_setup.WindowOptions(args.command, args.mode, args.policy)
    tmux.version()
    store = Store()
    defaults = settings.load(store.root)
    slugs: list[str] | None
    if args.profile:
        target, slugs = starting.start_profile(store, tmux, _profile_path(args.profile), chosen), None
    else:
        target, adopted = starting.start(store, tmux, named := repos.resolve(args.repos), chosen, defaults)
        slugs = [repo.slug for repo in named if args.command]
        advice = "; start the command there yourself" if args.command else ""
        for slug in adopted:
            output.tell(f"adopted the window that was already called {slug}{advice}")
    for slug, agent in starting.agents_without_mail(tmux, slugs).items():
        output.tell(f"{agent} in {slug} gets no mail in output mode; start it with `--mode trigger` to let mail in")
    if args.detach or not (sys.stdin.isatty() and sys.stdout.isatty()):
        return
    if not os.environ.get("TMUX"):
        pane_setup.replace_process(sessions.attach_argv(tmux, target))
    with suppress(TmuxError):  # With nobody attached, there is no client to switch.
        sessions.switch_client(tmux, target)


def _profile_path(name: str) -> str:
    shipped = bundled(f"tmuxp/{os.path.basename(name).removesuffix('.yaml')}.yaml")
    for path in (name, *([shipped] if os.sep not in name and name != "session" else [])):
        if os.path.isfile(path):
            return path
    raise TamqError(f"there is no profile {name}; give a tmuxp file, or one of shells, agents and side-shell")
