"""Makes room for a count beside a window's name, for as long as there is one to show."""

import re

from tamq_hooks.tmux.client import Command, Tmux
from tamq_hooks.tmux.options import PaneOption

OPTION = "@tamq-window-counts"
HAS_ROOM = f"#{{m:*{PaneOption.COUNT}*,#{{window-status-format}}}}"  # This format is 1 for a window with room.

_COUNT = f"#{{P:{PaneOption.COUNT.ref}}}"
_FORMATS = ("window-status-format", "window-status-current-format")


def has_room(tmux: Tmux, window: str) -> bool:
    return tmux.show(HAS_ROOM, window) == "1"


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
    """The count goes right after a plain window name, so that it gets the name's colours, or else at the end."""
    depth = 0
    for token in re.finditer(r"#[#,}W]|#\{window_name\}|#[{(]|[})]", usual):
        if not depth and token[0] in ("#W", "#{window_name}"):
            return usual[: token.end()] + _COUNT + usual[token.end() :]
        depth = max(depth + (token[0] in ("#{", "#(")) - (token[0] in ("}", ")")), 0)
    return usual + _COUNT
