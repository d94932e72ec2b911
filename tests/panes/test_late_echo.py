"""An Enter that comes before the shell has drawn all of its line."""

import pytest

from tests.panes.shells import cursor_row, finish, use_shell, wait_prompt
from tests.support.world import program

SHELLS = ("bash", "zsh-fancy", "fish", "dash")
LINKS = {"late": (0.1, 0), "key by key": (0, 0.012)}


@pytest.fixture(params=[(shell, link) for shell in SHELLS for link in LINKS], ids=" ".join)
def client(request, world):
    shell, link = request.param
    use_shell(world, shell)
    world.start("a", command=program("slow_link", *LINKS[link]))
    wait_prompt(world)
    return world.attach("a")


def sent(world, count):
    world.until(lambda: world.screen("a").count("accepted for b") == count)
    wait_prompt(world)
    messages = finish(world)
    assert not list(world.root.rglob("PWNED"))
    return messages


def test_lines_that_come_together_with_their_enters(world, client):
    client.burst("To:b: one >PWNED\r  to:b: two >PWNED\r")
    assert sent(world, 2) == [("operator", "one >PWNED"), ("operator", "two >PWNED")]


def test_the_end_of_a_line_is_not_cut_off(world, client):
    client.burst("To:b: do")
    world.until(lambda: "To:b: do" in cursor_row(world))
    client.burst(" not merge\r")
    assert sent(world, 1) == [("operator", "do not merge")]


def test_a_line_that_is_erased_at_the_last_moment_is_not_sent(world, client):
    client.burst("To:b: never mind")
    world.until(lambda: "never mind" in cursor_row(world))
    client.burst("\x15touch instead\r")
    world.until((world.repos["a"] / "instead").exists)
    wait_prompt(world)
    assert sent(world, 0) == []


def test_an_ordinary_line_with_a_colon_is_run(world, client):
    client.burst("touch to:b:c\r")
    world.until((world.repos["a"] / "to:b:c").exists)
    wait_prompt(world)
    assert sent(world, 0) == []


def test_a_shell_that_is_too_slow_to_give_up_its_line_does_not_run_it(world):
    world.start("a", command=program("slow_link", 0, 0.05))
    wait_prompt(world)
    client = world.attach("a")
    text = "it takes this shell two seconds to go back >PWNED"
    client.burst(f"To:b: {text}")
    world.wait_screen("a", text)
    client.burst("\r")
    world.wait_screen("a", "press Enter again")
    world.until(lambda: world.show("a", "#{cursor_x}") == "2")
    client.burst("\r")
    world.wait_messages(1)
    assert sent(world, 1) == [("operator", text)]
