"""Small file operations that the store builds on. Everything made here is owner-only."""

import errno
import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress


def make_folder(path: str, durable: bool = True) -> None:
    """Create a folder and its parents. Durable ones outlive a power cut."""
    if os.path.isdir(path):
        return
    parent = os.path.dirname(path)
    make_folder(parent, durable)
    with suppress(FileExistsError):
        os.mkdir(path, 0o700)
    if durable:
        sync(parent)


def create(path: str, flags: int = os.O_WRONLY | os.O_TRUNC) -> int:
    return os.open(path, flags | os.O_CREAT, 0o600)


def write(path: str, data: bytes) -> None:
    with open(create(path), "wb") as file:
        file.write(data)


def replace(path: str, data: bytes, durable: bool = False) -> None:
    """Readers see the old content or the new, never a mix."""
    temporary = f"{path}.{os.urandom(4).hex()}.tmp"
    try:
        write(temporary, data)
        if durable:
            sync(temporary)
        os.replace(temporary, path)
    except BaseException:
        remove(temporary)
        raise
    if durable:
        sync(os.path.dirname(path))


def read(path: str) -> bytes:
    """The content, or nothing if there is no such file."""
    with suppress(FileNotFoundError), open(path, "rb", buffering=0) as file:
        return file.read()
    return b""


def names(folder: str) -> list[str]:
    with suppress(FileNotFoundError, NotADirectoryError):
        return os.listdir(folder)
    return []


def remove(path: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)


def sync(path: str) -> None:
    """Make a file, or a folder's entries, durable."""
    fd = os.open(path, os.O_RDONLY)
    try:
        sync_fd(fd)
    finally:
        os.close(fd)


def sync_fd(fd: int) -> None:
    """On macOS, fsync leaves the data in the drive's cache, and only F_FULLFSYNC outlives a power cut."""
    if full_sync := getattr(fcntl, "F_FULLFSYNC", None):
        try:
            fcntl.fcntl(fd, full_sync)
            return
        except OSError as error:
            # Some file systems, such as network ones, do not have it. Any other error means that data may be lost.
            if error.errno not in (errno.ENOTSUP, errno.EOPNOTSUPP, errno.EINVAL, errno.ENOTTY):
                raise
    os.fsync(fd)


def version(path: str) -> tuple[int, int, int]:
    """A value that changes whenever the file does."""
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return 0, 0, 0
    return status.st_mtime_ns, status.st_size, status.st_ino


@contextmanager
def locked(path: str, wait: bool = True, timeout: float | None = None) -> Iterator[int]:
    """Hold a file's lock; raises BlockingIOError if `wait` is off or `timeout` passes.

    The descriptor that is yielded holds the lock, and the kernel frees it when its holder dies.
    """
    fd, end = create(path, os.O_RDWR), time.monotonic() + (timeout or 0)
    try:
        while True:
            try:
                fcntl.flock(fd, fcntl.LOCK_EX | (0 if wait and timeout is None else fcntl.LOCK_NB))
                break
            except BlockingIOError:
                if (left := end - time.monotonic()) <= 0:
                    raise
            # flock has no timeout, so filelock waits for the holder. Importing it takes longer than a whole send.
            from filelock import FileLock, Timeout

            with suppress(Timeout), FileLock(path, mode=0o600).acquire(left, poll_interval=0.005):
                pass
        yield fd
    finally:
        fcntl.flock(fd, fcntl.LOCK_UN)  # A child that another thread has forked meanwhile must not keep it.
        os.close(fd)


def is_locked(path: str) -> bool:
    """Two processes that ask this at once do not take each other for the holder."""
    try:
        with suppress(FileNotFoundError), open(path, "rb", buffering=0) as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    return False
