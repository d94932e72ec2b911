"""`tamq capture`."""

import os
import time

from tamq_hooks.cli import capture_markdown, options, output
from tamq_hooks.cli.options import Args, Parser
from tamq_hooks.errors import TamqError
from tamq_hooks.mail import identity, lifecycle
from tamq_hooks.store import files
from tamq_hooks.store.ledger import EVENTS


def capture_arguments(parser: Parser) -> None:
    options.add_repo(parser, "only events with this repo as sender or recipient")
    parser.add_argument("--message-id", metavar="ID", help="only this message's events")
    parser.add_argument("--event", metavar="EVENT", choices=EVENTS, help=f"only one of: {', '.join(EVENTS)}")
    parser.add_argument("--format", choices=("markdown", "jsonl"), default="markdown", help="default: markdown")
    parser.add_argument("--output", metavar="FILE", default="-", help="write to this file, readable only by you")
    parser.add_argument("--limit", metavar="N", type=options.count, default=500, help="the newest N (default: 500)")


def capture(args: Args) -> None:
    with options.opened_store() as store, lifecycle.current(store) as history:
        repo = None if args.repo is None else identity.on_record(args.repo, history)
        message_id = None if args.message_id is None else history.find(args.message_id).id
        events = history.events(repo, message_id, args.event, args.limit)
        if history.met_damage:
            with lifecycle.current(store) as mended:
                events = mended.events(repo, message_id, args.event, args.limit)
        if args.format == "jsonl":
            text = "".join(map(output.as_json, events))
        else:
            states = history.states({event["message_id"] for event in events if "message_id" in event})
            filters = {"repo": repo, "message": message_id, "event": args.event}
            text = capture_markdown.markdown(events, states, filters, len(events) == args.limit, time.time())
    if args.output == "-":
        output.write_now(text)
    else:
        _save(args.output, text.encode(errors="backslashreplace"), store.root)


def _save(name: str, data: bytes, state_folder: str) -> None:
    """A file is replaced whole or left as it was. A device or a pipe is written to."""
    path = os.path.realpath(name)
    if path.startswith(os.path.realpath(state_folder) + "/"):
        raise TamqError(f"{name} is inside TAMQ's state folder; give --output a file somewhere else")
    try:
        if name.startswith(("/dev/std", "/dev/fd/")) or (os.path.exists(path) and not os.path.isfile(path)):
            with open(name, "ab") as stream:
                stream.write(data)
        else:
            files.replace(path, data, durable=True)
    except OSError as error:
        raise TamqError(f"cannot write {name}: {error.strerror}; give --output a file that can be written") from None
