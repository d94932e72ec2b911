"""Runs a helper program and returns what it printed."""

import subprocess

TIMEOUT = 20


def run(argv: list[str], stdin: bytes = b"", keep_fds: tuple[int, ...] = ()) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(argv, input=stdin, capture_output=True, timeout=TIMEOUT, pass_fds=keep_fds, check=False)
