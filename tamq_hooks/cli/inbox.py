"""`tamq inbox`."""

import math
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from itertools import chain

from tamq_hooks.cli import options, output
from tamq_hooks.cli.options import Args, Parser
from tamq_hooks.errors import TimedOut
from tamq_hooks.mail import identity, lifecycle, waiting
from tamq_hooks.mail import inbox as mailbox
from tamq_hooks.protocol.envelope import envelope
from tamq_hooks.protocol.message import Message
from tamq_hooks.store import settings as settings_file
from tamq_hooks.store.history import History
from tamq_hooks.store.settings import Settings
from tamq_hooks.store.store import Store


def inbox_arguments(parser: Parser) -> None:
    options.add_repo(parser, "whose inbox (default: the pane's repo, else the folder's)")
    parser.add_argument("--peek", action="store_true", help="only look; consume nothing")
    parser.add_argument(
        "--wait", nargs="?", const=math.inf, type=options.seconds, metavar="SECONDS", help="block until there is mail"
    )
    options.add_json(parser)


def inbox(args: Args) -> None:
    with options.opened_store() as store, lifecycle.current(store) as history:
        settings = settings_file.load(store.root)
        repo = identity.own_repo(store, "--repo") if args.repo is None else identity.registered(args.repo, store)
        mode = None if args.peek else mailbox.mode_that_forbids_taking(store, repo)
        if mode:
            output.tell(f"{repo} is live in {mode} mode, so this only looks and consumes nothing")
        peek = bool(args.peek or mode)
        if not peek and not store.endpoint(repo).is_watched():
            for note in filter(None, store.endpoint(repo).take_notes()):
                output.tell(note)
        if args.wait is None:
            if not _print_waiting(history, settings, repo, peek, args.json):
                output.write_array([]) if args.json else output.tell(f"nothing waits for {repo}")
            return
        with store.listen() as listener:
            for _ in waiting.changes(history, settings, listener, None if args.wait == math.inf else args.wait):
                if _print_waiting(history, settings, repo, peek, args.json):
                    return
    raise TimedOut(f"nothing came for {repo} within {args.wait:g} s")


def _print_waiting(history: History, settings: Settings, repo: str, peek: bool, as_json: bool) -> bool:
    """Returns whether there was anything to print."""
    store = history.store
    if not history.counts().get(repo, {}).get("pending"):
        return False
    with nullcontext() if peek else mailbox.reserved(history, repo, settings):
        batches = filter(None, mailbox.in_batches(history, repo))
        if not (first := next(batches, None)):
            return False
        if as_json:
            _print_array(store, settings, chain([first], batches), peek)
        else:
            _print_envelopes(store, settings, repo, chain([first], batches), peek)
    return True


def _print_envelopes(store: Store, settings: Settings, repo: str, batches: Iterable[list[Message]], peek: bool) -> None:
    policy = lifecycle.policy_of(store, repo, settings)

    def show(message: Message) -> None:
        output.write_now("\n".join(envelope(message, policy)) + "\n")

    for batch in batches:
        if peek:
            for message in batch:
                show(message)
        else:
            mailbox.hand_over(store, settings, batch, show)


def _print_array(store: Store, settings: Settings, batches: Iterable[list[Message]], peek: bool) -> None:
    """Half an array is of no use to anyone, so nothing is consumed until all of it is written."""
    printed = []

    def values() -> Iterator[object]:
        for message in chain.from_iterable(batches):
            yield message.to_json()
            printed.append(message._replace(body=""))

    output.write_array(values())
    if not peek:
        lifecycle.consume(store, settings, printed)
