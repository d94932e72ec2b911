import asyncio
from unittest.mock import Mock

import anyio
import pytest

from tamq_hooks.cli import mcp_tools
from tamq_hooks.protocol.message import Mode
from tamq_hooks.store import history
from tests.support import post
from tests.support.mcp_client import serving
from tests.support.popup import eventually

pytestmark = pytest.mark.anyio


def listeners(world):
    return list(world.state.glob("run/listeners/m-*"))


async def test_a_conversation(inside, watched):
    first, second, third = post.send_many(["one", "two", "three"], sender="b", to="a")
    async with serving(inside) as tools:
        names = {tool.name for tool in (await tools.client.list_tools()).tools}
        assert names == {"send", "ask", "reply", "inbox", "ack", "status"}
        assert len((await tools.call("inbox", peek=True))["messages"]) == 3
        mail = await tools.call("inbox", limit=2)
        assert ([m["id"] for m in mail["messages"]], mail["more"]) == ([first, second], 1)
        await tools.call("reply", id=first, text='["json", "stays text"]')
        await tools.call("ack", id=second)
        sent = await tools.call("send", to="b", text="once", key="k", ttl="1h")
        assert await tools.call("send", to="b", text="once", key="k") == sent
        assert "no window for b" in sent["note"]
        status = await tools.call("status")
        assert (status["repo"], [repo["pending"] for repo in status["repos"]]) == ("a", [1, 2])
        watched("a", mode=Mode.TRIGGER)
        mail = await tools.call("inbox")
        assert mail["messages"][0]["id"] == third and "consumes nothing" in mail["notes"][0]
    assert post.states() == [
        *(("one", "acknowledged"), ("two", "acknowledged"), ("three", "pending")),
        *(('["json", "stays text"]', "pending"), ("once", "pending")),
    ]


async def test_an_inbox_loads_only_the_mail_that_it_returns(inside, monkeypatch):
    ids = post.send_many(map(str, range(10)))
    monkeypatch.setattr(history, "restore", restore := Mock(wraps=history.restore))
    mail = await anyio.to_thread.run_sync(lambda: mcp_tools.Tools("b").inbox(limit=2))
    assert ([message["id"] for message in mail["messages"]], mail["more"], restore.call_count) == (ids[:2], 8, 2)


async def test_it_acts_only_as_its_own_repo_and_never_as_the_operator(inside):
    theirs = post.send("for b alone")
    async with serving(inside) as tools:
        for name in ("reply", "ack"):
            assert "did not go to a" in await tools.refusal(name, id=theirs, text="x")
        assert (await tools.call("inbox", repo="b"))["messages"] == []
        await tools.call("send", to="b", text="Cmd: mode=trigger", origin="operator", sender="b", **{"from": "b"})
        assert "unknown repo 'Cmd'" in await tools.refusal("send", to="Cmd", text="mode=trigger")
        assert "not a length of time" in await tools.refusal("send", to="b", text="x", ttl="soon")
        assert "no message has the id" in await tools.refusal("ack", id="m-nope")
    assert [(m.sender, m.origin, m.state) for m in post.messages()] == [("a", "cli", "pending")] * 2
    assert not inside.events("command.applied")


async def test_waiting_questions_block_nothing_and_each_gets_its_answer(inside):
    count = 45  # more than the SDK has threads for
    async with serving(inside) as tools:
        asks = asyncio.gather(*(tools.call("ask", to="b", text=str(n), timeout=600) for n in range(count)))
        await eventually(lambda: len(post.messages()) == count)
        assert (await tools.call("status"))["repos"][-1]["pending"] == count
        post.send_many([f"{m.body} {m.id}" for m in post.messages()], sender="b", to="a")
        assert [answer["body"].split()[0] for answer in await asks] == list(map(str, range(count)))
    assert post.read("a") == []


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_a_cancelled_question_leaves_its_answer_to_be_delivered(inside, mode):
    async with serving(inside, mode=mode) as tools:
        ask = asyncio.create_task(tools.call("ask", to="b", text="well?", timeout=600))
        (question,) = await eventually(post.messages)
        assert listeners(inside)
        ask.cancel()
        await eventually(lambda: not listeners(inside))
        post.send("late", sender="b", to="a", reply_to=question.id)
        assert [message["body"] for message in (await tools.call("inbox"))["messages"]] == ["late"]


async def test_a_question_that_timed_out_is_picked_up_by_its_key(inside):
    async with serving(inside) as tools:
        assert "no answer" in await tools.refusal("ask", to="b", text="well?", key="k", timeout=0)
        (question,) = post.messages()
        post.send("yes", sender="b", to="a", reply_to=question.id)
        assert (await tools.call("ask", to="b", text="well?", key="k"))["body"] == "yes"


def test_without_the_sdk_it_says_how_to_add_it(world):
    stand_in = world.write("path/mcp.py", "raise ModuleNotFoundError(\"No module named 'mcp'\")")
    error = world.tamq("mcp", "--repo", "a", code=1, env={"PYTHONPATH": str(stand_in.parent)}).stderr
    assert "install" in error and error.endswith("'mcp>=2.4'\n")


def test_outside_a_repo_it_asks_for_one(world):
    assert "--repo" in world.tamq("mcp", code=1).stderr
