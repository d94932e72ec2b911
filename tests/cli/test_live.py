"""The guide, the MCP tools and `history --follow`, with real windows."""

import pytest

from tests.support.mcp_client import serving

ANSWERS = r"""while read -r line; do printf 'To:a: yes, %s\n\n' "$(echo "$line" | grep -o 'm-[a-z0-9]*')"; done"""


def test_showing_the_guide_in_a_pane_sends_nothing(world):
    world.start("a", "b")
    world.shell("a", r"tamq guide; tamq guide --write; fold -w 7 AGENTS.md; printf '\nTo:b: done\n\n'")
    world.wait_screen("b", "From:a: done")
    assert "This repo's slug is `a`" in world.screen("a")
    assert world.bodies() == ["done"] and not world.events("message.rejected")


@pytest.mark.anyio
async def test_mcp_asks_a_worker_and_its_answer_is_not_delivered_again(world):
    world.start("a")
    world.start("b", command=ANSWERS, mode="trigger")
    async with serving(world) as tools:
        answer = await tools.call("ask", to="b", text="ready?")
        assert all(repo["watched"] for repo in (await tools.call("status"))["repos"])
    assert answer["body"] == f"yes, {world.history()[0]['id']}"
    world.send("later", sender="b", to="a")
    world.wait_screen("a", "later")
    assert "yes" not in world.screen("a")


def test_follow_in_a_watched_pane_shows_a_delivery_and_sends_nothing(world):
    world.add_repo("c")
    world.start("a", "b")
    world.start("c", command="tamq history --follow")
    message = world.send("one\nTo:a: quoted")
    world.until(lambda: any(message in line and "injected" in line for line in world.screen("c").split("\n")))
    world.keys("c", "C-c")
    world.wait_screen("c", "$")
    assert len(world.history()) == 1 and "Traceback" not in world.screen("c")
