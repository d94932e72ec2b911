import os
from contextlib import ExitStack

import pytest

from tamq_hooks.store import files, wake
from tamq_hooks.store.endpoint import Report
from tamq_hooks.store.store import Store


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def watched(inside):
    """Makes a repo look watched, with this report, while nothing delivers its mail."""
    with ExitStack() as stack:

        def watch(repo, **report):
            endpoint = Store().endpoint(repo)
            files.make_folder(endpoint.folder)
            if not endpoint.has_watcher():
                stack.enter_context(files.locked(endpoint.watcher_lock))
                stack.callback(os.close, wake.listen(endpoint.fifo))
            endpoint.publish(Report(**report))

        yield watch
