"""`tamq pane`: the pane that this process runs in becomes a repo's own."""

import os
from typing import NoReturn

from tamq_hooks.errors import TamqError
from tamq_hooks.protocol.envelope import visible
from tamq_hooks.session import guide, pane_setup, programs, watchers
from tamq_hooks.session.repos import Repo
from tamq_hooks.store.store import Store
from tamq_hooks.tmux import panes
from tamq_hooks.tmux.client import Tmux
from tamq_hooks.tmux.options import PaneOption


def own_pane() -> str:
    if not (pane := os.environ.get("TMUX_PANE")):
        raise TamqError("`tamq pane` runs inside a tmux pane; from outside, `tamq REPO` starts a window")
    return pane


def start_managed(store: Store, tmux: Tmux, repo: Repo, options: pane_setup.WindowOptions) -> NoReturn:
    """Once the pane is watched, this process becomes its command and then its shell."""
    pane, server = own_pane(), tmux.server_pid()
    with pane_setup.start_lock(store):
        for other in panes.managed(tmux).values():
            if (other.repo == repo.slug) != (other.id == pane) and not other.dead:
                raise TamqError(
                    f"pane {other.id} already belongs to {other.repo}; a repo has one pane, and a pane one repo"
                )
            if other.repo == repo.slug and other.dead:
                tmux.source([panes.kill(other.id)])
        watchers.check_not_watched_elsewhere(store, repo.slug, server, pane)
        pipe = [] if watchers.is_watching(store.endpoint(repo.slug), server, pane) else [panes.pipe(pane)]
        tmux.source([*pane_setup.set_options(store, tmux, pane, repo.slug, options), *pipe])
        pane_setup.prepare_server(tmux)
    store.endpoint(repo.slug).wake("reload")
    watchers.wait_until_watched(store, server, {repo.slug: pane})
    programs.put_tamq_on_path(store)
    os.environ.update(guide.environment(store, repo, options.command or ""))
    _launch(tmux, repo.folder, options.command)


def start_side(store: Store, tmux: Tmux, repo: Repo, command: str | None) -> NoReturn:
    """This pane stays an ordinary one, in the repo's folder."""
    programs.put_tamq_on_path(store)
    tmux.source([panes.set_option(own_pane(), PaneOption.SIDE, "1")])
    _launch(tmux, repo.folder, command)


def stay_open(error: str) -> None:
    """If `tamq pane` is all that its pane runs, ending would close the pane and take the error with it."""
    if os.environ.get("TMUX_PANE") and os.getpgrp() == os.getsid(0) and os.isatty(0):
        tmux = Tmux()
        tmux.source([panes.set_option(own_pane(), PaneOption.ERROR, visible(error))])
        _launch(tmux, ".", None)


def _launch(tmux: Tmux, folder: str, command: str | None) -> NoReturn:
    pane_setup.replace_process(pane_setup.launcher(folder, command or "", pane_setup.users_shell(tmux)))
