"""However an agent is started, it is recognised and has the guide. These use the stand-in."""

import json
import os
import shlex
import shutil
import signal
import sys
from contextlib import suppress

import pytest

from tamq_hooks.agents import named_in
from tamq_hooks.agents.common import keys, teaching
from tamq_hooks.system import process
from tests.support.stand_in import stand_in_command
from tests.support.world import PROGRAMS

needs_script = pytest.mark.skipif(sys.platform != "linux" or not shutil.which("script"), reason="needs util-linux")
ANSWER = ("--reply", "To:a: got it")


@pytest.fixture
def ends_wrapper(world):
    """`script` outlives its pane's hang-up, and so does what it runs."""
    yield
    for member in process.family(int(world.show("b", "#{pane_pid}"))):
        with suppress(ProcessLookupError):
            os.kill(member.pid, signal.SIGKILL)


def answers(world):
    sent = world.send("hello")
    world.until(lambda: "got it" in world.bodies())
    world.until(lambda: world.inspect(sent)["confirmed"])


def variables(world, command="", **inherited):
    """The environment of a window's command."""
    script = world.write("dump.py", "import json, os; print(json.dumps(dict(os.environ)))")
    dump = f"{sys.executable} {script} {command} >dump"
    world.tamq("--detach", "--command", dump, "b", env=inherited)
    path = world.repos["b"] / "dump"
    return json.loads(world.until(lambda: path.exists() and path.read_text()))


@needs_script
@pytest.mark.parametrize("wrapper", ["script -qc {} /dev/null", "setsid -w sh -c {}"])
def test_an_agent_under_a_wrapper_gets_mail_and_answers(world, wrapper, ends_wrapper):
    world.start("b", command=wrapper.format(shlex.quote(stand_in_command(world, *ANSWER))), mode="trigger")
    answers(world)


@needs_script
def test_a_wrapped_agent_that_has_stalled_is_given_its_mail_once(world, ends_wrapper):
    world.configure(teach=False)
    folder, command = world.repos["b"], stand_in_command(world)
    world.start("b", command=f"script -qc {shlex.quote(command)} /dev/null", mode="trigger")
    world.wait_screen("b", "───")
    (folder / "stall").touch()
    world.until(lambda: not (folder / "stall").exists())
    world.keys("b", "x")
    assert world.wait_held(world.send("hello"), "not reading")["attempts"] == 0


def test_an_agent_that_a_worker_runs_out_of_sight_is_not_the_panes(world):
    hidden = shlex.split(stand_in_command(world))
    code = f"import os, pty; pid, fd = pty.fork(); pid or os.execv({hidden[0]!r}, {hidden}); os.read(fd, 9)\n"
    worker = world.write("worker.py", code + "print('To:a: from the worker\\n'); input()")
    world.start("b", command=f"{sys.executable} {worker}")
    world.until(lambda: world.bodies() == ["from the worker"] and world.status("b")["occupant"] == "worker.py")


def test_claude_is_known_by_its_state_file_under_any_name(world):
    world.start("b", command=shlex.join([sys.executable, str(PROGRAMS / "composer.py"), *ANSWER]), mode="trigger")
    answers(world)


def test_a_pane_is_not_the_child_of_the_agent_that_started_it(world):
    marks = ["CLAUDECODE", "CLAUDE_CODE_CHILD_SESSION", "CODEX_THREAD_ID", "GEMINI_CLI", "OPENCODE"]
    found = variables(world, CLAUDE_CONFIG_DIR="/mine", **dict.fromkeys(marks, "1"))
    assert not found.keys() & marks and found["CLAUDE_CONFIG_DIR"] == "/mine"


def test_the_guide_joins_the_users_own_and_replaces_another_panes(world):
    config = {"model": "x", "instructions": ["mine.md", "/a/tamq-guide/guide.md"]}
    found = variables(world, CLAUDE_CODE_PLUGIN_DIRS="/mine:/a/tamq-guide", OPENCODE_CONFIG_CONTENT=json.dumps(config))
    mine, folder = found["CLAUDE_CODE_PLUGIN_DIRS"].split(":")
    assert mine == "/mine" and "slug is `b`" in (world.root / folder / "guide.md").read_text()
    assert json.loads(found["OPENCODE_CONFIG_CONTENT"]) == config | {"instructions": ["mine.md", f"{folder}/guide.md"]}
    assert "AIDER_READ" not in found


def test_teach_false_gives_no_guide(world):
    world.configure(teach=False)
    assert "tamq-guide" not in str(variables(world, "aider", CLAUDE_CODE_PLUGIN_DIRS="/a/tamq-guide"))


def test_aiders_guide_lasts_for_the_command_only(world):
    assert variables(world, "aider")["AIDER_READ"].endswith("guide.md")
    world.wait_screen("b", "$")
    assert "AIDER_READ" not in process.environment(int(world.show("b", "#{pane_pid}")))


@pytest.mark.parametrize(
    ("name", "text", "variable"),
    [
        (".aider.conf.yml", "read: CONVENTIONS.md", "AIDER_READ"),
        (".claude/remote-settings.json", '{"disableSideloadFlags": true}', "CLAUDE_CODE_PLUGIN_DIRS"),
    ],
)
def test_a_setting_that_the_guide_would_upset_keeps_it_away(world, name, text, variable):
    world.write(name, text)
    assert variable not in variables(world, "aider")


def test_a_config_with_comments_is_left_as_it_is():
    found = teaching.variables("/b/tamq-guide", "/b", {"OPENCODE_CONFIG_CONTENT": "{ // mine\n}"})
    assert "OPENCODE_CONFIG_CONTENT" not in found


@pytest.mark.parametrize(("mode", "is_told"), [((), True), (("--mode", "trigger"), False)])
def test_a_start_in_output_mode_names_the_flag(world, mode, is_told):
    said = world.tamq("--detach", "--command", stand_in_command(world), *mode, "b").stderr
    assert ("claude in b gets no mail" in said and "--mode trigger" in said) == is_told


@pytest.mark.parametrize(
    ("command", "name"),
    [("npx @google/gemini-cli@latest", "gemini"), ("uvx aider-chat", "aider"), ("codex exec x", None), ("make", None)],
)
def test_the_agent_that_a_command_names(command, name):
    assert named_in(command) == name


@pytest.mark.parametrize(
    ("binding", "sent"),
    [("tab", b"\t"), ("Alt-Enter", b"\x1b[13;3u"), ("ctrl+x s", b"\x1b[120;5us"), ("ctrl+x f5", b"")],
)
def test_a_keys_bytes(binding, sent):
    assert keys.sequence(binding) == sent
