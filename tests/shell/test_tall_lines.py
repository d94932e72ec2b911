"""Input that is taller than its pane. Most shells draw only a part of it."""

import pytest

from tests.support.shells import WITH_BRACKETED_PASTE, WITH_HOOK, finish, rows_of_terminal, wait_prompt

WORDS = [f"word{n}" for n in range(400)]
LINE = " ".join(WORDS)


def paste_and_submit(world, text):
    client = world.attach("a", size=(60, 10))
    world.until(lambda: rows_of_terminal(world) == 9)
    client.paste(text.replace("\n", "\r"))
    client.type("\r")


def assert_sent(world, text):
    world.wait_screen("a", "accepted for b")
    assert finish(world) == [("operator", text)]
    assert not list(world.root.rglob("PWNED"))
    assert rows_of_terminal(world) == 9


@pytest.mark.parametrize("shell", WITH_HOOK, indirect=True)
def test_a_line_is_sent_whole_and_not_run(world, shell):
    paste_and_submit(world, f"To:b: >PWNED {LINE}")
    assert_sent(world, f">PWNED {LINE}")


@pytest.mark.parametrize("shell", WITH_BRACKETED_PASTE, indirect=True)
def test_several_lines_are_sent_whole_and_not_run(world, shell):
    text = ">PWNED " + "\n".join(WORDS[:14]) + "\n\nend"
    paste_and_submit(world, f"To:b: {text}\n")
    assert_sent(world, text)


@pytest.mark.parametrize("shell", WITH_HOOK, indirect=True)
def test_a_command_is_run_as_it_is_in_a_terminal_of_the_right_size(world, shell):
    paste_and_submit(world, f"echo {LINE} To:b: x >out; stty size >size")
    world.until(lambda: (size := world.repos["a"] / "size").exists() and size.read_text())
    assert (world.repos["a"] / "out").read_text() == f"{LINE} To:b: x\n"
    assert (world.repos["a"] / "size").read_text() == "9 60\n"
    wait_prompt(world)
    assert finish(world) == []


@pytest.mark.parametrize("shell", WITH_BRACKETED_PASTE, indirect=True)
def test_several_lines_pasted_after_a_typed_address(world, shell):
    client, text = world.attach("a"), "plan D\nword >PWNED\nend"
    client.type("To:b: ")
    world.wait_screen("a", "To:b:")
    client.paste(text.replace("\n", "\r"))
    client.type("\r")
    world.wait_screen("a", "accepted for b")
    assert finish(world) == [("operator", text)]
    assert not list(world.root.rglob("PWNED"))
