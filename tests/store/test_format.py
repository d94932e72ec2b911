"""The state folder's format. tests/store/formats/state-N.tar.gz was made by the first version to write format N."""

import json
from pathlib import Path

import pytest

from tamq_hooks.protocol.message import State
from tamq_hooks.store import mail_file
from tamq_hooks.store.store import FORMAT, Store
from tests.support.world import ROOT

FIXTURES = ROOT / "tests/store/formats"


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


def test_this_version_writes_what_the_newest_fixture_holds(world):
    """If this fails, the format has changed: raise FORMAT and add a fixture."""
    world.state.mkdir(parents=True)
    world.run("tar", "-xzf", str(FIXTURES / f"state-{FORMAT}.tar.gz"), "-C", str(world.state), "--no-same-owner")
    store = Store(str(world.state))
    recorded = {event["message_id"]: event for event in world.events("message.accepted")}
    found = [(spool, *item) for spool in map(store.spool, store.repos_with_mail()) for item in spool.listing("new")]
    found += [(spool, *item) for spool in map(store.spool, store.repos_with_mail()) for item in spool.listing("cur")]
    assert len(found) == 7
    for spool, path, entry in found:
        message = spool.load(entry, path)
        assert (spool.path(message), mail_file.encode(message)) == (path, Path(path).read_bytes())
        with store.change() as change:
            change.record_accepted(message._replace(state=State.PENDING, attempts=0))
        when = {"time": 0, "seq": 0}
        assert list((world.events()[-1] | when).items()) == list((recorded[message.id] | when).items())
