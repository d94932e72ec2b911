"""Which repo a command is run for."""

import os
from contextlib import suppress
from typing import TYPE_CHECKING

from tamq_hooks.errors import TamqError
from tamq_hooks.protocol.address import unknown
from tamq_hooks.store import registry
from tamq_hooks.store.store import Store

if TYPE_CHECKING:
    from tamq_hooks.store.history import History


def registered(slug: str, store: Store | None = None) -> str:
    """The slug, if gita knows it. With `store`, one that gita has forgotten but that has mail will do."""
    if slug in registry.repos() or (store and slug in (*store.repos_with_mail(), *store.repos_with_endpoint())):
        return slug
    if registry.wait_for_rewrite():
        return registered(slug, store)
    raise unknown("repo", slug, registry.repos(), "`gita ls` lists the slugs and `gita add PATH` adds one")


def on_record(slug: str, history: "History") -> str:
    """Like `registered`, but any repo that the ledger names will do."""
    return slug if slug.isprintable() and history.events(slug, limit=1) else registered(slug, history.store)


def pane_repo(store: Store, pane: str | None = None) -> str | None:
    """The repo of the pane that this process runs in, or of another pane of the same server."""
    pane = pane or os.environ.get("TMUX_PANE")
    server = os.environ.get("TMUX", "").rsplit(",", 2)[1:2]
    for repo in store.repos_with_endpoint() if pane else []:
        report = store.endpoint(repo).report()
        if report.pane == pane and [str(report.server)] == server:
            return repo
    return None


def folder_repo() -> str | None:
    with suppress(FileNotFoundError):
        return registry.repo_around(os.getcwd())
    return None


def own_repo(store: Store, flag: str) -> str:
    """The pane's repo, else the one around the working folder."""
    by_pane, by_folder = pane_repo(store), folder_repo()
    # Codex gives its commands the environment of whichever pane started its daemon.
    if by_pane and by_folder and by_pane != by_folder and not _same_folder(by_pane, by_folder):
        raise TamqError(f"this pane belongs to {by_pane} but this folder to {by_folder}; say which with {flag}")
    if repo := by_pane or by_folder:
        return repo
    raise TamqError(f"neither this pane nor this folder belongs to a repo that gita knows; name one with {flag}")


def _same_folder(first: str, second: str) -> bool:
    folders = registry.repos()
    return first in folders and os.path.realpath(folders[first]) == os.path.realpath(folders[second])


def peers(store: Store, repo: str) -> list[str]:
    """The other repos, and first those that have had a window."""
    started = set(store.repos_with_endpoint())
    return sorted(registry.repos().keys() - {repo}, key=lambda slug: (slug not in started, slug))
