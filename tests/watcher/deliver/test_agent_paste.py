"""Delivery to an agent that misbehaves on cue: see composer.py."""

import json
import os
import re
import shlex
import signal
import sys
from functools import partial
from pathlib import Path

import pytest

from tamq_hooks.store.endpoint import Endpoint
from tamq_hooks.system import process
from tamq_hooks.system.tty import Tty
from tests.agents.recordings import append, screen
from tests.support import live
from tests.support.stand_in import StandIn, stand_in_command


def test_a_draft_is_left_alone_even_with_the_cursor_at_its_start(world):
    agent = StandIn(world)
    world.keys("b", "merge only after", "Home")
    world.wait_screen("b", "merge only after")
    assert world.wait_held(world.send("hi"), "draft")["attempts"] == 0
    world.keys("b", "End", " review", "Enter")
    agent.wait_for("From:a: hi")
    assert agent.logged("submit") == ["merge only after review", "From:a: hi "]


@pytest.mark.parametrize("mode", ["copy-mode", "clock-mode"])
def test_a_pane_in_a_mode_gets_one_whole_submit_afterwards(world, mode):
    agent = StandIn(world)
    world.tmux(mode, "-t", world.pane("b"))
    if mode == "copy-mode":
        world.keys("b", "-X", "begin-selection")
        world.keys("b", "-X", "cursor-up")
    place = "#{pane_mode} #{selection_present} #{copy_cursor_y}"
    before = world.show("b", place)
    world.wait_held(sent := world.send("one\ntwo"), "mode")
    assert world.show("b", place) == before
    world.tmux("copy-mode", "-q", "-t", world.pane("b"))
    world.wait_state(sent, "injected")
    agent.wait_for("From:a: two")
    assert agent.logged("submit") == ["From:a: one\nFrom:a: two "]


def test_text_arrives_as_text(world):
    agent = StandIn(world)
    plain = ["x = 1;", "a\\;", "--help", "C-c", "#{pane_id} #(touch PWNED) 100%s"]
    for count, body in enumerate([*plain, "a\x1b[201~b\rc\x03d"], 1):
        world.send(body)
        world.until(lambda count=count: len(agent.logged("submit")) == count)
    *submitted, hostile = agent.logged("submit")
    assert submitted == [f"From:a: {body} " for body in plain]
    assert hostile.replace("\n", "").isprintable()
    assert "[201~b" in hostile
    assert agent.logged("key") == ["\r"] * 6
    assert not list(world.root.rglob("PWNED"))


def test_an_enter_taken_for_a_new_line_still_gives_one_whole_submit(world):
    agent = StandIn(world, "--burst", "0.15")
    envelopes = [f"From:a: {n} one\nFrom:a: two\nFrom:a: three " for n in range(10)]
    for n in range(10):
        world.wait_state(world.send(f"{n} one\ntwo\nthree"), "injected")
    world.until(lambda: len(agent.logged("submit")) == 10)
    assert agent.logged("submit") == [text.replace("\r", "\n") for text in agent.logged("paste")] == envelopes


def test_messages_sent_back_to_back_keep_their_order(world):
    agent = StandIn(world, "--burst", "0.15")
    for n in range(10):
        world.send(f"{n} one\n{n} two\n{n} three")
    agent.wait_for("From:a: 9 three")
    assert agent.lines() == [f"From:a: {n} {word}" for n in range(10) for word in ("one", "two", "three")]


def test_text_that_lingers_after_its_submit_is_not_submitted_again(world):
    agent = StandIn(world, "--linger")
    world.wait_state(world.send("one"), "injected")
    world.wait_held(second := world.send("two"), "draft")
    agent.close()
    world.wait_state(second, "injected")
    assert agent.logged("submit") == ["From:a: one ", "From:a: two "]
    assert agent.logged("key") == ["\r", "\r"]
    assert [message["attempts"] for message in world.history()] == [1, 1]


def test_an_open_menu_gets_nothing(world):
    agent = StandIn(world, "--menu", "now")
    assert world.wait_held(world.send("1 yes"), "dialog")["attempts"] == 0
    assert agent.logged("paste") == agent.logged("key") == []
    agent.close()
    agent.wait_for("From:a: 1 yes")
    assert not (agent.folder / "APPROVED").exists()


def test_a_menu_that_opens_after_the_paste_gets_no_enter(world):
    agent = StandIn(world, "--menu", "after-paste")

    def outcome(sent):
        message = world.inspect(sent)
        return "submitted" if message["confirmed"] else "dialog" in (message["reason"] or "")

    bodies = []
    while world.until(partial(outcome, sent := world.send(body := f"1 yes {len(bodies)}"))) == "submitted":
        bodies.append(body)
    assert world.inspect(sent)["state"] == "pending"
    assert agent.logged("key") == ["\r"] * len(bodies)
    agent.close()
    agent.wait_for(f"From:a: {body}")
    assert agent.logged("paste") == agent.logged("submit") == [f"From:a: {body} " for body in (*bodies, body)]
    assert not (agent.folder / "APPROVED").exists()


