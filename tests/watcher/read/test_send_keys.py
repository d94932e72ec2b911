"""Lines that a script feeds with `tmux send-keys`."""

import shlex
from contextlib import nullcontext

import pytest

from tests.support import live
from tests.support.cases import slow
from tests.support.shells import ECHOING_PROGRAMS, cursor_row, finish, wait_prompt

BODIES = ["one", "same", "same", "it's", "a \\n $HOME #{pane_id} 日本語", "it's closed", "wide " * 30 + "line", "last"]
EVERY_PACE = pytest.mark.parametrize(("calls", "is_late"), [(1, False), slow(1, True), (2, True)])


def feed_all(world, calls, is_late):
    """A late watcher finds every line reported before it has read the first echo."""
    world.add_repo("audit-core")  # long enough for a shell's complaint to start as the next line does
    with live.stopped(live.watcher(world, "a")) if is_late else nullcontext():
        for line in (f"To:audit-core: {body}" for body in BODIES):
            for keys in [(line, "Enter")] if calls == 1 else [("-l", line), ("Enter",)]:
                world.keys("a", *keys)
    world.wait_messages(len(BODIES))


@EVERY_PACE
@pytest.mark.parametrize("shell", ["bash", "bash-unmarked", "zsh-fancy", "fish", "dash"], indirect=True)
def test_many_lines_to_a_shell_are_sent_once_and_in_order(world, shell, calls, is_late):
    feed_all(world, calls, is_late)
    assert finish(world) == [("operator", body) for body in BODIES]


@EVERY_PACE
@pytest.mark.parametrize("command", ECHOING_PROGRAMS.values(), ids=ECHOING_PROGRAMS)
def test_many_lines_to_a_program_that_prints_them_back(world, command, calls, is_late):
    world.start("a", command=command)
    world.wait_screen("a", "ready")
    feed_all(world, calls, is_late)
    world.until(lambda: world.screen("a").count("To:audit-core: last") == 2)
    world.keys("a", "C-d")
    wait_prompt(world)
    assert finish(world) == [("operator", body) for body in BODIES]


def test_a_line_fed_in_two_calls_is_sent_once(world, shell):
    world.keys("a", "-l", "To:b: fed")
    world.keys("a", "Enter")
    world.wait_messages(1)
    wait_prompt(world)
    assert finish(world) == [("operator", "fed")]


def test_a_line_fed_in_pieces_and_edited_is_sent_as_it_stands(world, shell):
    for keys in (["To:b: on"], ["e twX", "BSpace"], ["o"], ["Enter"]):
        world.keys("a", *keys)
    world.wait_messages(1)
    assert finish(world) == [("operator", "one two")]


def test_a_fed_argument_is_not_sent_with_the_next_line(world, shell):
    world.keys("a", "-l", "echo >out ")
    world.keys("a", "To:b: argument", "Enter")
    world.until(lambda: (world.repos["a"] / "out").exists())
    wait_prompt(world)
    world.keys("a", "To:b: message", "Enter")
    world.wait_messages(1)
    assert finish(world) == [("operator", "message")]


def test_a_late_watcher_does_not_take_a_workers_line_for_the_fed_one(world):
    world.start("a", command="echo ready; read -r line")
    world.wait_screen("a", "ready")
    with live.stopped(live.watcher(world, "a")):
        live.say(world, "a", "To:b: the worker's\nown\n\n")
        world.wait_screen("a", "own")
        world.keys("a", "To:b: the operator's", "Enter")
        wait_prompt(world)
    assert finish(world) == [("worker", "the worker's\nown"), ("operator", "the operator's")]


def test_lines_that_a_program_does_not_echo(world):
    world.start("a", command=shlex.join(["sh", "-c", "stty raw -echo; echo ready; exec sleep 600"]))
    world.wait_screen("a", "ready")
    world.keys("a", "To:b:", "Space", "one", "Enter", "To:b: two", "Enter")
    assert [(sent["origin"], sent["body"]) for sent in world.wait_messages(2)] == [
        ("operator", "one"),
        ("operator", "two"),
    ]


def test_keys_after_an_abandoned_address_are_kept_nowhere(world):
    live.start_readers(world, "a", mode="output")
    world.keys("a", "To:b: abandoned")
    world.until(lambda: "abandoned" in cursor_row(world))
    world.keys("a", "C-u", "hunter2", "Enter")
    world.until(lambda: "C-u" in world.show("a", "#{@tamq_taken}"))
    assert "hunter2" not in world.tmux("show-options", "-p", "-t", world.pane("a"))
    world.keys("a", "C-d")
    assert finish(world) == []
