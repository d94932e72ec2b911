"""Makes a pane a repo's own: its options, its program and its watcher."""

import os
import time
from collections.abc import Callable
from typing import NamedTuple

from tamq_hooks.errors import TamqError
from tamq_hooks.session import programs, status_bar
from tamq_hooks.session.repos import Repo
from tamq_hooks.store.endpoint import Endpoint
from tamq_hooks.store.paths import bundled, folder_name, shell_hooks
from tamq_hooks.store.settings import Settings
from tamq_hooks.store.store import Store
from tamq_hooks.tmux import bindings
from tamq_hooks.tmux.client import Command, Tmux, literal

PATIENCE = 30
_HANDOVER_SECONDS = 2
# These describe the caller's own terminal and shell; tmux sets them anew for the pane.
_NOT_PASSED_ON = frozenset(
    "TERM TERM_PROGRAM TERM_PROGRAM_VERSION TMUX TMUX_PANE PWD OLDPWD SHLVL _ COLUMNS LINES SHELL".split()
)


class Wishes(NamedTuple):
    """What the flags say. None leaves a window as it is, and gives a new one the default."""

    command: str | None = None
    mode: str | None = None
    policy: str | None = None

    def for_new_window(self, settings: Settings) -> "Wishes":
        return Wishes(self.command or "", self.mode or settings.mode, self.policy or settings.policy)


def options(store: Store, tmux: Tmux, pane: str, repo: str, wishes: Wishes) -> list[Command]:
    values = {"@tamq_repo": repo, "@tamq_id": folder_name(repo), **programs.for_pane(store, tmux, repo)}
    values |= {f"@tamq_{name}": value for name, value in wishes._asdict().items() if value is not None}
    return [["set-option", "-p", "-t", pane, name, value] for name, value in values.items()]


def release(pane: str) -> list[Command]:
    """Takes TAMQ's options off a pane."""
    names = "repo id mode policy command watch enter poke agent fed taken step count notice"
    names += " typed feeding dealt hint allowed"
    return [["set-option", "-pqu", "-t", pane, f"@tamq_{name}"] for name in names.split()]


def pipe(pane: str) -> Command:
    # What an option holds is not expanded again, so # and % in a path are safe.
    return ["pipe-pane", "-t", pane, "#{@tamq_watch} #{q:socket_path} #{pane_id}"]


def respawn(store: Store, pane: str, repo: Repo, command: str, shell: list[str]) -> Command:
    """Starts the pane's program with the caller's environment. Sent with `pipe`, no byte of it is missed."""
    environment = {name: value for name, value in os.environ.items() if name not in _NOT_PASSED_ON}
    variables = [f"-e{name}={value}" for name, value in (environment | {"TAMQ_STATE_DIR": store.root}).items()]
    return ["respawn-pane", "-k", "-t", pane, "-c", literal(repo.folder), *variables, *launcher(repo, command, shell)]


def launcher(repo: Repo, command: str, shell: list[str]) -> list[str]:
    return ["/bin/sh", bundled("scripts/pane.sh"), repo.folder, command, *shell, shell_hooks()]


def users_shell(tmux: Tmux) -> list[str]:
    """What a new window would run, as scripts/pane.sh takes it."""
    return [tmux.option("default-shell"), tmux.option("default-command")]


def prepare_server(tmux: Tmux) -> None:
    bindings.install(tmux, programs.rewire(tmux))
    status_bar.decorate(tmux)


def is_watching(endpoint: Endpoint, server: int, pane: str) -> bool:
    return endpoint.is_watched() and (report := endpoint.report()).server == server and report.pane == pane


def check_not_watched_elsewhere(store: Store, repo: str, server: int, pane: str | None) -> None:
    """A repo has one deliverer. A watcher that is just ending, or coming back, gets a moment to do so."""
    endpoint = store.endpoint(repo)

    def is_settled() -> bool:
        return not endpoint.has_watcher() or bool(pane and is_watching(endpoint, server, pane))

    if not wait(store, is_settled, _HANDOVER_SECONDS) and endpoint.is_watched():
        report = endpoint.report()
        where = f"pane {report.pane}" + ("" if report.server == server else f" of the tmux server at {report.socket}")
        raise TamqError(f"{repo} already has a window, in {where}; use that one, or end it with `tamq cleanup` there")
    if not endpoint.is_watched():
        store.require_room()  # A new watcher could not write the report that shows it has started.


def wait_until_watched(store: Store, server: int, panes: dict[str, str]) -> None:
    for repo, pane in panes.items():
        endpoint = store.endpoint(repo)
        if not wait(store, lambda: is_watching(endpoint, server, pane), PATIENCE):  # noqa: B023
            raise TamqError(f"{repo}'s watcher did not start within {PATIENCE} s; `tamq doctor` looks for the cause")


def wait(store: Store, condition: Callable[[], bool], seconds: float) -> bool:
    end = time.monotonic() + seconds
    with store.listen() as listener:
        while not condition():
            if time.monotonic() > end:
                return False
            listener.wait(0.02)  # a watcher pokes us when it has started, but cannot once it has ended
    return True
