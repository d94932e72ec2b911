"""What `make run` shows: two scratch repos talk, with a HOME, a gita registry and a tmux server of their own."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from tamq_hooks.store.paths import LOCATING_VARIABLES

ASKER, REVIEWER = "flex-auth", "audit-core"
PATIENCE = 30

SHELL_START = """PS1='$ '
echo "Send a line of your own, like 'To:$(cat .peer): hello'"
echo 'or try: tamq status, tamq history'
echo
"""
TMUX_CONF = """set -g mouse on
set -g pane-border-status top
set -g pane-border-format ' #{@tamq_repo} '
set -g status-right 'C-b then: o other pane, Q inbox, G status, d quit'
set -g status-right-length 60
"""
WORKER = f"""#!/bin/sh
echo 'To:{REVIEWER}: Please review the auth boundary.'
echo 'Context: docs/auth-boundary.md.'
echo
"""


def run(*argv: str) -> str:
    return subprocess.run(argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, check=True).stdout


def until(condition: Callable[[], bool], what: str) -> None:
    end = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > end:
            sys.exit(f"The demo waited {PATIENCE} s for {what}; `.venv/bin/tamq doctor` looks for the cause.")
        time.sleep(0.05)


def furnish(home: Path) -> None:
    for name in (*LOCATING_VARIABLES, "TMUX", "TMUX_PANE", "HISTFILE"):
        os.environ.pop(name, None)
    path = os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()])
    shell = shutil.which("bash") or "/bin/sh"
    os.environ.update(HOME=str(home), TMUX_TMPDIR=str(home), PATH=path, SHELL=shell, ENV=str(home / ".bashrc"))
    for name in (".bashrc", ".bash_profile"):
        (home / name).write_text(SHELL_START)
    (home / ".tmux.conf").write_text(TMUX_CONF)
    for repo, peer in ((ASKER, REVIEWER), (REVIEWER, ASKER)):
        run("git", "init", "--quiet", str(home / repo))
        (home / repo / ".peer").write_text(peer)
    (home / ASKER / "ask-for-review").write_text(WORKER)
    (home / ASKER / "ask-for-review").chmod(0o700)


def start(home: Path) -> None:
    run("tamq", "--detach", str(home / ASKER), str(home / REVIEWER))
    run("tamq", "plugin", "--load")
    run("tmux", "join-pane", "-dh", "-s", f"tamq:{REVIEWER}", "-t", f"tamq:{ASKER}", ";", "rename-window", "demo")


def exchange() -> None:
    asker, reviewer = run("tmux", "list-panes", "-F", "#{pane_id}").split()
    say(asker, "./ask-for-review", messages=1)
    say(reviewer, f"To:{ASKER}: Accepted.", messages=2)


def say(pane: str, command: str, messages: int) -> None:
    until(lambda: run("tmux", "capture-pane", "-p", "-t", pane).rstrip().endswith("$"), "a prompt")
    run("tmux", "send-keys", "-t", pane, command, "Enter")
    until(lambda: len(json.loads(run("tamq", "history", "--json", "--state", "injected"))) >= messages, "a delivery")


def show(home: Path) -> None:
    start(home)
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        exchange()
        print(run("tamq", "history"), end="")
        return
    with subprocess.Popen(["tmux", "attach-session"]) as client:
        try:
            until(lambda: bool(run("tmux", "list-clients")) or client.poll() is not None, "the terminal")
            exchange()
        except BaseException:
            client.terminate()
            raise
    print("That was a demo, and all of it is gone. For your own repos: make install; tamq PATH PATH")


def main() -> None:
    for ending in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(ending, lambda number, _: sys.exit(128 + number))
    # Not in TMPDIR: a socket's path may be only about 100 bytes long.
    with tempfile.TemporaryDirectory(prefix="tamq-demo-", dir="/tmp", ignore_cleanup_errors=True) as home:
        furnish(Path(home))
        try:
            show(Path(home))
        except subprocess.CalledProcessError as failure:  # it has said why
            sys.exit(failure.returncode)
        finally:
            for ending_command in (["tamq", "cleanup"], ["tmux", "kill-server"]):
                subprocess.run(ending_command, capture_output=True, check=False)


if __name__ == "__main__":
    main()
