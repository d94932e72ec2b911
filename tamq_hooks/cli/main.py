"""The `tamq` command: picks the subcommand, loads only its module, and turns failures into one line."""

import argparse
import os
import sys
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

from tamq_hooks import __version__
from tamq_hooks.cli import options, output
from tamq_hooks.errors import TamqError, UsageError
from tamq_hooks.store.paths import state_folder
from tamq_hooks.store.store import explain

# Each command's module has `NAME(args)` and, if it takes arguments, `NAME_arguments(parser)`.
COMMANDS = {
    "start": ("start", "start repo windows and attach; `tamq REPO...` is short for it"),
    "send": ("send", "send a message"),
    "reply": ("send", "answer a message"),
    "ask": ("ask", "send a question, wait, and print the answer"),
    "wait": ("ask", "wait until a message is delivered or acknowledged"),
    "inbox": ("inbox", "print the mail that waits for a repo, and consume it"),
    "status": ("status", "show each repo's window, mode and counts"),
    "history": ("history", "list messages"),
    "inspect": ("history", "show one message and its events"),
    "thread": ("history", "show the conversation that a message is part of"),
    "capture": ("capture", "write a report of the ledger, as Markdown or JSONL"),
    "ui": ("ui", "open the inbox and the status in this terminal"),
    "ack": ("ack", "acknowledge a message"),
    "retry": ("ack", "deliver a failed message again"),
    "cancel": ("ack", "withdraw a message that has not been delivered"),
    "purge": ("purge", "remove message bodies from every file"),
    "mode": ("mode", "change how live windows get their mail"),
    "policy": ("mode", "change whether live windows must acknowledge their mail"),
    "allow": ("allow", "let a program that was started by hand get its pane's mail as input"),
    "resume": ("mode", "release what the loop breaker has parked"),
    "guide": ("guide", "print a paragraph that teaches an agent to use TAMQ"),
    "mcp": ("mcp", "serve TAMQ's tools to an agent over MCP"),
    "doctor": ("doctor", "check the set-up, prove a round trip and name each fix"),
    "completion": ("completion", "print the shell code that completes tamq's arguments"),
    "shell-init": ("shell_init", "print the line that loads TAMQ's hook in a shell that TAMQ did not start"),
    "pane": ("pane", "make this pane a repo's window (for tmuxp profiles)"),
    "cleanup": ("cleanup", "end the managed session and its watchers; every message stays"),
    "plugin": ("plugin", "print the line that loads the plugin in tmux.conf"),
}


class Parser(argparse.ArgumentParser):
    def __init__(self, prog: str, description: str) -> None:
        # Asking for the terminal's width would import shutil, on every run, for the sake of --help.
        def formatter(prog: str) -> argparse.HelpFormatter:
            return argparse.RawDescriptionHelpFormatter(prog, width=79)

        super().__init__(prog, description=description, formatter_class=formatter, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}; see `{self.prog} --help`")


def add_arguments(name: str, parser: argparse.ArgumentParser) -> None:
    module = import_module(f"tamq_hooks.cli.{COMMANDS[name][0]}")
    function = name.replace("-", "_")
    getattr(module, f"{function}_arguments", lambda _: None)(parser)
    parser.set_defaults(command_function=getattr(module, function))


def whole_parser() -> argparse.ArgumentParser:
    """A parser for every command, for `tamq --help` and completion. It is too slow to build on each run."""
    parser = argparse.ArgumentParser(
        "tamq",
        usage="tamq [--command CMD] [--mode MODE] REPO...\n       tamq COMMAND [ARGUMENTS]",
        description="Durable messages between people and coding agents in tmux windows.",
        epilog="`tamq COMMAND --help` explains one command.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    options.explain_choices(parser, "mode", "policy")
    parser.add_argument("--version", action="version", version=f"tamq {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="")
    for name, (_, summary) in COMMANDS.items():
        add_arguments(name, commands.add_parser(name, help=summary))
    return parser


def main(argv: list[str]) -> int:
    try:
        if "_ARGCOMPLETE" in os.environ:
            import_module("tamq_hooks.cli.completion").complete(whole_parser())
        if not argv or argv[0] in ("-h", "--help", "--version"):
            whole_parser().parse_args(argv or ["--help"])
        name, rest = (argv[0], argv[1:]) if argv[0] in COMMANDS else ("start", argv)
        parser = Parser(f"tamq {name}", COMMANDS[name][1])
        add_arguments(name, parser)
        # Flags may stand between repos. That way of parsing loses a `--`, though.
        args = parser.parse_intermixed_args(rest) if name == "start" and "--" not in rest else parser.parse_args(rest)
        code: int = args.command_function(args) or 0
        sys.stdout.flush()
    except BrokenPipeError:
        return 1  # Whoever was reading has had enough.
    except KeyboardInterrupt:
        return 130
    except (TamqError, OSError) as failure:
        error = explain(failure, state_folder())
        with suppress(OSError):
            output.tell(str(error))
        if argv[:1] == ["pane"]:
            import_module("tamq_hooks.session.pane").stay_open(str(error))
        return error.exit_code
    return code


def run() -> NoReturn:
    output.use_utf8()
    # Everything is written and synced by now; tearing the interpreter down would only take time.
    os._exit(main(sys.argv[1:]))
