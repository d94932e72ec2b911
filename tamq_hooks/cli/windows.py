"""Commands that start and end windows: `start`, `pane`, `cleanup` and `plugin`."""

import gc
import os
import sys
from contextlib import suppress

from tamq_hooks.cli import options, output
from tamq_hooks.cli.options import Args, Parser
from tamq_hooks.errors import TamqError, UsageError
from tamq_hooks.protocol.envelope import visible
from tamq_hooks.protocol.message import Mode, Policy
from tamq_hooks.store import settings as settings_file
from tamq_hooks.store.paths import bundled
from tamq_hooks.store.store import Store
from tamq_hooks.tmux.client import Tmux, TmuxError

# session/ is imported where it is used: --help and completion load this module, and need none of it.


def _add_wishes(parser: Parser) -> None:
    parser.add_argument("--command", metavar="CMD", help="run this once in a new window; then it drops to your shell")
    parser.add_argument("--mode", choices=[mode.value for mode in Mode], help="how mail arrives (default: output)")
    parser.add_argument("--policy", choices=[policy.value for policy in Policy], help="what counts as delivered")
    options.explain_choices(parser, "mode", "policy")


def start_arguments(parser: Parser) -> None:
    parser.add_argument("repos", metavar="REPO", nargs="*", help="a slug that gita knows, or the path of a git repo")
    _add_wishes(parser)
    parser.add_argument("--profile", metavar="FILE", help="a tmuxp workspace, or shells, agents or side-shell")
    parser.add_argument("--detach", "-d", action="store_true", help="return once all are watched; do not attach")


def start(args: Args) -> None:
    gc.disable()  # importing tmuxp would set it off again and again, and this process is soon over
    from tamq_hooks.session import repos
    from tamq_hooks.session import start as starting
    from tamq_hooks.session.enrol import Wishes
    from tamq_hooks.session.join import become

    if args.profile and (args.repos or args.command):
        raise UsageError("a profile names its own repos and commands; give --profile without them")
    if not (args.profile or args.repos):
        raise UsageError("name at least one repo, like `tamq flex-auth audit-core`; see `tamq --help`")
    tmux, wishes = Tmux(), Wishes(args.command, args.mode, args.policy)
    tmux.version()
    store = Store()
    settings = settings_file.load(store.root)
    if args.profile:
        target = starting.start_profile(store, tmux, _profile_path(args.profile), wishes)
    else:
        target, remarks = starting.start(store, tmux, repos.resolve(args.repos), wishes, settings)
        for remark in remarks:
            output.tell(remark)
    if args.detach or not (sys.stdin.isatty() and sys.stdout.isatty()):
        return
    if not os.environ.get("TMUX"):
        become(tmux.argv(["attach-session", "-t", target]))
    with suppress(TmuxError):  # nobody is attached
        tmux.run(["switch-client", "-t", target])


def _profile_path(name: str) -> str:
    shipped = bundled(f"tmuxp/{os.path.basename(name).removesuffix('.yaml')}.yaml")
    for path in (name, *([shipped] if os.sep not in name and name != "session" else [])):
        if os.path.isfile(path):
            return path
    raise TamqError(f"there is no profile {name}; give a tmuxp file, or one of shells, agents and side-shell")


def pane_arguments(parser: Parser) -> None:
    parser.add_argument("repo", metavar="REPO", help="a slug that gita knows, or the path of a git repo")
    _add_wishes(parser)
    parser.add_argument("--side", action="store_true", help="only an ordinary pane in the repo's folder")


def pane(args: Args) -> None:
    from tamq_hooks.session import enrol, join, repos

    tmux = Tmux()
    join.own_pane()  # outside tmux, nothing is registered
    store = Store()
    if args.side:
        join.beside(store, tmux, repos.resolve([args.repo])[0], args.command or "")
    wishes = enrol.Wishes(args.command, args.mode, args.policy).for_new_window(settings_file.load(store.root))
    join.join(store, tmux, repos.resolve([args.repo])[0], wishes)


def cleanup_arguments(parser: Parser) -> None:
    pass


def cleanup(args: Args) -> None:
    from tamq_hooks.session.cleanup import cleanup as end

    ended = end(Store(), Tmux())
    print(visible(f"Ended: {', '.join(ended)}. Every message is kept.") if ended else "No repo has a window.")


def plugin_arguments(parser: Parser) -> None:
    parser.add_argument("--load", action="store_true", help="load it into the running tmux now, as that line does")


def plugin(args: Args) -> None:
    from tamq_hooks.session import plugin as loading

    if args.load:
        loading.load(Tmux())
    else:
        print(loading.config_line())
