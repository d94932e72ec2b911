"""What a hook runs when one of TAMQ's bindings or hooks was replaced: python -m ... TMUX SOCKET"""

import sys

from tamq_hooks.store.error_log import logged
from tamq_hooks.tmux import bindings
from tamq_hooks.tmux.client import Tmux, TmuxError

if __name__ == "__main__":
    with logged("binding the keys again", TmuxError):  # Anything printed here would cover the user's pane.
        bindings.install(Tmux(socket=sys.argv[2], program=sys.argv[1]))
