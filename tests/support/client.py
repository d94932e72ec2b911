"""A program on a pseudo-terminal, so that keys reach it as they do from a person."""

import fcntl
import os
import struct
import subprocess
import termios
import threading
import time
from contextlib import suppress


class Client:
    def __init__(self, argv, env, size=(80, 24), cwd=None):
        self.fd, slave = os.openpty()
        self.resize(*size)
        self.process = subprocess.Popen(
            argv,
            env=env,
            cwd=cwd,
            stdin=slave,
            stdout=slave,
            stderr=slave,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(slave)
        self.output = bytearray()
        self._drew = threading.Condition()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        with suppress(OSError):
            while data := os.read(self.fd, 65536):
                with self._drew:
                    self.output += data
                    self._drew.notify_all()

    def wait_for(self, drawn, start=0):
        with self._drew:
            assert self._drew.wait_for(lambda: drawn in self.output[start:], 60), self.text()[-2000:]

    def text(self):
        """All that was drawn so far, escapes included."""
        return self.output.decode(errors="replace")

    def burst(self, text):
        """Keys that arrive together, as over a slow link."""
        os.write(self.fd, text.encode())

    def type(self, text):
        """Keys one at a time. The pause is the pace of typing; it waits for nothing."""
        for key in text:
            self.burst(key)
            time.sleep(0.004)

    def paste(self, text, then=""):
        """As a terminal does it: in brackets if it was asked to."""
        is_bracketed = self.output.rfind(b"\x1b[?2004h") > self.output.rfind(b"\x1b[?2004l")
        self.burst((f"\x1b[200~{text}\x1b[201~" if is_bracketed else text) + then)

    def resize(self, columns, rows):
        fcntl.ioctl(self.fd, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

    def close(self):
        self.process.kill()
        self.process.wait()
        # A tmux server keeps the terminal open until it has seen its client go.
        self._reader.join(timeout=5)
        os.close(self.fd)
