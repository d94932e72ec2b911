"""What pipe-pane runs: python -m tamq_hooks.handlers.watch TMUX REPO SOCKET PANE

A pane has two processes. The watcher does the work, and its parent, a small `sh`, starts it again if it dies. The
`sh` keeps the pipe, the repo's lock and the checkpoint's memory open, so nothing is missed even if every Python
process is killed. If the `sh` dies, the watcher makes a new one.
"""

import gc
import os
import shlex
import sys
import time
from contextlib import suppress
from typing import NoReturn

from tamq_hooks.errors import TamqError
from tamq_hooks.store import files
from tamq_hooks.store.paths import state_folder, watcher_lock
from tamq_hooks.system.checkpoint import Checkpoint, shared_memory

_INHERITED = "TAMQ_WATCH_FDS"  # the lock and the memory, and under a supervisor both ends of its lifeline
_CRASHED = 200  # Like death by a signal, this exit status makes the supervisor start another watcher.
_MOST_CRASHES = 8  # in quick succession
_HANDOVER_TIMEOUT = 10
# The first watcher is not the shell's own job. It writes a line to descriptor 9 if it ends on purpose.
_SUPERVISOR = """read -r line <&9 && exit; exec 9<&-
while eval "$TAMQ_WATCH"; status=$?; [ $status -gt 128 ]; do case $status in 134 | 135 | 139) sleep 1 ;; esac; done"""
_COMMAND = [sys.executable, *sys.orig_argv[1:]]


def main(program: str, repo: str, socket: str, pane: str) -> NoReturn:
    os.chdir("/")
    if inherited := os.environ.pop(_INHERITED, ""):
        _supervised(program, repo, socket, pane, *map(int, inherited.split()))
    files.make_folder(os.path.dirname(path := watcher_lock(state_folder(), repo)))
    # A repo has one watcher, and the one before may still be finishing.
    with suppress(BlockingIOError), files.locked(path, timeout=_HANDOVER_TIMEOUT) as lock:
        _supervised(program, repo, socket, pane, lock, shared_memory())
    os._exit(0)


def _supervised(program: str, repo: str, socket: str, pane: str, lock: int, memory: int, *lifeline: int) -> NoReturn:
    farewell = None
    if not lifeline:
        lifeline = os.pipe()
        farewell = _fork_supervisor(lock, memory, *lifeline)
    os.close(lifeline[1])
    os.set_inheritable(lifeline[0], False)
    status = _watch(program, repo, socket, pane, Checkpoint(memory), lifeline[0])
    if status is None:
        os.execve(sys.executable, _COMMAND, {**os.environ, _INHERITED: f"{lock} {memory}"})
    if farewell is not None and status != _CRASHED:
        with suppress(BrokenPipeError):  # The supervisor has gone already.
            os.write(farewell, b"\n")
    os._exit(status)


def _fork_supervisor(*kept: int) -> int:
    """This process becomes the supervisor. Its child returns, with the descriptor for saying that it is done."""
    for fd in kept:
        os.set_inheritable(fd, True)
    waits, farewell = os.pipe()
    if os.fork():
        os.close(farewell)
        os.dup2(waits, 9)
        environment = {**os.environ, "TAMQ_WATCH": shlex.join(_COMMAND), _INHERITED: " ".join(map(str, kept))}
        os.execve("/bin/sh", ["sh", "-c", _SUPERVISOR, "tamq-supervisor"], environment)
    os.close(waits)
    return farewell


def _watch(program: str, repo: str, socket: str, pane: str, checkpoint: Checkpoint, lifeline: int) -> int | None:
    """Returns the exit status, or None if the supervisor has died."""
    gc.disable()  # The imports would set it off again and again, and make no garbage.
    from tamq_hooks.store.error_log import logged
    from tamq_hooks.store.store import Store
    from tamq_hooks.tmux.client import Tmux, TmuxError
    from tamq_hooks.tmux.pane import PaneControl
    from tamq_hooks.watcher.loop import Watcher

    gc.freeze()
    gc.enable()
    tmux = Tmux(socket, program)
    try:
        endpoint = (store := Store()).endpoint(repo)
    except (TamqError, OSError):  # `tamq` has told the user why the state folder cannot be used.
        return 1
    try:
        files.make_folder(endpoint.notes_folder)  # A full disk would not allow this later.
        # The tmux clients inherit this lock, so a paste that a killed watcher began is over before we look.
        with files.locked(endpoint.paste_lock) as lock:
            tmux.keep_fds = (lock,)
            if not Watcher(store, repo, PaneControl(tmux, pane), checkpoint).run(lifeline):
                return None
        with logged("handing over deadlines", OSError), store.change() as change:
            change.wake(repo)  # This now reaches another watcher, which keeps this repo's deadlines.
    except TmuxError:
        pass  # The pane or its server is gone.
    except Exception:
        import traceback

        with logged("writing crash.log", OSError):
            files.write(endpoint.crash_log, traceback.format_exc().encode())
        if (crashes := checkpoint.count_crash()) > 1:  # What it had read may be the cause.
            checkpoint.reset()
            time.sleep(0.1 * crashes)
        return _CRASHED if crashes < _MOST_CRASHES else 1
    return 0


if __name__ == "__main__":
    main(*sys.argv[1:])
