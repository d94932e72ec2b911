"""Replies, questions, acknowledgements, and taking a message back."""

import pytest

from tamq_hooks.mail import lifecycle
from tests.support import post


def asked(world, *flags):
    """Start a question from a to b. Returns the asker and the question's id."""
    asker = world.spawn("ask", "--from", "a", *flags, "To:b: ready?")
    return asker, world.until(lambda: [message.id for message in post.messages() if message.asks])[0]


def test_replies_make_a_thread(inside):
    first = post.send("question")
    post.send("unrelated")
    second = inside.tamq("reply", first[:7], "-", stdin="an\r\nanswer\n").stdout.strip()
    third = post.send(f"thanks for {second}.")
    for member in (first, third):
        assert [(m["id"], m["from"], m["reply_to"], m["state"]) for m in inside.json("thread", member)] == [
            (first, "a", None, "acknowledged"),
            (second, "b", first, "acknowledged"),
            (third, "a", second, "pending"),
        ]
    assert "From:b: an\nFrom:b: answer\n" in inside.tamq("thread", second).stdout


def test_only_the_recipient_writing_back_makes_a_reply(inside):
    inside.add_repo("c")
    first = post.send("question")
    for sender, to in ("ab", "ca", "bc"):
        post.send(f"about {first}", sender, to)
    assert "only that repo" in inside.tamq("reply", first, "x", "--from", "c", code=1).stderr
    assert "--from b" in inside.tamq("reply", first, "x", cwd=inside.repos["a"], code=1).stderr
    assert "empty" in inside.tamq("reply", first, " ", code=1).stderr
    assert {(message.reply_to, message.state) for message in post.messages()} == {(None, "pending")}
    inside.tamq("reply", first, "x", "--from", "b", cwd=inside.repos["a"])


def test_a_reply_finds_its_original_after_the_ledger_is_lost(inside):
    first = post.send("question")
    (inside.state / "ledger.jsonl").unlink()
    post.send(f"done: {first}", "b", "a")
    assert [(m.state, m.reply_to) for m in post.messages()] == [("acknowledged", None), ("pending", first)]


def test_ask_prints_the_answer_which_is_not_delivered_again(inside):
    asker, question = asked(inside)
    assert f"To:a: and names {question}" in inside.tamq("inbox", "--repo", "b").stdout
    post.send("not the answer", "b", "a")
    post.send(f"{question} yes\nTo:b: \x1b[2J", "b", "a")
    assert post.read("a") == ["not the answer"]
    assert (*asker.communicate(), asker.returncode) == (f"{question} yes\n> To:b: ␛[2J\n", "", 0)
    assert post.read("a") == []


def test_a_late_answer_is_delivered_as_usual(inside):
    inside.tamq("ask", "--from", "a", "--timeout", "0.05", "To:b: ready?", code=124)
    inside.tamq("reply", post.messages()[0].id, "late")
    assert post.read("a") == ["late"]


def test_the_answer_to_a_killed_asker_is_delivered_as_usual(inside):
    asker, question = asked(inside)
    asker.kill()
    asker.wait()
    inside.tamq("reply", question, "yes")
    assert post.read("a") == ["yes"]


def test_a_repeated_question_picks_up_the_first_ones_answer(inside):
    command = ("ask", "--from", "a", "--key", "k", "To:b: ready?")
    inside.tamq(*command, "--timeout", "0", code=124)
    question = post.messages()[0].id
    post.apply(lifecycle.cancel, post.send("withdrawn", "b", "a", reply_to=question))
    post.send("yes", "b", "a", reply_to=question)
    assert [inside.tamq(*command).stdout for _ in range(2)] == ["yes\n", "yes\n"]
    assert post.states() == [("ready?", "acknowledged"), ("withdrawn", "failed"), ("yes", "injected")]


def test_ask_fails_with_its_question(inside):
    asker, question = asked(inside)
    inside.tamq("cancel", question)
    assert "cancelled" in asker.communicate()[1] and asker.returncode == 1
    assert "expired" in inside.tamq("ask", "--from", "a", "--ttl", "0.2", "To:b: ready?", code=1).stderr


def test_a_question_goes_to_one_repo(inside):
    inside.add_repo("c")
    assert "one repo" in inside.tamq("ask", "--from", "a", "To:b,c: ready?", code=1).stderr
    assert post.messages() == []


