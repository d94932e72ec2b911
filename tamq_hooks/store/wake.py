"""Wake-ups, over FIFOs. They only say "look again", so losing one loses no message."""

import errno
import os
import select
from contextlib import suppress

from tamq_hooks.store import error_log, files


def poke(path: str, line: bytes = b"\n") -> bool:
    """Write to a FIFO without ever blocking. Returns whether anyone has it open for reading."""
    try:
        fd = os.open(path, os.O_WRONLY | os.O_NONBLOCK)
    except OSError as error:
        if error.errno not in (errno.ENXIO, errno.ENOENT):  # These two only say that nobody is listening.
            error_log.record("waking a listener", error)
        return False
    # The reader of a full FIFO has wake-ups enough, and one that has just left needs none.
    with error_log.logged("waking a listener", OSError), suppress(BlockingIOError, BrokenPipeError):
        os.write(fd, line)
    os.close(fd)
    return True


def listen(path: str) -> int:
    with suppress(FileExistsError):
        os.mkfifo(path, 0o600)
    return os.open(path, os.O_RDWR | os.O_NONBLOCK)  # As its own writer, the reader never sees end of file.


def drain(fd: int) -> bytes:
    with suppress(BlockingIOError):
        return os.read(fd, 65536)
    return b""


def poke_listeners(folder: str) -> None:
    for name in files.names(folder):
        if not name.startswith(".") and not poke(f"{folder}/{name}"):
            files.remove(f"{folder}/{name}")


def topics(folder: str) -> set[str]:
    """What the live listeners are waiting for."""
    named = (name for name in files.names(folder) if not name.startswith("."))
    return {name.partition(".")[0] for name in named if poke(f"{folder}/{name}", b"")}


class Listener:
    """Is woken after every change to the store. Open it before the first look, and none is missed."""

    def __init__(self, folder: str, topic: str) -> None:
        files.make_folder(folder)
        name = f"{topic}.{os.urandom(6).hex()}"
        self._path = f"{folder}/{name}"
        # Under its real name it must have a reader from the start, or it would be tidied away.
        self.fd = listen(f"{folder}/.{name}")
        os.rename(f"{folder}/.{name}", self._path)

    def wait(self, timeout: float | None) -> bool:
        """Block until something changes. False if the time ran out first."""
        ready, _, _ = select.select([self.fd], [], [], None if timeout is None else max(timeout, 0))
        return bool(ready and drain(self.fd))

    def __enter__(self) -> "Listener":
        return self

    def __exit__(self, *_: object) -> None:
        files.remove(self._path)
        os.close(self.fd)
