"""Stand-ins for macOS, written from xnu's source. None of this has been compared with a Mac."""

import ctypes
import os
import time
from contextlib import contextmanager
from ctypes import c_byte, c_char, c_int, c_long, c_short, c_void_p
from pathlib import Path

from tamq_hooks.system.tty import Modes


def structure(*groups):
    """A C structure from (type, names) pairs. ctypes works out the padding, as a check on TAMQ's own offsets."""
    fields = [(name, kind) for kind, names in groups for name in names.split()]
    return type("Structure", (ctypes.Structure,), {"_fields_": fields})


Timeval = structure((c_long, "sec"), (c_int, "usec"))
ExternProc = structure(
    *[(Timeval, "starttime"), (c_void_p, "vmspace sigacts"), (c_int, "flag"), (c_byte, "stat")],
    *[(c_int, "pid oppid dupfd"), (c_void_p, "user_stack exit_thread")],
    *[(c_int, "debugger sigwait estcpu cpticks pctcpu"), (c_void_p, "wchan wmesg"), (c_int, "swtime slptime")],
    *[(Timeval, "interval value rtime"), (c_long, "uticks sticks iticks"), (c_int, "traceflag"), (c_void_p, "tracep")],
    *[(c_int, "siglist"), (c_void_p, "textvp"), (c_int, "holdcnt sigmask sigignore sigcatch")],
    *[(c_byte, "priority usrpri nice"), (c_char * 17, "comm"), (c_void_p, "pgrp addr"), (c_short, "xstat acflag")],
    (c_void_p, "ru"),
)
Pcred = structure((c_char * 72, "lock"), (c_void_p, "ucred"), (c_int, "ruid svuid rgid svgid refcnt"))
Ucred = structure((c_int, "ref uid"), (c_short, "ngroups"), (c_int * 16, "groups"))
Vmspace = structure((c_int, "dummy"), (c_void_p, "dummy2"), (c_int * 5, "dummy3"), (c_void_p * 3, "dummy4"))
KinfoProc = structure(
    *[(ExternProc, "proc"), (c_void_p, "paddr sess"), (Pcred, "pcred"), (Ucred, "ucred"), (Vmspace, "vm")],
    *[(c_int, "ppid pgid"), (c_short, "jobc"), (c_int, "tdev tpgid"), (c_void_p, "tsess"), (c_char * 8, "wmesg")],
    *[(c_int, "xsize"), (c_short, "xrssize xccount xswrss"), (c_int, "flag"), (c_char * 12, "login")],
    (c_int * 4, "spare"),
)
TaskInfo = structure(
    (c_long, "virtual resident total_user total_system threads_user threads_system"),
    (c_int, "policy faults pageins cow_faults sent received mach unix csw threadnum numrunning priority"),
)


def stat(pid):
    try:
        head, _, tail = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")
    except OSError:
        return None
    return [head.partition(b"(")[2], *tail.split()] if head else None


class LibSystem:
    """sysctl and libproc, answered from /proc."""

    def __init__(self):
        self.other_users = set()

    def sysctl(self, name, length, buffer, size, new, new_size):
        assert (name[:3], length, new, new_size.value) == ([1, 14, 1], 4, None, 0)
        if not (fields := stat(name[3])):
            size.contents.value = 0
            return 0
        record = KinfoProc(ppid=int(fields[2]), pgid=int(fields[3]), tpgid=max(int(fields[6]), 0))
        record.proc.comm = fields[0][:16]
        record.proc.stat = {b"Z": 5, b"T": 4}.get(fields[1], 2)  # A sleeping process is "runnable" too.
        began = time.time() - time.clock_gettime(time.CLOCK_BOOTTIME) + int(fields[20]) / os.sysconf("SC_CLK_TCK")
        record.proc.starttime = Timeval(int(began), int(began % 1 * 1e6))
        buffer.raw, size.contents.value = bytes(record), ctypes.sizeof(record)
        return 0

    def proc_listpids(self, kind, parent, pids, size):
        assert kind == 6
        try:
            found = Path(f"/proc/{parent}/task/{parent}/children").read_text().split()[::-1][: size // 4]
        except OSError:
            return 0
        pids[: len(found)] = list(map(int, found))
        return 4 * len(found)

    def proc_pidinfo(self, pid, flavor, argument, buffer, size):
        assert flavor == 4
        if pid in self.other_users or size < ctypes.sizeof(TaskInfo) or not (fields := stat(pid)):
            return 0
        buffer.raw = bytes(TaskInfo(threadnum=1, numrunning=fields[1] == b"R", priority=31))
        return ctypes.sizeof(TaskInfo)


class Terminal:
    """A terminal in line mode, with the queues of bsd/kern/tty.c. It stands in for `Tty`."""

    MODES = Modes(True, True, False, b"\x04", b"\x7f", b"\x15", b"\x12")

    def __init__(self):
        self.line = self.ready = self.output = self.end_of_line = b""

    def type(self, keys):
        for key in (bytes([byte]) for byte in keys):
            if key == b"\x12":
                self.write(b"^R\r\n" + self.ready + self.line)
            elif len(self.line + self.ready) < 1024:
                self.line += key
                self.write(b"^D\b\b" if key == b"\x04" else key)
                if key in (b"\n", b"\x04", self.end_of_line):
                    self.line, self.ready = b"", self.ready + self.line

    def read_byte(self):
        """What `read(0, buffer, 1)` gives: None if it would block, and nothing at end of file."""
        byte, self.ready = self.ready[:1], self.ready[1:]
        return byte.replace(b"\x04", b"") if byte else None

    def write(self, data):
        self.output = (self.output + data)[:1024]

    def modes(self):
        return self.MODES

    def drain(self):
        data, self.output = self.output, b""
        return data

    def is_stopped(self):
        return False

    def discard_input(self):
        self.line = self.ready = b""

    @contextmanager
    def handing_over_at(self, byte):
        self.end_of_line = byte
        yield
        self.end_of_line = b""
