"""Kills a process just before one of the store's calls into the file system, with no help from the store."""

import os
import signal
import sys
import traceback

# A file object's `__exit__` is where its buffer reaches the disk.
CALLS = {"open", "write", "__exit__", "fsync", "rename", "replace", "unlink", "mkdir", "utime", "ftruncate"}
READERS = {"read", "load", "lines_from", "events_at", "poke"}


def is_step(frame, function):
    code = frame.f_code
    return function.__name__ in CALLS and "/tamq_hooks/store/" in code.co_filename and code.co_name not in READERS


def crashes(step, work):
    """Run `work` in a child that is killed before its `step`th call. False if it had fewer, and so finished."""
    if (child := os.fork()) == 0:
        left = [step]

        def count(frame, event, function):
            if event == "c_call" and is_step(frame, function):
                left[0] -= 1
                if not left[0]:
                    os.kill(os.getpid(), signal.SIGKILL)

        try:
            sys.setprofile(count)
            work()
            os._exit(0)
        finally:
            traceback.print_exc()
            os._exit(1)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, -signal.SIGKILL)
    return code != 0
