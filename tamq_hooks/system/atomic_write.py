"""Finishes a write even if the process that wanted it is killed halfway."""

import errno
import os
from collections.abc import Callable


def in_child(write: Callable[[], object]) -> None:
    """The child inherits the watcher's paste lock, so the next watcher waits for it too."""
    if not (child := os.fork()):
        code = errno.EIO
        try:
            write()
            code = 0
        finally:
            os._exit(code)
    if os.waitpid(child, 0)[1]:
        raise OSError(errno.EIO, "the pane's terminal did not take a write")
