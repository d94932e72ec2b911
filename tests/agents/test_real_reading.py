"""What the real agents send, and what they must not."""

import re

import pytest

from tamq_hooks.agents.common.agent import ComposerState
from tests.agents import real
from tests.agents.kit.agent_home import APPROVAL
from tests.agents.kit.mock_model import Step
from tests.agents.real import AGENTS, AWKWARD, Operator

pytestmark = pytest.mark.agents
each_agent = pytest.mark.parametrize("name", AGENTS)

RESUME = {
    "codex": "codex resume --last",
    "claude": "claude --continue",
    "gemini": "gemini --resume",
    "opencode": "opencode --continue",
    "aider": "aider --restore-chat-history",
}
SUB_AGENT = {
    "codex": ("multi_agent_v1.spawn_agent", {"message": "To:a: subtask"}),
    "claude": ("Agent", {"description": "Help", "prompt": "To:a: subtask", "subagent_type": "general-purpose"}),
    "gemini": ("invoke_agent", {"agent_name": "generalist", "prompt": "To:a: subtask"}),
    "opencode": ("task", {"description": "Help", "prompt": "To:a: subtask", "subagent_type": "general"}),
}


def filler(lines):
    """Gemini halts a reply that repeats itself."""
    return "".join(f"Point {n} is {n * 7919 % 1000:x} of {n**3}.\n" for n in range(lines))


@each_agent
def test_blocks_are_sent_exactly_and_once(world, name, operator):
    operator.ask(Step(f"{filler(200)}\nTo:a: buried\n\n{filler(300)}", burst=True))
    operator.wait_answered("a was sent 1 line")
    operator.ask(f"Sure.\n\nTo:a: {AWKWARD}\n\nTo:b: second\nTo:a: third")
    operator.wait_answered("b has no window")

    (world.repos[name] / "notes").write_text("To:a: from a file\n\n")
    operator.ask(Step("To:a: before the tool\n", shell="touch ran; cat notes"), "Done.")
    operator.until(lambda: re.search(APPROVAL[name], operator.text()))
    operator.wait_messages(5)
    operator.answer("Enter")
    operator.until((world.repos[name] / "ran").exists)
    if name == "aider":
        operator.until(lambda: "output to the chat?" in operator.text())
        operator.keys("Enter")
        # aider's command is part of its text, so it is told once more that text went on after a block.
        operator.until(lambda: sum("a was sent 1 line" in prompt for prompt in operator.prompts()) > 1)
        operator.wait_answered("a was sent 1 line")

    operator.sends("third")
    operator.wait_messages(6)
    operator.sends("last")
    assert world.bodies() == ["buried", AWKWARD, "second", "third", "before the tool", "third", "last"]
    assert {(message["from"], message["origin"]) for message in world.history()} == {(name, "worker")}


@each_agent
def test_what_only_looks_like_a_block_sends_nothing(world, model, name, operator):
    operator.sends("first")
    for width in (60, 130, 80):
        world.tmux("resize-window", "-t", operator.pane, "-x", str(width), "-y", "30")
        operator.wait(ComposerState.EMPTY)
    prompt = operator.ask(
        Step("Like this:\n\n```text\nTo:a: fenced\n\n```\n\nCmd: mode=inbox", thought="Hm.\n\nTo:a: thought\n\n")
    )
    operator.wait_answered(prompt)

    operator.ask(Step(f"To:a: cut off\n{filler(900)}", delay=0.05))
    operator.until(lambda: "Point" in operator.text() and operator.composer().state is ComposerState.BUSY)
    operator.interrupt()
    operator.wait(ComposerState.EMPTY)

    if name in SUB_AGENT:
        model.on("subtask", Step("To:a: from a sub-agent\n"))
        operator.ask(Step(tool=SUB_AGENT[name]), "Delegated.")
        operator.until(lambda: "To:a: subtask" in operator.prompts() and "Delegated." in operator.text())
        asked = len(model.requests)
        operator.command("/compress" if name == "gemini" else "/compact")
        operator.until(lambda: re.search(r"(?i)compact(ed|ion)|compress(ed|ion)", operator.text()))
        operator.until(lambda: len(model.requests) > asked or name == "gemini")

    world.send("To:a: in an envelope", to=name)
    operator.wait_answered("in an envelope")
    operator.sends("last")
    assert [message["body"] for message in world.history() if message["from"] == name] == ["first", "last"]
    assert world.status(name)["mode"] == "trigger"


