"""What is in front in a pane. This decides where its messages are read from, and how it may be given one."""

import os
from contextlib import suppress
from enum import Enum
from functools import lru_cache
from typing import NamedTuple

from tamq_hooks.agents import Found, recognise, recognise_by_state
from tamq_hooks.protocol import programs
from tamq_hooks.protocol.programs import name_of
from tamq_hooks.system import process as processes
from tamq_hooks.system.process import Process
from tamq_hooks.system.tty import Tty

LAUNCHER = "scripts/pane.sh"


class Kind(Enum):
    NOTHING = "nothing"  # The pane is dead.
    STARTING = "starting"
    SHELL = "shell"  # or anything else that runs its input
    AGENT = "agent"
    FULL_SCREEN = "full-screen program"
    PROGRAM = "program"


class Occupant(NamedTuple):
    kind: Kind
    front: tuple[Process, ...] = ()  # the foreground processes, parents first
    shell: int = 0  # the pid of the shell that reads the terminal now, or will once they have ended
    is_relay: bool = False  # It passes keys on to a shell elsewhere.
    is_command: bool = False  # It is the window's --command.
    replaces_command: bool = False  # The window has a --command, and that has ended.
    agent: Found | None = None
    terminal: str = ""  # A wrapper has given the agent this terminal in place of the pane's.

    @property
    def pid(self) -> int:
        return self.front[0].pid if self.front else 0

    @property
    def name(self) -> str:
        if self.agent:
            return self.agent[0].name
        # Some shells stay in front of the command that they were given with -c.
        names = [name_of(process.argv) for process in self.front]
        return next((name for name in names if not name.endswith("sh -c")), names[0] if names else "")

    @property
    def is_local_shell(self) -> bool:
        return any(process.pid == self.shell for process in self.front)

    @property
    def shell_is_busy(self) -> bool:
        """Its helpers do not count: fish, for one, builds its completions in the foreground's process group."""
        return any(process.pid == self.shell and not process.asleep for process in self.front)

    @property
    def helper(self) -> str:
        """A program that runs its input and that another has started, as a worker may start `docker` or `ssh`."""
        names = [name_of(process.argv) for process in self.front]
        return (
            "" if not names or programs.runs_its_input(names[0]) else next(filter(programs.runs_its_input, names), "")
        )

    @property
    def is_asleep(self) -> bool:
        return all(process.asleep for process in self.front)

    def may_be_reading(self) -> bool:
        return any(processes.may_be_reading(process.pid) for process in self.front)


def identify(family: tuple[Process, ...], full_screen: bool, command: str, tty: Tty) -> Occupant:
    """`family` is the pane's first process and its descendants."""
    occupant = _by_processes(family, full_screen, command)
    if occupant.agent or not occupant.front or occupant.is_local_shell or occupant.name in programs.PAGERS:
        return occupant
    if agent := recognise_by_state(occupant.front):
        return occupant._replace(kind=Kind.AGENT, agent=agent, is_relay=False)
    with suppress(OSError):  # The pane has just closed.
        # A program that leaves the pane in line mode passes no keys on, so the agent is its own business.
        if (wrapped := _wrapped_agent(occupant, family)) and not tty.modes().by_line:
            return wrapped
    return occupant


def _wrapped_agent(wrapper: Occupant, family: tuple[Process, ...]) -> Occupant | None:
    """An agent in front on a terminal that the pane's program has made, or in a session of its own on the pane's."""
    outer = wrapper.front[0].front_group
    below = [process for process in _descendants(wrapper.front, family) if process.front_group != outer]
    agent = recognise([process for process in below if process.front_group in (process.group, 0, -1)])
    if not agent or not processes.terminal(agent[1].pid):
        return None
    session = [process for process in below if process.front_group == agent[1].front_group]
    front = tuple(process for process in session if process.group == agent[1].group)
    # The terminal lasts as long as its first process, which may be a shell that outlives the agent.
    terminal = processes.terminal(session[0].pid) if agent[1].front_group > 0 else ""
    return wrapper._replace(kind=Kind.AGENT, front=front, is_relay=False, agent=agent, terminal=terminal)


@lru_cache(maxsize=4)  # The answer is needed for every message, and seldom changes.
def _by_processes(family: tuple[Process, ...], full_screen: bool, command: str) -> Occupant:
    if not family or family[0].front_group <= 0:
        return Occupant(Kind.NOTHING)
    launched = any(map(_is_launcher, family))
    front = tuple(p for p in family if p.group == family[0].front_group and not _is_launcher(p))
    # Between a fork and its exec, a child still looks like the server or the launcher.
    if not front or not front[0].name or (front[0] is family[0] and front[0].name.startswith("tmux")):
        return Occupant(Kind.STARTING)
    if any(_is_launcher(p) and p.group == family[0].front_group for p in family):
        return Occupant(Kind.STARTING)
    started_by_launcher = any(process.pid == front[0].parent and _is_launcher(process) for process in family)
    is_command = started_by_launcher or _runs(front[0], command)
    shell = _nearest_shell(front, family)
    occupant = Occupant(Kind.PROGRAM, front, shell, False, is_command, bool(command) and not launched)
    names = [name_of(process.argv) for process in front]
    if agent := recognise(front):
        return occupant._replace(kind=Kind.AGENT, agent=agent)
    if not programs.PAGERS.isdisjoint(names):
        return occupant._replace(kind=Kind.FULL_SCREEN)
    if occupant.is_local_shell:
        return occupant._replace(kind=Kind.SHELL)
    is_relay = any(map(programs.is_relay, names)) or _relays_to_shell(front, family)
    if is_relay or any(map(programs.runs_its_input, names)):
        return occupant._replace(kind=Kind.FULL_SCREEN if full_screen else Kind.SHELL, is_relay=True)
    return occupant._replace(kind=Kind.FULL_SCREEN) if full_screen else occupant


def _is_launcher(process: Process) -> bool:
    return len(process.argv) > 1 and process.argv[1].endswith(LAUNCHER)


def _is_interactive_shell(process: Process) -> bool:
    return programs.is_shell(name_of(process.argv))


def _nearest_shell(front: tuple[Process, ...], family: tuple[Process, ...]) -> int:
    by_pid = {process.pid: process for process in family}
    candidates = list(front)
    while parent := by_pid.get(candidates[0].parent):
        candidates.insert(0, parent)
    ordered = [*front, *reversed(candidates)]
    return next((process.pid for process in ordered if _is_interactive_shell(process)), 0)


def _relays_to_shell(front: tuple[Process, ...], family: tuple[Process, ...]) -> bool:
    """Whether the program has started a shell on a terminal of its own, as `script` does."""
    return any(p.front_group != front[0].front_group and _is_interactive_shell(p) for p in _descendants(front, family))


def _descendants(front: tuple[Process, ...], family: tuple[Process, ...]) -> list[Process]:
    found, parents = [], {process.pid for process in front}
    for process in family:
        if process.parent in parents:
            parents.add(process.pid)
            found.append(process)
    return found


def _runs(process: Process, command: str) -> bool:
    """Whether this is the window's command, started again by hand."""
    words = [os.path.basename(word.strip("'\"")) for word in command.split()]
    return bool(words) and [os.path.basename(word) for word in " ".join(process.argv).split()][-len(words) :] == words
