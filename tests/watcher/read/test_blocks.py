"""What workers print in a real pane."""

import os
import random
import signal

import pytest

from tests.support import live
from tests.support.cases import slow
from tests.support.shells import finish, print_file, wait_prompt
from tests.support.world import program


def test_every_close_reason_in_every_shell(world, shell):
    print_file(world, "To:b: one\nmore\n\nTo:b: two\nTo:b: three\nlast\n")
    world.wait_messages(3)
    wait_prompt(world)
    print_file(world, "To:b: no newline")
    world.wait_messages(4)
    wait_prompt(world)
    assert finish(world) == [("worker", body) for body in ("one\nmore", "two", "three\nlast", "no newline")]
    reasons = [event["reason"] for event in world.events("block.closed")]
    assert reasons[:4] == ["empty_line", "new_address", "worker_exit", "worker_exit"]


def test_wide_coloured_text_arrives_exactly(pair):
    body = "Grüße 日本語 🙂 " * 30 + "end\n\tindented  \n__init__.py a*b*c `x`"
    print_file(pair, f"\x1b[32mTo:b:\x1b[0m {body}\n\n")
    assert finish(pair) == [("worker", body)]
    pair.wait_screen("b", "From:a: __init__.py a*b*c `x`")
    assert "From:a: " + body.partition("\n")[0] in pair.screen("b")


def test_one_byte_at_a_time_after_a_bad_byte(pair):
    (pair.repos["a"] / "out").write_bytes(b"bad \xff\n" + "\x1b[31mTo:b: Grüße 日本語 🙂\x1b[0m\n\n".encode())
    pair.shell("a", program("drip", "out"))
    assert [message["body"] for message in pair.wait_messages(1)] == ["Grüße 日本語 🙂"]


def test_no_timer_closes_a_block_and_incoming_mail_is_no_part_of_it(pair):
    pair.shell("a", "mkfifo go; sh -c 'echo To:b: first; read x <go; echo second; echo'")
    pair.until(lambda: pair.events("block.started"))
    pair.wait_state(pair.send("in between", sender="b", to="a"), "injected")
    assert pair.bodies() == ["in between"]
    (pair.repos["a"] / "go").write_text("\n")
    assert pair.wait_messages(2)[1]["body"] == "first\nsecond"


def test_help_history_captures_and_fenced_examples_send_nothing(pair):
    pair.send("To:b: inner\nTo:b: second\nCmd: mode=trigger")
    (pair.repos["a"] / "doc.md").write_text("Write:\n\n```\nTo:b: example\n\nTo:b: another\n\n```\n")
    for command in ("tamq --help", "tamq history", "tamq capture", "tamq send --help", "cat doc.md", "head -5 doc.md"):
        pair.shell("a", command)
    assert finish(pair) == [("cli", "To:b: inner\nTo:b: second\nCmd: mode=trigger")]


def test_a_pager_sends_nothing(pair):
    (pair.repos["a"] / "out").write_text("To:b: only shown\n\nmore\n")
    for pager in ("less", "less -X"):
        pair.shell("a", f"clear; {pager} out")
        pair.wait_screen("a", "(END)")
        pair.keys("a", "q")
        wait_prompt(pair)
    assert finish(pair) == []


@pytest.mark.parametrize("end", [slow(r"\n\n"), r"\n"], ids=["closed", "open"])
def test_a_block_printed_just_before_a_pager_is_sent(world, shell, end):
    (world.repos["a"] / "page").write_text("first\nTo:b: only shown\n\nmore\n")
    for pager in ("less", "less -X"):
        world.shell("a", f"clear; printf 'T%s: {pager}{end}' o:b; {pager} page")
        world.wait_screen("a", "(END)")
        world.keys("a", "q")
        wait_prompt(world)
    assert [body for origin, body in finish(world) if origin == "worker"] == ["less", "less -X"]


def test_a_pager_that_a_late_watcher_never_sees_joins_no_block(pair):
    (pair.repos["a"] / "page").write_text("first\nTo:b: only shown\n\nmore\n")
    with live.stopped(live.watcher(pair, "a")):
        pair.shell("a", r"clear; printf 'T%s: before\n' o:b; less -X page")
        pair.wait_screen("a", "(END)")
        pair.keys("a", "q")
        wait_prompt(pair)
    assert finish(pair) == [("worker", "before")]


def test_a_repaint_is_no_message_but_a_repeat_is(world):
    world.start("a", command=program("repainter"))
    world.wait_messages(1)
    for width in (60, 30, 100):
        world.tmux("resize-window", "-t", world.pane("a"), "-x", str(width))
        world.wait_screen("a", f"painted at {width}")
    world.attach("a")
    world.keys("a", "Enter")
    world.wait_messages(2)
    world.keys("a", "C-d")
    wait_prompt(world)
    assert len(finish(world)) == 2


