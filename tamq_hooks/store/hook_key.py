"""The key with which a pane's shell signs its marks. The file exists only while the pane is watched.

The hooks in shell/ work out the same path from `$TMUX` and `$TMUX_PANE`.
"""

import os

from tamq_hooks.store import files


def provide(root: str, server: int, pane: str) -> bytes:
    """The pane's key, which is made if there is none."""
    path = _path(root, server, pane)
    if not (key := files.read(path).strip()):
        files.make_folder(os.path.dirname(path))
        files.replace(path, (key := os.urandom(16).hex().encode()) + b"\n")
    return key


def withdraw(root: str, server: int, pane: str) -> None:
    files.remove(_path(root, server, pane))


def _path(root: str, server: int, pane: str) -> str:
    return f"{root}/run/keys/{server}.{pane.removeprefix('%')}"
