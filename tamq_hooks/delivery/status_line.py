"""The counts in tmux's status line. They are set when something changes; nothing polls."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tamq_hooks.delivery.lifecycle import CANCELLED
from tamq_hooks.delivery.purge import PURGED
from tamq_hooks.protocol.message import Mode, State
from tamq_hooks.store import files, repair
from tamq_hooks.store.history import History
from tamq_hooks.store.paths import folder_name
from tamq_hooks.store.store import Store
from tamq_hooks.terminal.tmux import Command, Tmux, TmuxError

Counts = dict[str, int]
Servers = dict[str, str]  # each one's socket, and the tmux program that talks to it

FOLLOWS = "@tamq_follows"  # on a server that has loaded the plugin: the state folder that it shows
_KINDS = ("waiting", "held", "failed")


def follow(store: Store, tmux: Tmux) -> None:
    """From now on this server shows the counts, even while it has no repo's window."""
    socket = tmux.run(["set-option", "-g", FOLLOWS, store.root], ["display-message", "-p", "#{socket_path}"])
    with _followers(store) as servers:
        servers[socket.removesuffix("\n")] = tmux.argv()[0]
    publish_from_outside(store)


def publish(history: History, own: Tmux | None = None, *_: int) -> None:
    """Update a watcher's own server, and each one that follows this store."""
    store = history.store
    with _followers(store) as servers:
        history.catch_up()
        counts = _counts(history)
        if own:
            with suppress(TmuxError):
                _show(store, own, counts, is_own=True)
        for socket in servers.keys() - {own and own.socket}:
            try:
                _show(store, Tmux(socket, servers[socket]), counts, is_own=False)
            except (TmuxError, OSError):
                del servers[socket]


def publish_from_outside(store: Store) -> None:
    """For a process that is not a watcher."""
    with repair.opened(store) as history:
        publish(history)


@contextmanager
def _followers(store: Store) -> Iterator[Servers]:
    """Locked, so that older counts never replace newer ones. With no follower there is no file."""
    path = f"{store.root}/run/plugin-socket"
    files.make_folder(f"{store.root}/run")
    with files.locked(f"{store.root}/run/status.lock"):
        before: Servers = {}
        with suppress(ValueError):
            before = json.loads(files.read(path))
        servers = dict(before)
        yield servers
        if not servers:
            files.remove(path)
        elif servers != before:
            files.replace(path, json.dumps(servers).encode())


def _show(store: Store, tmux: Tmux, counts: dict[str, Counts], is_own: bool) -> None:
    """Setting any option redraws every client, so only what differs is set."""
    each_pane = "#{S:#{W:#{P:#{?@tamq_id,#{pane_id}\t#{@tamq_id}\t#{@tamq_count}\n,}}}}"
    listing = tmux.read(["display-message", "-p", f"#{{@tamq_status}}\n{each_pane}\n#{{{FOLLOWS}}}"])
    head, _, follows = listing.partition("\n\n")
    if not is_own and follows != store.root:
        raise TmuxError("another server has that socket now")
    total_shown, *panes = head.split("\n")
    wanted = {folder_name(repo): f" [{_words(count)}]" for repo, count in counts.items() if any(count.values())}
    commands: list[Command] = []
    for pane, repo, shown in (line.split("\t") for line in panes):
        if shown != wanted.get(repo, ""):
            commands.append(["set-option", "-pq", "-t", pane, "@tamq_count", wanted.get(repo, "")])
    words = _words({kind: sum(count[kind] for count in counts.values()) for kind in _KINDS})
    if (total := words and f"tamq: {words}") != total_shown:
        # A format falls back on the environment, so #{tamq_status} works in any option, whenever a theme sets it.
        commands += [["set-environment", "-gh", "tamq_status", total], ["set-option", "-g", "@tamq_status", total]]
    if commands:
        tmux.source(commands)


def _counts(history: History) -> dict[str, Counts]:
    # What the user stopped on purpose needs no attention.
    sql = "SELECT recipient, count(*) FROM messages WHERE state = 'failed' AND reason IN (?, ?) GROUP BY +recipient"
    stopped = dict(history.query(sql, [CANCELLED, PURGED]))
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
