"""Sets the options of sessions that hold managed panes. status/status_line.py keeps their counts current."""

from itertools import product

from tamq_hooks.tmux import panes, sessions, status_line, window_counts
from tamq_hooks.tmux.client import Tmux

SESSION = "tamq"
_TOTAL_COLUMNS = 40
_STATUS_OPTIONS = ("status-right", "status-right-length")


def install(tmux: Tmux) -> None:
    """The status line is built on the user's global formats as they are now."""
    if not (found := _options_to_set(panes.all_panes(tmux))):
        return
    left, right, length = map(tmux.option, ("status-left", *_STATUS_OPTIONS))
    is_placed = status_line.PLACEHOLDER in left + right
    values = {
        "assume-paste-time": "0",  # Otherwise tmux takes keys that come together for a paste, and runs no binding.
        "status-right": None if is_placed else status_line.with_total(right),
        "status-right-length": None if is_placed else str(int(length) + _TOTAL_COLUMNS),
    }
    tmux.source([sessions.set_option(session, name, values[name]) for session, name in found])


def remove(tmux: Tmux, every: list[panes.Pane]) -> None:
    commands = [sessions.set_option(session, name, None) for session, name in _options_to_set(every)]
    for window in {pane.window for pane in every if pane.repo and window_counts.has_room(tmux, pane.window)}:
        commands += window_counts.set_room(tmux, window, False)
    tmux.source(commands)


def _options_to_set(every: list[panes.Pane]) -> set[tuple[str, str]]:
    """Pairs of a session and an option. A session of the user's own keeps its status line."""
    managed = [pane for pane in every if pane.repo]
    ours = {pane.session for pane in managed if pane.session_is_ours or pane.session_name == SESSION}
    return {(pane.session, "assume-paste-time") for pane in managed} | set(product(ours, _STATUS_OPTIONS))
