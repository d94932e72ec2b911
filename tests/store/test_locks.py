import fcntl
import threading
from contextlib import ExitStack

import pytest

from tamq_hooks.store import files


def test_a_lock_that_stays_taken_times_out(tmp_path):
    path = str(tmp_path / "lock")
    with files.locked(path), pytest.raises(BlockingIOError), files.locked(path, timeout=0.05):
        pass
    assert not files.is_locked(path)


def test_a_lock_that_was_waited_for_keeps_others_out(tmp_path):
    path, holder = str(tmp_path / "lock"), ExitStack()
    holder.enter_context(files.locked(path))
    threading.Timer(0.1, holder.close).start()
    with files.locked(path, timeout=30), pytest.raises(BlockingIOError), files.locked(path, wait=False):
        pass
    assert not files.is_locked(path)


def test_the_descriptor_holds_a_lock_that_was_waited_for(tmp_path):
    """A watcher hands it to its supervisor."""
    path, holder = str(tmp_path / "lock"), ExitStack()
    holder.enter_context(files.locked(path))
    threading.Timer(0.1, holder.close).start()
    with files.locked(path, timeout=30) as fd:
        fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)  # This raises if another descriptor has the lock.
