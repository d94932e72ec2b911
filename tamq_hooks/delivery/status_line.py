"""The counts in tmux's status line. They are options, set when something changes; nothing polls."""

import os
from contextlib import suppress

from tamq_hooks.delivery.lifecycle import CANCELLED
from tamq_hooks.delivery.purge import PURGED
from tamq_hooks.protocol.message import Mode, State
from tamq_hooks.store import files, repair
from tamq_hooks.store.history import History
from tamq_hooks.store.store import Store
from tamq_hooks.terminal.tmux import Command, Tmux, TmuxError


def publish(history: History, tmux: Tmux, server: int, force: bool = False) -> None:
    """Set `@tamq_status` on a server and `@tamq_count` on its managed panes, where they have changed."""
    store = history.store
    files.make_folder(f"{store.root}/run")
    with suppress(TmuxError), files.locked(f"{store.root}/run/status.lock"):
        history.catch_up()
        total = {"waiting": 0, "held": 0, "failed": 0}
        commands: list[Command] = []
        for repo, counts in _counts(history).items():
            total = {kind: total[kind] + counts[kind] for kind in total}
            report = store.endpoint(repo).report()
            if report.server == server and any(counts.values()):
                commands.append(["set-option", "-pq", "-t", report.pane, "@tamq_count", f" [{_words(counts)}]"])
        commands.append(["set-option", "-g", "@tamq_status", f"tamq: {_words(total)}" if any(total.values()) else ""])
        # Setting any option redraws every client, so what was last set is kept to compare with.
        record = f"{store.root}/run/status.{server}"
        before = files.read(record).decode().splitlines()
        now = ["\t".join(command) for command in commands]
        if force or now != before:
            cleared = [["set-option", "-pqu", "-t", line.split("\t")[3], "@tamq_count"] for line in before[:-1]]
            tmux.source([*cleared, *commands])
            files.replace(record, "\n".join(now).encode())


def publish_from_outside(store: Store, socket: bytes) -> None:
    """For a process that is not a watcher, and so knows only the server's socket."""
    tmux = Tmux(os.fsdecode(socket))
    with suppress(TmuxError), repair.opened(store) as history:
        publish(history, tmux, int(tmux.show("#{pid}")), force=True)


def _counts(history: History) -> dict[str, dict[str, int]]:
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


def _words(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {kind}" for kind, count in counts.items() if count)
