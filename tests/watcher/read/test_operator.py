"""Lines that a person submits, through a real attached client."""

import os
import re

import pytest

from tamq_hooks.system.tty import Tty
from tests.support import live
from tests.support.cases import slow
from tests.support.shells import (
    ECHOING_PROGRAMS,
    WITH_BRACKETED_PASTE,
    WITH_HOOK,
    cursor_row,
    finish,
    use_shell,
    wait_prompt,
)

UP, LEFT = "\x1b[A", "\x1b[D"


def submit(world, client, messages):
    client.type("\r")
    world.wait_messages(messages)
    world.until(lambda: world.screen("a").count("accepted for b") >= messages)
    wait_prompt(world)


def test_a_line_is_sent_once_and_not_run(world, shell):
    client = world.attach("a")
    lines = ["it's typed; touch PWNED", "pasted $(touch PWNED) 日本語 🙂", "a burst > PWNED", "wide " * 40 + "line"]
    client.type(f"To:b: {lines[0]}")
    submit(world, client, 1)
    client.paste(f"To:b: {lines[1]}")
    world.wait_screen("a", "To:b: pasted")
    submit(world, client, 2)
    client.burst(f"to:b: {lines[2]}\r")
    world.until(lambda: world.screen("a").count("accepted for b") == 3)
    wait_prompt(world)
    client.type(f"To:b: {lines[3]}")
    submit(world, client, 4)
    assert finish(world) == [("operator", line) for line in lines]
    assert not (world.repos["a"] / "PWNED").exists()
    assert "not found" not in world.screen("a") and "Unknown command" not in world.screen("a")


@pytest.mark.parametrize("shell", WITH_HOOK, indirect=True)
def test_an_edited_line_is_sent_as_it_stands(world, shell):
    client = world.attach("a")
    client.type("To:b: one threX\x7fe")
    for _ in "three":
        client.burst(LEFT)
    client.type("two ")
    world.wait_screen("a", "one two three")
    submit(world, client, 1)
    assert finish(world) == [("operator", "one two three")]


@pytest.mark.parametrize("shell", ["bash-vi", "zsh-vi", "fish-vi"], indirect=True)
def test_enter_in_vi_command_mode(world, shell):
    client = world.attach("a")
    client.type("To:b: from vix")
    world.wait_screen("a", "vix")
    client.burst("\x1b")
    world.until(lambda: world.show("a", "#{cursor_x}") == str(cursor_row(world).index("x")))
    client.type("x")
    world.until(lambda: "vix" not in world.screen("a"))
    submit(world, client, 1)
    assert finish(world) == [("operator", "from vi")]
    assert "not found" not in world.screen("a") and "Unknown command" not in world.screen("a")


@pytest.mark.parametrize("shell", WITH_HOOK, indirect=True)
def test_a_fed_line_is_sent_and_can_be_recalled_and_a_suggestion_is_not_sent(world, shell):
    world.keys("a", "To:b: yes or no", "Enter")
    world.wait_messages(1)
    world.wait_screen("a", "accepted for b")
    wait_prompt(world)
    client = world.attach("a")
    client.burst(UP)
    world.until(lambda: "yes or no" in cursor_row(world))
    submit(world, client, 2)
    client.type("To:b: yes")
    world.until(lambda: "To:b: yes" in cursor_row(world))
    submit(world, client, 3)
    assert finish(world) == [("operator", "yes or no"), ("operator", "yes or no"), ("operator", "yes")]


def test_an_address_that_is_not_the_whole_input_is_left_to_the_shell(world, shell):
    client = world.attach("a")
    client.type("echo To:b: argument >one\r")
    world.until(lambda: (world.repos["a"] / "one").exists())
    wait_prompt(world)
    client.type("To:b: abandoned")
    world.wait_screen("a", "abandoned")
    client.type("\x03")
    wait_prompt(world)
    client.type("echo 'quoted\r")
    world.wait_screen("a", "quoted")
    client.type("To:b: inside\r' >two\r")
    world.until(lambda: (world.repos["a"] / "two").exists())
    wait_prompt(world)
    assert finish(world) == []
    assert (world.repos["a"] / "one").read_text() == "To:b: argument\n"
    assert (world.repos["a"] / "two").read_text() == "quoted\nTo:b: inside\n\n"


