"""A watcher that does not take its turns is not called watched."""

import os
import signal
import time

import pytest

from tamq_hooks.status import overview
from tamq_hooks.store.endpoint import ANSWER_SECONDS
from tamq_hooks.store.store import Store
from tests.support import live
from tests.support.popup import popup


@pytest.mark.anyio
async def test_a_stopped_watcher_in_every_front(inside):
    inside.start("a", "b")
    with live.stopped(pid := live.watcher(inside, "b")):
        repos = inside.json("status")["repos"]
        assert [(repo["live"], repo["watched"]) for repo in repos] == [(True, True), (True, False)]
        started = time.monotonic()
        assert overview.stuck_repos(Store()) == {"b"}
        assert time.monotonic() - started < ANSWER_SECONDS, "only the first look should have to wait"
        message_id = inside.send("hi")
        assert f"kill -CONT {pid}" in inside.inspect(message_id)["reason"]
        assert "FAIL  windows     b: its watcher has not answered" in inside.tamq("doctor", code=1).stdout
        async with popup(view="status") as user:
            await user.sees("not watched", "has not answered")
    inside.wait_state(message_id, "injected")
    assert inside.status("b")["watched"]


def test_a_watcher_that_waits_for_a_lock_and_the_advice_to_replace_it(inside):
    inside.start("b")
    pid = live.watcher(inside, "b")
    with Store().locked():
        Store().endpoint("b").wake()
        inside.until(lambda: overview.stuck_repos(Store()) == {"b"})
        os.kill(pid, signal.SIGKILL)
    inside.wait_state(inside.send("hi"), "injected")
    assert inside.status("b")["watched"]
