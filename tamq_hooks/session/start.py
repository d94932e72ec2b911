"""Starts repos' windows. It can be repeated: it adds what is missing and mends what is broken."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from filelock import FileLock, Timeout

from tamq_hooks.errors import TamqError
from tamq_hooks.session import enrol, layout, programs
from tamq_hooks.session.enrol import Wishes
from tamq_hooks.session.repos import Repo
from tamq_hooks.status import control
from tamq_hooks.store import files, hook_key
from tamq_hooks.store.settings import Settings
from tamq_hooks.store.store import Store
from tamq_hooks.system import process
from tamq_hooks.tmux import panes
from tamq_hooks.tmux.client import Command, Tmux, TmuxError, literal
from tamq_hooks.tmux.panes import Pane

_LOCK_SECONDS = 120


def start(store: Store, tmux: Tmux, repos: list[Repo], wishes: Wishes, settings: Settings) -> tuple[str, list[str]]:
    """Returns, once all are watched, the first repo's pane and what the user should be told."""
    programs.put_tamq_on_path(store)
    for_new = wishes.for_new_window(settings)
    with one_at_a_time(store):
        existing, server = panes.managed(tmux), _server(tmux)
        for slug, _ in repos:
            enrol.check_not_watched_elsewhere(store, slug, server, existing[slug].id if slug in existing else None)
        restored = _restored(tmux, [repo for repo in repos if repo.slug not in existing])
        new = [repo for repo in repos if repo.slug not in existing and repo.slug not in restored]
        made = _open_windows(store, tmux, new, for_new) if new else {}
        server = _server(tmux)
        commands: list[Command] = []
        for slug, pane in restored.items():
            commands += [*enrol.options(store, tmux, pane, slug, for_new), enrol.pipe(pane)]
        kept = {repo: existing[repo.slug] for repo in repos if repo.slug in existing}
        _apply_flags(store, tmux, list(kept.values()), wishes)
        for repo, old in kept.items():
            commands += _mending(store, tmux, server, repo, old, wishes.command)
        tmux.source(commands)
        enrol.prepare_server(tmux)
        every = {repo.slug: made.get(repo) or restored.get(repo.slug) or kept[repo].id for repo in repos}
        enrol.wait_until_watched(store, server, every)
        for repo in kept:
            store.endpoint(repo.slug).wake("reload")
    more = "; start the command there yourself" if wishes.command else ""
    return every[repos[0].slug], [f"adopted the window that was already called {slug}{more}" for slug in restored]


def _open_windows(store: Store, tmux: Tmux, repos: list[Repo], wishes: Wishes) -> dict[Repo, str]:
    made, shell, server = {}, None, 0
    for repo, pane in zip(repos, layout.add_windows(store, tmux, len(repos)), strict=True):
        shell = shell or enrol.users_shell(tmux)  # only now is there sure to be a server to ask
        # The shell may print its first prompt before the watcher is up.
        hook_key.provide(store.root, server := server or _server(tmux), pane)
        rename = ["rename-window", "-t", pane, "--", literal(repo.slug)]
        options = enrol.options(store, tmux, pane, repo.slug, wishes)
        respawn = enrol.respawn(store, pane, repo, wishes.command or "", shell)
        tmux.source([rename, *options, respawn, enrol.pipe(pane)])
        made[repo] = pane
    return made


def start_profile(store: Store, tmux: Tmux, path: str, wishes: Wishes) -> str:
    """Returns the session's id, once each pane that runs `tamq pane` is watched."""
    programs.put_tamq_on_path(store)
    with one_at_a_time(store):
        session = layout.load_profile(store, tmux, path)

    def outcomes() -> list[str]:
        unless_starting = "#{?#{m:*tamq* pane *,#{pane_start_command}},,ok}"
        outcome = "#{?#{||:#{@tamq_enter},#{@tamq_side}},ok,#{?@tamq_error,#{@tamq_error}," + unless_starting + "}}"
        return tmux.run(["list-panes", "-s", "-t", session, "-F", outcome]).splitlines()

    if not enrol.wait(store, lambda: all(outcomes()), enrol.PATIENCE):
        raise TamqError(f"a pane of {path} did not start within {enrol.PATIENCE} s; look at it in tmux")
    if errors := [outcome for outcome in outcomes() if outcome != "ok"]:
        raise TamqError(f"{path}: {'; '.join(dict.fromkeys(errors))}")
    ours = [pane for pane in panes.managed(tmux).values() if pane.session == session]
    enrol.wait_until_watched(store, _server(tmux), {pane.repo: pane.id for pane in ours})
    _apply_flags(store, tmux, ours, wishes)
    return session


@contextmanager
def one_at_a_time(store: Store) -> Iterator[None]:
    files.make_folder(f"{store.root}/run")
    try:
        with FileLock(f"{store.root}/run/start.lock", timeout=_LOCK_SECONDS, mode=0o600):
            yield
    except Timeout:
        raise TamqError(f"another `tamq` has been starting windows for {_LOCK_SECONDS} s; end it first") from None


def _server(tmux: Tmux) -> int:
    with suppress(TmuxError):
        return int(tmux.show("#{pid}"))
    return 0


def _apply_flags(store: Store, tmux: Tmux, targets: list[Pane], wishes: Wishes) -> None:
    for setting, value in (("mode", wishes.mode), ("policy", wishes.policy)):
        if value and targets:
            control.change_and_wait(store, tmux, targets, setting, value)


def _mending(store: Store, tmux: Tmux, server: int, repo: Repo, pane: Pane, command: str | None) -> list[Command]:
    commands: list[Command] = []
    if pane.dead:
        hook_key.provide(store.root, server, pane.id)
        command = command or tmux.read(["show-options", "-pqv", "-t", pane.id, "@tamq_command"])
        commands.append(enrol.respawn(store, pane.id, repo, command, enrol.users_shell(tmux)))
    if not enrol.is_watching(store.endpoint(repo.slug), server, pane.id):
        commands.append(enrol.pipe(pane.id))
    wishes = Wishes(command if pane.dead else None)
    return [*enrol.options(store, tmux, pane.id, repo.slug, wishes), *commands] if commands else []


def _restored(tmux: Tmux, repos: list[Repo]) -> dict[str, str]:
    """The panes of windows that tmux-resurrect has brought back, without their options. A name is not enough."""
    every = [pane for pane in panes.all_panes(tmux) if pane.session_name == layout.SESSION]
    managed_windows = {pane.window for pane in every if pane.repo}
    found = {}
    for slug, folder in repos:
        named = [pane for pane in every if pane.window_name == slug and pane.window not in managed_windows]
        if len(named) == 1 and _is_inside(process.folder(named[0].pid), folder):
            found[slug] = named[0].id
        elif named:
            why = "is not in that repo's folder" if len(named) == 1 else "has more than one pane"
            raise TamqError(
                f"session {layout.SESSION} has a window called {slug} that TAMQ did not start and that {why}; "
                f"rename it, close it with `tmux kill-window -t {named[0].window}`, or run `tamq pane` in it"
            )
    return found


def _is_inside(path: str, folder: str) -> bool:
    return bool(path) and os.path.join(os.path.realpath(path), "").startswith(
        os.path.join(os.path.realpath(folder), "")
    )
