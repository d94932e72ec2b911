"""Remembers an address line that was typed and not submitted.

Only tmux can tell it from a worker's last words, and it cannot once the pane has closed.
"""

from tamq_hooks.pane.watched import WatchedPane
from tamq_hooks.protocol.address import is_routable
from tamq_hooks.protocol.landmarks import may_matter
from tamq_hooks.protocol.text import line_text


def look_for(pane: WatchedPane) -> None:
    if is_on_screen(pane):
        return
    line = pane.stream.current_line()
    is_typed = may_matter(line) and is_routable(line_text(line)) and pane.control.has_unsubmitted_colon()
    if is_typed or pane.memory.half_typed:
        pane.memory.half_typed = line if is_typed else b""
        pane.save()


def is_on_screen(pane: WatchedPane) -> bool:
    return bool(pane.memory.half_typed) and pane.stream.current_line().startswith(pane.memory.half_typed)
