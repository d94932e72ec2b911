"""zsh ends a paste by itself after a pause. Before 3.4, tmux runs the Enter binding for each newline in one."""

import pytest

from tests.lifecycle import live
from tests.panes.shells import SHELLS, finish, use_shell, wait_prompt
from tests.support.world import program

# oh-my-zsh sets this up.
MAGIC = "bindkey -e; autoload -Uz bracketed-paste-magic; zle -N bracketed-paste bracketed-paste-magic"
PLACES = {
    "usual": ("", None),
    "magic": (MAGIC, None),
    "impatient": ("KEYTIMEOUT=1", None),
    "remote": ("zle_highlight=(paste:none)", program("slow_link", 0.05, 0)),
}


@pytest.fixture(params=PLACES)
def client(request, world):
    setting, command = PLACES[request.param]
    use_shell(world, "zsh-vi")
    world.write(".zshrc", SHELLS["zsh-vi"] + setting)
    world.start("a", command=command)
    wait_prompt(world)
    return world.attach("a")


def paste(world, client, text):
    client.paste(text.replace("\n", "\r"))
    world.wait_screen("a", "last")
    live.wait_until_idle(world, [live.watcher(world, "a")])
    assert not list(world.repos["a"].glob("ran*"))
    client.type("\r")


@pytest.mark.parametrize("typed", ["", "To:b: "])
def test_a_message_of_several_lines_is_sent_whole(world, client, typed):
    text = "one\ntouch ran\n\nsee: this\nlast"
    client.type(typed)
    world.wait_screen("a", f"$ {typed}".strip())
    paste(world, client, f"To:b: {text}".removeprefix(typed))
    world.wait_screen("a", "accepted for b")
    assert finish(world) == [("operator", text)]
    assert not list(world.repos["a"].glob("ran*"))


@pytest.mark.parametrize("first", ["touch ran:1", "touch ran1"])
def test_commands_wait_for_the_operators_enter(world, client, first):
    world.shell("a", "true To:b: an address in sight")
    world.wait_screen("a", "sight\n$")
    paste(world, client, f"{first}\ntouch ran2\ntouch ran-last")
    world.until(lambda: len(list(world.repos["a"].glob("ran*"))) == 3)
    assert finish(world) == []
