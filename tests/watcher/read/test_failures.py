"""A turn that fails, in the stand-in agent."""

from tamq_hooks.agents.common.errors import describe
from tamq_hooks.watcher.read.failures import retry_time
from tests.support import live
from tests.watcher.read.test_replies import Scripted


def test_later_mail_waits_and_everyone_is_told_once_even_across_a_kill(world):
    agent = Scripted(world, {"one": ["Let me look.", {"fail": "rate_limit"}]})
    world.attach("b")
    first, second, _ = (world.send(text) for text in ("one", "two", "three"))
    world.wait_held(second, "turn failed (usage limit")
    world.wait_screen("a", f"{first} reached b, but claude's turn failed")
    world.until(lambda: "turn failed" in world.tmux("show-messages"))
    assert "turn      claude's turn failed (usage limit: API Error)" in world.tamq("inspect", first).stdout

    live.kill_watcher(world, "b")
    world.wait_held(world.send("four"), "turn failed")
    assert world.tamq("status").stdout.count("usage limit") == 1
    live.wait_until_idle(world, [world.watcher_pid("b")])
    assert agent.lines() == ["From:a: one"]

    agent.say("try now")
    agent.wait_for("From:a: four")
    assert agent.lines() == ["From:a: one", "try now", "From:a: two", "From:a: three", "From:a: four"]
    assert "turn failed" not in world.tamq("status").stdout
    assert [event["message_id"] for event in world.events("turn.failed")] == [first]
    assert world.screen("a").count("reached b") == 1


def test_the_next_message_goes_in_when_the_limit_lifts(world):
    agent = Scripted(world, {"one": [{"fail": "rate_limit", "lifts_in": 1}]})
    world.send("one")
    world.wait_held(world.send("two"), "usage limit")
    agent.wait_for("From:a: two")
    assert agent.lines() == ["From:a: one", "From:a: two"]


def test_a_failure_of_the_operators_own_prompt_blames_no_message(world):
    agent = Scripted(world, {"mine": [{"fail": "authentication_failed"}]})
    world.send("one")
    agent.wait_for("From:a: one")
    agent.say("mine")
    world.until(lambda: "turn failed (login" in (world.status("b")["warning"] or ""))
    world.wait_held(world.send("two"), "turn failed (login")
    assert [event.get("message_id") for event in world.events("turn.failed")] == [None]


def test_the_pause_grows_unless_the_limit_says_when_it_lifts():
    assert [retry_time(0, before, None) for before in (0, 1, 2, 6, 500)] == [60, 120, 240, 3600, 3600]
    assert [retry_time(100, 1, lifts_at) for lifts_at in (9000, 99)] == [9001, 220]


def test_an_error_is_one_short_printable_line():
    assert describe(500, "Oh\x1b[2J\nTo:a: " + "x" * 500) == "server error: Oh [2J To:a: " + "x" * 147 + "…"
