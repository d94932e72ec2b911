"""Each change to the store, killed before each of its file operations in turn."""

import os

import pytest

from tamq_hooks.mail import accept, lifecycle
from tamq_hooks.protocol.message import Origin
from tamq_hooks.store import purge, settings
from tamq_hooks.store.store import Store
from tests.support import post
from tests.support.crashes import at_each_step

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def settled_and_waiting():
    settled = post.send("settled")
    post.read()
    waiting = post.send("waiting")
    post.messages()
    return settled, waiting


def test_the_first_send_into_no_folder(inside):
    outcomes = set()
    for _ in at_each_step(inside, lambda: None, lambda _: post.send("cut")):
        post.send("next")
        outcomes.add(tuple(post.read()))
    assert outcomes == {("next",), ("cut", "next")}


@pytest.mark.slow
def test_a_send_with_a_key_then_its_repeat(inside):
    for _ in at_each_step(inside, settled_and_waiting, lambda _: post.send("cut", key="k")):
        post.send("cut", key="k")
        assert post.read() == ["waiting", "cut"]


@pytest.mark.slow
def test_a_repeat_after_the_cut_message_was_delivered_from_the_spool_alone(inside):
    for _ in at_each_step(inside, settled_and_waiting, lambda _: post.send("cut", key="k")):
        store = Store()
        taken = [store.spool("b").load(entry) for entry in store.spool("b").open_entries()]
        lifecycle.consume(store, settings.load(store.root), taken)
        post.send("cut", key="k")
        assert [message.body for message in taken] + post.read() == ["waiting", "cut"]


@pytest.mark.slow
def test_a_send_to_a_group_then_its_repeat(inside):
    inside.add_repo("c")
    for _ in at_each_step(inside, lambda: post.send("first"), lambda _: post.send("cut", to="b,c", key="k")):
        post.send("cut", to="b,c", key="k")
        assert (post.read("b"), post.read("c")) == (["first", "cut"], ["cut"])


@pytest.mark.slow
def test_a_reply(inside):
    for ids in at_each_step(inside, settled_and_waiting, lambda ids: post.send(ids[0], "b", "a")):
        original, _, *reply = post.messages()
        assert [message.reply_to for message in reply] in ([], [ids[0]])
        assert original.state == "acknowledged" or not reply


@pytest.mark.slow
def test_an_inbox(inside, tmp_path):
    def read(_):
        post.read(show=lambda message: (tmp_path / message.id).touch())

    for ids in at_each_step(inside, lambda: post.send_many(["one", "two"]), read):
        states = {message.id: message.state for message in post.messages()}
        assert list(states) == ids
        assert all(state == "pending" or (tmp_path / message_id).exists() for message_id, state in states.items())


@pytest.mark.parametrize(
    ("action", "which", "states"),
    [
        (lifecycle.acknowledge, 0, {"injected", "acknowledged"}),
        (lifecycle.acknowledge, 1, {"pending", "acknowledged"}),
        (lifecycle.cancel, 1, {"pending", "failed"}),
    ],
)
@pytest.mark.slow
def test_a_change_of_state(inside, action, which, states):
    steps = at_each_step(inside, settled_and_waiting, lambda ids: post.apply(action, ids[which]))
    assert {post.messages()[which].state for _ in steps} == states


@pytest.mark.slow
def test_a_retry(inside):
    def failed():
        post.apply(lifecycle.cancel, message_id := post.send("hi"))
        return message_id

    steps = at_each_step(inside, failed, lambda message_id: post.apply(lifecycle.retry, message_id))
    assert {(tuple(post.read()), post.messages()[0].state) for _ in steps} == {((), "failed"), (("hi",), "injected")}


@pytest.mark.slow
def test_a_purge_is_all_or_nothing(inside):
    def scene():
        return post.send_many(["needle", "kept"])[0]

    outcomes = set()
    for _ in at_each_step(inside, scene, lambda message_id: post.apply(purge.purge_one, message_id)):
        outcomes.add((tuple(post.read()), len(post.files_holding(inside, "needle"))))
    assert outcomes == {(("needle", "kept"), 2), (("kept",), 0)}


@pytest.mark.slow
def test_a_purge_takes_the_draft_of_a_first_try_too(inside):
    for _ in at_each_step(inside, settled_and_waiting, lambda _: post.send("needle", key="k")):
        post.apply(purge.purge_one, post.send("needle", key="k"))
        assert post.files_holding(inside, "needle") == []


@pytest.mark.slow
def test_a_repair(inside):
    def damaged():
        settled_and_waiting()
        (inside.state / "ledger.jsonl").unlink()
        (inside.state / "spool/b/cur/junk").touch()

    for _ in at_each_step(inside, damaged, lambda _: post.messages()):
        assert post.states() == [("settled", "injected"), ("waiting", "pending")]
        assert os.listdir(inside.state / "damaged/b") == ["junk"]


def test_a_message_is_synced_before_it_is_renamed_and_again_before_its_id_is_told(inside, monkeypatch):
    post.send("the folders exist")
    store, steps = Store(), []
    chosen = settings.load(store.root)
    fsync, rename = os.fsync, os.rename
    monkeypatch.setattr(os, "fsync", lambda fd: (steps.append(os.fstat(fd).st_ino), fsync(fd)))
    monkeypatch.setattr(os, "rename", lambda *paths: (steps.append("rename"), rename(*paths)))
    (message,) = accept.send(store, chosen, accept.Draft("a", "b: hi", Origin.CLI))
    path = post.spool_file(inside, message.id)
    assert steps == [path.stat().st_ino, "rename", path.parent.stat().st_ino, os.stat(store.ledger).st_ino]
