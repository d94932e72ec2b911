"""Errors that TAMQ goes on after. `tamq doctor` shows them. The log is small, and holds no message text."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tamq_hooks.protocol.message import timestamp
from tamq_hooks.store import files
from tamq_hooks.store.paths import state_folder

_LARGEST = 16 * 1024  # Each of the log's two files holds about this many bytes.
_REPEAT_SECONDS = 3600  # An error that comes again within this time is not written again.


@contextmanager
def logged(doing: str, *errors: type[Exception]) -> Iterator[None]:
    """Like `suppress`, but the error is written down. `doing` names the work, like "updating the status line"."""
    try:
        yield
    except errors as error:
        record(doing, error)


def record(doing: str, error: Exception) -> None:
    log, now = path(), time.time()
    text = " ".join(f"{doing}: {_describe(error)}".split())[:300].encode(errors="replace")
    with suppress(OSError):  # There is nowhere left to report a log that cannot be written.
        content = files.read(log)
        before, repeat, _ = content.rpartition(b" %s\n" % text)
        if repeat and before.rpartition(b"\n")[2] > timestamp(now - _REPEAT_SECONDS).encode():
            return
        if len(content) > _LARGEST:
            os.replace(log, f"{log}.1")
        with suppress(FileExistsError):
            os.mkdir(os.path.dirname(log), 0o700)
        with open(files.create(log, os.O_WRONLY | os.O_APPEND), "ab") as file:
            file.write(b"%s %s\n" % (timestamp(now).encode(), text))


def path() -> str:
    return f"{state_folder()}/run/errors.log"


def lines() -> list[str]:
    """The newer file's entries, oldest first."""
    return files.read(path()).decode(errors="replace").splitlines()


def _describe(error: Exception) -> str:
    """An error's own text may quote a message, so only the system's errors are given in words."""
    if isinstance(error, OSError) and error.errno:
        folder = f" (in {os.path.dirname(str(error.filename))})" if error.filename else ""
        return os.strerror(error.errno) + folder  # File names vary, and would make each repeat look new.
    place, step = "", error.__traceback__
    while step:
        place, step = f" at {os.path.basename(step.tb_frame.f_code.co_filename)}:{step.tb_lineno}", step.tb_next
    return getattr(error, "sqlite_errorname", type(error).__name__) + place
