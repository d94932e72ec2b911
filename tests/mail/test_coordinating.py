"""Questions, replies, groups, keys and stale or urgent mail, in live windows."""

import os
import signal

from tests.support import live


def after_all_else(world, repo):
    """What a repo's program has read, once a last message has shown that nothing more is on its way."""
    world.send("last", sender=repo, to=repo)
    world.until(lambda: f"From:{repo}: last" in live.submitted(world, repo))
    return live.submitted(world, repo)[:-1]


def question(world):
    """The id of the first question, once b has read it."""
    world.until(lambda: live.submitted(world, "b"))
    sent = world.history()[0]["id"]
    assert f"starts with To:a: and names {sent}" in live.submitted(world, "b")[0]
    return sent


def test_ask_prints_an_answer_given_as_a_block_which_is_not_delivered_again(world):
    live.start_readers(world, "a", "b")
    asker = world.spawn("ask", "--from", "a", "To:b: ready?")
    live.say(world, "b", f"To:a: unrelated\n\nTo:a: {question(world)} yes\nall green\n\n")
    assert (asker.communicate(timeout=60), asker.returncode) == ((f"{question(world)} yes\nall green\n", ""), 0)
    assert after_all_else(world, "a") == ["From:b: unrelated"]
    thread = world.json("thread", question(world))
    assert [(message["to"], message["state"]) for message in thread] == [("b", "acknowledged"), ("a", "injected")]


def test_ask_and_reply_from_the_panes_own_shells(world):
    world.start("a", "b")
    world.shell("a", "tamq ask 'To:b: ready?' | sed 's/^/answer=/'")
    sent = world.wait_messages(1)[0]["id"]
    world.wait_screen("b", sent)
    world.shell("b", f"tamq reply {sent[:7]} yes")
    world.wait_screen("a", "answer=yes")
    world.wait_state(world.history()[1]["id"], "injected")
    assert live.printed(world, "a") == []
    assert [(message["from"], message["reply_to"]) for message in world.history()] == [("a", None), ("b", sent)]


def test_a_late_answer_is_delivered_and_a_repeated_ask_picks_it_up(world):
    live.start_readers(world, "a", "b")
    ask = ("ask", "--from", "a", "--key", "k", "To:b: ready?")
    assert "no answer" in world.tamq(*ask, "--timeout", "0.05", code=124).stderr
    world.tamq("reply", question(world), "yes")
    assert after_all_else(world, "a") == ["From:b: yes"]
    assert world.tamq(*ask).stdout == "yes\n"
    assert len(after_all_else(world, "b")) == 1


def test_an_answer_kept_for_an_asker_that_is_killed_goes_out_by_itself(world):
    live.start_readers(world, "a", "b")
    asker = world.spawn("ask", "--from", "a", "To:b: ready?")
    sent = question(world)
    live.wait_until_idle(world, [asker.pid], 0.2)  # it blocks; it does not poll
    os.kill(asker.pid, signal.SIGSTOP)
    world.wait_held(world.tamq("reply", sent, "yes").stdout.strip(), "`tamq ask` is taking it")
    asker.kill()
    world.until(lambda: live.submitted(world, "a") == ["From:b: yes"])


def test_ask_fails_with_a_question_that_nobody_acknowledges(world):
    world.configure(ack_timeout=0.05, max_attempts=2)
    live.start_readers(world, "b", policy="acknowledged")
    assert "max_attempts" in world.tamq("ask", "--from", "a", "To:b: ready?", code=1).stderr


def test_wait_returns_on_delivery_and_with_ack_on_the_reply(world):
    sent = world.send("hi")
    delivered, acknowledged = world.spawn("wait", sent), world.spawn("wait", "--ack", sent)
    world.start("b", policy="acknowledged")
    assert delivered.communicate(timeout=60) == (f"{sent} awaiting_ack\n", "")
    assert acknowledged.poll() is None
    world.attach("b").type(f"To:a: {sent} done\r")
    assert acknowledged.communicate(timeout=60) == (f"{sent} acknowledged\n", "")


def test_groups_lists_and_all_from_a_pane(world):
    for slug in ("c", "offline"):
        world.add_repo(slug)
    world.write(".config/gita/groups.csv", "team:a b offline:\n")
    live.start_readers(world, "a", "b", "c")
    live.say(world, "a", "To:@all: all\n\nTo:@team: team\n\nTo:b,nobody: refused\n\nTo:c,a,b: list\n\n")
    world.wait_screen("a", "not sent: unknown repo 'nobody'")
    found = [(message["body"], message["to"]) for message in world.wait_messages(6)]
    assert found == [("all", "b"), ("all", "c"), ("team", "b"), ("team", "offline"), ("list", "c"), ("list", "b")]
    assert after_all_else(world, "a") == []
    assert after_all_else(world, "b") == ["From:a: all", "From:a: team", "From:a: list"]
    assert after_all_else(world, "c") == ["From:a: all", "From:a: list"]
    assert world.status("offline")["pending"] == 1


def test_all_reaches_a_repo_whose_watcher_is_being_started_again(world):
    live.start_readers(world, "b")
    watcher = live.watcher(world, "b")
    os.kill(supervisor := live.parent_of(watcher), signal.SIGSTOP)
    try:
        os.kill(watcher, signal.SIGKILL)
        world.until(lambda: not live.is_running(watcher))
        world.send("hi", to="@all")
    finally:
        os.kill(supervisor, signal.SIGCONT)
    assert after_all_else(world, "b") == ["From:a: hi"]


def test_each_retry_is_a_delivery(world):
    world.configure(ack_timeout=0.01, max_attempts=1)
    live.start_readers(world, "b", policy="acknowledged")
    sent = world.send("hi")
    for times in (1, 2, 3):
        world.until(lambda times=times: len(live.submitted(world, "b")) == times)
        live.wait_file_state(world, sent, "failed")
        world.tamq("retry", sent)


def test_racing_repeats_of_a_key_are_submitted_once(world):
    live.start_readers(world, "b")
    senders = [world.spawn("send", "--from", "a", "--key", "k", "To:b: deploy") for _ in range(8)]
    (printed,) = {sender.communicate(timeout=60) for sender in senders}
    assert world.send("deploy", "--key", "k") == printed[0].strip()
    assert after_all_else(world, "b") == ["From:a: deploy"]


def test_held_mail_expires_is_cancelled_or_is_passed_but_no_draft_is_disturbed(world):
    world.start("a")
    live.start_readers(world, "b")
    world.keys("b", "half a line")
    world.wait_screen("b", "half a line")
    first, withdrawn, stale = world.send("first"), world.send("withdrawn"), world.send("stale", "--ttl", "0.2")
    world.wait_screen("a", f"{stale} to b failed: expired")
    world.tamq("cancel", withdrawn)
    world.tamq("purge", world.send("purged"))
    urgent = world.send("urgent", "--urgent")
    assert world.wait_held(urgent, "draft")["attempts"] == 0
    world.keys("b", "Enter")
    assert after_all_else(world, "b") == ["half a line", "From:a: urgent", "From:a: first"]
    assert [world.inspect(sent)["reason"] for sent in (stale, withdrawn)] == ["expired", "cancelled"]
    assert "only a message that has not been delivered" in world.tamq("cancel", first, code=1).stderr


def test_mail_for_a_repo_with_no_window_expires_with_no_command_run(world):
    world.start("a")
    world.wait_screen("a", f"{world.send('stale', '--ttl', '0.3')} to b failed: expired")
