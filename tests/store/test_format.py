"""The state folder's format. tests/fixtures/state-N.tar.gz was made by the first version to write format N."""

import json

import pytest

from tamq_hooks.store.store import FORMAT
from tests.support.world import ROOT

FIXTURES = ROOT / "tests/fixtures"


def contents(folder):
    return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in folder.rglob("*")}


@pytest.mark.parametrize("command", ["send --from a To:b:hi", "status", "inbox --repo b", "purge --older-than 0", "b"])
def test_a_newer_format_is_refused_untouched(world, command):
    world.send("hi")
    (world.state / "format").write_text(f"{FORMAT + 1}\n")
    before = contents(world.state)
    assert "upgrade TAMQ" in world.tamq(*command.split(), code=1).stderr
    assert contents(world.state) == before


@pytest.fixture(params=range(1, FORMAT + 1))
def expected(world, request):
    """Unpacks an old state folder, and gives the history that its own version printed for it."""
    world.state.mkdir(parents=True)
    world.run("tar", "-xzf", str(FIXTURES / f"state-{request.param}.tar.gz"), "-C", str(world.state), "--no-same-owner")
    world.add_repo("My Repo")
    return json.loads((FIXTURES / f"state-{request.param}.json").read_text())


def as_in(expected, found):
    """Later versions may add fields, and word a reason differently."""
    return [{name: message[name] for name in expected[0] if name != "reason"} for message in found]


def test_an_old_state_folder_opens_whole(world, expected):
    before = world.events()
    assert as_in(expected, world.history()) == as_in(expected, expected)
    assert world.events() == before
    keyed = next(message for message in expected if message["body"] == "sent with a key")
    assert world.send("sent with a key", "--key", "k") == keyed["id"]
    assert [message["body"] for message in world.json("inbox", "--repo", "b")] == ["urgent", "sent with a key"]


def test_an_old_spool_opens_whole_without_its_ledger(world, expected):
    (world.state / "ledger.jsonl").unlink()
    kept = [message for message in expected if not message["purged"]]
    assert as_in(expected, world.history()) == as_in(expected, kept)
