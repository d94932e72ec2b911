"""Each agent's transcript, as recorded from the real program.

Every recording holds a reply with reasoning, an approved command, an interrupted reply and, where the
agent has them, a sub-agent, a compaction and a fork.
"""

import json
import pickle
import shutil
import subprocess
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tamq_hooks.agents import recognise
from tamq_hooks.agents.common import files
from tamq_hooks.agents.common.agent import Kind
from tamq_hooks.system import process as processes
from tamq_hooks.tmux.client import TmuxError
from tamq_hooks.vt.screen import Screen
from tests.agents import recordings
from tests.agents.recordings import append

AGENTS = ["codex", "claude", "gemini", "opencode", "aider"]
BY_SCREEN = ["codex", "gemini", "opencode"]
ALPHA = "To:x: ALPHA `__init__.py` a*b*c\n> quoted\n#### head\n\nAfter."
USAGE = "> Tokens: 2.3k sent, 22 received.  \n"


def conversation(name):
    """Prompts are marked with a `>`."""
    tool = ["To:x: PRETOOL\n\n\n```bash\ntouch mk\n```"] if name == "aider" else ["To:x: PRETOOL", "To:x: POSTTOOL"]
    delegation = {"aider": [], "claude": [">delegate claude", "Delegated.", "Noted."]}
    middle = delegation.get(name, [f">delegate {name}", "Delegated."])
    start = [">say alpha\nsecond line", ALPHA, ">To:x: operator beta", *tool, ">say slow"]
    return [*start, *middle, ">say alpha once more", ALPHA]


class Pane:
    """An idle process with an agent's name, folder and HOME, and a clock that the test winds."""

    def __init__(self, name, root, monkeypatch):
        self.name, self.home, self.folder = name, root / "home", root.resolve() / "repo"
        self.folder.mkdir()
        self.children, self.records = [], []
        self.process = self.spawn()
        self.writes = recordings.writes(name, self.home, self.folder, self.process.pid)
        self.now = self.writes[0][0] - 0.5
        self.screen = Screen("\n".join(text.lstrip(">") for text in conversation(name)), 0, 0, False, "", 80)
        monkeypatch.setattr(time, "time", lambda: self.now)
        monkeypatch.setattr(files, "changed", lambda path: self.now)
        self.attach()

    def spawn(self, **options):
        script = self.home / self.name
        append(script, "" if script.exists() else "print(flush=True); input()")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "start_new_session": True, **options}
        child = subprocess.Popen([sys.executable, script], cwd=self.folder, env={"HOME": str(self.home)}, **pipes)
        self.children.append(child)
        child.stdout.readline()
        return processes.family(child.pid)[0]

    def attach(self):
        self.agent = recognise([self.process])[0](self.process, self.now)
        self.read()

    def look(self):
        if not self.screen:
            raise TmuxError("the pane is gone")
        return self.screen

    def read(self):
        records = self.agent.read(self.look)
        self.agent = pickle.loads(pickle.dumps(self.agent))
        self.records += records
        texts = [record for record in records if record.kind in (Kind.PROMPT, Kind.REPLY)]
        return [">" * (record.kind is Kind.PROMPT) + record.text.strip() for record in texts]

    def texts(self, kind):
        return [record.text.strip() for record in self.records if record.kind is kind]

    def play(self, writes=None, reading=True):
        found = []
        for when, write in self.writes if writes is None else writes:
            while reading and self.now + 0.4 < when:
                self.now += 0.4
                found += self.read()
            self.now = when + 0.002
            write()
            found += self.read() if reading else []
        self.now += 1
        return found + (self.read() if reading else [])

    def transcripts(self):
        return [*self.home.rglob("*.jsonl"), *self.home.rglob("*.db")]


@pytest.fixture
def pane(name, tmp_path, monkeypatch):
    pane = Pane(name, tmp_path, monkeypatch)
    yield pane
    for child in pane.children:
        child.kill()
        child.communicate()


@pytest.mark.parametrize("name", AGENTS)
def test_the_conversation_is_read_once_and_nothing_else_is(name, pane):
    assert pane.play() == conversation(name)
    assert pane.agent.warning is None
    assert len(pickle.dumps(pane.agent)) < 8000


