"""A purge goes straight to its lines and files. These are the ways in which they can be other than it expects."""

import json

import pytest

from tamq_hooks.delivery import purge
from tamq_hooks.store import ledger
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
