"""The same facts about processes from each kernel. macOS's is a stand-in."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from tamq_hooks.system import process, procfs
from tamq_hooks.system.darwin import Darwin
from tests.support.world import ROOT, until
from tests.system.macos import LibSystem

WAITS = "print(flush=True); input()"


@pytest.fixture
def macos(monkeypatch):
    system = LibSystem()
    monkeypatch.setattr(ctypes, "CDLL", lambda path: system)
    monkeypatch.setattr(process, "_kernel", Darwin())
    return system


@pytest.fixture(params=["linux", "linux with no list of children", "macos"])
def kernel(request, monkeypatch):
    if request.param == "macos":
        request.getfixturevalue("macos")
    monkeypatch.setattr(procfs, "_LISTS_CHILDREN", request.param == "linux")


@pytest.fixture
def start():
    started = []

    def start(code, *arguments, **options):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "start_new_session": True}
        started.append(subprocess.Popen([sys.executable, "-c", code, *arguments], **pipes, **options))
        started[-1].stdout.readline()
        return started[-1]

    yield start
    for child in started:
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
        child.communicate()


def test_arguments_folder_and_environment_keep_their_spaces(kernel, start, tmp_path):
    (folder := tmp_path / "my repo").mkdir()
    child = start(f"f = open('a log', 'w'); {WAITS}", "review the auth boundary", cwd=folder, env={"A": "x B=y"})
    (found,) = process.family(child.pid)
    assert (found.parent, found.group, found.argv[-1]) == (os.getpid(), child.pid, "review the auth boundary")
    assert process.folder(child.pid) == str(folder)
    assert process.environment(child.pid) == {"A": "x B=y"}
    assert str(folder / "a log") in process.open_files(child.pid)
    assert found.argv in [other.argv for other in process.everyone()]


def test_a_start_time_is_finer_than_a_second(kernel, start):
    before = time.time()
    child = start(WAITS)
    assert before - 0.02 <= process.started(child.pid) <= time.time()


def test_the_foreground_group_is_that_of_the_terminal(kernel, start):
    takes_terminal = "import os; os.open(os.ttyname(os.openpty()[1]), os.O_RDWR); "
    assert process.family(start(WAITS).pid)[0].front_group <= 0
    child = start(takes_terminal + WAITS)
    assert process.family(child.pid)[0].front_group == child.pid


def test_only_a_waiting_process_is_asleep(kernel, start):
    assert not process.family(start("print(flush=True)\nwhile True: pass").pid)[0].asleep
    child = start(WAITS)
    until(lambda: process.family(child.pid)[0].asleep)
    child.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, child.pid, os.WSTOPPED)
    assert not process.family(child.pid)[0].asleep


def test_a_process_that_has_ended_is_gone_before_it_is_collected(kernel, start):
    child = start("print()")
    os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
    assert process.family(child.pid) == ()
    child.wait()
    assert (process.family(child.pid), process.folder(child.pid), process.environment(child.pid)) == ((), "", {})
    assert process.family(0) == ()


def test_every_child_is_found(kernel, start):
    child = start(f"import os; [os.posix_spawnp('sleep', ['sleep', '600'], {{}}) for _ in range(300)]; {WAITS}")
    assert len(set(process.children(child.pid))) == 300


def test_macos_still_names_another_users_process(macos, start, monkeypatch):
    def refuse(self):
        raise psutil.AccessDenied

    child = start(WAITS)
    macos.other_users.add(child.pid)
    monkeypatch.setattr(psutil.Process, "cmdline", refuse)
    (found,) = process.family(child.pid)
    assert (found.name, found.group, found.asleep) == (os.path.basename(sys.executable), child.pid, False)


def test_a_shell_pane_on_linux_loads_neither_psutil_nor_ctypes():
    code = (
        "import os, sys, tamq_hooks.watcher.loop; from tamq_hooks.system import process as p;"
        "[f(os.getpid()) for f in (p.family, p.children, p.started, p.may_be_reading)]; print(*sys.modules)"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split())
    assert not loaded & {"psutil", "ctypes"}
