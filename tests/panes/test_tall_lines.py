"""Input that is taller than its pane. Most shells draw only a part of it."""

import os
import signal

import pytest

from tests.lifecycle import live
from tests.panes.shells import WITH_EDITOR, finish, wait_prompt

in_each_editor = pytest.mark.parametrize("shell", WITH_EDITOR, indirect=True)

WORDS = [f"word{n}" for n in range(400)]
TEXTS = {"one line": " ".join(WORDS), "many lines": "\n".join(WORDS[:14]) + "\n\nend"}


def paste_and_submit(world, text):
    client = world.attach("a", size=(60, 10))
    world.until(lambda: rows_of_terminal(world) == 9)
    client.paste(text.replace("\n", "\r"))
    world.wait_screen("a", "word")
    live.wait_until_idle(world, [live.watcher(world, "a")])
    client.type("\r")


def rows_of_terminal(world):
    return int(world.run("stty", "-F", world.show("a", "#{pane_tty}"), "size").stdout.split()[0])


@in_each_editor
@pytest.mark.parametrize("text", TEXTS.values(), ids=TEXTS)
def test_a_message_is_sent_whole_and_not_run(world, shell, text):
    paste_and_submit(world, f"To:b: >PWNED {text}\n")
    world.wait_screen("a", "accepted for b")
    assert finish(world) == [("operator", f">PWNED {text}")]
    assert not list(world.root.rglob("PWNED"))
    assert rows_of_terminal(world) == 9


@in_each_editor
def test_a_command_is_run_as_it_is_in_a_terminal_of_the_right_size(world, shell):
    paste_and_submit(world, f"echo {TEXTS['one line']} To:b: x >out; stty size >size")
    world.until(lambda: (size := world.repos["a"] / "size").exists() and size.read_text())
    assert (world.repos["a"] / "out").read_text() == f"{TEXTS['one line']} To:b: x\n"
    assert (world.repos["a"] / "size").read_text() == "9 60\n"
    wait_prompt(world)
    assert finish(world) == []


def test_a_terminal_that_a_killed_watcher_left_tall_gets_its_size_back(pair):
    pair.run("stty", "-F", pair.show("a", "#{pane_tty}"), "rows", "4000")
    os.kill(live.watcher(pair, "a"), signal.SIGKILL)
    pair.until(lambda: rows_of_terminal(pair) == int(pair.show("a", "#{pane_height}")))
