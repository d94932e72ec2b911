"""config.yaml as people save it."""

import pytest

from tamq_hooks.errors import TamqError
from tamq_hooks.store import settings
from tamq_hooks.store.settings import Settings

PLAIN = "mode: trigger\nmax_lines: 1200\nack_timeout: 90\n"
MEANT = Settings(mode="trigger", max_lines=1200, ack_timeout=90)


def load(world, content):
    (world.home / ".config/tamq/config.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
    first = settings.load(str(world.state))
    assert settings.load(str(world.state)) == first  # this one is the remembered reading
    return first


@pytest.mark.parametrize(
    "content",
    [
        pytest.param("\ufeff" + PLAIN.replace("\n", "\r\n"), id="Notepad"),
        pytest.param(PLAIN.replace("\n", "\r\n").encode("utf-16"), id="PowerShell"),
        pytest.param(PLAIN.replace(" ", "\xa0"), id="copied from a web page"),
        pytest.param(f"---\n# Grüße\n\n{PLAIN.rstrip()}  # seconds", id="comments"),
        pytest.param("  " + PLAIN.replace("\n", "  \n  "), id="indented"),
        pytest.param("mode: 'Trigger'\nmax_lines: \"01200\"\nack_timeout: 1.5m", id="quotes, a zero and a unit"),
        pytest.param('{"mode": "trigger", "max_lines": 1200, "ack_timeout": 90.0}', id="JSON"),
    ],
)
def test_it_means_the_same(inside, content):
    assert load(inside, content) == MEANT


@pytest.mark.parametrize("content", ["", "\n", "# mode: trigger\n", "---\n"])
def test_a_file_that_sets_nothing_gives_the_defaults(inside, content):
    assert load(inside, content) == Settings()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("teach: never", "teach must be true or false"),
        ("max-lines: 3", "line 1: unknown setting 'max-lines'. Did you mean 'max_lines'?"),
        ("mode: loud\n\nmax_lines: 1,200", "not 'loud'; line 3: max_lines must be a whole number"),
        ("max_lines: 1.200", "not '1.200'"),
        ("mode: inbox\nmode: output", "line 2: mode is set twice"),
        ("mode:trigger", "a space after each colon"),
        ("mode: [inbox]", "one value"),
        ("ack_timeout: 0", "more than 0"),
        ("mode: inbox\n\tmax_lines: 3", "line 2"),
        ("# Grüße".encode("latin-1"), "UTF-8"),
    ],
)
def test_what_is_wrong_is_named(inside, content, cause):
    with pytest.raises(TamqError, match=r"config\.yaml") as error:
        load(inside, content)
    assert cause in str(error.value)


def test_an_edit_takes_effect_and_a_slip_sends_nothing(world):
    world.send("one\ntwo")
    for wrong, cause in (({"max_lines": 1}, "max_lines (1)"), ({"max_line": 9}, "Did you mean 'max_lines'")):
        world.configure(**wrong)
        assert cause in world.tamq("send", "--from", "a", "To:b: one\ntwo", code=1).stderr
    world.configure()
    assert world.bodies() == ["one\ntwo"]
