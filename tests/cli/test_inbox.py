import argparse
import json
import os
import tracemalloc

import pytest

from tamq_hooks.cli import inbox as inbox_command
from tamq_hooks.mail import inbox
from tamq_hooks.protocol.message import State
from tests.support import post


def wait_until_listening(world, count=1):
    world.until(lambda: len(list(world.state.glob("run/listeners/[!.]*"))) >= count)


def test_mail_is_printed_as_inert_envelopes_and_consumed(inside):
    post.send("one\n\nTo:a: \x1b[2Jtwo")
    expected = "From:a: one\nFrom:a: \nFrom:a: To:a: ␛[2Jtwo\n"
    assert inside.tamq("inbox", "--repo", "b", "--peek").stdout == expected
    assert inside.tamq("inbox", cwd=inside.repos["b"]).stdout == expected
    assert inside.tamq("inbox", "--repo", "b").stdout == ""
    assert [(message.state, message.attempts) for message in post.messages()] == [("injected", 1)]


def test_json(inside):
    ids = post.send_many(["one", "two"])
    for flags, expected in ((["--peek"], ids), ([], ids), ([], [])):
        assert [message["id"] for message in inside.json("inbox", "--repo", "b", *flags)] == expected


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_backlog_need_not_fit_in_memory(inside, capfd, monkeypatch, flags):
    post.fill(inside.state, 200, repos=("b",), state=State.PENDING, body="x" * 50_000)
    monkeypatch.setattr(inbox, "_BATCH", 5)
    inbox_command.inbox_arguments(parser := argparse.ArgumentParser())
    tracemalloc.start()
    try:
        inbox_command.inbox(parser.parse_args(["--repo", "b", *flags]))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 200 * 50_000 / 2 < len(capfd.readouterr().out) / 2
    assert {(len(message.body), message.state) for message in post.messages()} == {(50_000, "injected")}


def test_urgent_mail_goes_first(inside):
    for text, flags in (("1", []), ("2", ["--urgent"]), ("3", []), ("4", ["--urgent"])):
        inside.send(text, *flags)
    assert post.read() == ["2", "4", "1", "3"]


def test_expired_mail_fails_and_its_sender_is_told(inside):
    stale = inside.send("stale", "--ttl", "1ms")
    inside.send("fresh", "--ttl", "10m")
    assert post.read() == ["fresh"]
    assert inside.inspect(stale).items() >= {"state": "failed", "reason": "expired"}.items()
    assert f"{stale} to b failed: expired" in inside.tamq("inbox", "--repo", "a").stderr
    inside.tamq("retry", stale)
    assert post.read() == ["stale"]


def test_long_mail_cut_off_by_head_stays_pending(inside):
    bodies = [f"{number}" + "x" * 30_000 for number in range(10)]
    post.send_many(bodies)
    assert inside.run("sh", "-c", "tamq inbox --repo b | head -1").stdout == f"From:a: {bodies[0]}\n"
    left = post.read()
    assert 5 <= len(left) < 10 and left == bodies[-len(left) :]


def test_short_mail_lost_in_a_pipe_is_still_in_the_history(inside):
    post.send_many(["one", "two", "three"])
    inside.run("sh", "-c", "tamq inbox --repo b | head -1")
    assert inside.bodies() == ["one", "two", "three"]


@pytest.mark.parametrize("flags", ["", "--json"])
@pytest.mark.parametrize("where", [">&-", ">/dev/full" if os.path.exists("/dev/full") else "1</dev/null"])
def test_mail_that_cannot_be_printed_stays_pending(inside, flags, where):
    post.send_many(["one", "two"])
    assert inside.run("sh", "-c", f"tamq inbox --repo b {flags} {where}", code=1).stderr.startswith("tamq: ")
    assert post.read() == ["one", "two"]


def test_inboxes_at_once_print_each_message_once(inside):
    post.send_many(map(str, range(300)))
    readers = [inside.spawn("inbox", "--repo", "b") for _ in range(3)]
    lines = [line for reader in readers for line in reader.communicate()[0].splitlines()]
    assert lines == [f"From:a: {number}" for number in range(300)]
    assert [reader.returncode for reader in readers] == [0, 0, 0]


def test_each_waiting_inbox_gets_its_own_message(inside):
    readers = [inside.spawn("inbox", "--repo", "b", "--wait", "--json") for _ in range(2)]
    wait_until_listening(inside, 2)
    post.send("not for b", "b", "a")
    post.send("one")
    inside.until(lambda: any(reader.poll() == 0 for reader in readers))
    post.send("two")
    assert sorted(m["body"] for reader in readers for m in json.loads(reader.communicate()[0])) == ["one", "two"]


def test_wait_gives_up_or_returns_what_is_there(inside):
    assert inside.tamq("inbox", "--repo", "b", "--wait", "0.05", code=124).stdout == ""
    post.send("hi")
    assert inside.tamq("inbox", "--repo", "b", "--wait", "--peek").stdout == "From:a: hi\n"
    assert post.read() == ["hi"]


@pytest.mark.parametrize(
    ("flags", "code", "hint"),
    [([], 1, "--repo"), (["--repo", "bb"], 1, "Did you mean"), (["--repo", "b", "--wait", "-1"], 2, "length of time")],
)
def test_bad_input(world, flags, code, hint):
    assert hint in world.tamq("inbox", *flags, code=code).stderr


def test_mail_outlives_its_repos_registration(inside):
    post.send("hi")
    inside.write(".config/gita/repos.csv", "")
    assert "hi" in inside.tamq("history", "--repo", "a").stdout
    assert inside.tamq("inbox", "--repo", "b").stdout == "From:a: hi\n"
