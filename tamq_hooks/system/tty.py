"""A pane's terminal device, seen from outside the pane."""

import fcntl
import io
import os
import select
import struct
import termios
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from tamq_hooks.store.error_log import logged

IS_MACOS = os.uname().sysname == "Darwin"
# The kernel holds this many bytes of unread input. tmux keeps the rest of a paste, which cannot be taken back.
INPUT_LIMIT = 1022 if IS_MACOS else 4095
# The kernel holds this many bytes of echo until tmux reads them, and drops the rest.
ECHO_LIMIT = 1024 if IS_MACOS else 4096
# A write of this many bytes to an idle terminal ends before the writer can be killed.
WRITE_LIMIT = 512 if IS_MACOS else 2048
# A read of this many bytes from the pane's pipe means that the pipe was full. On macOS it holds only 8 KB.
PIPE_IS_FULL = 6_000 if IS_MACOS else 48_000
# On macOS, marks.py cuts a write into pieces of at most this size. Each ends in this byte, which tmux ignores.
WRITE_PIECE, PIECE_END = 512, b"\x1e"


class Modes(NamedTuple):
    by_line: bool  # The kernel edits lines, and the program sees one only when it is finished.
    echoes: bool
    is_line_editor: bool  # The terminal is set up as readline and its kind do it.
    end_of_file: bytes  # This key hands over the unfinished line as it is.
    erase: bytes
    erase_line: bytes
    reprint: bytes  # This is empty if there is no such key.


class Tty:
    """Opened for each use: a pane's device changes when it is respawned, and its old name is soon reused."""

    def __init__(self, path: str) -> None:
        self.path = path

    def modes(self) -> Modes:
        with self._open() as device:
            input_flags, _, _, flags, _, _, keys = termios.tcgetattr(device)
        return Modes(
            by_line=bool(flags & termios.ICANON),
            echoes=bool(flags & termios.ECHO),
            is_line_editor=bool(flags & termios.ISIG and not input_flags & termios.ICRNL),
            end_of_file=keys[termios.VEOF],
            erase=keys[termios.VERASE],
            erase_line=keys[termios.VKILL],
            reprint=keys[termios.VREPRINT].strip(b"\0\xff") if flags & termios.IEXTEN else b"",
        )

    @contextmanager
    def handing_over_at(self, byte: bytes) -> Iterator[None]:
        """While this lasts, typing `byte` hands the unfinished line to the program, with that byte and no newline."""
        before = self._swap_end_of_line(byte)
        try:
            yield
        finally:
            self._swap_end_of_line(before, only_if=byte)

    def stop_handing_over_at(self, byte: bytes) -> None:
        """Undo a `handing_over_at` whose process was killed."""
        with self._open() as device:
            disabled = bytes([os.fpathconf(device.fileno(), "PC_VDISABLE")])
        self._swap_end_of_line(disabled, only_if=byte)

    def size(self) -> os.terminal_size:
        with self._open() as device:
            return os.get_terminal_size(device.fileno())

    def set_rows(self, rows: int) -> None:
        """The program in front is told as by a resize. The pane stays as it is."""
        columns = self.size().columns
        with self._open() as device:
            fcntl.ioctl(device, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

    def unread(self) -> int:
        """How many bytes of input the program could read right now."""
        with self._open() as device:
            return int(struct.unpack("i", fcntl.ioctl(device, termios.FIONREAD, b"\0" * 4))[0])

    def take_back(self) -> bytes:
        """Read the next piece of input. Either the program gets it or TAMQ does, never both."""
        with self._open() as device:
            return device.read(65536) or b""

    def discard_input(self) -> None:
        with self._open() as device, logged("discarding a pane's input", termios.error):
            termios.tcflush(device, termios.TCIFLUSH)

    def is_stopped(self) -> bool:
        """Whether output is stopped, as by Ctrl-S."""
        with self._open() as device:
            return not select.select([], [device], [], 0.1)[1]

    def write(self, data: bytes) -> None:
        """A blocking write. Linux keeps it whole. macOS does so only while its queue has room for a piece."""
        with self._open() as device:
            os.set_blocking(device.fileno(), True)
            done = 0
            while done < len(data):
                end = len(data)
                if IS_MACOS:
                    end = data.find(PIECE_END, done) + 1 or end
                    select.select([], [device], [])  # This returns once at most 256 bytes are queued.
                done += os.write(device.fileno(), data[done:end])

    def _swap_end_of_line(self, byte: bytes, only_if: bytes | None = None) -> bytes:
        with self._open() as device:
            settings: list[Any] = termios.tcgetattr(device)
            before: bytes = settings[-1][termios.VEOL]
            if only_if in (None, before):
                settings[-1][termios.VEOL] = byte
                termios.tcsetattr(device, termios.TCSANOW, settings)
        return before

    @contextmanager
    def _open(self) -> Iterator[io.FileIO]:
        with io.FileIO(os.open(self.path, os.O_RDWR | os.O_NOCTTY | os.O_NONBLOCK), "r+") as device:
            try:
                yield device
            except termios.error as error:
                raise OSError(*error.args) from None