@pytest.mark.parametrize("name", AGENTS)
def test_a_turn_has_its_tools_and_one_end_unless_it_was_interrupted(name, pane):
    pane.play()
    pane.screen = recordings.screen(f"{name}-idle")
    pane.read()
    marks = {Kind.PROMPT: " >", Kind.REPLY: "r", Kind.TOOL: "t", Kind.TURN_END: "."}
    turns = "".join(marks[record.kind] for record in pane.records).split()
    tool = {"aider": ">rt.", "opencode": ">trr."}.get(name, ">rtr.")
    delegation = {"aider": [], "claude": [">tr.r."]}.get(name, [">tr."])
    assert turns == [">r.", tool, ">", *delegation, ">r."]
    forked = name in ("claude", "codex", "opencode")
    assert len({record.conversation for record in pane.records}) == 1 + forked


@pytest.mark.parametrize("name", AGENTS)
def test_the_past_sends_nothing(name, pane):
    pane.play(reading=False)
    pane.now += 2
    pane.agent = recognise([pane.process])[0](pane.process, pane.now)
    assert pane.read() + pane.read() == []
    assert pane.agent.warning is None


@pytest.mark.parametrize("name", AGENTS)
def test_a_watcher_can_join_half_way(name, pane):
    half = len(pane.writes) // 2
    pane.play(pane.writes[:half], reading=False)
    pane.now = max(pane.writes[half][0] - 0.001, pane.now if name == "aider" else 0) + 2 * (name == "aider")
    pane.attach()
    found = pane.play(pane.writes[half:])
    assert 2 <= len(found) < len(conversation(name))
    assert found == conversation(name)[-len(found) :]


@pytest.mark.parametrize("name", BY_SCREEN)
@pytest.mark.parametrize("visible", [True, False])
def test_a_neighbours_conversation_is_not_this_panes(name, pane, visible):
    if visible:
        pane.spawn()
    pane.screen = recordings.screen(f"{name}-idle")
    pane.play()
    pane.now += 6
    pane.read()
    assert pane.records == []
    assert pane.agent.warning is None


@pytest.mark.parametrize("name", AGENTS)
def test_a_turn_is_read_though_its_pane_is_gone(name, pane):
    while ALPHA not in pane.play([pane.writes.pop(0)]):
        pass
    pane.screen = None
    assert pane.play()[:2] == conversation(name)[2:4]


@pytest.mark.parametrize("name", BY_SCREEN)
def test_a_neighbour_does_not_hide_this_panes_conversation(name, pane):
    pane.spawn()
    assert pane.play() == conversation(name)


@pytest.mark.parametrize("name", ["gemini"])
def test_twins_send_nothing_and_say_so(name, pane):
    pane.spawn()
    pane.play(pane.writes[:8], reading=False)
    (chat,) = pane.transcripts()
    shutil.copy(chat, chat.with_name("session-twin.jsonl"))
    found = []
    for _ in range(20):
        found += pane.read()
        pane.now += 0.5
    assert found == []
    assert "cannot tell" in pane.agent.warning
    assert set(pane.texts(Kind.UNTIED)) == {ALPHA}
    assert pane.agent.read_due is None


@pytest.mark.parametrize("name", AGENTS[:4])
def test_an_unreadable_transcript_is_a_warning(name, pane):
    pane.play()
    for path in pane.transcripts():
        path.write_text("x" * 5000) if name == "opencode" else append(path, "[not json\n")
    assert pane.read() == []
    assert "cannot read" in pane.agent.warning


@pytest.mark.parametrize("name", AGENTS)
def test_a_turn_that_leaves_no_record_is_a_warning(name, pane):
    for state in ("idle", "busy", "idle", "idle"):
        assert pane.agent.warning is None
        pane.screen, pane.now = recordings.screen(f"{name}-{state}"), pane.now + 0.4
        pane.read()
    assert "no reply was found" in pane.agent.warning


@pytest.mark.parametrize("name", ["opencode"])
def test_the_database_is_the_one_that_the_process_has_open(name, pane):
    (stable,) = pane.transcripts()
    channel = stable.with_name("opencode-dev.db")
    stable.rename(channel)
    stable.symlink_to(channel)  # The recording is written through this link, which is gone during each read.
    with channel.open() as file:
        pane.process = pane.spawn(pass_fds=[file.fileno()])
    pane.children[0].kill()
    pane.play(pane.writes[:13], reading=False)
    stable.unlink()
    pane.agent = recognise([pane.process])[0](pane.process, 0)
    assert pane.read() == conversation(name)[:2]


