"""A real exchange between two windows, with a HOME, a state folder and a tmux server of its own."""

import os
import shlex
import site
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from tamq_hooks.errors import TamqError
from tamq_hooks.session import programs
from tamq_hooks.session.watchers import START_TIMEOUT
from tamq_hooks.store.error_log import logged
from tamq_hooks.store.paths import LOCATING_VARIABLES
from tamq_hooks.tmux import panes
from tamq_hooks.tmux.client import Tmux, TmuxError

_ANSWERS = r"""while read -r line; do case $line in *ping*) printf 'To:asker: pong\n\n' ;; esac; done"""
_ASKS = r"printf 'To:answerer: ping\n\n'; exec cat"
_EXPECTED = "From:answerer: pong"


def check() -> None:
    """One worker prints a block, the other is triggered by it, and its answer shows in the first one's pane."""
    # The folder is in /tmp because a socket's path may be only about 100 bytes long.
    with tempfile.TemporaryDirectory(prefix="tamq-doctor-", dir="/tmp", ignore_cleanup_errors=True) as home:
        tmux = Tmux(f"{home}/tmux-{os.getuid()}/default")
        for repo in ("asker", "answerer"):
            os.makedirs(f"{home}/{repo}/.git")
        try:
            _tamq(home, "--detach", "--command", _ANSWERS, "--mode", "trigger", "./answerer")
            _tamq(home, "--detach", "--command", _ASKS, "./asker")
            _wait_for_answer(tmux, home)
        finally:
            with logged("ending the scratch windows of `tamq doctor`", TamqError):
                _tamq(home, "cleanup")  # This waits for the watchers, which write as they end.
            with suppress(TmuxError):  # The server has usually ended with its only session.
                tmux.kill_server()


def _wait_for_answer(tmux: Tmux, home: str) -> None:
    end = time.monotonic() + START_TIMEOUT
    while _EXPECTED not in panes.screen_text(tmux, "=tamq:=asker"):
        if time.monotonic() > end:
            crashes = [log.read_text().splitlines()[-1] for log in Path(home).glob("**/crash.log")]
            seen = "; ".join(" ".join(text.split()) for text in (*crashes, _tamq(home, "status")))
            raise TamqError(f"no answer came within {START_TIMEOUT} s ({seen}); report this output as a bug")
        time.sleep(0.02)


def _tamq(home: str, *arguments: str) -> str:
    inherited = {name: value for name, value in os.environ.items() if name not in (*LOCATING_VARIABLES, "TMUX")}
    own = {"HOME": home, "TMUX_TMPDIR": home, "TMUX_PANE": "", "SHELL": "/bin/sh"}
    # A package installed with `pip --user` is found through HOME.
    environment = {"PYTHONUSERBASE": site.getuserbase(), **inherited, **own}
    argv = shlex.split(programs.tamq(*arguments))
    done = subprocess.run(argv, env=environment, cwd=home, input=b"", capture_output=True, check=False)
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2].removeprefix("tamq: ")
        raise TamqError(f"`tamq` failed on a scratch tmux server: {said}")
    return done.stdout.decode(errors="replace")
