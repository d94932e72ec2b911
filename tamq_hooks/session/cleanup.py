"""Ends what TAMQ started, and takes its hands off the rest. No message is touched."""

from tamq_hooks.session import enrol, status_bar
from tamq_hooks.session.layout import SESSION
from tamq_hooks.session.start import one_at_a_time
from tamq_hooks.store.store import Store
from tamq_hooks.tmux import bindings, panes
from tamq_hooks.tmux.client import Command, Tmux

_PATIENCE = 10


def cleanup(store: Store, tmux: Tmux) -> list[str]:
    """Returns the repos that had a window."""
    with one_at_a_time(store):
        if not (every := panes.all_panes(tmux)):
            return []
        server = int(tmux.show("#{pid}"))
        bindings.remove(tmux)
        status_bar.undecorate(tmux)
        ours = {pane.session for pane in every if pane.session_is_ours}
        commands: list[Command] = []
        # A window can be linked into several sessions, and is then listed once for each.
        for pane in {pane.id: pane for pane in every if pane.repo and pane.session not in ours}.values():
            if pane.session_name == SESSION:
                commands.append(["kill-pane", "-t", pane.id])
            else:
                is_piped_to_us = not pane.dead and enrol.is_watching(store.endpoint(pane.repo), server, pane.id)
                commands[:0] = [*enrol.release(pane.id), *([["pipe-pane", "-t", pane.id]] if is_piped_to_us else [])]
        watched = [store.endpoint(p.repo) for p in every if p.repo and store.endpoint(p.repo).report().server == server]
        # This may be running in one of those panes, so all goes in one request, and the kills come last.
        tmux.source([*commands, *(["kill-session", "-t", session] for session in ours)])
        enrol.wait(store, lambda: not any(endpoint.has_watcher() for endpoint in watched), _PATIENCE)
    return sorted({pane.repo for pane in every if pane.repo})
