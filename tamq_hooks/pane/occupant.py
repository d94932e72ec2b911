"""What is in front in a pane. This decides where its messages are read from, and how it may be given one."""

import os
import re
from enum import Enum
from functools import lru_cache
from typing import NamedTuple

from tamq_hooks.agents import recognise
from tamq_hooks.agents.base import Agent
from tamq_hooks.terminal.process import Process

LAUNCHER = "scripts/pane.sh"

_SHELL = re.compile(r"(?:r?ba|da|a|z|fi|o?k|mk|t?c|ya|po|o|elvi|xon|pw)?sh(?:[-\d.]*|-static)|nu|ion")
# These run what they are given, here or somewhere else, so they are treated as shells.
_RUNS_INPUT = frozenset(
    "ssh slogin autossh sshpass mosh mosh-client et telnet rsh rlogin nc ncat netcat socat tsh gcloud aws vagrant adb "
    "docker podman nerdctl kubectl oc lxc incus machinectl distrobox toolbox nsenter chroot busybox "
    "su sudo doas runuser login script asciinema expect tmux screen zellij minicom picocom cu "
    "psql mysql mariadb sqlite3 duckdb mongosh redis-cli gdb lldb sftp ftp lftp ed ex".split()
)
# These fill the screen, some of them without the alternate one.
_VIEWERS = frozenset("less more most pg man info view vi vim nvim nano pico emacs top htop watch fzf".split())
_TAKES_VALUE = frozenset(("-o", "+o", "-O", "+O", "-C", "--rcfile", "--init-file", "--init-command"))


class Kind(Enum):
    NOTHING = "nothing"  # the pane is dead
    STARTING = "starting"
    SHELL = "shell"
    AGENT = "agent"
    FULL_SCREEN = "full-screen program"
    PROGRAM = "program"


class Occupant(NamedTuple):
    kind: Kind
    front: tuple[Process, ...] = ()  # the foreground processes, parents first
    is_local_shell: bool = False
    is_command: bool = False  # it is the window's --command
    replaces_command: bool = False  # the window has a --command, and that has ended
    agent: tuple[type[Agent], Process] | None = None

    @property
    def pid(self) -> int:
        return self.front[0].pid if self.front else 0

    @property
    def name(self) -> str:
        if self.agent:
            return self.agent[0].name
        # Some shells stay in front of the command that they were given with -c.
        shown = [p for p in self.front if not (_SHELL.fullmatch(p.name) and p.argv[1:2] == ("-c",))] or self.front
        return shown[0].name if shown else ""

    @property
    def is_asleep(self) -> bool:
        return all(process.asleep for process in self.front)


@lru_cache(maxsize=4)  # the answer is needed for every message, and seldom changes
def identify(family: tuple[Process, ...], full_screen: bool, command: str) -> Occupant:
    """`family` is the pane's first process and its descendants."""
    if not family or family[0].front_group <= 0:
        return Occupant(Kind.NOTHING)
    launched = any(map(_is_launcher, family))
    front = tuple(p for p in family if p.group == family[0].front_group and not _is_launcher(p))
    # Between a fork and its exec, a child still looks like the server or the launcher.
    if not front or not front[0].name or (front[0] is family[0] and front[0].name.startswith("tmux")):
        return Occupant(Kind.STARTING)
    if any(_is_launcher(p) and p.group == family[0].front_group for p in family):
        return Occupant(Kind.STARTING)
    occupant = Occupant(Kind.PROGRAM, front, replaces_command=bool(command) and not launched)
    if agent := recognise(list(front)):
        return occupant._replace(kind=Kind.AGENT, agent=agent)
    if any(map(_is_interactive_shell, front)):
        return occupant._replace(kind=Kind.SHELL, is_local_shell=True)
    if any(process.name in _RUNS_INPUT for process in front) or _relays_to_shell(front, family):
        return occupant._replace(kind=Kind.FULL_SCREEN if full_screen else Kind.SHELL)
    started_by_launcher = any(process.pid == front[0].parent and _is_launcher(process) for process in family)
    occupant = occupant._replace(is_command=started_by_launcher or _runs(front[0], command))
    if full_screen or any(process.name in _VIEWERS for process in front):
        return occupant._replace(kind=Kind.FULL_SCREEN)
    return occupant


def _is_launcher(process: Process) -> bool:
    return len(process.argv) > 1 and process.argv[1].endswith(LAUNCHER)


def _is_interactive_shell(process: Process) -> bool:
    """A shell that takes its commands from its input, not from -c or a script."""
    if not _SHELL.fullmatch(process.name):
        return False
    arguments = iter(process.argv[1:])
    for argument in arguments:
        if argument in _TAKES_VALUE:
            next(arguments, None)
        elif re.fullmatch(r"-[a-zA-Z]*s[a-zA-Z]*|/dev/(stdin|tty)", argument):
            return True
        elif re.fullmatch(r"-[a-zA-Z]*c[a-zA-Z]*|--command.*|[^-+].*", argument, re.DOTALL):
            return False
    return True


def _relays_to_shell(front: tuple[Process, ...], family: tuple[Process, ...]) -> bool:
    """Whether the program has started a shell on a terminal of its own, as `script` does."""
    below = {process.pid for process in front}
    for process in family:
        if process.parent in below:
            below.add(process.pid)
            if process.front_group != front[0].front_group and _is_interactive_shell(process):
                return True
    return False


def _runs(process: Process, command: str) -> bool:
    """Whether this is the window's command, started again by hand."""
    words = [os.path.basename(word.strip("'\"")) for word in command.split()]
    return bool(words) and [os.path.basename(word) for word in " ".join(process.argv).split()][-len(words) :] == words
