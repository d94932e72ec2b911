"""`tamq completion`, and the answers that the shell gets when Tab is pressed."""

import argparse
import os
from collections.abc import Callable, Iterable
from contextlib import closing
from typing import Any

from tamq_hooks.cli import output
from tamq_hooks.cli.options import Args, Parser
from tamq_hooks.errors import TamqError
from tamq_hooks.protocol.address_completion import complete_address
from tamq_hooks.protocol.envelope import visible
from tamq_hooks.protocol.message import State
from tamq_hooks.store import registry
from tamq_hooks.store.error_log import logged
from tamq_hooks.store.history import History
from tamq_hooks.store.store import Store

Offers = Iterable[str]  # If the offers are a dict, its values describe them.

_MAX_IDS = 30
_USEFUL_STATES = {"retry": {State.FAILED}, "cancel": {State.PENDING}, "ack": set(State) - {State.ACKNOWLEDGED}}


def completion_arguments(parser: Parser) -> None:
    parser.add_argument("shell", choices=["bash", "zsh", "fish"], help="the shell to print the code for")


def completion(args: Args) -> None:
    from argcomplete.shell_integration import shellcode

    output.write_now(shellcode(["tamq"], use_defaults=False, shell=args.shell))


def complete(parser: Parser) -> None:
    """Answer the shell, and exit."""
    import argcomplete
    from argcomplete.lexers import split_line

    (commands,) = (action for action in parser._actions if isinstance(action, argparse._SubParsersAction))
    for name, command in commands.choices.items():
        for action in command._actions:
            if action.choices is None and action.metavar != "FILE":
                _attach(action, name, _OFFERS.get(str(action.metavar), lambda *_: []))
    _attach(commands, "start", _repos)
    _, word, _, before, *_ = split_line(os.environ["COMP_LINE"], int(os.environ["COMP_POINT"]))
    # As on a real run, a first word that is no command begins the arguments of `start`.
    if before[1] not in commands.choices if before[1:] else word.startswith("-"):
        parser = commands.choices["start"]
        if not before[1:]:
            parser.add_argument("--version", action="store_true", help="print the version")
    argcomplete.autocomplete(parser, always_complete_options=False)


def _attach(action: argparse.Action, command: str, offers: Callable[[str, str], Offers]) -> None:
    def completer(prefix: str, **_: Any) -> Offers:
        with logged("completing an argument", TamqError, OSError):  # Printing it would garble the command line.
            return offers(command, prefix)
        return []

    action.completer = completer  # type: ignore[attr-defined]


def _repos(command: str, prefix: str) -> Offers:
    from argcomplete.completers import DirectoriesCompleter

    slugs = {slug: visible(folder) for slug, folder in registry.repos().items() if slug.isprintable()}
    is_path = command == "start" and (prefix.startswith(".") or os.sep in prefix)
    return slugs | dict.fromkeys(DirectoriesCompleter()(prefix) if is_path else [], "")


def _addresses(command: str, prefix: str) -> Offers:
    keyword = prefix[:3] if prefix[:3].lower() == "to:" else "To:"
    found = [] if command == "reply" else complete_address(prefix[3:], registry.repos(), registry.groups())
    return [f"{keyword}{address}:" for address in found]


def _ids(command: str, prefix: str) -> Offers:
    """The newest messages that the command can act on."""
    with closing(History(Store())) as history:
        messages = history.starting_with(prefix, _USEFUL_STATES.get(command, ()), _MAX_IDS)
    return {m.id: visible(" ".join(f"{m.sender} -> {m.to}, {m.state}: {m.body[:50]}".split())) for m in messages}


_OFFERS = {"REPO": _repos, "ID": _ids, "TEXT": _addresses}
