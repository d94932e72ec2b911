"""Acknowledgement, redelivery and failure in live windows. The waits read files, so no command moves things on."""

import pytest

from tests.support import live
from tests.support.cases import slow
from tests.support.stand_in import StandIn


def test_the_envelope_names_the_id_and_a_prefix_acknowledges_it(world):
    world.start("a", "b", policy="acknowledged")
    sent = world.send("review this")
    live.wait_file_state(world, sent, "awaiting_ack")
    world.wait_screen("b", f"names {sent}")
    assert world.status("b")["awaiting_ack"] == 1
    world.shell("b", f"tamq ack {sent[:6]}")
    live.wait_file_state(world, sent, "acknowledged")
    assert world.status("b")["awaiting_ack"] == 0
    assert len(world.history()) == 1


def test_a_block_that_names_the_id_acknowledges_and_asks_for_no_acknowledgement(world):
    live.start_readers(world, "a", policy="acknowledged")
    live.start_readers(world, "b", answer="To:a: got LINE\n", policy="acknowledged")
    sent = world.send("review this")
    reply = world.wait_messages(2)[1]
    world.wait_state(reply["id"], "injected")
    assert (reply["reply_to"], reply["origin"]) == (sent, "worker")
    assert world.inspect(sent)["state"] == "acknowledged"
    world.until(lambda: live.submitted(world, "a"))
    assert live.submitted(world, "a") == [f"From:b: {reply['body']}"]


@pytest.mark.parametrize("mode", ["output", "trigger"])
def test_unacknowledged_mail_comes_again_then_fails_and_can_be_retried(world, mode):
    world.configure(ack_timeout=0.2, max_attempts=3)
    world.start("a")
    live.start_readers(world, "b", mode=mode, policy="acknowledged")
    sent = world.send("review this")

    def arrivals():
        return " ".join((live.printed if mode == "output" else live.submitted)(world, "b")).count(sent)

    world.wait_screen("a", f"tamq: {sent} to b failed: not acknowledged")
    failed = world.inspect(sent)
    assert (failed["state"], failed["attempts"], arrivals()) == ("failed", 3, 3)
    assert "max_attempts (3)" in failed["reason"]
    assert world.screen("a").count("failed") == 1
    world.configure(ack_timeout=300)
    world.tamq("retry", sent)
    live.wait_file_state(world, sent, "awaiting_ack")
    world.until(lambda: arrivals() == 4)
    assert len(world.history()) == 1


@pytest.mark.parametrize("restart", ["watcher", slow("cleanup"), slow("server")])
def test_a_deadline_survives_a_restart(world, restart):
    world.configure(ack_timeout=2, max_attempts=2)
    live.start_readers(world, "b", policy="acknowledged")
    sent = world.send("review this")
    live.wait_file_state(world, sent, "awaiting_ack")
    if restart == "watcher":
        live.kill_watcher(world, "b")
    else:
        world.tmux("copy-mode", "-t", world.pane("b"))  # so that a slow restart cuts no redelivery short
        world.tamq("cleanup") if restart == "cleanup" else live.kill_server(world)
        live.start_readers(world, "b", policy="acknowledged")
    live.wait_file_state(world, sent, "failed")
    assert [sent in line for line in live.submitted(world, "b")] == [True, True]


def test_another_watcher_takes_over_the_deadlines_of_a_closed_window(world):
    world.configure(ack_timeout=3, max_attempts=1)
    world.start("a", "b", policy="acknowledged")
    live.wait_until_idle(world, [live.watcher(world, "a")])
    live.wait_file_state(world, sent := world.send("review this"), "awaiting_ack")
    world.tmux("kill-window", "-t", world.pane("b"))
    world.wait_screen("a", f"{sent} to b failed")


def test_a_sender_with_no_window_is_told_when_it_gets_one(world):
    world.configure(ack_timeout=0.05, max_attempts=1)
    world.start("b", policy="acknowledged")
    live.wait_file_state(world, sent := world.send("review this"), "failed")
    world.tamq("ack", mended := world.wait_state(world.send("and this"), "failed")["id"])
    world.start("a")
    world.wait_screen("a", f"{sent} to b failed")
    assert mended not in world.screen("a")


def test_an_agent_is_told_that_its_message_failed(world):
    agent = StandIn(world)
    sent = world.send("stale", "--ttl", "0.05", sender="b", to="a")
    world.until(lambda: agent.lines())
    assert agent.lines() == [f"From:tamq: {sent} to a failed: expired. `tamq retry {sent}` sends it again"]


def test_an_inbox_follows_its_windows_policy(world):
    world.configure(ack_timeout=0.5)
    world.start("b", mode="inbox", policy="acknowledged")
    sent = world.send("review this")
    assert sent in world.tamq("inbox", "--repo", "b").stdout
    live.wait_file_state(world, sent, "pending")
    assert world.inspect(sent)["attempts"] == 1
    assert "review this" not in world.screen("b")
