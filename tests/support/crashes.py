"""Kills a process just before one of the store's calls into the file system, with no help from the store."""

import mailbox
import os
import shutil
import signal
import sys
import traceback
from itertools import count

from tamq_hooks.store import repair
from tamq_hooks.store.store import Store
from tests.support import post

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


def at_each_step(world, scene, work):
    """Set the scene afresh and kill `work` one step later each time. Yields what `scene` returned."""
    for step in count(1):
        shutil.rmtree(world.state, ignore_errors=True)
        made = scene()
        crashed = crashes(step, lambda made=made: work(made))
        yield made
        assert_whole(world)
        if not crashed:
            assert step > 5
            return


def assert_whole(world):
    """The ledger agrees with the spool, and a look at every file finds nothing that the quick look missed."""
    known = {message.id: message.state for message in post.messages() if message.body}
    on_disk = [name.split(".")[1:3] for path in world.state.glob("spool/*") for name in mailbox.Maildir(path).keys()]  # noqa: SIM118
    assert sorted(on_disk) == sorted(map(list, known.items()))
    before = world.events()
    with repair.opened(Store()) as history:
        repair.refresh(history, thorough=True)
    assert world.events() == before
    accepted = [event["message_id"] for event in before if event["event"] == "message.accepted"]
    assert len(accepted) == len(set(accepted))
