"""Looks at the processes in a pane, and starts none to do so.

The facts come from the kernel, through procfs.py or darwin.py. psutil knows no foreground process group, reads
every process on the machine to find the children of one, and costs a watcher 1 MiB, so only macOS uses it.
"""

import os
import time
from typing import NamedTuple, Protocol


class Process(NamedTuple):
    pid: int
    parent: int
    group: int
    front_group: int  # This is the foreground process group of the process's terminal.
    asleep: bool
    argv: tuple[str, ...]

    @property
    def name(self) -> str:
        return os.path.basename(self.argv[0]).lstrip("-") if self.argv else ""


class Kernel(Protocol):
    def describe(self, pid: int) -> tuple[int, int, int, bool, tuple[str, ...]] | None:
        """The fields of `Process` after the id, or None if the process has ended."""

    def children(self, pid: int) -> list[int]: ...

    def started(self, pid: int) -> float | None: ...

    def may_be_reading(self, pid: int) -> bool: ...

    def pids(self) -> list[int]: ...

    def folder(self, pid: int) -> str: ...

    def environment(self, pid: int) -> dict[str, str]: ...

    def open_files(self, pid: int) -> list[str]: ...

    def executable(self, pid: int) -> str: ...

    def terminal(self, pid: int) -> str: ...

    def is_namespaced(self, pid: int) -> bool: ...


def _this_kernel() -> Kernel:
    if os.uname().sysname == "Darwin":
        from tamq_hooks.system.darwin import Darwin

        return Darwin()
    from tamq_hooks.system import procfs

    return procfs


_kernel = _this_kernel()


def family(root: int) -> tuple[Process, ...]:
    """A process and its descendants, parents first. Empty if it has ended."""
    found: list[Process] = []
    waiting = [root]
    for pid in waiting:
        if fields := _kernel.describe(pid):
            found.append(Process(pid, *fields))
            waiting += children(pid)
    return tuple(found)


def everyone() -> list[Process]:
    """Every process on the machine. This is too slow for a path that every message takes."""
    return [Process(pid, *fields) for pid in _kernel.pids() if (fields := _kernel.describe(pid))]


def children(pid: int) -> list[int]:
    return _kernel.children(pid)


def may_be_reading(pid: int) -> bool:
    """False only if the process is known to be waiting for something other than input."""
    return _kernel.may_be_reading(pid)


def started(pid: int) -> float:
    """When the process began, in seconds since the epoch and to 10 ms. Now, if it has ended."""
    return _kernel.started(pid) or time.time()


def folder(pid: int) -> str:
    """The working folder, or "" if the process has ended."""
    return _kernel.folder(pid)


def environment(pid: int) -> dict[str, str]:
    """The variables that the process started with."""
    return _kernel.environment(pid)


def open_files(pid: int) -> list[str]:
    """The paths of the files that the process has open."""
    return _kernel.open_files(pid)


def executable(pid: int) -> str:
    """The file that the process runs, with links resolved."""
    return _kernel.executable(pid)


def terminal(pid: int) -> str:
    """A path that opens the terminal which the process reads, or "" if it reads none."""
    return _kernel.terminal(pid)


def is_namespaced(pid: int) -> bool:
    """Whether the process knows itself by another id, in a pid namespace of its own."""
    return _kernel.is_namespaced(pid)
