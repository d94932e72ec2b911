"""Makes a pane a repo's own: its options, its program, and the server's bindings."""

import os
import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple, NoReturn

from tamq_hooks.errors import TamqError
from tamq_hooks.session import guide, programs, session_options
from tamq_hooks.session.repos import Repo
from tamq_hooks.store import files, hook_key, paths
from tamq_hooks.store.settings import Settings
from tamq_hooks.store.store import Store
from tamq_hooks.tmux import bindings, panes
from tamq_hooks.tmux.client import Command, Tmux
from tamq_hooks.tmux.options import PaneOption

_LOCK_TIMEOUT = 120
# These variables describe the caller's own terminal and shell; tmux sets them anew for the pane.
_NOT_PASSED_ON = frozenset(
    "TERM TERM_PROGRAM TERM_PROGRAM_VERSION TMUX TMUX_PANE PWD OLDPWD SHLVL _ COLUMNS LINES SHELL".split()
)


class WindowOptions(NamedTuple):
    """What the flags say. None leaves a window as it is, and gives a new one the default."""

    command: str | None = None
    mode: str | None = None
    policy: str | None = None

    def with_defaults(self, settings: Settings) -> "WindowOptions":
        return WindowOptions(self.command or "", self.mode or settings.mode, self.policy or settings.policy)


@contextmanager
def start_lock(store: Store) -> Iterator[None]:
    """Only one process at a time starts or ends windows, so that no repo gets two."""
    files.make_folder(os.path.dirname(path := paths.start_lock(store.root)))
    with ExitStack() as stack:
        try:
            stack.enter_context(files.locked(path, timeout=_LOCK_TIMEOUT))
        except BlockingIOError:
            raise TamqError(f"another `tamq` has been starting windows for {_LOCK_TIMEOUT} s; end it first") from None
        yield


def set_options(store: Store, tmux: Tmux, pane: str, repo: str, options: WindowOptions) -> list[Command]:
    values = {PaneOption.REPO: repo, PaneOption.ID: paths.folder_name(repo), **programs.for_pane(store, tmux, repo)}
    values |= {PaneOption[name.upper()]: value for name, value in options._asdict().items() if value is not None}
    return [panes.set_option(pane, name, value) for name, value in values.items()]


def respawn(store: Store, server: int, pane: str, repo: Repo, command: str, shell: list[str]) -> Command:
    """Starts the pane's program with the caller's environment. If `panes.pipe` is sent with it, no byte is missed."""
    hook_key.provide(store.root, server, pane)  # The shell may print its first prompt before the watcher is up.
    environment = {name: value for name, value in os.environ.items() if name not in _NOT_PASSED_ON}
    environment |= {"TAMQ_STATE_DIR": store.root, **guide.environment(store, repo, command)}
    return panes.respawn(pane, repo.folder, environment, launcher(repo.folder, command, shell))


def launcher(folder: str, command: str, shell: list[str]) -> list[str]:
    return ["/bin/sh", paths.bundled("scripts/pane.sh"), folder, command, *shell, paths.shell_hooks()]


def users_shell(tmux: Tmux) -> list[str]:
    """What a new window would run, as scripts/pane.sh takes it."""
    return [tmux.option("default-shell"), tmux.option("default-command")]


def prepare_server(tmux: Tmux) -> None:
    bindings.install(tmux, programs.rewire(tmux))
    session_options.install(tmux)


def replace_process(argv: list[str]) -> NoReturn:
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(argv[0], argv)
