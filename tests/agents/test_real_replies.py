"""Replies as models write them, from the real agents."""

import json
import re

import pytest

from tamq_hooks.agents.common.agent import ComposerState
from tamq_hooks.protocol.guide import lesson
from tests.agents import real
from tests.agents.kit.mock_model import Step
from tests.agents.real import AGENTS, Operator

pytestmark = pytest.mark.agents
each_agent = pytest.mark.parametrize("name", AGENTS)

DIFF = "```diff\n@@ -1,3 +1,3 @@\n-timeout = 5\n\n+timeout = 50\n```"
# An agent that was started before TAMQ has none of the variables that would bring it the guide.
WITHOUT_GUIDE = "env -u CLAUDE_CODE_PLUGIN_DIRS -u AIDER_READ -u OPENCODE_CONFIG_CONTENT"


def sent_by(world, name):
    return [message for message in world.history() if message["from"] == name]


def notes(operator):
    return [prompt for prompt in operator.prompts() if prompt.startswith("From:tamq:")]


@each_agent
def test_replies_arrive_whole_or_both_sides_are_told(world, model, name, operator):
    whole = [f"See\n{DIFF}", f"Apply this:\n\n{DIFF}\n\nDo not deploy."]
    long = "First.\n\nTo:b: only quoted\n\nLast."
    shapes = "**To:a:** one\n\n**To:a: two**\n\n`To:a:` three\n\n### To:a: four\n\nTo: a\nfive\n\n**To: a**\nsix\n\n"
    operator.wait_answered(operator.ask(f"Sure.\n\n{shapes}To:a: <<END\n{long}\nEND\n\nTo:a: {whole[0]}"))
    operator.wait_answered(operator.ask(f"To: alice@example.com\nSubject: Lunch\n\nTo:a: {whole[1]}"))
    operator.wait_messages(9)
    assert world.bodies() == ["one", "two", "three", "four", "five", "six", long, *whole]

    operator.ask("To:a: I changed the API.\n\nThe port moved.\n\nThe old one closes on Monday.")
    operator.wait_answered("a was sent 1 line")
    world.wait_screen("a", f"From:{name}: (More may follow")

    misses = {"list": "Here it is:\n\n1. To:a: x", "lacks a colon": "To:a x", "code block": "```\nTo:a: x\n```"}
    for why, text in misses.items():
        operator.ask(text)
        operator.wait_answered(why)
    assert len(notes(operator)) == 4 and world.bodies()[9:] == ["I changed the API."]


@each_agent
def test_a_question_is_answered_with_no_id(world, model, name, operator):
    model.on("Which port?", Step("It is 5432."))
    model.on("Which host?", Step("Checking.\n\n**To:a:** It is db1."))
    for question, answer in [("Which port?", "It is 5432."), ("Which host?", "It is db1.")]:
        asked = world.tamq("ask", "--from", "a", "--timeout", str(real.PATIENCE), f"To:{name}: {question}")
        assert asked.stdout == f"{answer}\n"
    operator.wait_answered("Which host?")
    operator.sends("last")
    first, _, second, *_ = world.history()
    assert [message["reply_to"] for message in sent_by(world, name)] == [first["id"], second["id"], None]


@each_agent
def test_the_first_mail_of_a_conversation_says_how_to_answer(world, model, name):
    def prompt_for(text):
        world.send(text, to=name)
        operator.wait_answered(text)
        return operator.prompts()[-1].split("\n")

    real.prepare(world, model, [name])
    world.configure()
    world.start(name, command=f"{WITHOUT_GUIDE} {name}{' --no-daemon' * (name == 'codex')}", mode="trigger")
    operator = Operator(world, model, name)
    assert prompt_for("the first mail") == ["From:a: the first mail", *lesson(name, "a")]
    assert prompt_for("the second mail") == ["From:a: the second mail"]
    operator.command("/new" if name == "opencode" else "/clear")
    operator.until(lambda: "history cleared" in operator.text() or "second mail" not in operator.text())
    assert prompt_for("the third mail") == ["From:a: the third mail", *lesson(name, "a")]
    assert prompt_for("the fourth mail") == ["From:a: the fourth mail"]


@pytest.mark.parametrize(
    ("name", "present", "written"),
    [
        ("gemini", "AGENTS.md", "GEMINI.md"),
        ("codex", "CLAUDE.md", "AGENTS.md"),
        ("claude", "AGENTS.md", "AGENTS.md"),
        ("opencode", "CONTEXT.md", "CONTEXT.md"),
    ],
)
def test_the_guide_is_written_where_the_agent_reads(world, model, name, present, written, operator):
    (world.repos[name] / present).write_text("# Notes\n")
    operator.wait(ComposerState.EMPTY)
    operator.until(lambda: world.status(name)["occupant"] == name)
    assert world.tamq("guide", "--repo", name, "--write").stdout.endswith(f"/{written}\n")
    operator.command("/quit" if name == "gemini" else "/exit")
    operator.until(lambda: not operator.front() and operator.text().rstrip().endswith("$"))
    world.shell(name, f"{WITHOUT_GUIDE} {name}")
    operator.sends("restarted")
    assert re.search(f"slug is `{name}`", json.dumps(model.requests))


@pytest.mark.parametrize("name", ["codex"])
def test_a_reply_that_may_be_a_neighbours_is_not_dropped_in_silence(world, model, name, operator):
    operator.wait(ComposerState.EMPTY)
    where = ["-d", "-s", "elsewhere", "-c", str(world.repos[name]), "-P", "-F", "#{pane_id}"]
    other = Operator(world, model, name, world.tmux("new-session", *where, name))
    model.on("the same request", Step("To:a: the very same words"))
    model.on("If you wrote it", Step("To:a: said once more"))
    for each in (operator, other):
        each.write("Both get the same request ")
    operator.pause()
    world.tmux("send-keys", "-t", operator.pane, "Enter", ";", "send-keys", "-t", other.pane, "Enter")
    operator.wait_messages(1)
    operator.wait_answered("If you wrote it")
    operator.sends("last")
    assert world.bodies() == ["said once more", "last"]
    assert "another agent" in world.events("message.rejected")[0]["reason"]
