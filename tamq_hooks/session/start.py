"""Starts repos' windows. A start can be repeated: it adds what is missing and repairs what is broken."""

from contextlib import suppress
from pathlib import Path

from tamq_hooks import agents
from tamq_hooks.errors import TamqError
from tamq_hooks.protocol.message import Mode
from tamq_hooks.session import layout, pane_setup, programs, watchers
from tamq_hooks.session.pane_setup import WindowOptions
from tamq_hooks.session.repos import Repo
from tamq_hooks.session.session_options import SESSION
from tamq_hooks.status import control
from tamq_hooks.store.settings import Settings
from tamq_hooks.store.store import Store
from tamq_hooks.system import process
from tamq_hooks.tmux import panes
from tamq_hooks.tmux.client import Command, Tmux, TmuxError
from tamq_hooks.tmux.options import PaneOption
from tamq_hooks.tmux.panes import Pane


def start(
    store: Store, tmux: Tmux, repos: list[Repo], options: WindowOptions, settings: Settings
) -> tuple[str, list[str]]:
    """Returns, once all are watched, the first repo's pane and the repos whose windows were adopted."""
    programs.put_tamq_on_path(store)
    for_new = options.with_defaults(settings)
    with pane_setup.start_lock(store):
        existing, server = panes.managed(tmux), 0
        with suppress(TmuxError):  # The first start finds no server.
            server = tmux.server_pid()
        for slug, _ in repos:
            watchers.check_not_watched_elsewhere(store, slug, server, existing[slug].id if slug in existing else None)
        kept = {repo: existing[repo.slug] for repo in repos if repo.slug in existing}
        adopted = _restored_panes(tmux, [repo for repo in repos if repo not in kept])
        every = {repo.slug: pane.id for repo, pane in kept.items()} | adopted
        if new := [repo for repo in repos if repo.slug not in every]:
            every |= _open_windows(store, tmux, new, for_new)
        server = tmux.server_pid()
        _apply_flags(store, tmux, list(kept.values()), options)
        commands: list[Command] = []
        for slug, pane in adopted.items():
            commands += [*pane_setup.set_options(store, tmux, pane, slug, for_new), panes.pipe(pane)]
        for repo, old in kept.items():
            commands += _repairs(store, tmux, server, repo, old, options.command)
        tmux.source(commands)
        pane_setup.prepare_server(tmux)
        watchers.wait_until_watched(store, server, every)
        for repo in kept:
            store.endpoint(repo.slug).wake("reload")
    return every[repos[0].slug], list(adopted)


def start_profile(store: Store, tmux: Tmux, path: str, options: WindowOptions) -> str:
    """Returns the session's id, once each pane that runs `tamq pane` is watched."""
    programs.put_tamq_on_path(store)
    with pane_setup.start_lock(store):
        session = layout.load_profile(store, tmux, path)
    if not control.wait_until(store, lambda: all(panes.start_outcomes(tmux, session)), watchers.START_TIMEOUT):
        raise TamqError(f"a pane of {path} did not start within {watchers.START_TIMEOUT} s; look at it in tmux")
    if errors := [outcome for outcome in panes.start_outcomes(tmux, session) if outcome != panes.STARTED]:
        raise TamqError(f"{path}: {'; '.join(dict.fromkeys(errors))}")
    if ours := [pane for pane in panes.managed(tmux).values() if pane.session == session]:
        watchers.wait_until_watched(store, tmux.server_pid(), {pane.repo: pane.id for pane in ours})
    _apply_flags(store, tmux, ours, options)
    return session


def agents_without_mail(tmux: Tmux, slugs: list[str] | None) -> dict[str, str]:
    """For each of these repos, or of all, the agent that its command starts in `output` mode."""
    managed = {} if slugs == [] else panes.managed(tmux)
    muted = [pane for slug, pane in managed.items() if pane.mode == Mode.OUTPUT and (slugs is None or slug in slugs)]
    named = {pane.repo: agents.named_in(panes.option(tmux, pane.id, PaneOption.COMMAND)) for pane in muted}
    return {slug: name for slug, name in named.items() if name}


def _open_windows(store: Store, tmux: Tmux, repos: list[Repo], options: WindowOptions) -> dict[str, str]:
    made, shell, server = {}, None, 0
    for repo, pane in zip(repos, layout.add_windows(store, tmux, len(repos)), strict=True):
        if shell is None:  # Before the first window there may be no server to ask.
            shell, server = pane_setup.users_shell(tmux), tmux.server_pid()
        settings = pane_setup.set_options(store, tmux, pane, repo.slug, options)
        respawn = pane_setup.respawn(store, server, pane, repo, options.command or "", shell)
        tmux.source([panes.rename_window(pane, repo.slug), *settings, respawn, panes.pipe(pane)])
        made[repo.slug] = pane
    return made


def _apply_flags(store: Store, tmux: Tmux, targets: list[Pane], options: WindowOptions) -> None:
    for setting, value in (("mode", options.mode), ("policy", options.policy)):
        if value and targets:
            control.change_and_wait(store, tmux, targets, setting, value)


def _repairs(store: Store, tmux: Tmux, server: int, repo: Repo, pane: Pane, command: str | None) -> list[Command]:
    commands: list[Command] = []
    if pane.dead:
        command = command or panes.option(tmux, pane.id, PaneOption.COMMAND)
        commands.append(pane_setup.respawn(store, server, pane.id, repo, command, pane_setup.users_shell(tmux)))
    if not watchers.is_watching(store.endpoint(repo.slug), server, pane.id):
        commands.append(panes.pipe(pane.id))
    options = WindowOptions(command if pane.dead else None)
    return [*pane_setup.set_options(store, tmux, pane.id, repo.slug, options), *commands] if commands else []


def _restored_panes(tmux: Tmux, repos: list[Repo]) -> dict[str, str]:
    """tmux-resurrect brings windows back without their options, so they are known by their name and folder."""
    every = [pane for pane in panes.all_panes(tmux) if pane.session_name == SESSION]
    managed_windows = {pane.window for pane in every if pane.repo}
    found = {}
    for slug, folder in repos:
        named = [pane for pane in every if pane.window_name == slug and pane.window not in managed_windows]
        current = process.folder(named[0].pid) if len(named) == 1 else ""
        if current and Path(current).resolve().is_relative_to(Path(folder).resolve()):
            found[slug] = named[0].id
        elif named:
            why = "is not in that repo's folder" if len(named) == 1 else "has more than one pane"
            raise TamqError(
                f"session {SESSION} has a window called {slug} that TAMQ did not start and that {why}; "
                f"rename it, close it with `tmux kill-window -t {named[0].window}`, or run `tamq pane` in it"
            )
    return found
