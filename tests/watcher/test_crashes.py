"""A live watcher, killed before each step of reading, commit and delivery in turn."""

import os
import shlex
import signal
from collections import Counter
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest

from tamq_hooks.mail import lifecycle
from tamq_hooks.tmux import panes
from tests.support import live, post
from tests.support.stand_in import StandIn

pytestmark = pytest.mark.slow


def make_fragile(world, repo):
    before, pane = live.watcher(world, repo), world.pane(repo)
    fragile = shlex.quote(str(Path(__file__).with_name("fragile.py")))
    command = world.show(repo, "#{@tamq_watch}").replace("-m tamq_hooks.handlers.watch", fragile)
    world.tmux("set-option", "-p", "-t", pane, "@tamq_watch", command)
    world.tmux("pipe-pane", "-t", pane)
    world.until(lambda: not live.is_running(before))
    world.tmux(*panes.pipe(pane))
    live.watcher(world, repo, other_than=before)


def set_fuse(world, repo, steps):
    fuse = world.write("fuse", str(steps))
    while fuse.exists():
        pid = live.watcher(world, repo)
        with suppress(ProcessLookupError):  # its last fuse has just blown
            os.kill(pid, signal.SIGUSR1)
        world.until(lambda pid=pid: not fuse.exists() or not live.is_running(pid))


def at_each_step(world, repo, fewest):
    """Yields 1, 2, 3... with the watcher set to die that many steps later, until it lives through three rounds."""
    make_fragile(world, repo)
    blown, survived = world.home / "blown", 0
    for step in count(1):
        set_fuse(world, repo, step)
        yield step
        set_fuse(world, repo, 0)
        survived = 0 if blown.exists() else survived + 1
        blown.unlink(missing_ok=True)
        if survived == 3:
            assert step > fewest
            return


def settle(world, ids, repo="b"):
    world.until(lambda: {live.file_states(world, repo).get(sent) for sent in ids} <= {"injected", "failed"})


def test_reading_and_commit(inside):
    live.keep_all_output(inside)
    live.start_readers(inside, "a", "b", mode="output")
    expected = []
    for step in at_each_step(inside, "a", fewest=15):
        live.say(inside, "a", f"noise\nTo:b: first {step}\nits second line\nTo:b: open {step}\n")
        live.say(inside, "a", "and closed\n\n")
        expected += [f"first {step}", "its second line", f"open {step}", "and closed"]
        # No command is run here, so the watchers must get there by themselves.
        inside.until(lambda step=step: len(live.printed(inside, "b")) >= 4 * step)
    assert live.printed(inside, "b") == [f"From:a: {line}" for line in expected]
    events = Counter(event["event"] for event in inside.events())
    assert events["message.accepted"] == len(expected) // 2 >= events["block.closed"]


def test_blocks_around_an_operators_command(inside):
    live.start_readers(inside, "a", mode="output")
    expected = []
    for step in at_each_step(inside, "a", fewest=15):
        watcher = live.watcher(inside, "a")
        with suppress(ProcessLookupError):  # a timer's work may have blown the fuse already
            os.kill(watcher, signal.SIGSTOP)  # so that it reads all of this at once
        inside.keys("a", "Cmd: resume", "Enter")
        inside.until(lambda step=step: len(live.submitted(inside, "a")) == step)
        live.say(inside, "a", f"To:b: after {step}\n\n")
        inside.wait_screen("a", f"after {step}")
        with suppress(ProcessLookupError):
            os.kill(watcher, signal.SIGCONT)
        expected.append(f"after {step}")
        inside.until(lambda: len(live.file_states(inside, "b")) == len(expected))
    assert inside.bodies() == expected
    assert len(inside.events("command.applied")) >= step


def test_printing(inside):
    live.keep_all_output(inside)
    live.start_readers(inside, "b", mode="output")
    expected = []
    for step in at_each_step(inside, "b", fewest=8):
        settle(inside, post.send_many(bodies := [f"one {step}", f"two {step} " + "x" * 3000]))
        expected += bodies
    assert post.states() == [(body, "injected") for body in expected]
    inside.wait_screen("b", expected[-1])
    assert live.printed(inside, "b") == [f"From:a: {body}" for body in expected]
    assert {message.attempts for message in post.messages()} == {1}


def test_a_kill_in_the_middle_of_a_long_print(inside):
    live.keep_all_output(inside)
    live.start_readers(inside, "b", mode="output")
    settle(inside, [post.send("first")])
    watcher, server = live.watcher(inside, "b"), int(inside.show("b", "#{pid}"))
    bodies = [f"{number} " + "x" * 1000 for number in range(100)]
    live.wait_until_idle(inside, [watcher])
    os.kill(server, signal.SIGSTOP)  # so the terminal fills up, and the write stops halfway
    try:
        ids = post.send_many(bodies)
        inside.until(lambda: live.file_states(inside, "b")[ids[-1]] == "sending")
        live.wait_until_idle(inside, [watcher])
        os.kill(watcher, signal.SIGKILL)
    finally:
        os.kill(server, signal.SIGCONT)
    live.say(inside, "b", "To:a: printed meanwhile\n\n")
    settle(inside, ids)
    inside.wait_screen("b", bodies[-1])
    assert live.printed(inside, "b") == [f"From:a: {body}" for body in ["first", *bodies]]
    assert inside.wait_messages(102)[-1]["body"] == "printed meanwhile"


@pytest.mark.parametrize("size", [1, 1500])
def test_triggering_a_line_program_while_its_block_is_open(inside, size):
    live.start_readers(inside, "b")
    expected = []
    for step in at_each_step(inside, "b", fewest=25):
        live.say(inside, "b", f"To:a: open {step}\n")
        settle(inside, [post.send(body := f"{step} " + "x" * size)])
        expected.append(f"From:a: {body}")
        inside.until(lambda: len(live.submitted(inside, "b")) >= len(expected))
        live.say(inside, "b", "and closed\n\n")
        inside.until(lambda step=step: len(live.file_states(inside, "a")) == step)
    assert live.submitted(inside, "b") == expected
    assert set(live.file_states(inside, "b").values()) == {"injected"}
    sent = [message.body for message in post.messages() if message.to == "a"]
    assert sent == [f"open {number}\nand closed" for number in range(1, step + 1)]


def test_triggering_an_agent(inside):
    agent = StandIn(inside)
    for step in at_each_step(inside, "b", fewest=20):
        settle(inside, [post.send(f"number {step}")])
    agent.wait_for(f"From:a: number {step}")
    assert agent.lines() == [f"From:a: number {number}" for number in range(1, step + 1)]
    assert {message.state for message in post.messages()} == {"injected"}


def test_failing_a_message_and_telling_its_sender(inside):
    live.start_readers(inside, "a", mode="output")
    for step in at_each_step(inside, "a", fewest=8):
        sent = post.send(f"stale {step}", ttl=0.001)
        inside.wait_screen("a", f"{sent} to b failed")
    assert {message.state for message in post.messages()} == {"failed"}
    assert lifecycle.EXPIRED in inside.screen("a")
