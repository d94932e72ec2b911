"""While the index is built or a spool is repaired, other processes go on sending."""

import shutil
import sqlite3
from contextlib import closing, contextmanager

import pytest

from tamq_hooks.errors import TamqError
from tamq_hooks.mail import lifecycle
from tamq_hooks.protocol.message import State
from tamq_hooks.store import files, index, purge, repair
from tamq_hooks.store.history import History
from tamq_hooks.store.store import Store
from tests.support import post


@contextmanager
def being_rebuilt(world):
    """The index as it is while another process builds it anew: distrusted, and locked for writing."""
    with closing(History(Store())) as history:
        history.distrust()
    with closing(sqlite3.connect(next(world.state.glob("index-*.sqlite")), isolation_level=None)) as db:
        db.execute("BEGIN IMMEDIATE")
        yield


def calls_by_lock(world, monkeypatch, owner, name):
    """For each call of a function, whether the ledger's lock was held."""
    calls, real = [], getattr(owner, name)

    def spy(*arguments):
        calls.append(files.is_locked(str(world.state / "ledger.lock")))
        return real(*arguments)

    monkeypatch.setattr(owner, name, spy)
    return calls


@pytest.mark.parametrize("is_recorded", [True, False], ids=["recorded", "its sender died"])
def test_a_key_and_a_named_id_do_not_wait_for_the_index(inside, is_recorded):
    post.send("other", key="k2")
    post.messages()
    before = (inside.state / "ledger.jsonl").read_bytes()
    first = post.send("first", key='k"é')
    if not is_recorded:
        (inside.state / "ledger.jsonl").write_bytes(before)
    with being_rebuilt(inside):
        assert post.send("first", key='k"é') == first
        with pytest.raises(TamqError, match="with another text"):
            post.send("changed", key='k"é')
        post.send(f"about {first}", "b", "a", key='k"é')
    assert [(m.state, m.reply_to) for m in post.messages()] == [
        ("pending", None),
        ("acknowledged", None),
        ("pending", first),
    ]


def test_a_purged_message_keeps_its_key_and_stays_purged_during_a_rebuild(inside):
    post.apply(purge.purge_one, first := post.send("needle", key="k"))
    with being_rebuilt(inside):
        assert post.send("needle", key="k") == first
        post.send(f"about {first}", "b", "a")
    assert post.messages()[0].state == "acknowledged" and post.files_holding(inside, "needle") == []


def test_damage_that_is_found_under_the_lock_is_indexed_without_it(inside, monkeypatch):
    ids = post.fill(inside.state, 60)
    monkeypatch.setattr(index, "_PROMPT_BYTES", 4000)
    calls, check_lines = calls_by_lock(inside, monkeypatch, index, "_apply"), History.check_lines
    monkeypatch.setattr(History, "check_lines", lambda *given: (check_lines(*given), given[0].distrust()))
    post.apply(purge.purge_one, ids[0])
    assert calls.count(False) >= 180 and calls.count(True) <= 1
    calls.clear()
    with repair.opened(Store()) as history:
        distrusted = []

        def work(change):
            distrusted or distrusted.append(history.distrust())
            history.catch_up()

        repair.when_in_step(history, ["a", "b"], work)
    assert len(calls) >= 180 and not any(calls)


@pytest.mark.parametrize("lost", ["ledger.jsonl", "spool/b"])
def test_a_repair_lets_go_of_the_lock_and_copes_with_what_happens_meanwhile(inside, monkeypatch, lost):
    ids = post.fill(inside.state, 40, repos=("b",), state=State.PENDING)
    (shutil.rmtree if lost == "spool/b" else lambda path: path.unlink())(inside.state / lost)
    monkeypatch.setattr(repair, "_BATCH", 10)
    monkeypatch.setattr(repair, "_REWRITE_BATCH", 10)
    real_change, between = Store.change, []

    @contextmanager
    def change_and_then_others(store, **options):
        with real_change(store, **options) as change:
            yield change
        if change.appended + len(change.folders) and not options and len(between) < 4:
            with monkeypatch.context() as patch:
                patch.setattr(Store, "change", real_change)
                between.append(post.send("meanwhile"))
                spool = store.spool("b")
                old = [spool.load(entry) for entry in spool.open_entries() if entry.id in ids][-1]
                lifecycle.fail(store, [old], "gave up")

    monkeypatch.setattr(Store, "change", change_and_then_others)
    found = post.messages()
    assert len(between) == 4
    assert sorted(message.id for message in found) == sorted(ids + between)
    assert [message.state for message in found].count("failed") == 4
    assert len(post.read()) == 40 and inside.events("spool.damaged") == []


def test_a_sound_spool_is_gone_through_without_the_lock(inside, monkeypatch):
    post.fill(inside.state, 60)
    next(inside.state.glob("index-*.sqlite")).unlink()
    checked = calls_by_lock(inside, monkeypatch, repair, "_as_recorded")
    assert len(post.messages()) == 60
    assert checked == [False] * 60


def test_the_store_refuses_a_change_of_state_that_is_not_in_the_table(inside):
    post.send("hi")
    post.read()
    (message,) = post.messages()
    with pytest.raises(ValueError, match="from injected to pending"), Store().change() as change:
        change.move(message, message._replace(state=State.PENDING), "message.retried")
    assert post.read() == []
