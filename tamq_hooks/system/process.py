"""Looks at the processes in a pane, and starts none to do so.

What every message needs comes straight from the kernel, through procfs.py or darwin.py: psutil knows no
foreground process group, and reads every process on the machine to find the children of one. The rest comes
from psutil, which is imported late because it costs a watcher 13 ms and 1 MiB.
"""

import os
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeVar

if TYPE_CHECKING:
    import psutil

_Fact = TypeVar("_Fact")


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
    import psutil

    return [Process(pid, *fields) for pid in psutil.pids() if (fields := _kernel.describe(pid))]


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
    return _ask(pid, lambda process: process.cwd()) or ""


def environment(pid: int) -> dict[str, str]:
    """The variables that the process started with."""
    return _ask(pid, lambda process: process.environ()) or {}


def open_files(pid: int) -> list[str]:
    """The paths of the regular files that the process has open."""
    return [file.path for file in _ask(pid, lambda process: process.open_files()) or ()]


def _ask(pid: int, question: Callable[["psutil.Process"], _Fact]) -> _Fact | None:
    """The answer is None for a process that has ended or is another user's. Neither is a fault."""
    import psutil

    try:
        return question(psutil.Process(pid))
    except psutil.Error:
        return None
