"""`tamq pane`: the pane that this process runs in becomes a repo's own."""

import os
import signal
from typing import NoReturn

from tamq_hooks.errors import TamqError
from tamq_hooks.protocol.envelope import visible
from tamq_hooks.session import enrol, programs
from tamq_hooks.session.enrol import Wishes
from tamq_hooks.session.repos import Repo
from tamq_hooks.session.start import one_at_a_time
from tamq_hooks.store.store import Store
from tamq_hooks.tmux import panes
from tamq_hooks.tmux.client import Tmux


def own_pane() -> str:
    if not (pane := os.environ.get("TMUX_PANE")):
        raise TamqError("`tamq pane` runs inside a tmux pane; from outside, `tamq REPO` starts a window")
    return pane


def join(store: Store, tmux: Tmux, repo: Repo, wishes: Wishes) -> NoReturn:
    """Once the pane is watched, this process becomes its command and then its shell."""
    pane, server = own_pane(), int(tmux.show("#{pid}"))
    with one_at_a_time(store):
        for other in panes.managed(tmux).values():
            if (other.repo == repo.slug) != (other.id == pane) and not other.dead:
                raise TamqError(
                    f"pane {other.id} already belongs to {other.repo}; a repo has one pane, and a pane one repo"
                )
            if other.repo == repo.slug and other.dead:
                tmux.run(["kill-pane", "-t", other.id])
        enrol.check_not_watched_elsewhere(store, repo.slug, server, pane)
        is_watched = enrol.is_watching(store.endpoint(repo.slug), server, pane)
        tmux.source([*enrol.options(store, tmux, pane, repo.slug, wishes), *([] if is_watched else [enrol.pipe(pane)])])
        enrol.prepare_server(tmux)
    store.endpoint(repo.slug).wake("reload")
    enrol.wait_until_watched(store, server, {repo.slug: pane})
    programs.put_tamq_on_path(store)
    become(enrol.launcher(repo, wishes.command or "", enrol.users_shell(tmux)))


def beside(store: Store, tmux: Tmux, repo: Repo, command: str) -> NoReturn:
    """This pane stays an ordinary one, in the repo's folder."""
    programs.put_tamq_on_path(store)
    tmux.run(["set-option", "-p", "-t", own_pane(), "@tamq_side", "1"])
    become(enrol.launcher(repo, command, enrol.users_shell(tmux)))


def stay_open(error: str) -> None:
    """If `tamq pane` is all that its pane runs, ending would close the pane and take the error with it."""
    if os.environ.get("TMUX_PANE") and os.getpgrp() == os.getsid(0) and os.isatty(0):
        tmux = Tmux()
        tmux.run(["set-option", "-p", "-t", own_pane(), "@tamq_error", visible(error)])
        become(enrol.launcher(Repo("", "."), "", enrol.users_shell(tmux)))


def become(argv: list[str]) -> NoReturn:
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(argv[0], argv)
