"""Looks at the processes in a pane: through /proc on Linux, through ps and lsof elsewhere."""

import os
import re
import time
from contextlib import suppress
from typing import NamedTuple

from tamq_hooks.terminal.spawn import output_of

HAS_PROC = os.path.exists(f"/proc/self/task/{os.getpid()}/children")

# Where the kernel parks a process that is waiting for something other than its terminal.
_NOT_READING = re.compile(r"nanosleep|^do_wait|pipe_(read|wait)|sigsuspend|sigtimedwait|pause|signal_stop")


class Process(NamedTuple):
    pid: int
    parent: int
    group: int
    front_group: int  # the foreground process group of its terminal
    asleep: bool
    argv: tuple[str, ...]

    @property
    def name(self) -> str:
        return os.path.basename(self.argv[0]).lstrip("-") if self.argv else ""


def family(root: int) -> tuple[Process, ...]:
    """A process and its descendants, parents first. Empty if it has ended."""
    table = None if HAS_PROC else _ps_table()
    found: list[Process] = []
    waiting = [root]
    for pid in waiting:
        process = _from_proc(pid) if table is None else table.get(pid)
        if process:
            found.append(process)
            waiting += children(pid) if table is None else [p.pid for p in table.values() if p.parent == pid]
    return tuple(found)


def everyone() -> list[Process]:
    """Every process on the machine. Slow: keep it off hot paths."""
    if not HAS_PROC:
        return list(_ps_table().values())
    return [process for name in os.listdir("/proc") if name.isdigit() and (process := _from_proc(int(name)))]


def children(pid: int) -> list[int]:
    """Linux only."""
    return [int(child) for child in _read(pid, f"task/{pid}/children").split()]


def may_be_reading(pid: int) -> bool:
    """False only if the process is known to be waiting for something other than input."""
    with suppress(OSError):
        if len(os.listdir(f"/proc/{pid}/task")) == 1:
            return not _NOT_READING.search(_read(pid, "wchan"))
    return True


def started(pid: int) -> float:
    """When the process began, in seconds since the epoch. Now, if it has ended."""
    if not HAS_PROC:
        elapsed = reversed(re.findall(r"\d+", output_of(["ps", "-o", "etime=", "-p", str(pid)])))
        return time.time() - sum(int(n) * unit for n, unit in zip(elapsed, (1, 60, 3600, 86400), strict=False))
    fields = _read(pid, "stat").rpartition(")")[2].split()
    age = time.clock_gettime(time.CLOCK_BOOTTIME) - int(fields[19]) / os.sysconf("SC_CLK_TCK") if fields else 0
    return time.time() - age


def folder(pid: int) -> str:
    """The working folder, or "" if the process has ended."""
    if not HAS_PROC:
        return next(iter(_lsof(pid, "-a", "-d", "cwd")), "")
    with suppress(OSError):
        return os.readlink(f"/proc/{pid}/cwd")
    return ""


def environment(pid: int) -> dict[str, str]:
    """The variables that the process started with."""
    if HAS_PROC:
        entries = _read(pid, "environ").split("\0")
    else:
        entries = re.split(r" (?=\w+=)", output_of(["ps", "eww", "-o", "command=", "-p", str(pid)]).strip())[1:]
    return {name: value for name, _, value in (entry.partition("=") for entry in entries) if name}


def open_files(pid: int) -> list[str]:
    if not HAS_PROC:
        return _lsof(pid)
    paths = []
    with suppress(OSError):
        for fd in os.listdir(f"/proc/{pid}/fd"):
            with suppress(OSError):
                paths.append(os.readlink(f"/proc/{pid}/fd/{fd}"))
    return paths


def _read(pid: int, name: str) -> str:
    with suppress(OSError), open(f"/proc/{pid}/{name}", "rb", buffering=0) as file:
        return os.fsdecode(file.read())
    return ""


def _from_proc(pid: int) -> Process | None:
    fields = _read(pid, "stat").rpartition(")")[2].split(None, 6)
    if not fields or fields[0] == "Z":
        return None
    argv = tuple(_read(pid, "cmdline").rstrip("\0").split("\0"))
    return Process(pid, int(fields[1]), int(fields[2]), int(fields[5]), fields[0] == "S", argv)


def _ps_table() -> dict[int, Process]:
    listing = output_of(["ps", "-Aww", *(f"-o{key}=" for key in ("pid", "ppid", "pgid", "tpgid", "stat", "args"))])
    return {
        int(pid): Process(int(pid), int(parent), int(group), int(front), state[0] in "SI", tuple(argv))
        for pid, parent, group, front, state, *argv in map(str.split, listing.splitlines())
        if state[0] != "Z"
    }


def _lsof(pid: int, *options: str) -> list[str]:
    return re.findall(r"(?m)^n(/.*)$", output_of(["lsof", "-Fn", "-p", str(pid), *options]))
