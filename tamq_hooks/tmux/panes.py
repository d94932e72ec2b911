"""The panes of a tmux server. A managed pane is known by its options, never by a name or a number."""

from typing import NamedTuple

from tamq_hooks.store.paths import slug_of
from tamq_hooks.tmux.client import Tmux, TmuxError

# `@tamq_repo` is the public one. `@tamq_id` holds the slug in a form that every tmux prints unchanged.
_FIELDS = (
    *("pane_id", "pane_pid", "pane_dead", "window_id", "session_id"),
    *("@tamq_id", "@tamq_mode", "@tamq_policy", "@tamq_managed", "session_name", "window_name"),
)


class Pane(NamedTuple):
    id: str
    pid: int
    dead: bool
    window: str
    session: str
    repo: str  # empty if it is not managed
    mode: str
    policy: str
    session_is_ours: str  # not empty if TAMQ made the session
    session_name: str
    window_name: str


def all_panes(tmux: Tmux) -> list[Pane]:
    """Empty if there is no tmux or no server."""
    try:
        listing = tmux.run(["list-panes", "-a", "-F", "\t".join(f"#{{{field}}}" for field in _FIELDS)])
    except TmuxError:
        return []
    rows = (line.split("\t", len(_FIELDS) - 1) for line in listing.split("\n"))
    return [
        Pane(row[0], int(row[1] or 0), row[2] == "1", row[3], row[4], slug_of(row[5]), *row[6:])
        for row in rows
        if len(row) == len(_FIELDS)
    ]


def managed(tmux: Tmux) -> dict[str, Pane]:
    """Each repo's pane; a live one, if it has both a live and a dead one."""
    return {pane.repo: pane for pane in sorted(all_panes(tmux), key=lambda pane: not pane.dead) if pane.repo}
