"""Arguments that several commands share. A metavar also tells completion what to offer."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager

from tamq_hooks.protocol import duration
from tamq_hooks.protocol.message import MEANINGS, Mode, Policy
from tamq_hooks.store.error_log import logged
from tamq_hooks.store.store import Store

Parser = argparse.ArgumentParser
Args = argparse.Namespace


def add_id(parser: Parser) -> None:
    parser.add_argument("id", metavar="ID", help="a message's id, or enough of its start to be unique")


def add_json(parser: Parser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def add_repo(parser: Parser, meaning: str) -> None:
    parser.add_argument("--repo", metavar="REPO", help=meaning)


def add_timeout(parser: Parser) -> None:
    parser.add_argument("--timeout", metavar="SECONDS", type=seconds, help="exit 124 after this long (default: never)")


def add_window_options(parser: Parser) -> None:
    parser.add_argument("--command", metavar="CMD", help="run this once in a new window; then it drops to your shell")
    parser.add_argument("--mode", choices=[mode.value for mode in Mode], help="how mail arrives (default: output)")
    parser.add_argument("--policy", choices=[policy.value for policy in Policy], help="what counts as delivered")
    explain_choices(parser, "mode", "policy")


def explain_choices(parser: Parser, *settings: str) -> None:
    """End a command's help with what each value of "mode" or "policy", or of both, does with a message."""
    tables = (
        "\n".join([f"by {setting}, a message is:", *(f"  {v:<16}{text}" for v, text in MEANINGS[setting].items())])
        for setting in settings
    )
    parser.epilog = "\n\n".join(filter(None, [parser.epilog, *tables]))


def seconds(text: str) -> float:
    try:
        return duration.seconds(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def count(text: str) -> int:
    if not (text.isascii() and text.isdigit() and 0 < int(text[:19]) < 10**18):
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number above 0")
    return int(text)


@contextmanager
def opened_store() -> Iterator[Store]:
    """The store. If a command changes it while no watcher runs, the status line is refreshed from here."""
    store = Store()
    yield store
    if store.changed_unheard and store.has_followers():
        from tamq_hooks.status.status_line import publish_from_outside

        with logged("updating the status line", OSError):
            publish_from_outside(store)
