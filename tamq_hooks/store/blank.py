"""A file that a watcher makes ahead of its next message. To fill it is quicker than to make and sync a new one."""

import io
import os

from tamq_hooks.store import files
from tamq_hooks.store.error_log import logged


class Blank:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._file: io.FileIO | None = None
        with logged("removing old blank files", OSError):
            clear(folder)

    def prepare(self) -> None:
        if not self._file:
            path = f"{self._folder}/{os.urandom(6).hex()}"
            try:
                files.make_folder(self._folder)
                files.write(path, b"\n")  # so that it has its first block
                files.sync(path)
                self._file = io.FileIO(path, "r+")
            except OSError:
                _discard(path)

    def become(self, target: str, data: bytes) -> bool:
        """Turn into a synced file with this content. False if there is no blank, or that could not be done."""
        file, self._file = self._file, None
        if not file:
            return False
        with logged("filling a blank file", OSError), file:
            if file.write(data) == len(data):
                os.fsync(file.fileno())
                os.rename(file.name, target)
                return True
        _discard(file.name)
        return False


def clear(folder: str) -> None:
    """A crash may have left a blank with a message in it. Taking away one that is in use does no harm."""
    for name in files.names(folder):
        files.remove(f"{folder}/{name}")


def _discard(path: str) -> None:
    with logged("removing a blank file", OSError):
        files.remove(path)
