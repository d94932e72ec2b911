"""A message that has reached new/ is reported with its id, whatever the disk does afterwards."""

import errno
import os

import pytest

from tamq_hooks.cli import main, mcp_tools
from tamq_hooks.store import files
from tamq_hooks.store.store import Change
from tests.support import post
from tests.support.popup import popup


def fail(*_):
    raise OSError(errno.EIO, os.strerror(errno.EIO))


@pytest.fixture(params=["ledger.jsonl", "/new"])
def received(inside, monkeypatch, request):
    """The id of a message from a to b. After it, each sync of the ledger or of new/ fails."""
    message_id, sync = post.send("first"), files.sync
    monkeypatch.setattr(files, "sync", lambda path: fail() if path.endswith(request.param) else sync(path))
    return message_id


@pytest.mark.parametrize(
    ("command", "code"), [("send To:a:hi", 0), ("reply ID hi", 0), ("ask To:a:hi --timeout 0", 124)]
)
def test_the_command_line(received, capfd, command, code):
    assert main.main([*command.replace("ID", received).split(), "--from", "b"]) == code
    out, err = capfd.readouterr()
    message = post.messages()[-1]
    assert (message.body, message.state, out) == ("hi", "pending", "" if code else f"{message.id}\n")
    assert f"sent as {message.id} to a" in err and "Input/output error" in err and "do not resend" in err


def test_mcp(received):
    tools = mcp_tools.Tools("b")
    receipts = [tools.send("a", "hi"), tools.reply(received, "hi")]
    for receipt, message in zip(receipts, post.messages()[1:], strict=True):
        assert receipt["sent"] == [{"id": message.id, "to": "a"}] and "power cut" in receipt["warning"]


@pytest.mark.anyio
async def test_the_popup(received):
    async with popup() as user:
        await user.sees("first")
        await user.press("r", "h", "i", "enter")
        await user.sees("the disk then failed")
        await user.sees(f"sent as {post.messages()[-1].id}")


def test_a_commit_that_fails_and_cannot_be_taken_back(inside, monkeypatch, capfd):
    post.send("first")
    with monkeypatch.context() as patch:
        patch.setattr(Change, "append_events", lambda _: (patch.setattr(os, "rename", fail), fail()))
        assert main.main(["send", "--from", "a", "To:b: hi"]) == 0
    assert capfd.readouterr().out == post.messages()[-1].id + "\n"
    assert post.read() == ["first", "hi"]
