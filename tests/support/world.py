"""A scratch machine for one test: its own HOME, gita registry, state folder and tmux server."""

import csv
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from tamq_hooks.store import files
from tests.support import looks
from tests.support.client import Client

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(sys.executable).parent
PROGRAMS = ROOT / "tests/programs"
TMUX = os.environ.get("TAMQ_TEST_TMUX") or shutil.which("tmux")
PATIENCE = int(os.environ.get("TAMQ_TEST_PATIENCE", 30))


def until(condition, explain=lambda: "", patience=PATIENCE):
    """Wait for `condition()` to be true, and return its value."""
    deadline = time.monotonic() + patience
    pause = 0.005
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {patience} s\n{explain()}"
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1)
    return value


def program(name, *arguments):
    """The shell command that runs one of tests/programs."""
    return shlex.join([sys.executable, str(PROGRAMS / f"{name}.py"), *map(str, arguments)])


def _checked(done, code):
    assert "Traceback" not in done.stderr, done.stderr
    assert code is None or done.returncode == code, f"{done.args} exited {done.returncode}\n{done.stdout}{done.stderr}"
    return done


class World:
    def __init__(self, repos=("a", "b"), fork_server=None):
        """With a `fork_server`, `start` and `send` run in it. All else runs the installed command."""
        self._fork_server = fork_server
        # Not under pytest's tmp_path: a socket's path may be only about 100 bytes long.
        self.root = Path(tempfile.mkdtemp(prefix="tamq-", dir="/tmp")).resolve()
        self.home = self.root / "home"
        self.state = self.home / ".local/state/tamq"
        self.repos = {}
        self._clients = []
        self._children = []
        (self.root / "bin").mkdir()
        (self.root / "bin/tmux").symlink_to(TMUX)
        self.env = {
            "HOME": str(self.home),
            "PATH": os.pathsep.join([str(self.root / "bin"), str(BIN), "/usr/local/bin", os.defpath]),
            "TMUX_TMPDIR": str(self.root),
            "LANG": "C.UTF-8",
            "SHELL": shutil.which("bash"),
            "TERM": "xterm-256color",
        }
        self.write(".bashrc", "PS1='$ '\nbind 'set enable-bracketed-paste on'\n")
        self.write(".bash_profile", f". ~/.bashrc\nPATH={shlex.quote(self.env['PATH'])}\n")
        self.configure()
        for slug in repos:
            self.add_repo(slug)

    def close(self):
        for client in self._clients:
            client.close()
        for child in self._children:
            child.kill()
            child.communicate()
        self.tmux("kill-server", check=False)
        self._let_watchers_end()
        crashes = "".join(log.read_text() for log in self.root.glob("**/run/repos/*/crash.log"))
        shutil.rmtree(self.root, ignore_errors=True)
        assert not crashes, f"a watcher crashed:\n{crashes}"

    def _let_watchers_end(self):
        """Or their last words would bring the folder back. A test may have left one stopped, so this gives up."""
        locks = [str(lock) for lock in self.root.glob("**/run/repos/*/watcher.lock")]
        with suppress(AssertionError, OSError):
            until(lambda: not any(map(files.is_locked, locks)), patience=3)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    # Setting up

    def write(self, name, text):
        """Write a file under HOME."""
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def configure(self, **settings):
        lines = [f"{key}: {value}\n" for key, value in {"startup_grace": 0.05, **settings}.items()]
        self.write(".config/tamq/config.yaml", "".join(lines))

    def add_repo(self, slug, folder=None):
        """Write the row that `gita add` would, without the time it takes."""
        path = self.repos[slug] = self.root / "repos" / (folder or slug)
        (path / ".git").mkdir(parents=True)
        registry = self.home / ".config/gita/repos.csv"
        registry.parent.mkdir(parents=True, exist_ok=True)
        with registry.open("a", newline="") as file:
            csv.writer(file).writerow([path, slug, "", ""])
        return path

    # Running tamq

    def run(self, *argv, code=0, stdin="", env=None, cwd=None):
        options = {"env": {**self.env, **(env or {})}, "cwd": cwd or self.root, "timeout": 300}
        done = subprocess.run(argv, input=stdin, capture_output=True, encoding="utf-8", **options)
        return _checked(done, code)

    def tamq(self, *arguments, **options):
        return self.run(str(BIN / "tamq"), *arguments, **options)

    def _forked_tamq(self, *arguments, stdin=""):
        if not self._fork_server:
            return self.tamq(*arguments, stdin=stdin)
        argv = [str(word) for word in (BIN / "tamq", *arguments)]
        return _checked(self._fork_server.run(argv, stdin, self.env, self.root, timeout=300), 0)

    def spawn(self, *arguments, **options):
        """Start tamq without waiting for it."""
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        options = {"env": self.env, "cwd": self.root, "encoding": "utf-8", **pipes, **options}
        self._children.append(subprocess.Popen([BIN / "tamq", *arguments], **options))
        return self._children[-1]

    def start(self, *repos, command=None, mode=None, policy=None):
        """Start windows. Without a command, wait until each shell has drawn something."""
        given = {"--command": command, "--mode": mode, "--policy": policy}
        self._forked_tamq("--detach", *(word for flag in given.items() if flag[1] for word in flag), "--", *repos)
        for repo in repos if command is None else ():
            self.until(lambda repo=repo: self.screen(repo).strip())

    def send(self, text, *flags, sender="a", to="b"):
        return self._forked_tamq("send", "--from", sender, *flags, "-", stdin=f"To:{to}: {text}").stdout.strip()

    def json(self, *arguments):
        return json.loads(self.tamq(*arguments, "--json").stdout)

    # Looking. These call what the commands call, in this process, and return what `--json` would print.

    def history(self):
        return looks.history(self.env)

    def bodies(self):
        return [message["body"] for message in looks.history(self.env, wake=False)]

    def inspect(self, message_id):
        return looks.inspect(self.env, message_id)

    def status(self, repo):
        return next(status for status in looks.statuses(self.env, TMUX) if status["repo"] == repo)

    def events(self, name=None):
        ledger = self.state / "ledger.jsonl"
        lines = ledger.read_bytes().split(b"\n")[:-1] if ledger.exists() else []
        return [event for event in map(json.loads, lines) if name in (None, event["event"])]

    # Waiting

    def until(self, condition, patience=PATIENCE):
        return until(condition, self.describe, patience)

    def wait_messages(self, count):
        """The history, once at least `count` messages are in it."""
        self.until(lambda: len(self.events("message.accepted")) >= count)
        return self.history()

    def wait_state(self, message_id, state):
        return self.until(
            lambda: (message := looks.inspect(self.env, message_id, wake=False))["state"] == state and message
        )

    def wait_held(self, message_id, reason):
        """Wait until a message is pending with a reason that holds this text."""
        message = self.until(
            lambda: reason in ((found := looks.inspect(self.env, message_id))["reason"] or "") and found
        )
        assert message["state"] == "pending"
        return message

    def wait_screen(self, repo, text):
        pane = self.pane(repo)
        self.until(lambda: text in self._screen_of(pane))

    def describe(self):
        panes = self.tmux("list-panes", "-a", "-F", "#{pane_id}", check=False).split()
        screens = [f"--- {pane}\n{self.tmux('capture-pane', '-p', '-t', pane, check=False).rstrip()}" for pane in panes]
        ledger = self.state / "ledger.jsonl"
        events = (
            [line[:300] for line in ledger.read_text(errors="replace").splitlines()[-12:]] if ledger.exists() else []
        )
        return "\n".join([*screens, *events, self.tamq("status", code=None).stdout])

    # tmux

    def tmux(self, *arguments, check=True, stdin=""):
        return self.run(TMUX, "-u", *arguments, code=0 if check else None, stdin=stdin).stdout.removesuffix("\n")

    def kill_server(self):
        self.tmux("kill-server")
        self.until(lambda: "no server" in self.run(TMUX, "list-sessions", code=None).stderr)

    def pane(self, repo):
        rows = self.tmux("list-panes", "-a", "-F", "#{pane_id} #{@tamq_repo}").splitlines()
        (pane,) = [row.partition(" ")[0] for row in rows if row.partition(" ")[2] == repo]
        return pane

    def show(self, repo, text):
        return self.tmux("display-message", "-p", "-t", self.pane(repo), text)

    def screen(self, repo):
        """All that the pane holds, scrollback included, with wrapped lines joined."""
        return self._screen_of(self.pane(repo))

    def _screen_of(self, pane):
        text = self.tmux("capture-pane", "-p", "-J", "-S", "-", "-t", pane)
        return "\n".join(line.rstrip() for line in text.rstrip().split("\n"))

    def keys(self, repo, *keys):
        self.tmux("send-keys", "-t", self.pane(repo), *keys)

    def shell(self, repo, command):
        """Type a command into a repo's shell."""
        self.keys(repo, "-l", command + " ")
        self.keys(repo, "Enter")

    def attach(self, repo=None, session="tamq", size=(80, 24)):
        """A real client on a pseudo-terminal, showing a repo's pane."""
        if repo:
            self.tmux("select-window", "-t", pane := self.pane(repo), ";", "select-pane", "-t", pane)
        client = Client([TMUX, "-u", "attach-session", "-t", f"={session}"], self.env, size)
        self._clients.append(client)
        self.until(lambda: str(client.process.pid) in self.tmux("list-clients", "-F", "#{client_pid}").split())
        return client

    def watcher_pid(self, repo):
        return json.loads((self.state / "run/repos" / repo / "report").read_text())["pid"]


class CommandWorld(World):
    """A world whose looks run the real commands, for the tests of those commands. Its waits still start nothing."""

    def history(self):
        return self.json("history", "--limit", "1000000")

    def bodies(self):
        return [message["body"] for message in self.history()]

    def inspect(self, message_id):
        return self.json("inspect", message_id)

    def status(self, repo):
        return next(status for status in self.json("status")["repos"] if status["repo"] == repo)
