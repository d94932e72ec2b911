"""Finds out which pane a repo's watcher serves, and waits for watchers to start."""

from functools import partial

from tamq_hooks.errors import TamqError
from tamq_hooks.status.control import wait_until
from tamq_hooks.store.endpoint import Endpoint
from tamq_hooks.store.store import Store

START_TIMEOUT = 30
_HANDOVER_TIMEOUT = 2


def is_watching(endpoint: Endpoint, server: int, pane: str) -> bool:
    return endpoint.is_watched() and (report := endpoint.report()).server == server and report.pane == pane


def check_not_watched_elsewhere(store: Store, repo: str, server: int, pane: str | None) -> None:
    """A repo has one watcher. One that is just ending, or coming back, gets a moment to do so."""
    endpoint = store.endpoint(repo)

    def is_settled() -> bool:
        return not endpoint.has_watcher() or bool(pane and is_watching(endpoint, server, pane))

    if not wait_until(store, is_settled, _HANDOVER_TIMEOUT) and endpoint.is_watched():
        report = endpoint.report()
        where = f"pane {report.pane}" + ("" if report.server == server else f" of the tmux server at {report.socket}")
        raise TamqError(f"{repo} already has a window, in {where}; use that one, or end it with `tamq cleanup` there")
    if not endpoint.is_watched():
        store.require_room()  # On a full disk, a new watcher could not write the report that shows it has started.


def wait_until_watched(store: Store, server: int, panes: dict[str, str]) -> None:
    for repo, pane in panes.items():
        if not wait_until(store, partial(is_watching, store.endpoint(repo), server, pane), START_TIMEOUT):
            raise TamqError(
                f"{repo}'s watcher did not start within {START_TIMEOUT} s; `tamq doctor` looks for the cause"
            )
