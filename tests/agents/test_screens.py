"""Each agent's composer, as recorded from the real program."""

import os
import subprocess
import sys

import pytest

from tamq_hooks.agents import NAMES, recognise
from tamq_hooks.agents.common.agent import Agent, Composer, ComposerState
from tamq_hooks.system.process import Process
from tamq_hooks.vt.screen import Screen
from tests.agents.recordings import RECORDED, screen

AGENTS = ["codex", "claude", "gemini", "opencode", "aider"]
SCREENS = sorted(path.stem for path in (RECORDED / "screens").iterdir())
NO_PID = 2**22 + 1
STATES = {
    **dict.fromkeys(["idle", "interrupted", "narrow", "wide"], (ComposerState.EMPTY,)),
    **dict.fromkeys(["paste", "shell", "slash", "space"], (ComposerState.DRAFT,)),
    **dict.fromkeys(["approval", "left", "limit", "menu", "new", "trust"], (ComposerState.DIALOG,)),
    **dict.fromkeys(["login", "search", "starting"], (ComposerState.DIALOG, ComposerState.UNKNOWN)),
    "busy": (ComposerState.BUSY,),
    "draft": (ComposerState.DRAFT,),
}
PASTES = {
    "wrapped": "From:a: " + "word 日本語 " * 30,
    "three": "\n".join(f"From:a: line {n} " + "x y " * 5 for n in range(3)),
    "big": "\n".join(f"From:a: line {n} " + "x y " * 50 for n in range(300)),
    "wide": "From:a: " + "abcdefghi " * 90,
}


def running(command: str) -> Process:
    return Process(NO_PID, 1, NO_PID, NO_PID, True, tuple(command.split()))


def agent(name: str) -> Agent:
    kind, process = recognise([running(name)])
    return kind(process, 0)


def test_every_module_has_recordings():
    assert {name.split("-")[0] for name in SCREENS} == NAMES == set(AGENTS)


@pytest.mark.parametrize("name", SCREENS)
def test_recorded_screen(name):
    program, state, *_ = name.split("-")
    assert agent(program).composer(screen(name)).state in STATES[state]


@pytest.mark.parametrize("name", AGENTS)
def test_a_foreign_screen_is_never_ready(name):
    foreign = [screen(other) for other in SCREENS if not other.startswith(name)]
    foreign += [Screen("\n" * 23, 0, 0, True, "", 80), Screen("$ ", 2, 0, True, "", 80), Screen("", 0, 0, False, "", 1)]
    assert ComposerState.EMPTY not in {agent(name).composer(other).state for other in foreign}


@pytest.mark.parametrize("name", AGENTS)
@pytest.mark.parametrize("state", ["approval", "busy"])
def test_what_the_conversation_quotes_holds_nothing_up(name, state):
    idle = screen(f"{name}-interrupted")
    quoted = ["     " + row for row in screen(f"{name}-{state}").rows()[-10:]]
    styled = "\n".join([*quoted, *idle.styled.split("\n")[10:]])
    assert agent(name).composer(idle._replace(styled=styled)).state is ComposerState.EMPTY


@pytest.mark.parametrize("name", AGENTS)
@pytest.mark.parametrize("paste", PASTES)
def test_a_paste_is_known_on_screen(name, paste):
    composer = agent(name).composer(screen(f"{name}-paste-{paste}"))
    assert agent(name).shows_paste(composer, PASTES[paste])
    for typed in (f"{composer.text} rm", *(() if composer.scrolled else (f"rm {composer.text}",))):
        assert not agent(name).shows_paste(composer._replace(text=typed), PASTES[paste])


@pytest.mark.parametrize("shown", ["", "From:a: one", "From:a: two", "!From:a: one\nFrom:a: two"])
def test_part_of_a_paste_is_not_the_paste(shown):
    assert not agent("codex").shows_paste(Composer(ComposerState.DRAFT, shown), "From:a: one\nFrom:a: two ")


