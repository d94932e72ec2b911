"""Gives the counts a place in the status line. delivery/status_line.py keeps them current."""

import re

from tamq_hooks.terminal import panes
from tamq_hooks.terminal.panes import Pane
from tamq_hooks.terminal.tmux import Command, Tmux

COUNTS_OPTION = "@tamq-window-counts"
_COUNT = "#{P:#{@tamq_count}}"
_WINDOW_FORMATS = ("window-status-format", "window-status-current-format")
_ROOM = 40  # columns for the totals
_SESSION_OPTIONS = ("status-right", "status-right-length")


def decorate(tmux: Tmux) -> None:
    """Set up each managed pane's window and session, from the user's global formats as they are now."""
    if not (managed := [pane for pane in panes.all_panes(tmux) if pane.repo]):
        return
    commands: list[Command] = []
    wants_counts = tmux.option(COUNTS_OPTION).strip().lower() != "off"
    for name in _WINDOW_FORMATS:
        value = _with_count(tmux.read(["show-options", "-gwv", name])) if wants_counts else None
        commands += [_setting(["-w", "-t", window], name, value) for window in {pane.window for pane in managed}]
    for session in {pane.session for pane in managed}:
        # Or else tmux takes keys that come together for a paste, and shows them to no binding.
        commands.append(_setting(["-t", session], "assume-paste-time", "0"))
    left, right, length = map(tmux.option, ("status-left", *_SESSION_OPTIONS))
    values = (f"#{{?@tamq_status,#{{@tamq_status}} ,}}{right}", str(int(length) + _ROOM))
    is_placed = "tamq_status" in left + right
    for session in {pane.session for pane in managed if _is_managed_session(pane)}:
        for name, value in zip(_SESSION_OPTIONS, values, strict=True):
            commands.append(_setting(["-t", session], name, None if is_placed else value))
    tmux.source(commands)


def undecorate(tmux: Tmux) -> None:
    commands = []
    for pane in (pane for pane in panes.all_panes(tmux) if pane.repo):
        commands += [_setting(["-w", "-t", pane.window], name, None) for name in _WINDOW_FORMATS]
        names = ("assume-paste-time", *(_SESSION_OPTIONS if _is_managed_session(pane) else ()))
        commands += [_setting(["-t", pane.session], name, None) for name in names]
    tmux.source(commands)


def _is_managed_session(pane: Pane) -> bool:
    return bool(pane.session_is_ours) or pane.session_name == "tamq"


def _with_count(usual: str) -> str:
    """Right after the name if the format shows it plainly, so that it gets the name's colours; else at the end."""
    depth = 0
    for token in re.finditer(r"#[#,}W]|#\{window_name\}|#[{(]|[})]", usual):
        if not depth and token[0] in ("#W", "#{window_name}"):
            return usual[: token.end()] + _COUNT + usual[token.end() :]
        depth = max(depth + (token[0] in ("#{", "#(")) - (token[0] in ("}", ")")), 0)
    return usual + _COUNT


def _setting(target: list[str], name: str, value: str | None) -> Command:
    return ["set-option", *target, *(["-u", name] if value is None else [name, value])]
