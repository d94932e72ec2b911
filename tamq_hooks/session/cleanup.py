"""Ends the sessions that TAMQ made, and stops watching panes in the others. No message is touched."""

from tamq_hooks.session import pane_setup, session_options, watchers
from tamq_hooks.status.control import wait_until
from tamq_hooks.store.store import Store
from tamq_hooks.tmux import bindings, panes, sessions
from tamq_hooks.tmux.client import Command, Tmux

_EXIT_TIMEOUT = 10


def cleanup(store: Store, tmux: Tmux) -> list[str]:
    """Returns the repos that had a window."""
    with pane_setup.start_lock(store):
        if not (every := panes.all_panes(tmux)):
            return []
        server, repos = tmux.server_pid(), sorted({pane.repo for pane in every if pane.repo})
        bindings.remove(tmux)
        session_options.remove(tmux, every)
        ours = {pane.session for pane in every if pane.session_is_ours}
        releases: list[Command] = []
        kills: list[Command] = []
        # A window can be linked into several sessions, and is then listed once for each.
        for pane in {pane.id: pane for pane in every if pane.repo and pane.session not in ours}.values():
            if pane.session_name == session_options.SESSION:
                kills.append(panes.kill(pane.id))
                continue
            releases += panes.release(pane.id)
            if not pane.dead and watchers.is_watching(store.endpoint(pane.repo), server, pane.id):
                releases.append(panes.close_pipe(pane.id))
        watched = [endpoint for endpoint in map(store.endpoint, repos) if endpoint.report().server == server]
        # This process may be running in one of those panes, so all goes in one request, and the kills come last.
        tmux.source([*releases, *kills, *map(sessions.kill, ours)])
        wait_until(store, lambda: not any(endpoint.has_watcher() for endpoint in watched), _EXIT_TIMEOUT)
    return repos
