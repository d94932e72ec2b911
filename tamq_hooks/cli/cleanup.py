"""`tamq cleanup`."""

from tamq_hooks.cli.options import Args
from tamq_hooks.protocol.envelope import visible
from tamq_hooks.store.store import Store
from tamq_hooks.tmux.client import Tmux


def cleanup(args: Args) -> None:
    from tamq_hooks.session.cleanup import cleanup as end

    ended = end(Store(), Tmux())
    print(visible(f"Ended: {', '.join(ended)}. Every message is kept.") if ended else "No repo has a window.")
