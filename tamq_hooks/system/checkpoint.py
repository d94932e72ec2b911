"""Keeps a watcher's place in its pane's output across a kill, without storing that output in any file.

The memory is anonymous and shared with the supervisor. The kernel copies the pipe's bytes straight
into it, so there is no moment at which they exist only in the process that may be killed.
"""

import mmap
import os
import pickle

READ_SIZE = 65536
_STATE_SIZE = 32 << 20  # only the pages that are touched cost anything
_SLOT = READ_SIZE + _STATE_SIZE
_PRINTING = slice(-9, -1)


class Checkpoint:
    """Two slots, each a state and the bytes read since. One byte says which slot is in force."""

    def __init__(self) -> None:
        self._memory = mmap.mmap(-1, 2 * _SLOT + 9)
        self._unsaved = 0

    @property
    def printing(self) -> int:
        """The number of the write that shows the messages now claimed. Kept apart, so a print waits for no save."""
        return int.from_bytes(self._memory[_PRINTING])

    @printing.setter
    def printing(self, number: int) -> None:
        self._memory[_PRINTING] = number.to_bytes(8)

    def recover(self) -> tuple[object, bytes]:
        """The last state saved, or None, and what was read after it."""
        self._clear(1 - self._memory[-1], READ_SIZE)
        start = self._memory[-1] * _SLOT
        self._unsaved = READ_SIZE
        data = self._memory[start : start + READ_SIZE].rstrip(b"\0")  # terminals ignore NULs anyway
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
        self.printing = 0
        for slot in (0, 1):
            self._clear(slot, READ_SIZE + 1)

    def _clear(self, slot: int, size: int) -> None:
        self._memory[slot * _SLOT : slot * _SLOT + size] = bytes(size)
