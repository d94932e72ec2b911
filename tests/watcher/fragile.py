"""The real watcher, with a fuse. Told a number N, it kills itself just before its Nth call that touches anything.

Write N to the file $HOME/fuse and send SIGUSR1; the file goes once the fuse is set. 0 takes the fuse out.
"""

import os
import signal
import sys
import threading
from pathlib import Path

from tamq_hooks.handlers import watch

FUSE = Path.home() / "fuse"
# `dumps` begins a checkpoint, `fork_exec` a call to tmux, and `waitpid` comes when that call has had its effect.
CALLS = {"readv", "dumps", "write", "fsync", "rename", "replace", "unlink", "utime", "fork", "fork_exec", "waitpid"}
left = 0


def count(frame, event, function):
    global left
    if event == "c_call" and function.__name__ in CALLS and left:
        left -= 1
        if not left:
            (FUSE.parent / "blown").write_text(f"{function.__name__} in {frame.f_back.f_code.co_name}")
            os.kill(os.getpid(), signal.SIGKILL)


def set_fuse(*_):
    global left
    left, steps = 0, int(FUSE.read_text())
    sys.setprofile(count)
    threading.setprofile(count)
    FUSE.unlink()
    left = steps


signal.signal(signal.SIGUSR1, set_fuse)
os.register_at_fork(after_in_child=lambda: sys.setprofile(None))
watch.main(*sys.argv[1:])