def test_a_typed_command_is_obeyed_and_a_printed_one_is_not(world, shell):
    client = world.attach("a")
    client.type("printf 'Cmd: mode=pushy'\r")
    world.until(lambda: world.events("command.refused"))
    wait_prompt(world)
    prompts = world.screen("a").count("$")
    client.type("\r")
    world.until(lambda: world.screen("a").count("$") > prompts)
    client.type("Cmd: mode=trigger\r")
    world.until(lambda: world.events("command.applied"))
    wait_prompt(world)
    client.type("cmd: rm -rf\r")
    world.until(lambda: len(world.events("command.refused")) == 2)
    wait_prompt(world)
    assert finish(world) == []
    assert len(world.events("command.applied")) == 1
    assert world.status("a")["mode"] == "trigger"


def test_a_command_changes_the_whole_session(pair):
    pair.attach("a").type("Cmd: policy=acknowledged\r")
    pair.until(lambda: pair.status("b")["policy"] == pair.status("a")["policy"] == "acknowledged")


@pytest.mark.parametrize("how", ["typed", "fed"])
@pytest.mark.parametrize("command", ECHOING_PROGRAMS.values(), ids=ECHOING_PROGRAMS)
def test_a_line_programs_echo_is_dropped(world, command, how):
    world.start("a", command=command)
    world.wait_screen("a", "ready")
    client = world.attach("a")
    for count, line in enumerate(("To:b: hello", "To:b: hello", "plain"), start=1):
        client.type(f"{line}\r") if how == "typed" else world.keys("a", line, "Enter")
        world.until(lambda count=count: len(re.findall(r"To:b: hello|plain", world.screen("a"))) >= 2 * count)
    world.keys("a", "C-d")
    wait_prompt(world)
    assert finish(world) == [("operator", "hello")] * 2


@pytest.mark.parametrize("prompt", ["Cmd: mode=trigger", "To:b: not mine"])
def test_what_a_worker_left_under_the_cursor_is_not_the_operators(world, prompt):
    world.start("a", command=f"printf '{prompt}'; read answer; echo")
    world.wait_screen("a", prompt)
    world.attach("a").type("\r")
    wait_prompt(world)
    assert "operator" not in [origin for origin, _ in finish(world)]
    assert not world.events("command.applied")


def test_an_ordinary_enter_starts_no_process(pair):
    pair.tmux("set-option", "-p", "-t", pair.pane("a"), "@tamq_enter", f"touch {pair.root}/asked; false")
    client = pair.attach("a")
    for count in range(1, 4):
        client.type("echo a:b$((1+1))")
        pair.until(lambda: "1))" in cursor_row(pair))
        client.type("\r")
        pair.until(lambda count=count: pair.screen("a").count("a:b2") == count)
    for keys in ("echo short", ":c"):
        client.type(keys)
        pair.until(lambda keys=keys: cursor_row(pair).endswith(keys))
    client.type("\r")
    pair.wait_screen("a", "\nshort:c")
    assert not (pair.root / "asked").exists()
    client.type("To:b: x\r")
    pair.wait_messages(1)
    assert not (pair.root / "asked").exists()


def test_a_paste_that_comes_together_with_its_enter(world):
    use_shell(world, "dash")  # the kernel echoes for it, however busy the machine is
    world.start("a")
    world.attach("a").paste("To:b: x; touch PWNED", then="\r")
    assert [(message["origin"], message["body"]) for message in world.wait_messages(1)] == [
        ("operator", "x; touch PWNED")
    ]
    finish(world)
    assert not list(world.root.rglob("PWNED"))


def test_a_pasted_script_is_not_disturbed(world, shell):
    script = "echo 'first\nTo:b: quoted\nlast' >out"
    client = world.attach("a")
    (client.paste if shell in WITH_HOOK else client.burst)(script.replace("\n", "\r"))
    world.wait_screen("a", ">out")
    client.type("\r")
    world.until(lambda: (out := world.repos["a"] / "out").exists() and out.read_text())
    assert (world.repos["a"] / "out").read_text() == "first\nTo:b: quoted\nlast\n"
    assert finish(world) == []


@pytest.mark.parametrize("shell", ["fish-fancy"], indirect=True)
def test_nor_is_a_pasted_script_that_is_read_together_with_its_prompt(world, shell):
    client = world.attach("a")
    with live.stopped(live.watcher(world, "a")):
        world.shell("a", "touch first")
        world.until((world.repos["a"] / "first").exists)
        wait_prompt(world)
        client.paste("echo 'first\rTo:b: quoted\rlast' >out")
        world.wait_screen("a", "quoted")
    world.wait_screen("a", ">out")
    client.type("\r")
    world.until(lambda: (out := world.repos["a"] / "out").exists() and out.read_text())
    assert (world.repos["a"] / "out").read_text() == "first\nTo:b: quoted\nlast\n"


