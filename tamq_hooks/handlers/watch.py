"""What pipe-pane runs: python -m tamq_hooks.handlers.watch TMUX REPO SOCKET PANE

It forks. The child is the watcher; the parent only waits, and forks again if the child dies. If the
parent dies, the child takes its place. Either way the pipe stays open, so no output is missed. If both
die at once, as when every Python process is killed, a waiting `sh` starts them again on the same pipe.
"""

import gc
import os
import shlex
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from tamq_hooks.errors import TamqError
from tamq_hooks.store import files
from tamq_hooks.store.paths import state_folder, watcher_lock
from tamq_hooks.system.checkpoint import Checkpoint

_MOST_CRASHES = 8  # in quick succession
_HANDOVER_SECONDS = 10


def main(program: str, repo: str, socket: str, pane: str) -> None:
    os.chdir("/")
    lock = watcher_lock(state_folder(), repo)
    files.make_folder(os.path.dirname(lock))
    with ExitStack() as stack:
        if not _take_lock(stack, lock):
            return
        stack.enter_context(_guarded())
        checkpoint = Checkpoint()
        crashes, last_crash = 0, 0.0
        while crashes < _MOST_CRASHES:
            lifeline, held_by_parent = os.pipe()
            child = os.fork()
            if not child:
                os.close(held_by_parent)
                _watch(program, repo, socket, pane, checkpoint, lifeline)
                os.close(lifeline)
                continue
            os.close(lifeline)
            code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            os.close(held_by_parent)
            if code == 0:
                return
            if code > 0 or -code in (signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS):
                crashes, last_crash = crashes + 1 if time.monotonic() - last_crash < 10 else 1, time.monotonic()
                if crashes > 1:  # what it had read may be the cause
                    checkpoint.reset()
                    time.sleep(0.1 * crashes)


@contextmanager
def _guarded() -> Iterator[None]:
    """The guard reads a line if this block ends, and end of file if every process in it is killed."""
    lifeline, held_by_us = os.pipe()
    script = 'read -r line <&9 || eval "exec $TAMQ_WATCH 9<&-"'
    environment = {**os.environ, "TAMQ_WATCH": shlex.join([sys.executable, *sys.orig_argv[1:]])}
    actions = [(os.POSIX_SPAWN_DUP2, lifeline, 9)]
    os.posix_spawn("/bin/sh", ["sh", "-c", script, "tamq-guard"], environment, file_actions=actions)
    os.close(lifeline)
    try:
        yield
    finally:
        with suppress(OSError):
            os.write(held_by_us, b"\n")


def _take_lock(stack: ExitStack, path: str) -> bool:
    """One watcher a repo. The one before may still be finishing."""
    end = time.monotonic() + _HANDOVER_SECONDS
    while time.monotonic() < end:
        with suppress(BlockingIOError):
            stack.enter_context(files.locked(path, wait=False))
            return True
        time.sleep(0.01)
    return False


def _watch(program: str, repo: str, socket: str, pane: str, checkpoint: Checkpoint, lifeline: int) -> None:
    """Ends the process, unless its supervisor has died."""
    # Imported after the fork, or the supervisor would hold a second copy of all that the watcher touches.
    gc.disable()
    from tamq_hooks.store.store import Store
    from tamq_hooks.tmux.client import Tmux, TmuxError
    from tamq_hooks.tmux.pane import PaneControl
    from tamq_hooks.watcher.loop import Watcher

    gc.freeze()
    gc.enable()
    store, tmux = Store(), Tmux(socket, program)
    folder = store.endpoint(repo).folder
    try:
        files.make_folder(store.endpoint(repo).notes_folder)  # now, since a full disk would not allow it later
        # The tmux clients inherit this lock, so a paste that a killed watcher began is over before we look.
        with files.locked(f"{folder}/paste.lock") as lock:
            tmux.keep_fds = (lock,)
            if not Watcher(store, repo, PaneControl(tmux, pane), checkpoint).run(lifeline):
                return
        with suppress(OSError), store.change() as change:
            change.wake(repo)  # which now reaches another watcher, to keep this repo's deadlines
    except TmuxError:
        pass  # the pane or its server is gone
    except Exception:
        import traceback

        with suppress(OSError):
            files.write(f"{folder}/crash.log", traceback.format_exc().encode())
        os._exit(1)
    os._exit(0)


if __name__ == "__main__":
    with suppress(TamqError):
        main(*sys.argv[1:])
    os._exit(0)
