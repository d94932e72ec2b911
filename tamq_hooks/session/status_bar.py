"""Gives the counts a place in the status line. delivery/status_line.py keeps them current."""

import re

from tamq_hooks.terminal import panes
from tamq_hooks.terminal.tmux import Command, Tmux

_TOTAL = "#{@tamq_status}"
_COUNT = "#{P:#{@tamq_count}}"
_SIDES = ("status-left", "status-right")
_WINDOW_FORMATS = ("window-status-format", "window-status-current-format")
_ROOM = 40  # columns for the totals
_SESSION_OPTIONS = ("status-right", "status-right-length")


def fill_placeholder(tmux: Tmux) -> None:
    """Make `#{tamq_status}` work where the user has put it."""
    values = {side: tmux.option(side) for side in _SIDES}
    changed = {side: value.replace("#{tamq_status}", _TOTAL) for side, value in values.items()}
    tmux.source([["set-option", "-g", side, value] for side, value in changed.items() if value != values[side]])


def decorate(tmux: Tmux) -> None:
    """Set up each managed pane's window and session, from the user's global formats as they are now."""
    managed = [pane for pane in panes.all_panes(tmux) if pane.repo]
    commands: list[Command] = []
    for name in _WINDOW_FORMATS:
        usual = tmux.read(["show-options", "-gwv", name])
        counted, found = re.subn(r"#W|#\{window_name\}", lambda match: match[0] + _COUNT, usual)
        value = counted if found else usual + _COUNT
        commands += [["set-option", "-w", "-t", window, name, value] for window in {p.window for p in managed}]
    left, right, length = map(tmux.option, (*_SIDES, "status-right-length"))
    values = (f"#{{?@tamq_status,{_TOTAL} ,}}{right}", str(int(length) + _ROOM))
    for session in {pane.session for pane in managed}:
        # Or else tmux takes keys that come together for a paste, and shows them to no binding.
        commands.append(["set-option", "-t", session, "assume-paste-time", "0"])
    for session in {pane.session for pane in managed if pane.session_is_ours or pane.session_name == "tamq"}:
        for name, value in zip(_SESSION_OPTIONS, values, strict=True):
            is_placed = _TOTAL in left + right
            commands.append(["set-option", "-t", session, *(["-u", name] if is_placed else [name, value])])
    tmux.source(commands)


def undecorate(tmux: Tmux) -> None:
    managed = [pane for pane in panes.all_panes(tmux) if pane.repo]
    commands = [["set-option", "-wu", "-t", pane.window, name] for pane in managed for name in _WINDOW_FORMATS]
    for pane in managed:
        names = ("assume-paste-time", *(_SESSION_OPTIONS if pane.session_name == "tamq" else ()))
        commands += [["set-option", "-u", "-t", pane.session, name] for name in names]
    tmux.source(commands)