def test_a_paste_that_a_menu_swallowed_is_given_again(world):
    agent = StandIn(world, "--menu", "eats-paste")
    world.wait_held(sent := world.send("1 yes"), "dialog")
    agent.close()
    assert world.wait_state(sent, "injected")["attempts"] == 2
    assert (agent.logged("submit"), agent.logged("key")) == (["From:a: 1 yes "], ["\r"])
    assert not (agent.folder / "APPROVED").exists()


def placed_beside_a_draft(world):
    """A message in the composer, with a word of the operator's after it."""
    agent = StandIn(world, "--menu", "with-paste")
    world.wait_held(sent := world.send("hi"), "dialog")
    os.kill(world.watcher_pid("b"), signal.SIGSTOP)
    agent.close()
    world.wait_screen("b", "From:a: hi")
    world.keys("b", "too")
    world.wait_screen("b", "hi too")
    os.kill(world.watcher_pid("b"), signal.SIGCONT)
    world.wait_held(sent, "nothing else")
    return agent, sent


def test_a_placed_message_that_the_operator_submits_is_delivered(world):
    agent, sent = placed_beside_a_draft(world)
    world.keys("b", "Enter")
    assert world.wait_state(sent, "injected")["confirmed"]
    assert agent.logged("submit") == ["From:a: hi too"]


def test_a_placed_message_that_the_operator_clears_fails_and_can_be_retried(world):
    agent, sent = placed_beside_a_draft(world)
    world.keys("b", *["BSpace"] * len("From:a: hi too"))
    assert "left the composer" in world.wait_state(sent, "failed")["reason"]
    world.tamq("retry", sent)
    assert world.wait_state(sent, "injected")["confirmed"]
    assert agent.logged("submit") == ["From:a: hi "]


def test_a_note_that_a_menu_held_up_does_not_block_the_mail_behind_it(world):
    agent = StandIn(world, "--menu", "with-paste", "--reply", "To:nobody: hello")
    world.keys("b", "go", "Enter")
    world.until(lambda: agent.logged("paste"))
    world.wait_held(world.send("hi"), "dialog")
    agent.close()
    agent.wait_for("From:a: hi")
    assert agent.lines()[1].startswith("From:tamq: not sent: unknown repo 'nobody'")
    assert agent.lines()[2] == "From:a: hi"


def test_an_agent_that_repeats_its_mistake_is_told_three_times(world):
    agent = StandIn(world, "--reply", "To:nobody: hello")
    world.keys("b", "go", "Enter")
    world.until(lambda: len(world.events("message.rejected")) == 4)
    world.until(lambda: "nobody" in (world.status("b")["warning"] or ""))
    world.send("hi")
    agent.wait_for("From:a: hi")
    assert [line.split()[0] for line in agent.lines()[:5]] == ["go", *["From:tamq:"] * 3, "From:a:"]


def test_a_suggestion_does_not_wait_but_the_same_words_typed_do(world):
    agent = StandIn(world, "--suggest", "run the tests")
    world.send("hi")
    agent.wait_for("From:a: hi")
    world.keys("b", "run the tests", "Home")
    world.until(lambda: "\x1b[1~" in agent.logged("key"))
    world.wait_held(world.send("again"), "draft")
    assert agent.logged("submit") == ["From:a: hi "]


def test_a_quoted_dialog_holds_nothing_up(world):
    agent = StandIn(world, "--quote")
    dialog = "\n".join(row for row in screen("claude-approval").rows()[-7:] if row)
    for body in ("hi", f"It asked:\n{dialog}", "after"):
        world.wait_state(world.send(body), "injected")
    agent.wait_for("From:a: after")
    assert len(agent.logged("submit")) == 3


def test_the_largest_message_arrives_whole_and_a_larger_is_refused(world):
    agent = StandIn(world)
    lines = [f"{n:03}" + "ж" * 98 for n in range(300)]
    world.send("\n".join(lines))
    world.until(lambda: agent.logged("submit"))
    assert agent.logged("submit") == ["\n".join(f"From:a: {line}" for line in lines) + " "]
    assert "max_bytes" in world.tamq("send", "--from", "a", "-", stdin="To:b: " + "ж" * 40000, code=1).stderr


def test_a_prompt_that_was_not_taken_is_not_confirmed(world):
    agent = StandIn(world, "--deaf")
    sent = world.send("hi")
    world.until(lambda: sent in (world.status("b")["warning"] or ""))
    assert world.inspect(sent)["confirmed"] is False
    assert "transcript does not show it" in world.tamq("inspect", sent).stdout
    assert agent.logged("key") == ["\r"]


@pytest.mark.parametrize(("fault", "warning"), [("garbled", "cannot read claude's"), ("none", "transcript")])
def test_a_transcript_that_cannot_be_read_shows_in_status(world, fault, warning):
    StandIn(world, "--transcript", fault)
    sent = world.send("hi")
    world.until(lambda: warning in world.tamq("status").stdout)
    assert world.wait_state(sent, "injected")["confirmed"] is False


