"""Lists and changes panes. A managed pane is known by its options, never by a name or a number."""

from collections.abc import Mapping
from typing import NamedTuple

from tamq_hooks.store.paths import slug_of
from tamq_hooks.tmux.client import Command, Tmux, TmuxError, literal
from tamq_hooks.tmux.options import PaneOption, SessionOption

STARTED = "ok"
_FIELDS = (
    *("pane_id", "pane_pid", "pane_dead", "window_id", "session_id"),
    *(PaneOption.ID, PaneOption.MODE, PaneOption.POLICY, SessionOption.MANAGED, "session_name", "window_name"),
)


class Pane(NamedTuple):
    id: str
    pid: int
    dead: bool
    window: str
    session: str
    repo: str  # This is empty if the pane is not managed.
    mode: str
    policy: str
    session_is_ours: str  # This is not empty if TAMQ made the session.
    session_name: str
    window_name: str


def all_panes(tmux: Tmux) -> list[Pane]:
    """The list is empty if there is no tmux or no server."""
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


def start_outcomes(tmux: Tmux, session: str) -> list[str]:
    """For each pane of a session: STARTED, the error of its `tamq pane`, or "" while that is still at work."""
    unless_starting = f"#{{?#{{m:*tamq* pane *,#{{pane_start_command}}}},,{STARTED}}}"
    error = f"#{{?{PaneOption.ERROR},{PaneOption.ERROR.ref},{unless_starting}}}"
    outcome = f"#{{?#{{||:{PaneOption.ENTER.ref},{PaneOption.SIDE.ref}}},{STARTED},{error}}}"
    return tmux.run(["list-panes", "-s", "-t", session, "-F", outcome]).splitlines()


def option(tmux: Tmux, pane: str, name: PaneOption) -> str:
    return tmux.read(["show-options", "-pqv", "-t", pane, name])


def screen_text(tmux: Tmux, pane: str) -> str:
    return tmux.run(["capture-pane", "-p", "-t", pane])


# The functions below return commands, so that a caller can send several to `Tmux.source` as one request.


def set_option(pane: str, name: PaneOption, value: str) -> Command:
    return ["set-option", "-p", "-t", pane, name, value]


def release(pane: str) -> list[Command]:
    """Takes TAMQ's options off a pane."""
    return [["set-option", "-pqu", "-t", pane, name] for name in PaneOption]


def pipe(pane: str) -> Command:
    """Starts the pane's watcher. tmux does not expand an option's value again, so # and % in a path are safe."""
    return ["pipe-pane", "-t", pane, PaneOption.WATCH.ref + " #{q:socket_path} #{pane_id}"]


def close_pipe(pane: str) -> Command:
    return ["pipe-pane", "-t", pane]


def respawn(pane: str, folder: str, environment: Mapping[str, str], argv: list[str]) -> Command:
    variables = [f"-e{name}={value}" for name, value in environment.items()]
    return ["respawn-pane", "-k", "-t", pane, "-c", literal(folder), *variables, *argv]


def rename_window(pane: str, name: str) -> Command:
    return ["rename-window", "-t", pane, "--", literal(name)]


def kill(pane: str) -> Command:
    return ["kill-pane", "-t", pane]
