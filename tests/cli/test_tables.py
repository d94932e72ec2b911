import re
import sys

import pytest

from tamq_hooks import __version__
from tamq_hooks.protocol.message import Mode, Policy
from tamq_hooks.vt.cells import text_width
from tests.support import post
from tests.support.client import Client
from tests.support.world import BIN

COLOUR = re.compile(r"\x1b\[(\d+;)*(3|9)\d[;m]")


def on_a_terminal(world, command, columns=80, **env):
    client = Client(["sh", "-c", f"{BIN}/tamq {command}; echo END; read _"], world.env | env, (columns, 24))
    world.until(lambda: "END" in client.text())
    client.close()
    return client.text().partition("END")[0]


@pytest.mark.parametrize("command", ["status", "history"])
def test_colour_on_a_terminal_unless_no_color_and_plain_in_a_pipe(inside, command):
    post.send("[red]hello[/]")
    assert COLOUR.search(on_a_terminal(inside, command))
    uncoloured = on_a_terminal(inside, command, NO_COLOR="1")
    assert "╭" in uncoloured and not COLOUR.search(uncoloured)
    piped = on_a_terminal(inside, f"{command} | cat")
    assert piped.isascii() and "\x1b" not in piped
    assert ("[red]hello[/]" in uncoloured) == ("[red]hello[/]" in piped) == (command == "history")


@pytest.mark.parametrize("columns", [60, 80, 140])
def test_history_fits_the_terminal_and_keeps_each_id_whole(inside, columns):
    long = inside.add_repo("a-service-with-quite-a-long-name").name
    ids = [post.send("日本語 " * 90, sender=long, to=long[0]), post.send("short", to=long)]
    lines = re.sub(r"\x1b\[[0-9;]*m", "", on_a_terminal(inside, "history", columns)).splitlines()
    assert set(map(text_width, lines)) == {columns}
    assert all(message_id in line and "pending" in line for message_id, line in zip(ids, lines[3:5], strict=True))
    assert "short" in lines[4]


def test_version(world):
    assert world.tamq("--version").stdout == f"tamq {__version__}\n"


@pytest.mark.parametrize(("command", "values"), [("", [*Mode, *Policy]), ("mode", Mode), ("policy", Policy)])
def test_help_explains_each_mode_and_policy(world, command, values):
    text = world.tamq(*command.split(), "--help").stdout
    assert all(re.search(rf"(?m)^  {value} +\w+ \w+", text) for value in values)


def test_widths_and_that_ascii_does_not_load_their_table(world):
    texts = ("a\x01", "é", "e\u0301", "日本", "👍", "\u200b", "🇩🇪")
    assert list(map(text_width, texts)) == [
        2,
        1,
        1,
        4,
        2,
        0,
        2,
    ]
    code = "import sys, tamq_hooks.vt.cells as cells; cells.text_width('café'); print(*sys.modules)"
    assert "wcwidth" not in world.run(sys.executable, "-c", code).stdout.split()