@pytest.mark.parametrize(
    "flood", ["yes 50% | tr '\\n' '\\r' | head -c 50000000", "head -c 20000000 /dev/zero | tr '\\0' x"]
)
@pytest.mark.slow
def test_a_flood_neither_grows_the_watcher_nor_is_stored(pair, flood):
    watcher = pair.watcher_pid("a")
    pair.shell("a", flood + r"; printf '\nTo:b: after\n\n'")
    pair.wait_state(pair.send("meanwhile"), "injected")
    pair.until(lambda: "after" in pair.bodies(), patience=120)
    assert sorted(pair.bodies()) == ["after", "meanwhile"]
    assert pair.watcher_pid("a") == watcher
    assert int(pair.run("ps", "-o", "rss=", "-p", str(watcher)).stdout) < 30_000
    assert sum(path.stat().st_size for path in pair.state.rglob("*")) < 1_000_000


@pytest.mark.slow
def test_binary_output_does_not_kill_the_watcher(pair):
    watcher = pair.watcher_pid("a")
    # Without ESC: tmux would answer the questions that it happens to ask, and the shell would run the answers.
    print_file(pair, random.Random(1).randbytes(3_000_000).replace(b"\x1b", b"").replace(b"\x05", b""))
    assert finish(pair) == []
    assert pair.watcher_pid("a") == watcher


@pytest.mark.parametrize(
    ("text", "notice"),
    [
        ("To:bb: x\n\n", "unknown repo 'bb'. Did you mean 'b'?"),
        ("To:b:\n\n", "empty"),
        ("To:b: x\n" + "y\n" * 400 + "\n", "max_lines"),
        ("To:b: " + "x" * 70000 + "\n\n", "max_bytes"),
    ],
    ids=["slug", "empty", "lines", "bytes"],
)
def test_the_pane_is_told_of_a_refusal(pair, text, notice):
    print_file(pair, text)
    pair.wait_screen("a", notice)
    assert finish(pair) == []


def test_broken_settings_are_named_and_mail_still_flows(pair):
    pair.write(".config/tamq/config.yaml", "max_lines: [\n")
    print_file(pair, "To:b: still\n\n")
    pair.wait_screen("b", "From:a: still")
    pair.wait_screen("a", "config.yaml")


def test_a_commands_first_and_last_words_are_sent(world):
    world.start("a", command="printf 'To:b: first\\n\\nTo:b: last'")
    assert [message["body"] for message in world.wait_messages(2)] == ["first", "last"]


def test_a_block_is_sent_when_its_worker_is_killed_with_the_pane(world):
    world.start("a", "b", command="echo To:b: unfinished; exec sleep 600")
    world.until(lambda: len(world.events("block.started")) == 2)
    world.tmux("kill-pane", "-t", world.pane("a"))
    assert [(message["from"], message["body"]) for message in world.wait_messages(1)] == [("a", "unfinished")]


def half_type(world, command):
    """Returns the pane's watcher."""
    world.start("a", command=f"echo ready; exec {command}")
    world.wait_screen("a", "ready")
    world.attach("a").type("To:b: never mi")
    world.wait_screen("a", "never mi")
    return live.watcher(world, "a")


def test_a_half_typed_line_is_not_sent_by_cleanup(world):
    supervisor = live.parent_of(half_type(world, "cat"))
    world.tamq("cleanup")
    world.until(lambda: not live.is_running(supervisor))
    assert world.bodies() == []


@pytest.mark.parametrize("command", ["cat", "sleep 600"])
@pytest.mark.parametrize("then", [signal.SIGCONT, signal.SIGKILL], ids=["the same watcher", "its successor"])
def test_a_half_typed_line_is_not_sent_when_its_pane_closes(world, command, then):
    watcher = half_type(world, command)
    supervisor = live.parent_of(watcher)
    os.kill(watcher, signal.SIGSTOP)
    try:
        world.tmux("kill-server")
    finally:
        os.kill(watcher, then)
    world.until(lambda: not live.is_running(supervisor))
    assert world.bodies() == []


@pytest.mark.parametrize("end", ["kill-pane", "kill-server"])
@pytest.mark.parametrize("before", ["", slow("noise\n" * 1000)], ids=["alone", "in a flood"])
@pytest.mark.parametrize("then", [signal.SIGCONT, signal.SIGKILL], ids=["the same watcher", "its successor"])
def test_last_words_are_sent_though_the_pane_is_gone_when_they_are_read(pair, before, end, then):
    watcher = live.watcher(pair, "a")
    supervisor = live.parent_of(watcher)
    os.kill(watcher, signal.SIGSTOP)
    try:
        pair.tmux("run-shell", "-b", "sleep 1")  # a new child of the server makes the watcher ask tmux about input
        print_file(pair, f"{before}To:b: one\n\nTo:b: two\n\nthe end\n")
        pair.wait_screen("a", "the end")
        pair.tmux(end, *(["-t", pair.pane("a")] if end == "kill-pane" else []))
    finally:
        os.kill(watcher, then)
    pair.until(lambda: not live.is_running(supervisor))
    assert pair.bodies() == ["one", "two"]


def test_a_background_job_sends_while_the_shell_prompts(world, shell):
    os.mkfifo(go := world.repos["a"] / "go")
    world.shell("a", r"""sh -c 'read x <go; printf "\nTo:b: late\nmore\n\n"' &""")
    wait_prompt(world)
    go.write_text("\n")
    assert [(message["origin"], message["body"]) for message in world.wait_messages(1)] == [("worker", "late\nmore")]