def start_waiting_command(world):
    """Returns the client, and a FIFO that ends the command when it is written to."""
    os.mkfifo(go := world.repos["a"] / "go")
    client = world.attach("a")
    client.type("cat go\r")
    world.until(lambda: world.show("a", "#{pane_current_command}") == "cat")
    return client, go


def test_a_line_begun_while_a_command_runs_is_sent_only_when_it_is_finished(world, shell):
    client, go = start_waiting_command(world)
    client.type("To:b: begun")
    world.wait_screen("a", "begun")
    go.write_text("")
    world.until(lambda: "$" in cursor_row(world))
    client.type(" and finished\r")
    world.wait_screen("a", "accepted")
    assert finish(world) == [("operator", "begun and finished")]


def test_a_line_submitted_while_a_command_runs_is_not_left_for_the_shell(world, shell):
    client, go = start_waiting_command(world)
    client.type("To:b: x; touch PWNED\r")
    world.wait_screen("a", "accepted")
    with live.stopped(live.watcher(world, "a")):  # so that it finds the prompt with the next command at it
        go.write_text("")
        wait_prompt(world)
        client.type("touch next")
        world.wait_screen("a", "next")
    client.type("\r")
    world.until((world.repos["a"] / "next").exists)
    assert finish(world) == [("operator", "x; touch PWNED")]
    assert not list(world.root.rglob("PWNED"))


def type_and_print_into(world, keys):
    os.mkfifo(go := world.repos["a"] / "go")
    world.shell("a", "sh -c 'read x <go; echo noise; echo more; exec sleep 600' &")
    wait_prompt(world)
    client = world.attach("a")
    client.type(keys)
    world.wait_screen("a", keys)
    go.write_text("\n")
    world.wait_screen("a", "\nmore")
    return client


@pytest.mark.parametrize("shell", [*WITH_BRACKETED_PASTE, "dash"], indirect=True)
@pytest.mark.parametrize(("before", "after"), [("To:b: hel", "lo >PWNED"), ("To:b: hello >PWNED", "")])
def test_a_line_that_a_background_job_has_printed_into(world, shell, before, after):
    type_and_print_into(world, before).type(f"{after}\r")
    world.wait_screen("a", "accepted for b")
    assert finish(world) == [("operator", "hello >PWNED")]
    assert "\nmore" in world.screen("a") and "accepted for b" in world.screen("a")
    assert not list(world.root.rglob("PWNED"))


@pytest.mark.parametrize("shell", ["bash", "zsh-fancy"], indirect=True)
def test_such_a_line_is_sent_once_stopped_output_goes_on(world, shell):
    client = type_and_print_into(world, "To:b: hello >PWNED")
    client.burst("\x13")
    world.until(Tty(world.show("a", "#{pane_tty}")).is_stopped)
    client.burst("\r\x11")
    world.wait_screen("a", "accepted for b")
    assert finish(world) == [("operator", "hello >PWNED")]
    assert not list(world.root.rglob("PWNED"))


@pytest.mark.parametrize("shell", ["bash", "zsh-fancy", "zsh-vi", "fish", "dash"], indirect=True)
@pytest.mark.parametrize("noise", ["noise\n\n", slow("\x1b[31mnoise\x1b[m\n")], ids=["plain", "coloured"])
def test_a_line_is_sent_while_a_job_never_stops_printing(world, shell, noise):
    (on := world.repos["a"] / "on").touch()
    (world.repos["a"] / "n").write_text(noise)
    world.shell("a", "sh -c 'while test -e on; do cat n; sleep 0.002; done; echo ov\\er' &")
    world.wait_screen("a", "\nnoise")
    world.attach("a").type("To:b: hello >PWNED\r")
    world.wait_messages(1)
    on.unlink()
    world.wait_screen("a", "over")
    assert finish(world) == [("operator", "hello >PWNED")]
    assert not list(world.root.rglob("PWNED"))


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"], indirect=True)
def test_a_job_that_never_stops_printing_addresses_can_be_stopped(world, shell):
    (on := world.repos["a"] / "on").touch()
    world.shell("a", r"""sh -c 'while test -e on; do printf "T%s: again\n" o:b; sleep 0.01; done' &""")
    world.wait_messages(2)
    world.attach("a").burst("rm on\r")
    world.until(lambda: not on.exists())
    assert {message["origin"] for message in world.history()} == {"worker"}
