"""One module per coding agent, named after its program: find its transcript, read its composer."""

import os
import sys

from tamq_hooks.agents.common.agent import Agent
from tamq_hooks.agents.common.launch import program
from tamq_hooks.system.process import Process

NAMES = frozenset(name[:-3] for name in os.listdir(__path__[0]) if name.endswith(".py")) - {"__init__"}


def recognise(front: list[Process]) -> tuple[type[Agent], Process] | None:
    """The agent among a pane's foreground processes, parents first. Only its own module is imported."""
    for process in front:
        name = program(process)[0]
        if name in NAMES:
            __import__(f"{__name__}.{name}")
            agent: type[Agent] = sys.modules[f"{__name__}.{name}"].AGENT
            # What a one-shot run such as `codex exec` starts is not interactive either.
            return (agent, process) if agent.runs_as(process) else None
    return None
