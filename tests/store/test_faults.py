"""Whatever happens to the state folder, the next command works and no message is lost or doubled."""

import os
import shutil
import sqlite3
import time

import pytest

from tamq_hooks.mail import lifecycle
from tamq_hooks.store import repair
from tamq_hooks.store.spool import Spool
from tamq_hooks.store.store import Store
from tests.support import post
from tests.support.world import program

SCENE = [("delivered", "injected"), ("acknowledged", "acknowledged"), ("one", "pending"), ("two", "pending")]


@pytest.fixture
def ids(inside):
    made = post.send_many(["delivered", "acknowledged"])
    post.read()
    post.apply(lifecycle.acknowledge, made[1])
    return made + post.send_many(["one", "two"])


def assert_nothing_lost():
    assert post.states() == SCENE
    post.send("three")
    assert post.read() == ["one", "two", "three"]
    assert [state for _, state in post.states()] == ["injected", "acknowledged", "injected", "injected", "injected"]


def without_line(data, number):
    lines = data.splitlines(keepends=True)
    del lines[number]
    return b"".join(lines)


LEDGER_DAMAGE = {
    "torn": lambda data: data[:-20],
    "torn after its last line": lambda data: data + b'{"time":"20',
    "zeros at its end": lambda data: data[:-300] + b"\0" * 300,
    "last line lost": lambda data: without_line(data, -1),
    "first line lost": lambda data: without_line(data, 0),
    "acknowledgement lost": lambda data: without_line(data, 4),
    "emptied": lambda data: b"",
    "overwritten in place": lambda data: data[:30] + b"\xff" * 300 + data[330:],
    "a field misspelt": lambda data: data.replace(b'"origin":"cli"', b'"origin":"clx"', 3),
    "foreign lines": lambda data: b'[1]\nnull\n{"event":{}}\n{"time":1,"event":"x"}\n\n' + data + b"junk\n",
}


@pytest.mark.parametrize("is_indexed", [True, False], ids=["indexed", "index behind"])
@pytest.mark.parametrize("damage", LEDGER_DAMAGE)
def test_a_damaged_ledger(inside, ids, damage, is_indexed):
    if is_indexed:
        post.messages()
    ledger = inside.state / "ledger.jsonl"
    ledger.write_bytes(LEDGER_DAMAGE[damage](ledger.read_bytes()))
    assert_nothing_lost()


@pytest.mark.parametrize("command", ["capture", "history", "inbox --repo b"])
def test_the_command_that_finds_a_line_damaged_still_shows_its_message(inside, ids, command):
    post.messages()
    ledger = inside.state / "ledger.jsonl"
    ledger.write_bytes(ledger.read_bytes().replace(b'"body":"one"', b"\0" * 12))
    assert inside.tamq(*command.split()).stdout.count(" one\n") == 1


def test_a_send_after_a_torn_line_leaves_a_whole_ledger(inside, ids):
    with (inside.state / "ledger.jsonl").open("ab") as ledger:
        ledger.write(b'{"body":"' + b"x" * 100_000)
    post.send("three")
    assert inside.events()[-1]["body"] == "three"


def drop_a_table(path):
    db = sqlite3.connect(path)
    db.execute("DROP TABLE messages")
    db.close()


INDEX_DAMAGE = {
    "deleted": lambda path: path.unlink(),
    "emptied": lambda path: path.write_bytes(b""),
    "foreign": lambda path: path.write_bytes(b"junk" * 5000),
    "cut": lambda path: path.write_bytes(path.read_bytes()[:10_000]),
    "overwritten": lambda path: path.write_bytes(path.read_bytes()[:16384].ljust(path.stat().st_size, b"x")),
    "lacks a table": drop_a_table,
}


@pytest.mark.parametrize("damage", INDEX_DAMAGE)
def test_a_damaged_index_is_built_again(inside, ids, damage):
    (index,) = inside.state.glob("index-*.sqlite")
    INDEX_DAMAGE[damage](index)
    assert_nothing_lost()
    db = sqlite3.connect(index)
    assert db.execute("SELECT count(*) FROM messages").fetchone() == (5,)
    db.close()


def test_the_index_deleted_under_a_process_that_has_it_open(inside, ids):
    with repair.opened(Store()) as history:
        next(inside.state.glob("index-*.sqlite")).unlink()
        for number in range(3):
            inside.send(str(number))
            assert inside.json("history")[-1]["body"] == str(number)  # Another process builds the new index.
            repair.refresh(history)
            assert [message.body for message in history.newest()] == inside.bodies()


@pytest.mark.parametrize("name", ["ledger.jsonl", "run", "format", "spool/b/new", "spool/b/tmp", "spool"])
def test_one_part_deleted(inside, ids, name):
    inside.run("rm", "-r", str(inside.state / name))
    assert_nothing_lost()


@pytest.mark.parametrize("part", ["new", "cur"])
def test_junk_is_set_aside_and_reported(inside, ids, part):
    post.messages()
    folder = inside.state / "spool/b" / part
    junk = {"empty": b"", ".DS_Store": b"\0\1", "1700000000.M1P1.host": b"Subject: mail\n\nhi", "\udcff\n": b"\xff"}
    junk["1.m-0000000000.pending.0.0.n"] = b"named like a message"
    for name, data in junk.items():
        (folder / name).write_bytes(data)
    (folder / "folder").mkdir()
    for stray in ("spool/.DS_Store", "spool/notes", "spool/100%"):
        (inside.state / stray).touch()
    (status,) = inside.json("status")["repos"]
    assert "6 damaged or foreign" in status["warning"] and len(inside.events("spool.damaged")) == 6
    assert {name: (inside.state / "damaged/b" / name).read_bytes() for name in junk} == junk
    assert_nothing_lost()


