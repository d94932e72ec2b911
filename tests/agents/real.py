"""Real agents in a scratch world, talking to a scripted model."""

import os
import re
import shutil
import signal
import time
from contextlib import suppress
from itertools import count

from tamq_hooks.agents import recognise
from tamq_hooks.agents.common.agent import ComposerState
from tamq_hooks.system import process as processes
from tamq_hooks.vt.screen import Screen
from tests.agents.kit.agent_home import APPROVAL, configure
from tests.agents.kit.mock_model import Step

AGENTS = ["codex", "claude", "gemini", "opencode", "aider"]
PATIENCE = int(os.environ.get("TAMQ_TEST_PATIENCE", 90))
AWKWARD = "`__init__.py` a*b*c **bold** _x_ <tag> [a](b) Grüße 日本語\n" + " ".join(f"w{n}" for n in range(78))


def prepare(world, model, names):
    """Gives each agent a repo with its own name, and settings that point it at the model. `a` gets a shell."""
    with open("/proc/net/route") as routes:
        assert len(routes.readlines()) <= 1, "the agents must have no network: run `make test-agents`"
    world.env["PATH"] += f":{os.environ['TAMQ_AGENTS_DIR']}/bin:{os.path.dirname(shutil.which('node'))}"
    world.env["TMPDIR"] = str(world.root)
    for name in names:
        world.run("git", "init", "-q", str(world.add_repo(name)))
        world.env.update(configure(name, world.home, [world.repos[name]], model.url)[0])
    world.configure(teach=False)  # Most tests compare whole prompts.
    world.start("a")  # An agent that writes to a repo with no window is told so, in a turn of its own.


def end_daemons(world):
    """Codex and Claude leave helpers running, which tmux does not end."""
    world.tmux("kill-server", check=False)
    for process in processes.everyone():
        if processes.environment(process.pid).get("HOME") == str(world.home):
            with suppress(ProcessLookupError):
                os.kill(process.pid, signal.SIGKILL)


class Operator:
    """The person in front of one agent's pane."""

    marks = count()

    def __init__(self, world, model, name, pane=None):
        self.world, self.model, self.name = world, model, name
        self.pane = pane or world.pane(name)
        self.agent = None

    def until(self, condition):
        return self.world.until(condition, PATIENCE)

    def keys(self, *keys):
        self.world.tmux("send-keys", "-t", self.pane, *keys)

    def text(self):
        return self.world.tmux("capture-pane", "-p", "-t", self.pane)

    def front(self):
        root = int(self.world.tmux("display", "-p", "-t", self.pane, "#{pane_pid}"))
        return recognise([process for process in processes.family(root) if process.group == process.front_group])

    def composer(self):
        if not (found := self.front()):
            return None
        if self.agent is None or self.agent.process.pid != found[1].pid:
            self.agent = found[0](found[1], 0)
        facts = "#{cursor_x} #{cursor_y} #{cursor_flag} #{pane_width} #{pane_title}"
        both = self.world.tmux("display", "-p", "-t", self.pane, facts, ";", "capture-pane", "-pe", "-t", self.pane)
        x, y, flag, width, title, styled = re.match(r"(?s)(\d+) (\d+) (\d) (\d+) (.*?)\n(.*)", both).groups()
        return self.agent.composer(Screen(styled, int(x), int(y), flag == "1", title, int(width)))

    def wait(self, showing):
        return self.until(lambda: (composer := self.composer()) and composer.state is showing and composer)

    def write(self, text):
        self.wait(ComposerState.EMPTY)
        self.world.tmux("load-buffer", "-", ";", "paste-buffer", "-dp", "-t", self.pane, stdin=text)
        self.until(lambda: self.agent.shows_paste(self.composer(), text))

    def pause(self):
        """The pace of a hand. Agents take an Enter that comes hard on other input for a new line."""
        time.sleep(0.4)

    def enter(self):
        self.pause()
        draft = self.composer()
        self.keys("Enter")
        self.until(lambda: self.composer() != draft)

    def submit(self, text):
        self.write(text + " ")
        self.enter()

    def command(self, text):
        self.type_command(text)
        self.keys("Enter")

    def type_command(self, text):
        """A slash command. opencode runs one only from the menu that typing it opens."""
        self.wait(ComposerState.EMPTY)
        self.keys("-l", text[0])
        self.pause()
        self.keys("-l", text[1:] + " " * (self.name != "opencode"))
        self.until(lambda: self.text().count(text) > (self.name == "opencode"))
        self.pause()

    def answer(self, *keys):
        """Agents ignore a key that comes just as a dialog opens."""

        def has_closed():
            self.pause()
            if is_open := re.search(APPROVAL[self.name], self.text()):
                self.keys(*keys)
            return not is_open

        self.until(lambda: re.search(APPROVAL[self.name], self.text()))
        self.until(has_closed)

    def ask(self, *steps):
        """Starts a turn that the model answers with these steps."""
        prompt = f"Please do task {next(self.marks)} now"
        self.model.on(prompt, *(Step(step) if isinstance(step, str) else step for step in steps))
        self.submit(prompt)
        self.until(lambda: prompt in self.prompts())
        return prompt

    def wait_answered(self, text):
        """Until the model has answered a prompt that holds this text, and the agent is idle again."""
        asked = self.until(lambda: [when for when, _, prompt in self.model.prompts if text in prompt])
        self.until(lambda: self.model.finished and self.model.finished[-1][0] > asked[-1])
        self.wait(ComposerState.EMPTY)

    def wait_messages(self, count):
        self.until(lambda: len(self.world.events("message.accepted")) >= count)

    def sends(self, body):
        """Has the agent send a message, and waits for it. Anything sent by mistake before it is then in too."""
        prompt = self.ask(f"To:a: {body}")
        self.until(lambda: body in [event["body"] for event in self.world.events("message.accepted")])
        self.wait_answered(prompt)

    def prompts(self):
        return [text.rstrip() for _, agent, text in self.model.prompts if agent == self.name]

    def interrupt(self):
        self.keys("C-c" if self.name == "aider" else "Escape")
        if self.name == "opencode":
            self.until(lambda: "again to interrupt" in self.text())
            self.keys("Escape")
