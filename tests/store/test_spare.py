"""Sending through the file that a watcher makes ahead of time."""

import os
import shutil

import pytest

from tamq_hooks.mail import accept
from tamq_hooks.protocol.message import Origin
from tamq_hooks.store import purge, settings
from tamq_hooks.store.store import Store
from tests.support import live, post
from tests.support.crashes import at_each_step

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def prepared():
    post.send("first")
    store = Store()
    store.prepare_to_send("a")
    return store


def send(store, text, **options):
    draft = accept.Draft("a", f"b: {text}", Origin.WORKER, **options)
    ((message,),) = accept.accept(store, settings.load(store.root), [draft])
    return message.id


def spares(world):
    return list(world.state.glob("run/repos/a/blanks/*"))


def test_it_is_synced_with_the_message_in_it_before_it_is_renamed(inside, monkeypatch):
    store, steps = prepared(), []
    inode, fsync, rename = spares(inside)[0].stat().st_ino, os.fsync, os.rename
    monkeypatch.setattr(os, "fsync", lambda fd: (steps.append(os.fstat(fd)), fsync(fd)))
    monkeypatch.setattr(os, "rename", lambda *paths: (steps.append(None), rename(*paths)))
    path = post.spool_file(inside, send(store, "hi"))
    assert (steps[0].st_ino, steps[0].st_size) == (inode, path.stat().st_size)
    assert path.stat().st_ino == inode
    synced = [step and step.st_ino for step in steps[1:]]
    assert synced == [None, None, path.parent.stat().st_ino, (inside.state / "ledger.jsonl").stat().st_ino]


@pytest.mark.parametrize("lost", ["run", "spool/b/tmp", "spool/b"])
def test_a_send_does_without_it(inside, lost):
    store = prepared()
    shutil.rmtree(inside.state / lost)
    send(store, "second")
    send(store, "third")
    assert post.read() == ["first", "second", "third"]


@pytest.mark.slow
def test_a_kill_leaves_nothing_that_a_purge_misses(inside):
    for _ in at_each_step(inside, prepared, lambda store: send(store, "needle", key="k")):
        post.apply(purge.purge_one, post.send("needle", key="k"))
        assert post.files_holding(inside, "needle") == []
        assert [message.body for message in post.messages()] == ["first", ""]


def test_a_watcher_keeps_one_ready_once_it_has_sent(inside):
    live.start_readers(inside, "a", mode="output")
    assert spares(inside) == []
    live.say(inside, "a", "To:b: first\n\n")
    (path,) = inside.until(lambda: spares(inside))
    inode = path.stat().st_ino
    live.say(inside, "a", "To:b: second\n\n")
    assert post.spool_file(inside, inside.wait_messages(2)[1]["id"]).stat().st_ino == inode
