"""Makes room for a count beside a window's name, for as long as there is one to show."""

import re

from tamq_hooks.tmux.client import Command, Tmux

OPTION = "@tamq-window-counts"
HAS_ROOM = "#{m:*@tamq_count*,#{window-status-format}}"  # This format is 1 for a window with room.

_COUNT = "#{P:#{@tamq_count}}"
_FORMATS = ("window-status-format", "window-status-current-format")


def set_room(tmux: Tmux, window: str, wanted: bool) -> list[Command]:
    """Builds on the formats in force now, so a theme that was loaded late is kept, and so is a window's own."""
    commands: list[Command] = []
    for name in _FORMATS:
        usual = tmux.read(["display-message", "-p", "-t", window, f"#{{{name}}}"]).replace(_COUNT, "")
        is_global = not wanted and usual == tmux.read(["show-options", "-gwv", name])
        setting = ["-u", name] if is_global else [name, with_count(usual) if wanted else usual]
        commands.append(["set-option", "-wq", "-t", window, *setting])
    return commands


def with_count(usual: str) -> str:
    """Right after the name if the format shows it plainly, so that it gets the name's colours; else at the end."""
    depth = 0
    for token in re.finditer(r"#[#,}W]|#\{window_name\}|#[{(]|[})]", usual):
        if not depth and token[0] in ("#W", "#{window_name}"):
            return usual[: token.end()] + _COUNT + usual[token.end() :]
        depth = max(depth + (token[0] in ("#{", "#(")) - (token[0] in ("}", ")")), 0)
    return usual + _COUNT