def test_a_restarted_watcher_still_confirms_what_it_had_placed(world):
    StandIn(world, mode="pushy")
    sent = world.send("one")
    assert world.wait_state(sent, "injected")["confirmed"] is False
    os.kill(world.watcher_pid("b"), signal.SIGKILL)
    world.keys("b", "Enter")
    world.until(lambda: world.inspect(sent)["confirmed"])


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.slow
def test_a_huge_transcript_is_neither_read_nor_held_in_memory(world):
    def used(file, field):
        return int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{world.watcher_pid('b')}/{file}").read_text())[1])

    def add_200_megabytes(each):
        with transcript.open("a") as file:
            file.writelines([each] * (200_000_000 // len(each)))

    old = {"type": "assistant", "timestamp": "2020-01-01T00:00:00Z", "message": {"content": "To:a: old " * 100}}
    transcript = world.write(".claude/projects/here/long.jsonl", "")
    add_200_megabytes(json.dumps(old) + "\n")
    world.start("a")
    StandIn(world, "--session", "long", "--reply", "To:a: new")
    world.send("one")
    world.wait_messages(2)
    assert used("io", "rchar") < 20_000_000

    add_200_megabytes("x" * 1_000_000)  # as one line: a picture, or a tool's output
    append(transcript, "\n")
    world.send("two")
    world.wait_messages(4)
    assert used("status", "VmHWM") < 60_000
    assert world.bodies() == ["one", "new", "two", "new"]
    assert not world.status("b")["warning"]


@pytest.mark.parametrize("end", [r"\n\n", r"\n"], ids=["closed", "open"])
def test_a_block_printed_just_before_an_agent_starts_is_sent(world, end):
    world.start("b", mode="trigger")
    world.shell("b", f"printf 'T%s: starting{end}' o:a; {stand_in_command(world)}")
    world.wait_screen("b", "───")
    world.wait_state(world.send("hi"), "injected")
    assert sorted(world.bodies()) == ["hi", "starting"]


def test_a_line_typed_while_an_agent_starts_is_no_workers_block(world):
    script = world.write("claude", "import time; time.sleep(600)")
    world.start("b", command=shlex.join([sys.executable, str(script)]))
    world.until(lambda: world.show("b", "#{@tamq_agent}"))
    watcher = live.watcher(world, "b")
    world.keys("b", "To:a: typed ahead", "Enter", "Enter")
    world.wait_screen("b", "typed ahead")
    world.tamq("cleanup")
    world.until(lambda: not live.is_running(watcher))
    assert world.bodies() == []


def test_an_agent_that_was_suspended_for_another_repeats_nothing(world):
    def wait_in_front(name):
        world.until(lambda: Endpoint(str(world.state), "b").report().occupant == name)

    world.start("b")
    for command, body in ((stand_in_command(world), "one"), (stand_in_command(world), "two"), ("fg %1", "three")):
        world.shell("b", command)
        wait_in_front("claude")
        world.until(lambda: not Tty(world.show("b", "#{pane_tty}")).modes().by_line)
        world.keys("b", f"To:a: {body}", "Enter")
        world.until(lambda body=body: body in world.bodies())
        os.killpg(process.family(int(world.show("b", "#{pane_pid}")))[0].front_group, signal.SIGSTOP)
        wait_in_front("bash")
    assert world.bodies() == ["one", "two", "three"]


def test_pushy_places_the_text_and_leaves_it(world):
    agent = StandIn(world, mode="pushy")
    world.wait_state(world.send("one"), "injected")
    world.wait_held(world.send("two"), "draft")
    assert (agent.logged("paste"), agent.logged("key")) == (["From:a: one "], [])


def test_output_mode_writes_nothing_over_an_agent(world):
    agent = StandIn(world, mode="output")
    world.wait_held(world.send("hello"), "claude")
    assert "hello" not in world.screen("b")
    assert agent.logged("paste") == []


def test_a_deliverer_killed_after_its_paste_submits_nothing_twice(world):
    agent = StandIn(world, "--menu", "with-paste")
    first = world.send("0")
    world.until(lambda: agent.logged("paste"))
    os.kill(world.watcher_pid("b"), signal.SIGKILL)
    senders = [world.spawn("send", "--from", "a", f"To:b: {n}") for n in range(1, 9)]
    for sender in senders[::3]:
        sender.kill()
    starts = [world.spawn("--detach", "--command", agent.command, "--mode", "trigger", "b") for _ in range(2)]
    printed = {sender.communicate()[0].strip() for sender in senders} - {""}
    assert [start.wait() for start in starts] == [0, 0]
    agent.close()
    assert world.wait_state(first, "injected")["attempts"] == 1
    world.send("last")
    agent.wait_for("From:a: last")
    assert agent.lines() == [f"From:a: {body}" for body in world.bodies()]
    world.until(lambda: all(message["confirmed"] for message in world.history()))
    assert printed <= {message["id"] for message in world.history()}
    assert world.tmux("list-windows", "-t", "=tamq", "-F", "#W") == "b"
