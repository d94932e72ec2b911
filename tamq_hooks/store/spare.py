"""A file that is made ahead of a watcher's next message, since filling one is quicker than making and syncing one."""

import io
import os

from tamq_hooks.store import files
from tamq_hooks.store.error_log import logged


class SpareFile:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._file: io.FileIO | None = None
        with logged("removing old spare files", OSError):
            clear(folder)

    def prepare(self) -> None:
        if not self._file:
            path = f"{self._folder}/{os.urandom(6).hex()}"
            try:
                files.make_folder(self._folder)
                files.write(path, b"\n")  # This gives the file its first block now.
                files.sync(path)
                self._file = io.FileIO(path, "r+")
            except OSError:
                _discard(path)

    def become(self, target: str, data: bytes) -> bool:
        """Turn into a synced file with this content. False if none was prepared, or that could not be done."""
        file, self._file = self._file, None
        if not file:
            return False
        with logged("filling a spare file", OSError), file:
            if file.write(data) == len(data):
                files.sync_fd(file.fileno())
                os.rename(file.name, target)
                return True
        _discard(file.name)
        return False


def clear(folder: str) -> None:
    """A crash may have left a spare file with a message in it. Removing one that is in use does no harm."""
    for name in files.names(folder):
        files.remove(f"{folder}/{name}")


def _discard(path: str) -> None:
    with logged("removing a spare file", OSError):
        files.remove(path)
