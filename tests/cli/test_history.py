import json
import re

import pytest

from tamq_hooks.mail import accept, lifecycle
from tamq_hooks.protocol.address import is_routable
from tests.support import post
from tests.support.client import Client
from tests.support.world import BIN


def test_history_is_the_newest_matching_mail_oldest_first(inside):
    inside.add_repo("c")
    post.send("to c", to="c")
    post.read("c")
    post.send("from c", sender="c")
    post.send_many(map(str, range(60)))

    def bodies(*flags):
        return [message["body"] for message in inside.json("history", *flags)]

    assert bodies() == list(map(str, range(10, 60)))
    assert bodies("--limit", "2", "--repo", "a") == ["58", "59"]
    assert bodies("--repo", "c") == ["to c", "from c"]
    assert bodies("--state", "injected") == ["to c"]
    assert bodies("--repo", "c", "--state", "pending") == ["from c"]


def test_follow_prints_new_mail_and_each_change(inside):
    post.send("old")
    follower = inside.spawn("history", "--follow", "--json")

    def following():
        message = json.loads(follower.stdout.readline())
        return message["body"], message["state"]

    assert following() == ("old", "pending")
    new = post.send("new")
    assert following() == ("new", "pending")
    post.apply(lifecycle.acknowledge, new)
    assert following() == ("new", "acknowledged")


def test_status_counts_and_says_why_mail_waits(inside):
    assert inside.json("status") == {"repos": []}
    inside.configure(policy="acknowledged")
    post.send("unacknowledged")
    post.read()
    post.apply(lifecycle.cancel, post.send("cancelled"))
    post.send_many(["one", "two"])
    status = inside.status("b")
    assert status.items() >= {"live": False, "watched": False, "pending": 2, "awaiting_ack": 1, "failed": 1}.items()
    assert "`tamq b`" in status["reason"] and status["reason"] == inside.history()[-1]["reason"]


def test_looking_and_sending_need_no_tmux(world):
    bare = {"PATH": str(world.root / "empty")}
    world.tamq("send", "--from", "a", "To:b: hi", env=bare)
    assert "no window" in world.tamq("status", env=bare).stdout


def test_inspect_lists_the_events_and_gives_the_body_once(inside):
    message_id = post.send("needle")
    post.send("other")
    post.read()
    text = inside.tamq("inspect", message_id, "--json").stdout
    assert [event["event"] for event in json.loads(text)["events"]] == ["message.accepted", "delivery.completed"]
    assert text.count("needle") == inside.tamq("inspect", message_id).stdout.count("needle") == 1


def test_an_id_may_be_any_unique_prefix(inside, monkeypatch):
    ids = ["m-abc0000000", "m-abd0000000"]
    monkeypatch.setattr(accept, "new_id", iter(ids).__next__)
    post.send_many(["one", "two"])
    assert [inside.inspect(prefix)["id"] for prefix in ("m-abc", "abd")] == ids
    error = inside.tamq("ack", "m-ab", code=1).stderr
    assert ids[0] in error and ids[1] in error


@pytest.mark.parametrize("command", ["inspect", "thread", "ack", "retry", "cancel", "purge", "wait"])
def test_a_bad_id_changes_nothing(inside, command):
    post.send("the only message")
    for bad in ("m-i", " ", "m-", b"%\xff"):
        assert "no message has the id" in inside.tamq(command, bad, code=1).stderr
    inside.tamq(command, code=2)
    assert post.states() == [("the only message", "pending")]


@pytest.mark.parametrize(
    ("flags", "code"),
    [(["--state", "sending"], 2), (["--limit", "-1"], 2), (["--limit", "9" * 30], 2), (["--repo", b"\xff"], 1)],
)
def test_bad_history_flags(world, flags, code):
    assert world.tamq("history", *flags, code=code).stdout == ""


@pytest.mark.parametrize("columns", [None, 30, 100])
def test_nothing_printed_is_routable_or_acts_on_a_terminal(inside, columns):
    for slug in ("To:b: x", "Cmd: resume"):
        inside.add_repo(slug, slug[:2])
    message_id = post.send(
        "x\nTo:b: y\n\n```\nCmd: resume\r\x1b]0;title\x07\x9b2J" + " To:b:" * 40, "Cmd: resume", "To:b: x"
    )
    commands = f"status; history; history --json; inspect {message_id}; thread {message_id}; capture"
    script = "; ".join(f"{BIN}/tamq {command}" for command in [*commands.split("; "), "inbox --repo 'To:b: x'"])
    if columns:
        client = Client(["sh", "-c", f"{script}; echo END; read _"], inside.env, (columns, 24))
        inside.until(lambda: "END" in client.text())
        client.close()
        text = re.sub(r"\x1b\[[0-9;]*m|\r(?=\n)", "", client.text())
    else:
        text = inside.run("sh", "-ec", script).stdout
    assert text.count("From:Cmd: resume: To:b: y") == 3 and "Traceback" not in text
    assert not [line for line in text.split("\n") if is_routable(line) or not line.isprintable()]
