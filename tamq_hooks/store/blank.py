"""A file that a watcher makes ahead of its next message. To fill it is quicker than to make and sync a new one."""

import os
from contextlib import suppress

from tamq_hooks.store import files


class Blank:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._path: str | None = None
        with suppress(OSError):
            clear(folder)

    def prepare(self) -> None:
        if not self._path:
            path = f"{self._folder}/{os.urandom(6).hex()}"
            try:
                files.make_folder(self._folder)
                files.write(path, b"\n")  # so that it has its first block
                files.sync(path)
                self._path = path
            except OSError:
                _discard(path)

    def become(self, target: str, data: bytes) -> bool:
        """Turn into a synced file with this content. False if there is no blank, or that could not be done."""
        path, self._path = self._path, None
        if not path:
            return False
        try:
            with open(path, "r+b") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            os.rename(path, target)
        except OSError:
            _discard(path)
            return False
        return True


def clear(folder: str) -> None:
    """A crash may have left a blank with a message in it. Taking away one that is in use does no harm."""
    for name in files.names(folder):
        files.remove(f"{folder}/{name}")


def _discard(path: str) -> None:
    with suppress(OSError):
        os.unlink(path)
