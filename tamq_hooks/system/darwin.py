"""Facts about processes on macOS, from sysctl and libproc. See `process.Kernel`.

libproc tells a foreground process group only to the process's own user, so `sudo` would vanish from its pane.
That record therefore comes from sysctl, which tells anyone.
"""

import ctypes
import os
import struct
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import psutil

_Fact = TypeVar("_Fact")

_KERN_PROC_PID = (1, 14, 1)  # CTL_KERN, KERN_PROC, KERN_PROC_PID
_PROC_PPID_ONLY, _PROC_PIDTASKINFO = 6, 4
_SSTOP, _SZOMB = 4, 5
# These are struct kinfo_proc (sys/sysctl.h) and struct proc_taskinfo (sys/proc_info.h), on both 64-bit processors.
_KINFO_PROC = struct.Struct("=qi24xb206x17s300xii8xi68x")
_TASK_INFO = struct.Struct("=88xi4x")


class _KinfoProc(NamedTuple):
    start_seconds: int
    start_microseconds: int
    state: int
    command: bytes
    parent: int
    group: int
    front_group: int


class Darwin:
    def __init__(self) -> None:
        self._system = ctypes.CDLL("/usr/lib/libSystem.B.dylib")  # libproc is a part of this library.

    def describe(self, pid: int) -> tuple[int, int, int, bool, tuple[str, ...]] | None:
        if not (record := self._record(pid)):
            return None
        argv = tuple(_ask(pid, lambda process: process.cmdline()) or ())
        asleep = record.state != _SSTOP and self._running_threads(pid) == 0
        name = os.fsdecode(record.command.partition(b"\0")[0])
        return record.parent, record.group, record.front_group, asleep, argv or (name,)

    def children(self, pid: int) -> list[int]:
        room = 256
        while True:
            pids = (ctypes.c_int * room)()
            size = self._system.proc_listpids(_PROC_PPID_ONLY, pid, pids, ctypes.sizeof(pids))
            if size < ctypes.sizeof(pids):
                return pids[: size // ctypes.sizeof(ctypes.c_int)][::-1]  # The kernel lists the youngest first.
            room *= 8

    def started(self, pid: int) -> float | None:
        record = self._record(pid)
        return record.start_seconds + record.start_microseconds / 1e6 if record else None

    def may_be_reading(self, pid: int) -> bool:
        """macOS does not say what a process waits for, so only a stopped one is known not to read."""
        record = self._record(pid)
        return not record or record.state != _SSTOP

    def pids(self) -> list[int]:
        return psutil.pids()

    def folder(self, pid: int) -> str:
        return _ask(pid, lambda process: process.cwd()) or ""

    def environment(self, pid: int) -> dict[str, str]:
        return _ask(pid, lambda process: process.environ()) or {}

    def open_files(self, pid: int) -> list[str]:
        return [file.path for file in _ask(pid, lambda process: process.open_files()) or ()]

    def executable(self, pid: int) -> str:
        return _ask(pid, lambda process: process.exe()) or ""

    def terminal(self, pid: int) -> str:
        return _ask(pid, lambda process: process.terminal()) or ""

    def is_namespaced(self, pid: int) -> bool:
        return False

    def _record(self, pid: int) -> _KinfoProc | None:
        name = (ctypes.c_int * 4)(*_KERN_PROC_PID, pid)
        buffer, size = ctypes.create_string_buffer(_KINFO_PROC.size), ctypes.c_size_t(_KINFO_PROC.size)
        failed = self._system.sysctl(name, len(name), buffer, ctypes.pointer(size), None, ctypes.c_size_t(0))
        # Process 0 is the kernel. An id that nobody has gives success and no bytes.
        if failed or pid <= 0 or size.value != _KINFO_PROC.size:
            return None
        record = _KinfoProc(*_KINFO_PROC.unpack(buffer.raw))
        return None if record.state == _SZOMB else record

    def _running_threads(self, pid: int) -> int | None:
        """A process's own state says "runnable" even while it sleeps. The count is None for another user's."""
        buffer = ctypes.create_string_buffer(_TASK_INFO.size)
        size = self._system.proc_pidinfo(pid, _PROC_PIDTASKINFO, ctypes.c_uint64(0), buffer, len(buffer))
        return int(_TASK_INFO.unpack(buffer.raw)[0]) if size == len(buffer) else None


def _ask(pid: int, question: Callable[[psutil.Process], _Fact]) -> _Fact | None:
    try:
        return question(psutil.Process(pid))
    except (psutil.Error, OSError):  # The process is another user's, or is amid an exec or its exit.
        return None
