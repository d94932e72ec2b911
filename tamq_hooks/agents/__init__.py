"""One module per coding agent, named after its program: find its transcript, read its composer."""

import os
import re
import sys
from collections.abc import Sequence
from functools import lru_cache

from tamq_hooks.agents.common import files, launch
from tamq_hooks.agents.common.agent import Agent
from tamq_hooks.system import process as processes
from tamq_hooks.system.process import Process

NAMES = frozenset(name[:-3] for name in os.listdir(__path__[0]) if name.endswith(".py")) - {"__init__"}
Found = tuple[type[Agent], Process]


def recognise(front: Sequence[Process]) -> Found | None:
    """The agent among a pane's foreground processes, parents first. Only its own module is imported."""
    for process in front:
        if name := next((name for name in launch.names(process) if name in NAMES), None):
            # What a one-shot run such as `codex exec` starts is not interactive either.
            return _if_interactive(name, process)
    return None


def recognise_by_state(front: Sequence[Process]) -> Found | None:
    """Claude Code under any name, by the file that it keeps for its process. The file comes after the start."""
    for process in front:
        if files.changed(_state_file(process.pid)) > processes.started(process.pid):
            return _if_interactive("claude", process)
    return None


def named_in(command: str) -> str | None:
    """The agent that a command line seems to start. This is only good enough for advice."""
    words = re.findall(r"[^\s'\";&|]+", command)
    for index, word in enumerate(words):
        name = re.sub(r"(-code|-cli|-ai|-chat)?(@[^@]*)?$", "", launch.name_of(word))  # `npx` takes a package.
        if name in NAMES:
            return name if _agent(name).is_interactive(tuple(words[index + 1 :])) else None
    return None


def _if_interactive(name: str, process: Process) -> Found | None:
    agent = _agent(name)
    return (agent.reader_for(process), process) if agent.is_interactive(launch.command(process)[1:]) else None


def _agent(name: str) -> type[Agent]:
    __import__(f"{__name__}.{name}")
    agent: type[Agent] = sys.modules[f"{__name__}.{name}"].AGENT
    return agent


@lru_cache(maxsize=8)
def _state_file(pid: int) -> str:
    variables = processes.environment(pid)
    return f"{variables.get('CLAUDE_CONFIG_DIR') or variables.get('HOME', '') + '/.claude'}/sessions/{pid}.json"
