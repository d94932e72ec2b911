"""Fixtures that tests of several rooms share."""

import os
import select
import threading
from contextlib import ExitStack, contextmanager

import pytest

from tamq_hooks.store import files, wake
from tamq_hooks.store.endpoint import Report
from tamq_hooks.store.store import Store
from tests.support.shells import SHELLS, use_shell


@pytest.fixture
def anyio_backend():
    return "asyncio"


@contextmanager
def answering(endpoint):
    """Empty a repo's FIFO, as a watcher does."""
    fd, done = wake.listen(endpoint.fifo), threading.Event()

    def drain():
        while not done.is_set() and select.select([fd], [], []):
            wake.drain(fd)

    (thread := threading.Thread(target=drain)).start()
    yield
    done.set()
    os.write(fd, b"\n")
    thread.join()
    os.close(fd)


@pytest.fixture
def watched(inside):
    """Makes a repo look watched, with this report, while nothing delivers its mail."""
    with ExitStack() as stack:

        def watch(repo, **report):
            endpoint = Store().endpoint(repo)
            files.make_folder(endpoint.folder)
            if not endpoint.has_watcher():
                stack.enter_context(files.locked(endpoint.watcher_lock))
                stack.enter_context(answering(endpoint))
            endpoint.publish(Report(**report))

        yield watch


@pytest.fixture(params=SHELLS)
def shell(request, world):
    """`a` runs each kind of shell in turn, and `b` has no window."""
    use_shell(world, request.param)
    world.start("a")
    world.until(lambda: "$" in world.screen("a"))
    return request.param


@pytest.fixture
def pair(world):
    """Both repos, in bash and in output mode."""
    world.start("a", "b")
    return world