def test_wait_for_delivery_and_for_acknowledgement(inside):
    message_id = post.send("hi")
    inside.tamq("wait", message_id, "--timeout", "0.05", code=124)
    for_delivery, for_ack = inside.spawn("wait", message_id), inside.spawn("wait", message_id, "--ack")
    inside.until(lambda: len(list(inside.state.glob("run/listeners/any.*"))) == 2)
    post.read()
    assert for_delivery.communicate()[0] == f"{message_id} injected\n"
    inside.tamq("ack", message_id)
    assert for_ack.communicate()[0] == f"{message_id} acknowledged\n"


def test_unacknowledged_mail_comes_again_and_then_fails(inside):
    inside.configure(policy="acknowledged", ack_timeout=0.05, max_attempts=2)
    message_id = post.send("hi")
    for _ in range(2):
        assert f"names {message_id}" in inside.tamq("inbox", "--repo", "b", "--wait").stdout
    assert "not acknowledged" in inside.tamq("wait", "--ack", message_id, code=1).stderr
    assert inside.inspect(message_id).items() >= {"state": "failed", "attempts": 2}.items()
    inside.configure(policy="acknowledged")
    inside.tamq("retry", message_id)
    assert post.read() == ["hi"]
    post.send(f"got {message_id}", "b", "a")
    assert inside.tamq("inbox", "--repo", "a").stdout == f"From:b: got {message_id}\n"
    assert [message.state for message in post.messages()] == ["acknowledged", "injected"]


def test_ack_twice_is_recorded_once(inside):
    message_id = post.send("hi")
    for _ in range(2):
        inside.tamq("ack", message_id)
    assert len(inside.events("message.acknowledged")) == 1 and post.read() == []


def test_cancel_and_retry_refuse_the_wrong_state(inside):
    delivered = post.send("delivered")
    post.read()
    waiting = post.send("waiting")
    assert "is injected" in inside.tamq("cancel", delivered, code=1).stderr
    assert "only a failed message" in inside.tamq("retry", waiting, code=1).stderr
    inside.tamq("cancel", waiting)
    assert post.read() == []
    inside.tamq("retry", waiting)
    assert post.read() == ["waiting"]


def test_cancel_waits_for_an_inbox_that_is_printing(inside):
    message_id = post.send_many(["x" * 60_000] * 3)[-1]
    reader = inside.spawn("inbox", "--repo", "b")
    reader.stdout.read(1)
    canceller = inside.spawn("cancel", message_id)
    assert len(reader.stdout.read()) > 180_000
    assert "is injected" in canceller.communicate()[1]


def test_purge_leaves_no_body_in_any_file(inside):
    ids = post.send_many(["needle delivered", "kept"])
    post.read()
    ids.append(post.send("needle waiting"))
    edited = post.spool_file(inside, ids[0])
    edited.with_name("1700000000.R1.host:2,S").write_bytes(edited.read_bytes())
    ledger = inside.state / "ledger.jsonl"
    ledger.write_bytes(b"\0" * 150 + ledger.read_bytes()[150:])
    for message_id in (ids[0], ids[2], ids[2]):
        inside.tamq("purge", message_id)
    assert post.files_holding(inside, "needle") == []
    for _ in range(2):
        assert post.states() == [("", "injected"), ("kept", "injected"), ("", "failed")]
        next(inside.state.glob("index-*.sqlite")).unlink()
    assert post.read() == [] and "purged" in inside.tamq("retry", ids[2], code=1).stderr
    assert "body purged" in inside.tamq("capture").stdout and "(purged)" in inside.tamq("inspect", ids[0]).stdout


def test_purge_by_age_spares_recent_and_waiting_mail(inside):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("time.time", lambda: 1_700_000_000.0)
        post.send("old")
        post.read()
        post.send("old but waiting", "b", "a")
    post.send("recent")
    post.read()
    for flags in (["--older-than", "a month"], [], ["--older-than", "1d", "m-1"]):
        inside.tamq("purge", *flags, code=2)
    assert "purged 1 " in inside.tamq("purge", "--older-than", "30d").stdout
    assert inside.bodies() == ["", "old but waiting", "recent"]


def test_resume_with_an_empty_repo_name_resumes_nothing(world):
    world.send("hi")
    assert "unknown repo" in world.tamq("resume", "--repo", "", code=1).stderr
    assert not world.events("command.applied")
