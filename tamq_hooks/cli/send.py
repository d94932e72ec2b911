"""`tamq send` and `tamq reply`. A send is run often, so this module imports as little as it can."""

import sys

from tamq_hooks.cli import options, output
from tamq_hooks.cli.options import Args, Parser
from tamq_hooks.errors import OverLimit, TamqError
from tamq_hooks.mail import accept, identity
from tamq_hooks.protocol.address import LONGEST_ADDRESS
from tamq_hooks.protocol.message import Origin
from tamq_hooks.store import settings as settings_file
from tamq_hooks.store.settings import Settings
from tamq_hooks.store.store import Store


def add_draft_arguments(parser: Parser, text: str, sender: str = "the pane's repo, else the folder's") -> None:
    parser.add_argument("text", metavar="TEXT", help=f"{text}; - reads it from standard input")
    parser.add_argument("--from", dest="sender", metavar="REPO", help=f"who sends it (default: {sender})")
    parser.add_argument("--key", metavar="TOKEN", help="a repeat with this key sends nothing and gives the first id")
    parser.add_argument("--ttl", metavar="TIME", type=options.seconds, help="fail if not delivered in time, like 10m")
    parser.add_argument("--urgent", action="store_true", help="go ahead of the mail that waits")


def draft_from(args: Args, store: Store, settings: Settings) -> accept.Draft:
    sender = identity.own_repo(store, "--from") if args.sender is None else identity.registered(args.sender)
    return _draft(args, sender, accept.text_after_to(_text(args, settings)))


def send_arguments(parser: Parser) -> None:
    add_draft_arguments(parser, "'To:slug: text'")


def send(args: Args) -> None:
    with options.opened_store() as store:
        settings = settings_file.load(store.root)
        _send(store, settings, draft_from(args, store, settings))


def reply_arguments(parser: Parser) -> None:
    options.add_id(parser)
    add_draft_arguments(parser, "the answer, with no address", sender="the repo that got the message")


def reply(args: Args) -> None:
    from tamq_hooks.mail import lifecycle

    with options.opened_store() as store, lifecycle.current(store) as history:
        settings = settings_file.load(store.root)
        original = history.find(args.id)
        if args.sender not in (None, original.to):
            raise TamqError(f"{original.id} went to {original.to}, so only that repo can answer it; leave out --from")
        here = {identity.pane_repo(store), identity.folder_repo()} - {None}
        if args.sender is None and here and original.to not in here:
            raise TamqError(f"{original.id} went to {original.to}; to answer as that repo, add --from {original.to}")
        draft = _draft(args, original.to, accept.reply_text(original, _text(args, settings)))
        _send(store, settings, draft._replace(reply_to=original.id))


def _draft(args: Args, sender: str, text: str) -> accept.Draft:
    return accept.Draft(sender, text, Origin.CLI, key=args.key, ttl=args.ttl, urgent=args.urgent)


def _send(store: Store, settings: Settings, draft: accept.Draft) -> None:
    sent = accept.send(store, settings, draft)
    ids = [message.id for message in sent]
    try:
        output.write_now("\n".join(ids) + "\n")
    except OSError as error:
        raise TamqError(f"sent as {', '.join(ids)}, but cannot print that: {error.strerror}; do not resend") from None
    if sent.warning:
        output.warn(sent.warning)


def _text(args: Args, settings: Settings) -> str:
    if args.text != "-":
        return str(args.text)
    # The limit leaves room for the address and for CRLF. Input past it would be refused, so it is not read.
    most = 2 * (settings.max_bytes + 4 * LONGEST_ADDRESS)
    data = sys.stdin.buffer.read(most + 1)
    if len(data) > most:
        raise OverLimit(f"the input is larger than max_bytes ({settings.max_bytes}); send the path of a file instead")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise TamqError(f"the input is not UTF-8 at byte {error.start}; convert it, for example with iconv") from None