@pytest.mark.parametrize("name", AGENTS)
def test_a_draft_with_the_cursor_at_its_start_is_a_draft(name):
    draft, idle = screen(f"{name}-paste-three"), screen(f"{name}-interrupted")
    top = next(y for y, row in reversed(list(enumerate(draft.rows()))) if "line 0" in row or "[Pasted" in row)
    assert agent(name).composer(draft._replace(cursor_x=idle.cursor_x, cursor_y=top)).state is ComposerState.DRAFT


@pytest.mark.parametrize(
    ("text", "showing"),
    [
        ("\x1b[7mr\x1b[0;2mun the tests\x1b[0m", ComposerState.EMPTY),
        ("\x1b[7mr\x1b[0mun the tests", ComposerState.DRAFT),
    ],
)
def test_a_suggestion_is_not_a_draft(text, showing):
    styled = "\n".join(["─" * 80, f"❯\xa0{text}", "─" * 80, "  ? for shortcuts"])
    assert agent("claude").composer(Screen(styled, 2, 1, False, "", 80)).state is showing


@pytest.mark.parametrize(
    ("name", "escaped"),
    [("claude", r"\@a b@c \@d @ e"), ("gemini", r"\@a b\@c \@d @ e"), ("codex", r"@a b@c \@d @ e")],
)
def test_only_what_would_attach_a_file_is_escaped(name, escaped):
    assert agent(name).escape(r"@a b@c \@d @ e") == escaped


@pytest.mark.parametrize(
    ("commands", "found"),
    [
        (["node /usr/bin/codex resume --last", "/vendor/bin/codex resume --last"], "codex"),
        (["sh -c claude", "claude --continue"], "claude"),
        (["/usr/bin/node --max-old-space-size=4096 /lib/bundle/gemini.js"], "gemini"),
        (["/lib/bin/.opencode"], "opencode"),
        (["/venv/bin/python3.12 -m aider"], "aider"),
        (["codex --profile review"], "codex"),
        (["codex --yolo -m e -i a.png review"], "codex"),
        (["codex -- exec"], "codex"),
        (["claude --add-dir ../lib plugin"], "claude"),
        (["claude -c please update"], "claude"),
        (["opencode --prompt run --agent models"], "opencode"),
        (["gemini -e skills mcp -i hooks"], "gemini"),
        (["uv run aider", "/venv/bin/python3 -X utf8 /venv/bin/aider mcp"], "aider"),
        (["npm exec @openai/codex", "sh -c codex", "node /cache/node_modules/.bin/codex"], "codex"),
        (["bun run /lib/node_modules/@google/gemini-cli/dist/index.js"], "gemini"),
        (["node -r ./proxy.js /lib/node_modules/@anthropic-ai/claude-code/cli.js"], "claude"),
        (["/nix/store/x/bin/.claude-unwrapped"], "claude"),
        (["python3 /nix/store/x/bin/.aider-wrapped"], "aider"),
        (["/home/you/.local/share/claude/versions/2.1.358"], "claude"),
        (["codex-aarch64-apple-darwin"], "codex"),
        (["codex --yolo -c a=b --model=x exec hello"], None),
        (["claude --verbose mcp list"], None),
        (["claude --output-format stream-json"], None),
        (["codex-helper", "python3 claude_worker.py", "/lib/claude-code/vendor/rg"], None),
        (["node /usr/bin/codex exec hello", "/vendor/bin/codex"], None),
        (["claude -p hello"], None),
        (["aider --message=hello"], None),
        (["less claude", "python3 base.py", "vim codex", "python3", ""], None),
    ],
)
def test_recognise(commands, found):
    result = recognise([running(command) for command in commands])
    assert (result and result[0].name) == found


def test_recognising_loads_only_that_agent():
    code = (
        "import sys; from tamq_hooks.agents import Process, recognise;"
        "recognise([Process(1, 1, 1, 1, True, ('codex',))]); print(*sys.modules)"
    )
    environment = {**os.environ, "PYTHONPATH": str(RECORDED.parents[2])}
    loaded = set(subprocess.check_output([sys.executable, "-S", "-c", code], env=environment, text=True).split())
    assert "tamq_hooks.agents.codex" in loaded
    assert not loaded & {"sqlite3", "dataclasses", "pathlib", "tamq_hooks.agents.claude"}
