import os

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
    fifos = []

    def watch(repo, **report):
        endpoint = Store().endpoint(repo)
        files.make_folder(endpoint.folder)
        fifos.append(wake.listen(endpoint.fifo))
        endpoint.publish(Report(**report))

    yield watch
    for fd in fifos:
        os.close(fd)
