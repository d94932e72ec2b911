"""Errors that TAMQ goes on after. `tamq doctor` shows them. The log is small, and holds no message text."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tamq_hooks.protocol.message import timestamp
from tamq_hooks.store import files
from tamq_hooks.store.paths import state_folder

_LARGEST = 32 * 1024  # bytes in each of the two files


@contextmanager
def logged(doing: str, *errors: type[Exception]) -> Iterator[None]:
    """Like `suppress`, but the error is written down. `doing` names the work, like "updating the status line"."""
    try:
        yield
    except errors as error:
        record(doing, error)


def record(doing: str, error: Exception) -> None:
    path = f"{state_folder()}/run/errors.log"
    line = f"{timestamp(time.time())} {doing}: {' '.join(str(error).split())[:200]}\n"
    with suppress(OSError):  # There is nowhere left to report a log that cannot be written.
        if files.version(path)[1] > _LARGEST:
            os.replace(path, f"{path}.1")
        with open(files.create(path, os.O_WRONLY | os.O_APPEND), "ab") as file:
            file.write(line.encode(errors="replace"))
