"""Builds sessions and windows from YAML. This is the only user of tmuxp.

tmuxp does not make the session itself, so that a new server gets the user's own locale and no shell is started.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import yaml

from tamq_hooks.errors import TamqError
from tamq_hooks.session import programs
from tamq_hooks.session.session_options import SESSION
from tamq_hooks.store.paths import bundled
from tamq_hooks.store.store import Store
from tamq_hooks.tmux import panes, sessions
from tamq_hooks.tmux.client import Tmux, TmuxError

Workspace = dict[str, Any]

PLACEHOLDER = "tamq-starting"  # This is also the window's name in tmuxp/session.yaml.


def add_windows(store: Store, tmux: Tmux, count: int) -> Iterator[str]:
    """Add windows to the managed session, which is made if need be. Yields the pane of each, which only waits.

    The caller starts each at once, so that its watcher comes up while the next window is being built.
    """
    workspace = read(bundled("tmuxp/session.yaml"))
    workspace["windows"] = [{**workspace["windows"][0]} for _ in range(count)]
    before = [pane for pane in panes.all_panes(tmux) if pane.session_name == SESSION]
    session = before[0].session if before else sessions.create(tmux, SESSION, PLACEHOLDER, programs.locations(store))
    # The user's shell may be slow to start, and need not take -c.
    tmux.source([sessions.set_option(session, "default-shell", "/bin/sh")])
    try:
        with _using_tmuxp():
            builder, built = _builder(tmux, workspace, session)
            windows = builder.iter_create_windows(built, append=bool(before))
        for _ in range(count):
            with _using_tmuxp():
                window = next(windows)[0]
            # tmuxp would list every window before each further one, only to learn that it is not the first.
            builder.first_window_pass = lambda *_: False
            yield window.pane_id
    finally:
        tmux.source([sessions.set_option(session, "default-shell", None)])
    for left_by_a_killed_start in (pane for pane in before if pane.window_name == PLACEHOLDER):
        tmux.source([panes.kill(left_by_a_killed_start.id)])


def load_profile(store: Store, tmux: Tmux, path: str) -> str:
    """Build a user's workspace as `tmuxp load -d` would, or add the windows that its session lacks. Returns its id."""
    from tmuxp.workspace import loader

    with _profile_errors(path):
        workspace = loader.expand(read(path), cwd=os.path.dirname(os.path.abspath(path)))
    name = workspace["session_name"]
    if existing := [pane for pane in panes.all_panes(tmux) if pane.session_name == name]:
        present = {None, *(pane.window_name for pane in existing), *panes.managed(tmux)}
        workspace.pop("before_script", None)  # If that script failed, tmuxp would kill the session.
        with _profile_errors(path):
            workspace["windows"] = [w for w in workspace["windows"] if w.get("window_name") not in present]
            if workspace["windows"]:
                _build(tmux, workspace, existing[0].session, append=True)
        return existing[0].session
    session = sessions.create(tmux, name, PLACEHOLDER, programs.locations(store))
    try:
        with _profile_errors(path):
            _build(tmux, workspace, session, append=False)
    except TamqError:
        with suppress(TmuxError):  # tmuxp ends the session itself if its before_script fails.
            tmux.source([sessions.kill(session)])
        raise
    return session


def read(path: str) -> Workspace:
    try:
        workspace = yaml.safe_load(Path(path).read_bytes())
    except (yaml.YAMLError, ValueError) as error:
        raise TamqError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    if not (isinstance(workspace, dict) and workspace.get("session_name") and workspace.get("windows")):
        raise TamqError(f"{path} needs a `session_name` and `windows`; see {bundled('tmuxp/shells.yaml')}")
    return workspace


def _build(tmux: Tmux, workspace: Workspace, session: str, append: bool) -> None:
    with _using_tmuxp():
        builder, built = _builder(tmux, workspace, session)
        builder.build(built, append=append)


def _builder(tmux: Tmux, workspace: Workspace, session: str) -> tuple[Any, Any]:
    from libtmux import Server, Session
    from tmuxp.workspace import loader
    from tmuxp.workspace.builder import WorkspaceBuilder

    server = Server(socket_path=tmux.socket_path())
    builder = WorkspaceBuilder(session_config=loader.trickle(workspace), server=server)
    return builder, Session.from_session_id(server, session)


@contextmanager
def _using_tmuxp() -> Iterator[None]:
    from libtmux.exc import LibTmuxException

    locale = os.environ.get("LC_ALL")
    os.environ["LC_ALL"] = "C.UTF-8"  # In other locales, tmux garbles the separator that libtmux splits on.
    try:
        yield
    except LibTmuxException as error:
        raise TamqError(f"tmuxp could not build the session: {error}") from None
    finally:
        os.environ.pop("LC_ALL")
        os.environ.update({} if locale is None else {"LC_ALL": locale})


@contextmanager
def _profile_errors(path: str) -> Iterator[None]:
    """tmuxp does not check a workspace; a wrong value fails wherever it is first used."""
    try:
        yield
    except (TamqError, OSError):
        raise
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise TamqError(
            f"tmuxp cannot use {path} ({cause}); check its keys, and quote names like 'no' or '1.10'"
        ) from None
