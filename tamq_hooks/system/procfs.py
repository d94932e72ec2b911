"""Facts about processes on Linux, read from /proc. See `process.Kernel`."""

import os
import re
import time
from contextlib import suppress

_LISTS_CHILDREN = os.path.exists(f"/proc/self/task/{os.getpid()}/children")  # A kernel can be built without this.
# The kernel parks a process in these functions when it waits for something other than its terminal.
_NOT_READING = re.compile(r"nanosleep|^do_wait|pipe_(read|wait)|sigsuspend|sigtimedwait|pause|signal_stop")


def describe(pid: int) -> tuple[int, int, int, bool, tuple[str, ...]] | None:
    fields = _stat(pid)
    if not fields or fields[0] == "Z":
        return None
    argv = tuple(_read(pid, "cmdline").rstrip("\0").split("\0"))
    return int(fields[1]), int(fields[2]), int(fields[5]), fields[0] == "S", argv


def children(pid: int) -> list[int]:
    if _LISTS_CHILDREN:
        # A child is listed under the thread that started it. The folder has two links, and one for each thread.
        with suppress(OSError):  # The process has ended.
            threads = os.listdir(tasks) if os.stat(tasks := f"/proc/{pid}/task").st_nlink > 3 else [str(pid)]
            return [int(child) for thread in threads for child in _read(pid, f"task/{thread}/children").split()]
        return []
    return [other for other in pids() if _stat(other)[1:2] == [str(pid)]]


def started(pid: int) -> float | None:
    """psutil adds the boot time in whole seconds, so it can be a second early, and an agent's past would count."""
    if not (fields := _stat(pid)):
        return None
    return time.time() - time.clock_gettime(time.CLOCK_BOOTTIME) + int(fields[19]) / os.sysconf("SC_CLK_TCK")


def may_be_reading(pid: int) -> bool:
    with suppress(OSError):  # The process has ended.
        if len(os.listdir(f"/proc/{pid}/task")) == 1:
            return not _NOT_READING.search(_read(pid, "wchan"))
    return True


def pids() -> list[int]:
    return [int(name) for name in os.listdir("/proc") if name.isdigit()]


def folder(pid: int) -> str:
    return _link(pid, "cwd")


def environment(pid: int) -> dict[str, str]:
    pairs = (entry.partition("=") for entry in _read(pid, "environ").split("\0"))
    return {name: value for name, equals, value in pairs if name and equals}


def open_files(pid: int) -> list[str]:
    with suppress(OSError):  # The process has ended, or is another user's.
        return [path for fd in os.listdir(f"/proc/{pid}/fd") if (path := _link(pid, f"fd/{fd}")).startswith("/")]
    return []


def executable(pid: int) -> str:
    return _link(pid, "exe")


def terminal(pid: int) -> str:
    """The device's own name may be of another mount namespace, and is soon reused."""
    return f"/proc/{pid}/fd/0" if _link(pid, "fd/0").startswith("/dev/pts/") else ""


def is_namespaced(pid: int) -> bool:
    return bool(re.search(r"(?m)^NSpid:\t\d+\t\d", _read(pid, "status")))


def _link(pid: int, name: str) -> str:
    """The path is empty if the process has ended, or is another user's."""
    with suppress(OSError):
        return os.readlink(f"/proc/{pid}/{name}").removesuffix(" (deleted)")
    return ""


def _stat(pid: int) -> list[str]:
    """The fields after the command's name, which may itself hold spaces and brackets."""
    return _read(pid, "stat").rpartition(")")[2].split(None, 20)


def _read(pid: int, name: str) -> str:
    """The text is empty if the process has ended."""
    with suppress(OSError), open(f"/proc/{pid}/{name}", "rb", buffering=0) as file:
        return os.fsdecode(file.read())
    return ""