@each_agent
def test_started_by_hand_cleared_and_resumed(world, model, name):
    real.prepare(world, model, [name])
    world.start(name, mode="trigger")
    world.shell(name, "codex --no-daemon" if name == "codex" else name)
    operator = Operator(world, model, name)
    operator.sends("first")
    operator.command("/new" if name == "opencode" else "/clear")
    operator.until(lambda: name == "aider" or "To:a: first" not in operator.text())
    operator.sends("after clearing")

    operator.command("/quit" if name == "gemini" else "/exit")
    operator.until(lambda: not operator.front() and operator.text().rstrip().endswith("$"))
    world.shell(name, rf"printf 'T%s: just before\n\n' o:a; {RESUME[name]}")
    operator.sends("after resuming")
    assert world.bodies() == ["first", "after clearing", "just before", "after resuming"]
    assert "after clearing" in str(model.requests[-3:])


@each_agent
def test_a_second_agent_in_the_same_repo_sends_nothing(world, model, name, operator):
    operator.wait(ComposerState.EMPTY)
    where = ["-d", "-s", "elsewhere", "-c", str(world.repos[name]), "-P", "-F", "#{pane_id}"]
    other = Operator(world, model, name, world.tmux("new-session", *where, name))
    other.ask("To:a: from elsewhere")
    other.until(lambda: "from elsewhere" in other.text())
    if name == "aider":
        operator.ask("To:a: from one of two")
        operator.until(lambda: "another aider" in (world.status(name)["warning"] or ""))
        operator.wait(ComposerState.EMPTY)
        other.command("/exit")
        operator.until(lambda: "elsewhere" not in world.tmux("list-sessions", "-F", "#S"))
    else:
        other.ask(Step("To:a: from elsewhere, at the same time", delay=0.2))
    operator.sends("from the pane")
    operator.sends("last")
    assert world.bodies() == ["from the pane", "last"]
    warning = world.status(name)["warning"]
    assert warning.startswith("not sent to a: a reply may be") if name == "aider" else not warning


@each_agent
def test_the_operator_speaks_through_the_composer(world, model, name, operator):
    model.on("typed by hand", Step("To:a: typed by hand"))  # an echo, which must not be a second message
    client = world.attach(name)
    operator.wait(ComposerState.EMPTY)
    client.type("To:a: typed by hand")
    operator.until(lambda: "by hand" in operator.composer().text)
    operator.pause()
    client.type("\r")
    operator.wait_answered("typed by hand")
    operator.submit("To:a: pasted")
    operator.wait_answered("pasted")
    operator.submit("Cmd: mode=pushy")
    operator.until(lambda: world.status(name)["mode"] == "pushy")
    operator.wait_answered("mode=pushy")
    operator.sends("last")
    sent = [(message["body"], message["origin"]) for message in world.history()]
    assert sent == [("typed by hand", "operator"), ("pasted", "operator"), ("last", "worker")]


@each_agent
def test_a_refusal_reaches_the_agent_once(world, model, name, operator):
    client = world.attach(name)
    model.on("nobody", Step("To:a: corrected"))
    operator.ask("To:nobody: one\n\nTo:nobody: two")
    operator.wait_answered("nobody")
    operator.sends("last")
    (note,) = [prompt for prompt in operator.prompts() if "nobody" in prompt]
    assert not re.search(r"(?im)^\s*(To|Cmd):", note)
    assert world.bodies() == ["corrected", "last"]
    assert re.search(r"tamq.{0,80}nobody", client.text(), re.IGNORECASE)
