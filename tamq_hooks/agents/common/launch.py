"""Reads how a process was started."""

import os
import re

from tamq_hooks.system import process as processes
from tamq_hooks.system.process import Process

_INTERPRETER = re.compile(r"node(js)?|bun|[Pp]ython[\d.]*")
_SUFFIXES = (".js", ".mjs", ".py", ".exe")


def program(process: Process) -> tuple[str, tuple[str, ...]]:
    """The program's name and arguments, looking through an interpreter: `node /bin/codex.js` is codex."""
    argv = process.argv
    if _INTERPRETER.fullmatch(process.name):
        argv = next((argv[index:] for index in range(1, len(argv)) if not argv[index].startswith("-")), argv)
    name = os.path.basename(argv[0]).lstrip(".") if argv else ""
    return name.rpartition(".")[0] if name.endswith(_SUFFIXES) else name, argv[1:]


def argument_names(process: Process) -> set[str]:
    """The program's arguments, with `--name=VALUE` cut to `--name`."""
    return {argument.partition("=")[0] for argument in program(process)[1]}


def option(arguments: tuple[str, ...], *names: str) -> str:
    """The value of `--name VALUE` or `--name=VALUE`, or ""."""
    for argument, following in zip(arguments, (*arguments[1:], ""), strict=False):
        name, equals, value = argument.partition("=")
        if name in names:
            return value if equals else following
    return ""


def others(process: Process) -> list[Process]:
    """The other jobs on this machine that run the same program. This looks at every process, so it is slow."""
    name = program(process)[0]
    return [other for other in processes.everyone() if other.group != process.group and program(other)[0] == name]
