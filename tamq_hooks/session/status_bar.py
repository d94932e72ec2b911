"""Gives the totals a place in the managed session's status line. delivery/status_line.py keeps them current."""

from tamq_hooks.status import window_counts
from tamq_hooks.tmux import panes
from tamq_hooks.tmux.client import Command, Tmux
from tamq_hooks.tmux.panes import Pane

_STOCK_RIGHT = '"#{=21:pane_title}" %H:%M %d-%b-%y'
_ROOM = 40  # columns for the totals
_SESSION_OPTIONS = ("status-right", "status-right-length")


def decorate(tmux: Tmux) -> None:
    """Set up each managed pane's session, from the user's global formats as they are now."""
    if not (managed := [pane for pane in panes.all_panes(tmux) if pane.repo]):
        return
    # Or else tmux takes keys that come together for a paste, and shows them to no binding.
    commands = [_setting(session, "assume-paste-time", "0") for session in {pane.session for pane in managed}]
    left, right, length = map(tmux.option, ("status-left", *_SESSION_OPTIONS))
    values = (_with_totals(right), str(int(length) + _ROOM))
    is_placed = "tamq_status" in left + right
    for session in {pane.session for pane in managed if _is_managed_session(pane)}:
        for name, value in zip(_SESSION_OPTIONS, values, strict=True):
            commands.append(_setting(session, name, None if is_placed else value))
    tmux.source(commands)


def undecorate(tmux: Tmux) -> None:
    commands = []
    for pane in (pane for pane in panes.all_panes(tmux) if pane.repo):
        commands += window_counts.set_room(tmux, pane.window, False) if _has_room(tmux, pane) else []
        names = ("assume-paste-time", *(_SESSION_OPTIONS if _is_managed_session(pane) else ()))
        commands += [_setting(pane.session, name, None) for name in names]
    tmux.source(commands)


def _has_room(tmux: Tmux, pane: Pane) -> bool:
    return tmux.show(window_counts.HAS_ROOM, pane.window) == "1"


def _is_managed_session(pane: Pane) -> bool:
    return bool(pane.session_is_ours) or pane.session_name == "tamq"


def _with_totals(usual: str) -> str:
    """tmux's own title and date give way to them, or at 80 columns no window's name would be left."""
    if usual.endswith(_STOCK_RIGHT):
        return usual.removesuffix(_STOCK_RIGHT) + f"#{{?@tamq_status, #{{@tamq_status}},{_STOCK_RIGHT}}}"
    return "#{?@tamq_status, #{@tamq_status} ,}" + usual


def _setting(session: str, name: str, value: str | None) -> Command:
    return ["set-option", "-t", session, *(["-u", name] if value is None else [name, value])]
