"""Output that looks like a block and is none: echoes, viewers and YAML."""

import os

import pytest

from tests.support import live
from tests.support.shells import finish, print_file, wait_prompt

EXAMPLE = "To:b: Deploy it.\n\n"
each_shell = pytest.mark.parametrize("shell", ["bash", "zsh-fancy", "fish", "dash"], indirect=True)


def run_script(world, text):
    """Returns the client, once the script runs."""
    os.mkfifo(world.repos["a"] / "go")
    (world.repos["a"] / "build").write_text(f"echo running\n{text}")
    client = world.attach("a")
    client.type("sh build\r")
    world.wait_screen("a", "running")
    return client


@each_shell
def test_typing_that_ctrl_c_ends(world, shell):
    run_script(world, "sleep 600").type("To:b: never mind\x03")
    wait_prompt(world)
    assert finish(world) == []


@each_shell
@pytest.mark.parametrize("is_late", [False, True])
def test_typing_while_a_script_prints(world, shell, is_late):
    client = run_script(world, "read x <go; printf 'output\\n\\nTo:b: real\\n\\n'; sleep 600")
    with live.stopped(live.watcher(world, "a") if is_late else None):
        client.type("To:b: never mind")
        world.wait_screen("a", "never mind")
        (world.repos["a"] / "go").write_text("\n")
        world.wait_screen("a", "real")
        client.type("\x03")
        wait_prompt(world)
    assert finish(world) == [("worker", "real")]


@each_shell
def test_a_paste_that_waits_for_the_prompt(world, shell):
    client = run_script(world, "read x <go")
    world.tmux("set-buffer", "To:b: pasted", ";", "paste-buffer", "-t", world.pane("a"))
    world.wait_screen("a", "pasted")
    (world.repos["a"] / "go").write_text("\n")
    world.until(lambda: "$" in world.screen("a").partition("pasted")[2])
    live.wait_until_idle(world, [live.watcher(world, "a")], seconds=0.3)  # The operator thinks better of it.
    client.type("\x15")
    assert finish(world) == []


@pytest.mark.parametrize("keys", ["ls", "ls\r", "\r"])
def test_typing_neither_joins_nor_closes_an_open_block(pair, keys):
    client = run_script(pair, "echo To:b: first; read x <go; printf 'second\\n\\n'")
    pair.until(lambda: pair.events("block.started"))
    row = int(pair.show("a", "#{cursor_y}"))
    client.type(keys)
    echoed = f"0 {row + 1}" if keys.endswith("\r") else f"{len(keys)} {row}"
    pair.until(lambda: pair.show("a", "#{cursor_x} #{cursor_y}") == echoed)
    (pair.repos["a"] / "go").write_text("\n")
    assert pair.wait_messages(1)[0]["body"] == "first\nsecond"


VIEWERS = [
    "git diff --no-index --output-indicator-new='' empty doc",
    "grep -A1 Deploy doc",
    "tail doc",
    "cat <doc | sort -r",
]
VIEWERS += ["cd .; FOO=1 env cat doc; echo ---", "less -F doc", "git --no-pager grep --no-index -h Deploy"]


@each_shell
def test_a_viewer_sends_nothing_and_says_so_once(world, shell):
    (world.repos["a"] / "doc").write_text(EXAMPLE)
    (world.repos["a"] / "empty").touch()
    for number, command in enumerate(VIEWERS):
        world.shell("a", f"{command}; touch {number}")
        world.until((world.repos["a"] / str(number)).exists)
        wait_prompt(world)
    assert finish(world) == []
    assert world.screen("a").count("`tamq send - <FILE`") == 1


ALIASES = {"bash": "alias show='cat'", "zsh": "alias show='cat'", "fish": "alias show='cat'"}


@pytest.mark.parametrize(("shell", "alias"), ALIASES.items(), indirect=["shell"], ids=ALIASES)
def test_so_does_an_alias_of_one(world, shell, alias):
    (world.repos["a"] / "doc").write_text(EXAMPLE)
    world.shell("a", alias)
    world.shell("a", "show doc")
    world.wait_screen("a", "tamq send - <FILE")
    assert finish(world) == []


def test_so_does_a_viewer_in_a_shell_with_no_hook(world):
    (world.repos["a"] / "doc").write_text(EXAMPLE)
    world.start("a", command="env bash")
    wait_prompt(world)
    world.shell("a", "cat doc")
    world.wait_screen("a", "tamq send - <FILE")
    assert finish(world) == []


def test_a_worker_beside_a_viewer_is_sent_only_when_it_is_seen_to_print_alone(pair):
    (pair.repos["a"] / "doc").write_text(EXAMPLE)
    (pair.repos["a"] / "worker").write_text("echo ready; read x <go; printf 'To:b: mine\\n\\n'; read x <go")
    os.mkfifo(go := pair.repos["a"] / "go")
    pair.shell("a", "cat doc; sh worker")
    pair.wait_screen("a", "not sent to b: the command line holds a viewer")
    pair.until(lambda: pair.status("a")["occupant"] == "worker")
    go.write_text("\n")
    assert [message["body"] for message in pair.wait_messages(1)] == ["mine"]


def test_a_block_from_a_shell_leaves_a_receipt(pair):
    print_file(pair, "To:b: one\nmore\n\n")
    (message,) = pair.wait_messages(1)
    pair.wait_screen("a", f"tamq: {message['id']} accepted for b: one…")


def test_yaml_sends_nothing_and_an_indented_address_gets_a_notice(pair):
    print_file(pair, "  to: b:8080\n  password: x\n\nto: b:8080\n\n  To:nobody: x\n\n")
    assert finish(pair) == [] and "not sent" not in pair.screen("a")
    print_file(pair, "  To:b: indented\n\n")
    pair.wait_screen("a", "not sent to b: an address must start in the first column")
    assert finish(pair) == []


def test_a_title_underlined_with_tildes_hides_no_block(pair):
    print_file(pair, "Title\n~~~~~~\ntext\n\nTo:b: later\n\n")
    assert finish(pair) == [("worker", "later")]


def test_a_jobs_address_beside_the_prompt_gets_a_notice(pair):
    live.say(pair, "a", "To:b: beside\n\n")
    pair.wait_screen("a", "not sent to b: it cannot be told from typing")
    assert finish(pair) == []


@pytest.mark.slow
def test_a_flood_of_refusals_is_bounded(pair):
    # Each flood ends itself, because the echo of a further command would land inside one of its lines.
    print_file(pair, "to: https://example.org\n" * 50_000 + "To:b: one\n\n")
    pair.until(lambda: pair.bodies() == ["one"])
    assert not pair.events("message.rejected")
    wait_prompt(pair)
    print_file(pair, "".join(f"To:nobody{n}: x\n" for n in range(20_000)) + "\n" + "Cmd: x\n" * 5000 + "To:b: two\n\n")
    pair.until(lambda: pair.bodies() == ["one", "two"])
    assert (pair.state / "ledger.jsonl").stat().st_size < 100_000
    assert 0 < pair.screen("a").count("tamq: ") < 60
