"""A shell with no hook, nested or behind a link like ssh: Enter on an address is held, and the operator is asked."""

import os
import signal

import pytest

from tamq_hooks.system import process
from tests.support import live
from tests.support.cases import slow
from tests.support.shells import cursor_row, finish, nothing_ran, use_shell, wait_prompt
from tests.support.world import program

BODY = "hi; touch ran"
SEND, RUN = "\x19", "\x12"
PLACES = {"nested": None, "late": (0.1, 0), "key by key": (0, 0.012), "very late": (0.6, 0)}
SHELLS = ("bash", "bash-unmarked", "zsh-fancy", "fish", "dash")
CASES = [(shell, place) for shell in SHELLS for place in PLACES if (shell, place) != ("dash", "nested")]
CASES = [(shell, place) for shell, place in CASES if place != "very late" or shell == "bash"]
QUICK = [("bash", "key by key"), ("zsh-fancy", "late"), ("fish", "nested"), ("dash", "late")]


@pytest.fixture(params=[case if case in QUICK else slow(case) for case in CASES], ids=" ".join)
def client(request, world):
    shell, place = request.param
    use_shell(world, shell)
    world.start("a", command=program("slow_link", *PLACES[place]) if PLACES[place] else 'env "$SHELL"')
    wait_prompt(world)
    return world.attach("a")


def held(world, text):
    world.wait_screen("a", f"tamq: | {text}")
    world.until(lambda: world.tmux("list-clients", "-F", "#{client_key_table}") == "tamq-held")


def test_one_key_sends_the_line(world, client):
    client.type(f"To:b: {BODY}" + "x\x7f" * 25 + "\r")
    held(world, f"To:b: {BODY}")
    assert world.bodies() == []
    client.burst(SEND)
    world.wait_screen("a", "accepted for b")
    wait_prompt(world)
    assert finish(world) == [("operator", BODY)]
    assert nothing_ran(world)


def test_another_gives_it_to_the_shell(world, client):
    client.type(f"To:b: {BODY}" + "x\x7f" * 25 + "\r")
    held(world, f"To:b: {BODY}")
    client.burst(RUN)
    world.until((world.repos["a"] / "ran").exists)
    wait_prompt(world)
    assert finish(world) == []


def test_a_line_that_has_wrapped_and_shrunk_again_is_held(world, client):
    client.type(f"To:b: {BODY}" + " " * 60 + "\x7f" * 60 + "\r")
    world.wait_screen("a", "Enter is held")
    assert nothing_ran(world)


def test_an_ordinary_line_with_a_colon_is_run(world, client):
    client.burst("touch a:b:c\r")
    world.until((world.repos["a"] / "a:b:c").exists)


@pytest.mark.parametrize("client", [("bash", "late"), ("zsh-fancy", "nested"), ("dash", "late")], indirect=True)
def test_a_line_that_comes_with_its_enter_is_held_and_can_be_edited(world, client):
    client.burst("To:b: do\r")
    held(world, "To:b: do")
    client.type(" not merge\r")
    held(world, "To:b: do not merge")
    client.burst(SEND)
    world.wait_screen("a", "accepted for b")
    wait_prompt(world)
    assert finish(world) == [("operator", "do not merge")]


@pytest.mark.parametrize("client", [("bash", "late"), ("zsh-fancy", "late"), ("zsh-fancy", "nested")], indirect=True)
def test_a_pasted_script_waits_for_the_operators_enter(world, client):
    client.paste("touch one:1\rtouch two:2\rtouch last")
    world.wait_screen("a", "touch last")
    assert not list(world.repos["a"].glob("[ot]*"))
    client.type("\r")
    world.until(lambda: len(list(world.repos["a"].glob("[otl]*"))) == 3)


def test_uv_run_bash(pair):
    pair.shell("a", "uv run --no-project --offline bash")
    pair.until(lambda: "bash has no TAMQ hook" in (pair.status("a")["warning"] or ""))
    assert "bash has no TAMQ hook" in pair.tamq("doctor", code=None).stdout
    client = pair.attach("a")
    client.type(f"To:b: {BODY}\r")
    held(pair, f"To:b: {BODY}")
    client.burst(SEND)
    pair.wait_screen("b", f"From:a/o: {BODY}")
    client.type("exit\r")
    pair.until(lambda: not pair.status("a")["warning"])
    assert nothing_ran(pair)


@pytest.mark.parametrize("client", [("bash", "nested"), ("dash", "late")], indirect=True)
def test_with_a_stopped_watcher_the_line_stays_where_it_is(world, client):
    with live.stopped(live.watcher(world, "a")):
        client.type(f"To:b: {BODY}\r")
        world.until(lambda: "Enter is held" in client.text())
        assert f"To:b: {BODY}" in cursor_row(world)
    client.type("\r")
    held(world, f"To:b: {BODY}")
    assert nothing_ran(world)


@pytest.mark.parametrize("client", [("bash", "late")], indirect=True)
def test_a_line_that_output_has_cut_is_held_and_not_offered(world, client):
    client.type("To:b: hi;")
    world.wait_screen("a", "hi;")
    live.say(world, "a", "noise\nmore\n")
    client.type(" touch ran\r")
    world.wait_screen("a", "cannot be seen whole")
    assert world.bodies() == [] and nothing_ran(world)


@pytest.mark.parametrize("client", [("bash", "late")], indirect=True)
def test_typing_behind_a_link_is_no_workers_output(world, client):
    client.type("echo asl''eep; sleep 600\r")
    world.wait_screen("a", "asleep")
    client.type("To:b: never mind")
    world.wait_screen("a", "never mind")
    live.say(world, "a", "output\n\n")
    client.burst("\x03")
    wait_prompt(world)
    assert finish(world) == []


@pytest.mark.parametrize("client", [("bash", "late"), ("dash", "key by key")], indirect=True)
@pytest.mark.parametrize("first", ["touch first", "touch first a:b"])
def test_an_address_behind_another_line_of_a_burst_is_held(world, client, first):
    client.burst(f"{first}\rTo:b: {BODY}\r")
    world.wait_screen("a", "Enter is held")
    assert (world.repos["a"] / "first").exists() and nothing_ran(world)


def test_code_that_is_pasted_into_an_interpreter_is_not_held(pair):
    pair.shell("a", "PYTHON_BASIC_REPL=1 python3")
    pair.wait_screen("a", ">>>")
    functions = "".join(f"x = {n}\rdef f{n}(y: int):\r    return {{'x': y}}\r\r" for n in range(10))
    pair.attach("a").paste(functions, then="print(f9(6 * 7))\r")
    pair.wait_screen("a", "{'x': 42}")
    assert "held" not in pair.screen("a")


@pytest.mark.parametrize("shell", ["dash"], indirect=True)
def test_a_line_that_is_entered_between_a_command_and_its_shell_is_not_run(world, shell):
    client, pid = world.attach("a"), int(world.show("a", "#{pane_pid}"))
    client.type("sleep 600\r")
    (command,) = world.until(lambda: [member.pid for member in process.family(pid) if member.name == "sleep"])
    with live.stopped(pid):
        os.kill(command, signal.SIGKILL)
        client.type(f"To:b: {BODY}\r")
        world.until(lambda: world.bodies() == [BODY])
    assert finish(world) == [("operator", BODY)] and nothing_ran(world)
