"""Reads how a process was started."""

import os
import re

from tamq_hooks.system import process as processes
from tamq_hooks.system.process import Process

_INTERPRETER = re.compile(r"node(js)?|bun|[Pp]ython[\d.]*")
_TAKES_VALUE = ("-r", "--require", "--import", "--loader", "-W", "-X")
# Nix hides the real program behind a dot and a suffix, and a release's file is named after its platform.
_DECORATION = re.compile(r"^\.+|(-(un)?wrapped_*|-(x86_64|aarch64|linux|darwin)-.*|\.([cm]?js|py|exe|main))+$")
# These files do not bear their agent's name.
_INSTALLED = {
    "claude": r"/claude/versions/[^/]+$|/claude-code/cli\.js$",
    "gemini": r"/gemini-cli/dist/index\.js$",
    "aider": r"/aider/(__main__|main)\.py$",
}


def command(process: Process) -> tuple[str, ...]:
    """The program and its arguments, looking through an interpreter: `node /bin/codex.js` is `/bin/codex.js`."""
    argv = process.argv
    if _INTERPRETER.fullmatch(process.name):
        for index, word in enumerate(argv[1:], 1):
            if not word.startswith("-") and word != "run" and argv[index - 1] not in _TAKES_VALUE:
                return argv[index:]
    return argv or ("",)


def name_of(path: str) -> str:
    """The program that a file holds, by the names that installers give it."""
    installed = (name for name, pattern in _INSTALLED.items() if re.search(pattern, path))
    return next(installed, None) or _DECORATION.sub("", os.path.basename(path))


def names(process: Process) -> tuple[str, str]:
    """The program by the file that really runs, and then by what it was called, which may be any link's name."""
    called = command(process)[0]
    if called in process.argv[:1]:
        return name_of(processes.executable(process.pid)), name_of(called)
    script = called if os.path.isabs(called) else os.path.join(processes.folder(process.pid), called)
    return name_of(os.path.realpath(script)), name_of(called)


def flags(arguments: tuple[str, ...]) -> set[str]:
    """The flags among these arguments, with `--name=VALUE` cut to `--name`."""
    before_text = arguments[: arguments.index("--")] if "--" in arguments else arguments
    return {argument.partition("=")[0] for argument in before_text if argument.startswith("-")}


def first_operand(arguments: tuple[str, ...], switches: str, lists: str) -> str:
    """The first word that is no flag's value. Flags that match `switches` take no value, and `lists` many."""
    flag = ""
    for argument in arguments:
        if argument == "--":
            break
        if argument.startswith("-"):
            flag = "" if "=" in argument or re.fullmatch(switches, argument) else argument
        elif not flag:
            return argument
        elif not re.fullmatch(lists, flag):
            flag = ""
    return ""


def option(arguments: tuple[str, ...], *names: str) -> str:
    """The value of `--name VALUE` or `--name=VALUE`, or ""."""
    for argument, following in zip(arguments, (*arguments[1:], ""), strict=False):
        name, equals, value = argument.partition("=")
        if name in names:
            return value if equals else following
    return ""


def others(process: Process, name: str) -> list[Process]:
    """The other jobs on this machine that run this program. This looks at every process, so it is slow."""
    return [other for other in processes.everyone() if other.group != process.group and name in names(other)]