@pytest.mark.parametrize("name", ["claude"])
def test_an_accepted_suggestion_is_a_prompt(name, pane):
    pane.play()
    stamp = datetime.fromtimestamp(pane.now, UTC).isoformat()
    record = {"type": "user", "promptSource": "suggestion_accepted", "message": {"content": "run the tests"}}
    append(Path(pane.agent.tail.path), json.dumps(record | {"uuid": "new", "timestamp": stamp}) + "\n")
    assert pane.read() == [">run the tests"]


@pytest.mark.parametrize("name", ["codex"])
def test_only_the_names_of_installed_skills_are_escaped(name, pane):
    append(pane.home / ".codex/skills/deploy/SKILL.md", "")
    assert pane.agent.escape("$deploy [$x](y) $HOME $5") == r"$\deploy [$\x](y) $HOME $5"


def test_a_long_history_is_skipped_and_half_a_line_waits(tmp_path):
    def line(when):
        stamp = datetime.fromtimestamp(when, UTC).isoformat().replace("+00:00", "Z")
        return json.dumps({"timestamp": stamp, "text": "x" * 1000}) + "\n"

    path = tmp_path / "long.jsonl"
    append(path, line(100) * 5000 + line(300) * 200 + line(400)[:50])
    tail = files.Tail(str(path), 200)
    lines = list(tail.lines())
    assert lines.count(line(300).encode()) == 200
    assert len(lines) < 600
    append(path, line(400)[50:])
    assert list(tail.lines()) == [line(400).encode()]


@pytest.mark.parametrize("name", ["aider"])
class TestAider:
    def says(self, pane, text):
        append(pane.folder / ".aider.chat.history.md", text)
        return pane.read()

    def test_two_in_one_repo_send_nothing_until_one_leaves(self, pane):
        pane.spawn()
        assert pane.play() == []
        assert "another aider" in pane.agent.warning
        assert pane.texts(Kind.UNTIED)[0] == ALPHA
        pane.children[1].kill()
        pane.children[1].wait()
        assert self.says(pane, f"\nTo:x: its last words\n\n{USAGE}") == []
        assert pane.agent.warning is None
        assert self.says(pane, f"\nTo:x: mine\n\n{USAGE}") == ["To:x: mine"]

    @pytest.mark.parametrize(
        ("settings", "history"),
        [
            ("chat-history-file: 'my #1.md' # a comment", "my #1.md"),
            ('{"model": "x", "chat-history-file": "logs/chat.md"}', "logs/chat.md"),
            ("chat-history-file:\n  next-line.md", "next-line.md"),
            ("# chat-history-file: unused.md", ".aider.chat.history.md"),
        ],
    )
    def test_its_settings_are_read_as_yaml(self, pane, settings, history):
        (pane.folder / ".aider.conf.yml").write_text(settings)
        pane.attach()
        assert pane.agent.history.path == str(pane.folder / history)

    @pytest.mark.parametrize("settings", ["api-key: *sk-secret", "- sk-secret", "7"])
    def test_bad_settings_are_logged_without_their_text(self, pane, inside, settings):
        (inside.state / "run").mkdir(parents=True)
        (pane.folder / ".aider.conf.yml").write_text(settings)
        pane.attach()
        assert pane.agent.history.path == str(pane.folder / ".aider.chat.history.md")
        log = (inside.state / "run/errors.log").read_text()
        assert ".aider.conf.yml as a YAML mapping" in log and "sk-secret" not in log

    def test_one_that_came_and_went_sends_nothing(self, pane):
        pane.play()
        assert self.says(pane, f"\n# aider chat started at 2030-01-01 00:00:00\n\n\nTo:x: theirs\n\n{USAGE}") == []

    @pytest.mark.parametrize(
        ("text", "found"),
        [
            (f"\n#### Cmd: mode=trigger  \n\nDone.\n\n{USAGE}", ["Done."]),
            (f"> diff --git\n\nTo:x: shown\nend  \n\nDone.\n\n{USAGE}", ["Done."]),
            (f"\nTo:x: cut\n\n> Overloaded  \n> Retrying in 0.2 seconds...  \n\nDone.\n\n{USAGE}", ["Done."]),
            (f"\n> You asked\n\nTo:x: hi  \nmore\n\n{USAGE}", ["> You asked\n\nTo:x: hi  \nmore"]),
            (f"\n<think>\nTo:x: hmm\n</think>\n\nDone.\n\n{USAGE}", ["Done."]),
        ],
        ids=["a forged prompt", "a long notice", "a retry", "a quotation", "reasoning"],
    )
    def test_look_alikes(self, pane, text, found):
        pane.play()
        assert self.says(pane, text) == found
