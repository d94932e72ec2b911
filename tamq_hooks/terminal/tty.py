"""A pane's terminal device, seen from outside the pane."""

import fcntl
import io
import os
import select
import struct
import termios
from contextlib import suppress
from typing import NamedTuple


class Modes(NamedTuple):
    by_line: bool  # the kernel edits lines, and the program sees one only when it is finished
    echoes: bool
    is_line_editor: bool  # set up as readline and its kind do
    end_of_file: bytes  # this key hands over the unfinished line as it is
    erase: bytes
    erase_line: bytes
    reprint: bytes  # empty if there is no such key


class Tty:
    """Opened for each use: a pane's device changes when it is respawned, and its old name is soon reused."""

    def __init__(self, path: str) -> None:
        self.path = path

    def modes(self) -> Modes:
        with self._open() as device:
            try:
                input_flags, _, _, flags, _, _, keys = termios.tcgetattr(device)
            except termios.error as error:
                raise OSError(*error.args) from None
        return Modes(
            by_line=bool(flags & termios.ICANON),
            echoes=bool(flags & termios.ECHO),
            is_line_editor=bool(flags & termios.ISIG and not input_flags & termios.ICRNL),
            end_of_file=keys[termios.VEOF],
            erase=keys[termios.VERASE],
            erase_line=keys[termios.VKILL],
            reprint=keys[termios.VREPRINT].strip(b"\0\xff") if flags & termios.IEXTEN else b"",
        )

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
        """Read the next piece of input ourselves. Either the program gets it or we do, never both."""
        with self._open() as device:
            return device.read(65536) or b""

    def discard_input(self) -> None:
        with self._open() as device, suppress(termios.error):
            termios.tcflush(device, termios.TCIFLUSH)

    def is_stopped(self) -> bool:
        """Whether output is stopped, as by Ctrl-S."""
        with self._open() as device:
            return not select.select([], [device], [], 0.1)[1]

    def write(self, data: bytes) -> None:
        """One blocking write, which the kernel does not mix with the program's own."""
        with self._open() as device:
            os.set_blocking(device.fileno(), True)
            while data:
                data = data[os.write(device.fileno(), data) :]

    def _open(self) -> io.FileIO:
        return io.FileIO(os.open(self.path, os.O_RDWR | os.O_NOCTTY | os.O_NONBLOCK), "r+")
