"""Keeps a watcher's place in its pane's output across a kill, without storing that output in any file.

The memory belongs to no file, and the supervisor keeps it open. The kernel copies the pipe's bytes straight into it,
so there is no moment at which they exist only in the process that may be killed.
"""

import mmap
import os
import pickle
import struct
import sys
import time

READ_SIZE = 65536
_STATE_SIZE = 32 << 20  # Only the pages that are touched cost anything.
_SLOT = READ_SIZE + _STATE_SIZE
_CRASHES = struct.Struct("qd")  # how many there were in quick succession, and when the last one was
_SIZE = 2 * _SLOT + _CRASHES.size + 1


def shared_memory() -> int:
    if sys.platform == "linux":
        fd = os.memfd_create("tamq")
    else:
        from _posixshmem import shm_open, shm_unlink

        fd = shm_open(name := f"/tamq-{os.urandom(8).hex()}", os.O_CREAT | os.O_EXCL | os.O_RDWR, 0o600)
        shm_unlink(name)
    os.ftruncate(fd, _SIZE)
    return fd


class Checkpoint:
    """Two slots, each a state and the bytes read since. The last byte says which slot is in force."""

    def __init__(self, fd: int = -1) -> None:
        self._memory = mmap.mmap(fd, _SIZE)
        self._unsaved = 0

    def count_crash(self) -> int:
        count, last = _CRASHES.unpack_from(self._memory, 2 * _SLOT)
        count = count + 1 if time.monotonic() - last < 10 else 1
        _CRASHES.pack_into(self._memory, 2 * _SLOT, count, time.monotonic())
        return int(count)

    def recover(self) -> tuple[object, bytes]:
        """The last state saved, or None, and what was read after it."""
        self._clear(1 - self._memory[-1], READ_SIZE)
        start = self._memory[-1] * _SLOT
        self._unsaved = READ_SIZE
        data = self._memory[start : start + READ_SIZE].rstrip(b"\0")  # Terminals ignore NULs anyway.
        if not self._memory[start + READ_SIZE]:
            return None, data
        with memoryview(self._memory) as view:
            return pickle.loads(view[start + READ_SIZE : start + _SLOT]), data

    def read(self, fd: int) -> bytes:
        """Read from the pipe. Save before the next read."""
        start = self._memory[-1] * _SLOT
        with memoryview(self._memory) as view:
            self._unsaved = os.readv(fd, [view[start : start + READ_SIZE]])
        return self._memory[start : start + self._unsaved]

    def save(self, state: object) -> None:
        """Put a state in force that accounts for everything read so far."""
        old = self._memory[-1]
        data = pickle.dumps(state, pickle.HIGHEST_PROTOCOL)
        start = (1 - old) * _SLOT + READ_SIZE
        self._memory[start : start + len(data)] = data
        self._memory[-1] = 1 - old
        self._clear(old, self._unsaved)
        self._unsaved = 0

    def reset(self) -> None:
        for slot in (0, 1):
            self._clear(slot, READ_SIZE + 1)

    def _clear(self, slot: int, size: int) -> None:
        self._memory[slot * _SLOT : slot * _SLOT + size] = bytes(size)
