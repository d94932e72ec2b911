"""`tamq ui`."""

import sys
from contextlib import closing, suppress

from tamq_hooks.cli import options, output
from tamq_hooks.cli.options import Args, Parser
from tamq_hooks.errors import TamqError
from tamq_hooks.mail import identity
from tamq_hooks.store.history import History
from tamq_hooks.store.paths import state_folder
from tamq_hooks.store.store import explain
from tamq_hooks.tmux.client import Tmux


def ui_arguments(parser: Parser) -> None:
    options.add_repo(parser, "whose inbox (default: the pane's repo, else the folder's, else everyone's)")
    parser.add_argument("--view", choices=["inbox", "status"], default="inbox", help="what to show first")
    parser.add_argument("--pane", metavar="PANE_ID", help="the pane that it is opened for (default: this one)")
    parser.add_argument("--client", metavar="CLIENT_NAME", help="the tmux client to move to a window (default: this)")


def ui(args: Args) -> int:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise TamqError("`tamq ui` needs a terminal; `tamq status` and `tamq history` print the same as text")
    try:
        code = _browse(args)
    except (TamqError, OSError) as error:
        if not args.pane:
            raise
        output.tell(str(explain(error, state_folder())))
        code = 1
    if code and args.pane:  # tmux closes a popup as soon as this ends, and the error would go with it.
        with suppress(EOFError):
            input("Press Enter to close. ")
    return code


def _browse(args: Args) -> int:
    from tamq_hooks.ui.app import Popup
    from tamq_hooks.ui.backend import Backend

    with options.opened_store() as store, closing(History(store)) as history:
        if args.repo is None:
            repo = identity.pane_repo(store, args.pane) or identity.folder_repo()
        else:
            repo = identity.registered(args.repo, store)
        popup = Popup(Backend(history, Tmux(), args.client), repo, args.view)
        popup.run()
        return popup.return_code or 0
