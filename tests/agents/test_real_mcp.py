"""`tamq mcp` under a real agent, added the way docs/mcp.md says."""

import json

import pytest

from tests.agents import real
from tests.agents.kit.mock_model import Step

pytestmark = pytest.mark.agents


def test_claude_reads_its_inbox_and_replies(world, model):
    world.env["ENABLE_TOOL_SEARCH"] = "false"  # or the model would first have to look the tools up
    real.prepare(world, model, ["claude"])
    world.run("claude", "mcp", "add", "tamq", "--", "tamq", "mcp", cwd=world.repos["claude"])
    world.start("claude", command="claude --allowedTools mcp__tamq", mode="inbox")
    question = world.send("which claim names the tenant?", to="claude")
    operator = real.Operator(world, model, "claude")

    def is_offered_the_tools():
        operator.ask("Hello.")
        return "mcp__tamq__reply" in json.dumps(model.requests)

    operator.until(is_offered_the_tools)  # it connects to its servers in the background
    reply = {"id": question, "text": "it is tid"}
    operator.ask(Step(tool=("mcp__tamq__inbox", {})), Step(tool=("mcp__tamq__reply", reply)), "Done.")
    operator.until(lambda: "From:claude: it is tid" in world.screen("a"))
    assert "which claim names the tenant?" in json.dumps(model.requests)
    seen = [(m["from"], m["origin"], m["reply_to"], m["state"]) for m in world.history()]
    assert seen == [("a", "cli", None, "acknowledged"), ("claude", "cli", question, "injected")]
