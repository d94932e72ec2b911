"""A purge goes straight to its lines and files. These are the ways in which they can be other than it expects."""

import json
from contextlib import closing
from unittest.mock import Mock, call

import pytest

from tamq_hooks.store import files, index, ledger, purge
from tamq_hooks.store.history import History
from tamq_hooks.store.store import Store
from tests.support import post

BODY = 'needle "é" \\ needle'


def delivered():
    ids = post.send_many(["before", BODY, "after"])
    post.read()
    post.messages()
    return ids[1]


def drop_index(world):
    next(world.state.glob("index-*.sqlite")).unlink()


def assert_purged(world):
    assert post.states() == [("before", "injected"), ("", "injected"), ("after", "injected")]
    assert post.files_holding(world, "needle") == []


def test_nothing_else_in_the_ledger_changes(inside):
    message_id = delivered()
    before = inside.events()
    post.apply(purge.purge_one, message_id)
    *kept, last = inside.events()
    assert kept == [event | {"body": ""} if event.get("body") == BODY else event for event in before]
    assert last["event"] == "message.purged"


@pytest.mark.parametrize("layout", [{}, {"sort_keys": True, "separators": (",", ":")}])
def test_a_ledger_that_another_tool_has_written_again(inside, layout):
    message_id = delivered()
    lines = [json.dumps(event, **layout) + "\n" for event in inside.events()]
    (inside.state / "ledger.jsonl").write_text("".join(lines))
    post.apply(purge.purge_one, message_id)
    assert_purged(inside)


def test_a_file_that_a_mail_reader_has_flagged(inside):
    path = post.spool_file(inside, message_id := delivered())
    path.rename(path.with_name(path.name.replace(":2,S", ":2,RS")))
    post.apply(purge.purge_one, message_id)
    assert_purged(inside)


def test_lines_that_have_changed_places_since_they_were_indexed(inside):
    delivered()
    path = inside.state / "ledger.jsonl"
    first, second, *rest = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join([second, first, *rest]))
    post.apply(purge.purge_one, json.loads(second)["message_id"])
    assert_purged(inside)


@pytest.mark.parametrize("index_is_lost", [False, True])
@pytest.mark.parametrize("written", [slice(0, 9), slice(9, None)])
def test_a_power_cut_in_the_middle_of_the_line(inside, written, index_is_lost):
    def tear(path, offsets, message_ids):
        old = (inside.state / "ledger.jsonl").read_bytes()
        blank_bodies(path, offsets, message_ids)
        new, start = (inside.state / "ledger.jsonl").read_bytes(), old.index(b"needle")
        body = bytearray(old[start:])
        body[written] = new[start:][written]
        (inside.state / "ledger.jsonl").write_bytes(old[:start] + body)
        raise KeyboardInterrupt

    message_id, blank_bodies = delivered(), ledger.blank_bodies
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(ledger, "blank_bodies", tear)
        post.apply(purge.purge_one, message_id)
    assert post.files_holding(inside, "needle") == [inside.state / "ledger.jsonl"]
    if index_is_lost:
        drop_index(inside)
    assert_purged(inside)
    drop_index(inside)
    assert_purged(inside)


def test_a_damaged_line_that_was_mended_by_hand_is_kept(inside):
    message_id = delivered()
    path = inside.state / "ledger.jsonl"
    path.write_bytes(b"?" + path.read_bytes()[1:])
    drop_index(inside)
    post.messages()
    path.write_bytes(b"{" + path.read_bytes()[1:])
    post.apply(purge.purge_one, message_id)
    assert inside.events()[0]["body"] == "before"
    assert_purged(inside)


def test_an_index_that_another_process_is_building_anew(inside, monkeypatch):
    def rebuild_halfway(path):
        sync(path)
        if path.endswith("ledger.jsonl") and not rebuilt:
            rebuilt.append(path)
            with closing(History(Store())) as other, monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
                other.distrust()
                patch.setattr(index, "_BATCH", 1)
                patch.setattr(ledger, "parse", Mock(side_effect=[inside.events()[0], KeyboardInterrupt]))
                other.catch_up()

    message_id, sync, rebuilt = delivered(), files.sync, []
    monkeypatch.setattr(files, "sync", rebuild_halfway)
    post.apply(purge.purge_one, message_id)
    assert rebuilt
    assert_purged(inside)


def test_a_line_that_was_damaged_since_it_was_indexed_keeps_its_record_and_its_key(inside):
    message_id = post.send(BODY, key="k")
    post.read()
    post.messages()
    path = inside.state / "ledger.jsonl"
    path.write_bytes(b"?" + path.read_bytes()[1:])
    assert inside.tamq("purge", "--older-than", "0").stdout == "purged 1 message(s)\n"
    assert post.states() == [("", "injected")]
    assert post.send(BODY, key="k") == message_id
    assert post.files_holding(inside, "needle") == []


def test_urgent_mail_is_found_without_a_listing_of_all_settled_mail(inside, monkeypatch):
    message_id = post.send(BODY, urgent=True)
    post.read()
    post.messages()
    monkeypatch.setattr(files, "names", names := Mock(wraps=files.names))
    post.apply(purge.purge_one, message_id)
    assert call(Store().spool("b").cur) not in names.call_args_list
    assert post.files_holding(inside, "needle") == []


@pytest.mark.parametrize("index_is_lost", [False, True])
def test_a_reader_that_a_purge_overtakes_in_the_middle_of_a_line(inside, monkeypatch, index_is_lost):
    def purge_then_parse(line):
        monkeypatch.setattr(ledger, "parse", parse)
        ledger.blank_bodies(store.ledger, [len(line)], {ids[1]})
        return parse(line)

    inside.configure(max_bytes=1 << 20)  # more than a reader's buffer holds
    ids, store, parse = post.send_many(["before", "needle " * 100_000, "after"]), Store(), ledger.parse
    post.messages()
    post.spool_file(inside, ids[1]).unlink()
    if index_is_lost:
        drop_index(inside)
    monkeypatch.setattr(ledger, "parse", purge_then_parse)
    with closing(History(store)) as history:
        assert [message.body for message in history.newest()] == ["before", "", "after"]


def test_waiting_mail_stays_failed_if_the_record_of_its_purge_is_damaged(inside):
    post.apply(purge.purge_one, post.send(BODY))
    post.send("after")
    path = inside.state / "ledger.jsonl"
    path.write_bytes(path.read_bytes().replace(b'"message.purged"', b'"message.purged?'))
    drop_index(inside)
    assert post.states() == [("", "failed"), ("after", "pending")]
    assert post.read() == ["after"]


def test_old_mail_whose_delivery_a_crash_left_unrecorded(inside):
    post.send(BODY)
    path = inside.state / "ledger.jsonl"
    accepted = path.read_bytes()
    post.read()
    path.write_bytes(accepted)
    drop_index(inside)
    with closing(History(Store())) as history:
        history.catch_up()
        assert purge.purge_older_than(history, 0) == 1
    assert post.files_holding(inside, "needle") == []


def test_a_send_gets_in_during_a_long_purge(inside, monkeypatch):
    post.fill(inside.state, 5, body=BODY)
    monkeypatch.setattr(purge, "_BATCH", 2)
    with closing(History(Store())) as history:
        monkeypatch.setattr(history, "check_lines", lambda *_: post.send("meanwhile"))
        assert purge.purge_older_than(history, 0) == 5
    assert post.states() == [("", "injected")] * 5 + [("meanwhile", "pending")] * 3
    assert post.files_holding(inside, "needle") == []
