"""The counts in tmux's status line. They are set when something changes; nothing polls."""

from tamq_hooks.protocol.message import Mode, State
from tamq_hooks.store import repair
from tamq_hooks.store.error_log import logged
from tamq_hooks.store.history import History
from tamq_hooks.store.paths import folder_name
from tamq_hooks.store.store import Store
from tamq_hooks.tmux import status_line, window_counts
from tamq_hooks.tmux.client import Command, Tmux, TmuxError

Counts = dict[str, int]

_KINDS = ("waiting", "held", "failed")


def follow(store: Store, tmux: Tmux) -> None:
    """From now on this server shows the counts, even while it has no repo's window."""
    tmux.source([status_line.set_follows(store.root)])
    socket = tmux.socket_path()
    with store.followers() as servers:
        servers[socket] = tmux.executable()
    publish_from_outside(store)


def publish(history: History, own: Tmux | None = None) -> None:
    """Update a watcher's own server, and each one that follows this store."""
    store = history.store
    history.catch_up()  # A long wait for the index must not happen under the lock that every watcher takes.
    with store.followers() as servers:
        history.catch_up()
        counts = _counts(history)
        if own:
            _update(own, counts)
        for socket in servers.keys() - {own and own.socket}:
            if not _update(Tmux(socket, servers[socket]), counts, if_following=store.root):
                del servers[socket]


def publish_from_outside(store: Store) -> None:
    """Update the servers that follow this store, from a process that is not a watcher."""
    with repair.opened(store) as history:
        publish(history)


def _update(tmux: Tmux, counts: dict[str, Counts], if_following: str = "") -> bool:
    """Returns False if the server is gone, or another has its socket."""
    try:
        shown = status_line.shown(tmux)
    except (TmuxError, OSError, ValueError):
        return False
    if if_following not in ("", shown.follows):
        return False
    with logged("updating the status line", TmuxError):
        # Setting any option redraws every client, so only what differs is set.
        commands = _window_changes(tmux, counts, shown)
        words = _words({kind: sum(count[kind] for count in counts.values()) for kind in _KINDS})
        if (total := words and f"tamq: {words}") != shown.total:
            commands += status_line.set_total(total)
        if commands:
            tmux.source(commands)
    return True


def _window_changes(tmux: Tmux, counts: dict[str, Counts], shown: status_line.Shown) -> list[Command]:
    wanted = {folder_name(repo): f" [{_words(count)}]" for repo, count in counts.items() if any(count.values())}
    commands = [
        status_line.set_count(pane, wanted.get(repo, ""))
        for _, _, pane, repo, count in shown.panes
        if count != wanted.get(repo, "")
    ]
    with_room = {window for window, has_room, *_ in shown.panes if has_room == "1"}
    counted = {window for window, _, _, repo, _ in shown.panes if shown.window_counts_are_on and repo in wanted}
    for window in with_room ^ counted:
        commands += window_counts.set_room(tmux, window, window in counted)
    return commands


def _counts(history: History) -> dict[str, Counts]:
    stopped = history.withdrawn_counts()  # What the user stopped on purpose needs no attention.
    found = {}
    for repo, counts in history.counts().items():
        endpoint, pending = history.store.endpoint(repo), counts.get(State.PENDING, 0)
        is_held = pending and endpoint.is_watched() and endpoint.report().mode is not Mode.INBOX
        held = pending if is_held and endpoint.report().reason else 0
        failed = counts.get(State.FAILED, 0) - stopped.get(repo, 0)
        found[repo] = {"waiting": pending - held, "held": held, "failed": failed}
    return found


def _words(counts: Counts) -> str:
    return ", ".join(f"{count} {kind}" for kind, count in counts.items() if count)
