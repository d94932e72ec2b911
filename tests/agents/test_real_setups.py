"""The real agents, started and set up as their users do it, and meeting errors."""

import json
import re
import time

import pytest

from tamq_hooks.agents.common.agent import ComposerState
from tests.agents import real
from tests.agents.kit.agent_home import configure
from tests.agents.kit.mock_model import Step
from tests.agents.real import AGENTS, Operator

pytestmark = pytest.mark.agents
CLAUDE_KEYS = {"bindings": [{"context": "Chat", "bindings": {"enter": "chat:newline", "ctrl+j": "chat:submit"}}]}
# Each is the agent, its command, and what is added to a file of its settings.
SETUPS = {
    "claude, flags and a terminal of its own": ("claude", "script -qc 'claude --add-dir plugin' /dev/null", {}),
    "claude, as a child, keys rebound": ("claude", "claude", {".claude/keybindings.json": CLAUDE_KEYS}),
    "codex, a profile, ultra, keys rebound": (
        "codex",
        "codex --no-daemon --profile review",
        {
            ".codex/review.config.toml": 'model_reasoning_effort = "ultra"\n',
            ".codex/config.toml": '[tui.keymap.composer]\nsubmit = "ctrl-enter"\nqueue = "alt-q"\n',
        },
    ),
    "gemini, a worktree, its sandbox's folder": (
        "gemini",
        "git -c user.name=a -c user.email=a@b commit -q --allow-empty -m a; "
        "SANDBOX=sandbox-exec gemini --skip-trust -w fix",
        {".gemini/settings.json": {"experimental": {"worktrees": True}}},
    ),
    "opencode, transparent and wide": (
        "opencode",
        "tmux resize-window -t $TMUX_PANE -x 150 -y 40; opencode",
        {".config/opencode/tui.json": {"theme": "lucent-orng"}},
    ),
}


def add_settings(world, files):
    for name, more in files.items():
        before = (world.home / name).read_text() if (world.home / name).exists() else ""
        world.write(name, before + more if isinstance(more, str) else json.dumps(json.loads(before or "{}") | more))


def exchange(world, model, name, word):
    """Mail goes in, whole and once, and the answer comes out."""
    model.on(f"ping {word}", Step(f"To:a: pong {word}"))
    world.send(f"ping {word}\nsecond line", to=name)
    world.until(lambda: f"pong {word}" in world.bodies(), real.PATIENCE)
    given = [text.rstrip() for _, _, text in model.prompts if f"ping {word}" in text]
    assert given == [f"From:a: ping {word}\nFrom:a: second line"]


@pytest.mark.parametrize("setup", SETUPS)
def test_mail_goes_in_and_answers_come_out(world, model, setup):
    name, command, files = SETUPS[setup]
    real.prepare(world, model, [name])
    world.env["CLAUDE_CODE_CHILD_SESSION"] = "1"
    (world.repos[name] / "plugin").mkdir()
    add_settings(world, files)
    world.start(name, command=command, mode="trigger")
    exchange(world, model, name, "first")
    exchange(world, model, name, "again")


def test_two_claudes_that_have_the_same_id_in_their_namespaces(world, model):
    real.prepare(world, model, ["claude"])
    world.env.update(configure("claude", world.home, [world.repos["claude"], world.repos["b"]], model.url)[0])
    for repo in ("claude", "b"):
        world.start(repo, command="unshare -rpf --mount-proc claude", mode="trigger")
        world.until(lambda repo=repo: "for shortcuts" in world.screen(repo), real.PATIENCE)
    for number, repo in enumerate(["claude", "b"] * 2):
        exchange(world, model, repo, f"n{number}")
    assert [message["from"] for message in world.history()[1::2]] == ["claude", "b"] * 2


def test_gemini_in_its_focus_view_and_in_voice_mode(world, model):
    real.prepare(world, model, ["gemini"])
    add_settings(world, {".gemini/settings.json": {"experimental": {"voiceMode": True}}})
    world.start("gemini", command="gemini", mode="trigger")
    operator = Operator(world, model, "gemini")
    operator.command("/voice on")
    operator.until(lambda: "🎤" in operator.text())
    exchange(world, model, "gemini", "voice")
    operator.wait(ComposerState.EMPTY)
    operator.keys("Tab")
    operator.keys("Tab")
    operator.until(lambda: "tab twice" in operator.text())
    exchange(world, model, "gemini", "focus")


