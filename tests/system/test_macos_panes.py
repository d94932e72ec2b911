"""A watcher that takes its macOS paths, in a real pane on this kernel."""

import os
import shlex
import termios
from pathlib import Path

import pytest

from tamq_hooks.tmux import panes
from tests.support import live

LOOP = 'echo ready; while IFS= read -r line; do printf "%s\\n" "$line" >>read.log; done'


def as_on_macos(world, repo):
    before, pane = live.watcher(world, repo), world.pane(repo)
    script = shlex.quote(str(Path(__file__).with_name("macos_watch.py")))
    command = world.show(repo, "#{@tamq_watch}").replace("-m tamq_hooks.handlers.watch", script)
    assert script in command
    world.tmux("set-option", "-p", "-t", pane, "@tamq_watch", command)
    world.tmux("pipe-pane", "-t", pane)
    world.until(lambda: not live.is_running(before))
    world.tmux(*panes.pipe(pane))
    live.watcher(world, repo, other_than=before)


def read(world, count):
    log = world.repos["b"] / "read.log"
    world.until(lambda: log.exists() and log.read_text().count("\n") >= count)
    return log.read_text().splitlines()


@pytest.fixture
def loop(world):
    world.start("b", command=LOOP, mode="trigger")
    world.wait_screen("b", "ready")
    as_on_macos(world, "b")


def test_long_mail_is_printed_whole_and_is_not_read_back(world):
    world.start("b")
    as_on_macos(world, "b")
    lines = [f"{n:03} " + "é" * 90 + "END" for n in range(40)]
    world.wait_state(world.send("\n".join(lines)), "injected")
    world.wait_screen("b", "\n".join(f"From:a: {line}" for line in lines))
    world.shell("b", r"printf 'T%s: answer\n\n' o:a")
    assert [message["body"] for message in world.wait_messages(2)][1:] == ["answer"]


def test_a_line_program_gets_long_mail_and_keeps_its_terminal_settings(world, loop):
    body = "a long message, " * 200 + "é"
    world.send(body)
    world.wait_state(world.send("short"), "injected")
    assert read(world, 2) == [f"From:a: {body}", "From:a: short"]
    with open(os.open(world.show("b", "#{pane_tty}"), os.O_RDONLY | os.O_NOCTTY)) as device:
        assert termios.tcgetattr(device)[-1][termios.VEOL] == b"\0"


def test_a_long_typed_line_is_sent_and_reaches_the_program_once(world, loop):
    body = "typed words " * 70 + "end"
    client = world.attach("b")
    client.type(f"To:a: {body}")
    world.wait_screen("b", "end")
    client.type("\r")
    assert read(world, 1) == [f"To:a: {body}"]
    assert world.bodies() == [body]
    assert world.screen("b").count("To:a:") == 1