def test_a_cut_file_that_the_ledger_lacks_is_not_delivered_in_part(inside, ids):
    path = post.spool_file(inside, ids[2])
    path.write_bytes(path.read_bytes()[:-1])
    (inside.state / "ledger.jsonl").unlink()
    assert post.read() == ["two"]
    assert "not as it was written" in inside.events("spool.damaged")[0]["reason"]


def test_an_old_copy_of_a_delivered_message_is_not_delivered(inside, ids):
    shutil.copytree(inside.state / "spool/b/new", inside.root / "backup")
    post.read()
    shutil.copytree(inside.root / "backup", inside.state / "spool/b/new", dirs_exist_ok=True)
    assert post.read() == []


def test_a_draft_that_a_dead_sender_left_is_removed_when_old(inside, ids):
    old, young = (inside.state / "spool/b/tmp" / name for name in ("m-old", "m-young"))
    for draft in (old, young):
        draft.touch()
    os.utime(old, (0, 0))
    assert_nothing_lost()
    assert (old.exists(), young.exists()) == (False, True)


def test_the_clock_jumping_back(inside, monkeypatch):
    inside.configure(policy="acknowledged")
    real_ns = time.time_ns

    def set_clock(hours):
        monkeypatch.setattr(time, "time_ns", lambda: real_ns() + hours * 3600 * 10**9)
        monkeypatch.setattr(time, "time", lambda: time.time_ns() / 1e9)

    set_clock(48)
    post.send("0")
    assert post.read() == ["0"]
    post.send("1")
    set_clock(24)
    post.send("2")
    (inside.state / "ledger.jsonl").unlink()
    set_clock(0)
    post.send("3")
    # The deadline for "0" now lies two days off; it counts as passed.
    assert post.read() == ["0", "1", "2", "3"]


def limited(world, blocks, command, code):
    return world.run("bash", "-c", f"ulimit -f {blocks}; tamq {command}", code=code, env=post.NO_BYTECODE)


@pytest.mark.parametrize("size", [40_000, 10], ids=["the message does not fit", "the ledger does not"])
def test_a_send_on_a_full_disk(inside, ids, size):
    blocks = 8 if size > 8192 else 1
    before = (inside.state / "ledger.jsonl").read_bytes()
    done = limited(inside, blocks, f"send --from a 'To:b: {'x' * size}'", code=1)
    assert done.stdout == "" and "File too large" in done.stderr and "free some space" in done.stderr
    assert (inside.state / "ledger.jsonl").read_bytes().startswith(before)
    assert len(list(inside.state.glob("spool/b/*/*"))) == 4
    assert_nothing_lost()


def test_a_reply_on_a_full_disk_acknowledges_nothing(inside, ids):
    limited(inside, 1, f"reply {ids[2]} yes", code=1)
    assert_nothing_lost()


def test_looking_and_reading_work_on_a_full_disk(inside, ids):
    assert "two" in limited(inside, 0, "history", code=0).stdout
    assert limited(inside, 0, "inbox --repo b", code=0).stdout == "From:a: one\nFrom:a: two\n"
    assert limited(inside, 0, "inbox --repo b", code=0).stdout == ""
    assert "free some space" in limited(inside, 0, f"purge {ids[0]}", code=1).stderr
    assert post.states() == [*SCENE[:2], ("one", "injected"), ("two", "injected")]


def unprivileged(world, command, code):
    return world.run("sh", "-c", f"{program('unprivileged')} tamq {command}", code=code)


@pytest.mark.parametrize("mode", ["a-w", "a-rwx"])
def test_a_state_folder_that_cannot_be_written(inside, ids, mode):
    paths = [*sorted(inside.state.rglob("*"), reverse=True), inside.state]
    inside.run("chmod", mode, *map(str, paths))
    try:
        done = unprivileged(inside, "send --from a 'To:b: hi'", code=1)
        assert done.stdout == "" and "Permission denied" in done.stderr and "print a To: block" in done.stderr
        assert unprivileged(inside, "inbox --repo b", code=1).stdout == ""
        if mode == "a-w":
            assert "two" in unprivileged(inside, "history", code=0).stdout
    finally:
        inside.run("chmod", "u+rwX", *map(str, reversed(paths)))
    assert_nothing_lost()


def test_a_state_folder_that_cannot_be_made(world):
    world.state.parent.mkdir(parents=True)
    world.state.parent.chmod(0o500)
    assert "TAMQ_STATE_DIR" in unprivileged(world, "send --from a 'To:b: hi'", code=1).stderr
    world.state.parent.chmod(0o700)
    world.state.touch()
    assert "TAMQ_STATE_DIR" in world.tamq("status", code=1).stderr


def test_settled_mail_is_not_listed_unless_something_is_amiss(inside, ids, monkeypatch):
    listed, listing = [], Spool.listing
    monkeypatch.setattr(Spool, "listing", lambda spool, part: (listed.append(part), listing(spool, part))[1])
    assert_nothing_lost()
    assert "cur" not in listed
    (inside.state / "spool/b/cur/junk").touch()
    for _ in range(3):
        post.messages()
    assert listed.count("cur") <= 2
    assert not (inside.state / "spool/b/cur/junk").exists()
