"""What a hook runs when one of TAMQ's bindings or hooks was replaced: python -m ... TMUX SOCKET"""

import sys
from contextlib import suppress

from tamq_hooks.tmux import bindings
from tamq_hooks.tmux.client import Tmux, TmuxError

if __name__ == "__main__":
    with suppress(TmuxError):  # anything printed here would cover the user's pane
        bindings.install(Tmux(socket=sys.argv[2], program=sys.argv[1]))
