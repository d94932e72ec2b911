"""Reads and sets what TAMQ shows in the status line. status/status_line.py decides what that is."""

from typing import NamedTuple

from tamq_hooks.tmux import window_counts
from tamq_hooks.tmux.client import Command, Tmux
from tamq_hooks.tmux.options import GlobalOption, PaneOption

PLACEHOLDER = "tamq_status"  # A format falls back on the environment, so a variable makes #{tamq_status} work in any.
_STOCK_RIGHT = '"#{=21:pane_title}" %H:%M %d-%b-%y'
_PANE = "\t".join(("#{window_id}", window_counts.HAS_ROOM, "#{pane_id}", PaneOption.ID.ref, PaneOption.COUNT.ref))
_SERVER = (GlobalOption.STATUS.ref, f"#{{{window_counts.OPTION}}}", GlobalOption.FOLLOWS.ref)


class Shown(NamedTuple):
    total: str
    window_counts_are_on: bool
    follows: str
    panes: set[tuple[str, ...]]  # Each has its window, window_counts.HAS_ROOM, its id, PaneOption.ID and its count.


def shown(tmux: Tmux) -> Shown:
    query = "\n".join((*_SERVER, "#{S:#{W:#{P:" + _PANE + "\n}}}"))
    total, switch, follows, panes = tmux.read(["display-message", "-p", query]).split("\n", 3)
    rows = {tuple(line.split("\t")) for line in panes.splitlines()}
    return Shown(total, switch.strip().lower() != "off", follows, rows)


def set_follows(state_folder: str) -> Command:
    return ["set-option", "-g", GlobalOption.FOLLOWS, state_folder]


def set_total(text: str) -> list[Command]:
    return [["set-environment", "-gh", PLACEHOLDER, text], ["set-option", "-g", GlobalOption.STATUS, text]]


def set_count(pane: str, text: str) -> Command:
    return ["set-option", "-pq", "-t", pane, PaneOption.COUNT, text]


def with_total(status_right: str) -> str:
    """tmux's own title and date give way to the total, or at 80 columns no window's name would be left."""
    total = GlobalOption.STATUS
    if status_right.endswith(_STOCK_RIGHT):
        return status_right.removesuffix(_STOCK_RIGHT) + f"#{{?{total}, {total.ref},{_STOCK_RIGHT}}}"
    return f"#{{?{total}, {total.ref} ,}}{status_right}"
