"""The shell commands by which tmux runs TAMQ. None relies on a PATH, a working folder or an active venv."""

import os
import shlex
import shutil
import sys

from tamq_hooks.store import files
from tamq_hooks.store.paths import LOCATING_VARIABLES, bin_folder, bundled
from tamq_hooks.store.store import Store
from tamq_hooks.tmux.client import Tmux
from tamq_hooks.tmux.options import PaneOption

# -E and -P keep a repo's own json.py or yaml.py from being imported.
_PYTHON = (sys.executable, "-E", "-P", "-X", "utf8", "-m")


def tamq(*arguments: str) -> str:
    return shlex.join([*_PYTHON, "tamq_hooks", *arguments])


def locations(store: Store) -> dict[str, str]:
    """The variables that lead to this process's state, settings and registry. Empty counts as unset."""
    given = {name: os.environ.get(name) for name in LOCATING_VARIABLES}
    found = {name: os.path.abspath(value) if value else "" for name, value in given.items()}
    return found | {"HOME": os.path.expanduser("~"), "TAMQ_STATE_DIR": store.root}


def for_pane(store: Store, tmux: Tmux, repo: str) -> dict[PaneOption, str]:
    """The pane options that the pipe, the bindings and the hooks take their commands from."""
    endpoint = store.endpoint(repo)
    exports = shlex.join(f"{name}={value}" for name, value in locations(store).items())
    watch = shlex.join([*_PYTHON, "tamq_hooks.handlers.watch", tmux.executable(), repo])
    fifo = shlex.quote(endpoint.fifo)
    return {
        PaneOption.WATCH: f"export {exports}; exec {watch}",
        PaneOption.ENTER: "exec " + shlex.join([sys.executable, "-IS", bundled("scripts/enter.py"), endpoint.folder]),
        # If this command printed or failed, tmux would cover the pane to say so.
        PaneOption.POKE: f"exec 2>/dev/null; test -p {fifo} && echo fed 1<>{fifo}; exit 0",
    }


def rewire(tmux: Tmux) -> str:
    command = [*_PYTHON, "tamq_hooks.handlers.rewire", tmux.executable(), tmux.socket_path()]
    return shlex.join(command) + " >/dev/null 2>&1; exit 0"


def put_tamq_on_path(store: Store) -> None:
    """Makes `tamq` work in the panes. tmux gives a new pane the PATH of the process that asked for it."""
    if shutil.which("tamq"):
        return
    folder = bin_folder(store.root)
    files.make_folder(folder)
    files.replace(f"{folder}/tamq", os.fsencode(f'#!/bin/sh\nexec {tamq()} "$@"\n'))
    os.chmod(f"{folder}/tamq", 0o700)
    os.environ["PATH"] = os.pathsep.join([*os.get_exec_path(), folder])