@pytest.mark.parametrize("name", ["claude"])
def test_claude_gets_mail_while_a_sub_agent_works(world, model, name, operator):
    def work(prompt):
        world.until(lambda: "pong meanwhile" in world.bodies(), real.PATIENCE)
        return Step("Done.")

    model.on("the long subtask", work)
    task = {"description": "d", "prompt": "the long subtask", "run_in_background": True}
    operator.ask(Step("", tool=("Agent", task)), "Delegated.")
    operator.until(lambda: "Delegated." in operator.text())
    exchange(world, model, name, "meanwhile")
    assert "◯ general-purpose" in operator.text()


def test_codex_resumes_a_thread_from_an_older_desktop_app(world, model):
    real.prepare(world, model, ["codex"])
    thread, stamp = "5973b6c0-94b8-487b-a530-2aeb6098ae0e", "2025-10-01T10:00:00.000Z"
    header = {"id": thread, "timestamp": stamp, "cwd": str(world.repos["codex"]), "source": "vscode"}
    records = [
        ("session_meta", header | {"originator": "Codex Desktop", "cli_version": "0.50.0", "model_provider": "mock"}),
        ("event_msg", {"type": "user_message", "message": "an old prompt"}),
        ("event_msg", {"type": "agent_message", "message": "To:a: an old reply"}),
    ]
    lines = [json.dumps({"timestamp": stamp, "type": kind, "payload": payload}) + "\n" for kind, payload in records]
    world.write(f".codex/sessions/2025/10/01/rollout-2025-10-01T10-00-00-{thread}.jsonl", "".join(lines))
    world.start("codex", command=f"codex --no-daemon resume {thread}", mode="trigger")
    exchange(world, model, "codex", "first")
    exchange(world, model, "codex", "again")
    assert world.bodies()[1::2] == ["pong first", "pong again"]


@pytest.mark.parametrize("name", AGENTS)
def test_a_failed_turn_is_told_and_later_mail_waits(world, model, name):
    real.prepare(world, model, [name])
    world.env["CLAUDE_CODE_MAX_RETRIES"] = "0"
    world.start(name, command=name + " --no-daemon" * (name == "codex"), mode="trigger")
    operator = Operator(world, model, name)
    operator.wait(ComposerState.EMPTY)
    lifts_at = int(time.time()) + 8
    daily = {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": "RequestsPerDay"}]}
    error = {"type": "usage_limit_reached", "message": "Stop.", "resets_at": lifts_at, "details": [daily]}
    headers = {"x-codex-primary-used-percent": "100", "x-codex-primary-reset-at": str(lifts_at)}
    # opencode and aider try a 429 again for over a minute before their turn fails.
    status, cause = (401, "login") if name in ("opencode", "aider") else (429, "usage limit")
    with model.failing(status, {"error": error | ({"code": status} if name == "gemini" else {})}, headers):
        first, *later = (world.send(text, to=name) for text in ("one", "two", "three"))
        operator.until(lambda: f"turn failed ({cause}" in (world.inspect(later[0])["reason"] or ""))
        world.wait_screen("a", f"{first} reached {name}")
        assert [world.inspect(message)["attempts"] for message in later] == [0, 0]
    if name == "gemini":
        operator.keys("2")  # Its dialog is the operator's to answer.
    if name != "codex":  # Codex has said when its limit lifts.
        operator.ask("Back again.")
    operator.wait_answered("three")
    assert name != "codex" or lifts_at <= model.prompts[0][0] < lifts_at + 30
    newest = [re.findall("From:a: (.*)", prompt.rstrip())[-1:] for prompt in operator.prompts()]
    assert newest[-2:] == [["two"], ["three"]]
    assert {event.get("message_id") for event in world.events("turn.failed")} <= {first, None}


@pytest.mark.parametrize("name", ["claude", "opencode", "aider"])
def test_an_agent_has_the_guide_before_any_mail(world, model, name):
    real.prepare(world, model, [name])
    world.configure(teach=True)
    world.start(name, command=name, mode="trigger")
    operator = Operator(world, model, name)
    operator.wait_answered(operator.ask("Ready."))
    assert f"slug is `{name}`" in str(model.requests)
    exchange(world, model, name, "first")  # It comes with no lesson.
