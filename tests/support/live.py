"""Windows that run the line program, and what their recipients really saw."""

import os
import re
import signal
import time
from contextlib import contextmanager
from pathlib import Path

from tamq_hooks.store.endpoint import Endpoint
from tamq_hooks.store.paths import folder_name
from tamq_hooks.system import process
from tests.support.world import program


def start_readers(world, *repos, answer="", mode="trigger", policy=None):
    """`answer` is printed for each line read, with LINE standing for that line."""
    world.start(*repos, command=program("reader", "", answer), mode=mode, policy=policy)
    for repo in repos:
        world.wait_screen(repo, "reader is ready")


def keep_all_output(world):
    world.write(".tmux.conf", "set -g history-limit 200000\n")


def submitted(world, repo):
    log = world.repos[repo] / "read.log"
    return log.read_text().split("\n")[:-1] if log.exists() else []


def printed(world, repo):
    return re.findall(r"(?m)^From:.*", world.screen(repo))


def terminal(world, repo):
    """What is written to this file is the pane's output, as from a worker's background job."""
    return open(os.open(world.show(repo, "#{pane_tty}"), os.O_WRONLY | os.O_NOCTTY), "wb", buffering=0)


def say(world, repo, text):
    with terminal(world, repo) as pane:
        pane.write(text.encode())


def file_states(world, repo):
    """Each message's state by its file's name. Unlike a command, this look sets nothing in motion."""
    names = (path.name.split(".") for path in world.state.glob(f"spool/{folder_name(repo)}/[nc]*/*"))
    return {name[1]: name[2] for name in names}


def wait_file_state(world, message_id, state, repo="b"):
    world.until(lambda: file_states(world, repo).get(message_id) == state)


def is_running(pid):
    try:
        return _stat(pid)[0] != "Z"
    except OSError:
        return False


def parent_of(pid):
    return int(_stat(pid)[1])


def ticks_and_wakeups(pid):
    switches = re.findall(r"ctxt_switches:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return sum(map(int, _stat(pid)[11:15])), sum(map(int, switches))


def wait_until_idle(world, pids, seconds=0.7):
    """Wait for a stretch of time in which none of these processes runs, or waits for a processor or the disk."""

    def is_idle():
        before = list(map(ticks_and_wakeups, pids))
        time.sleep(seconds)
        return before == list(map(ticks_and_wakeups, pids)) and not any(_stat(pid)[0] in "RD" for pid in pids)

    world.until(is_idle)


def _stat(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


def watcher(world, repo, other_than=None):
    """The pid of the repo's watcher, once it has one."""
    endpoint = Endpoint(str(world.state), repo)
    return world.until(
        lambda: (pid := endpoint.report().pid) != other_than and is_running(pid) and endpoint.is_watched() and pid
    )


@contextmanager
def stopped(pid):
    """With None, nothing is stopped."""
    if pid:
        os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        if pid:
            os.kill(pid, signal.SIGCONT)


def processes_of_watcher(world, repo):
    """The watcher, and those that would start it again."""
    return [member.pid for member in process.family(parent_of(Endpoint(str(world.state), repo).report().pid))]


def kill_watcher(world, repo):
    os.kill(pid := watcher(world, repo), signal.SIGKILL)
    return watcher(world, repo, other_than=pid)


def kill_server(world):
    watchers = [watcher(world, repo) for repo in world.tmux("list-panes", "-aF", "#{@tamq_repo}").split()]
    os.kill(int(world.tmux("display-message", "-p", "#{pid}")), signal.SIGKILL)
    world.until(lambda: not any(map(is_running, watchers)))
