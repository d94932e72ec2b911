"""`tamq history`, `tamq inspect` and `tamq thread`, which only look at messages."""

import time
from datetime import datetime

from tamq_hooks.cli import options, output
from tamq_hooks.cli.options import Args, Parser
from tamq_hooks.cli.tables import print_table
from tamq_hooks.mail import identity, lifecycle, waiting
from tamq_hooks.protocol.envelope import envelope, inert, visible
from tamq_hooks.protocol.message import PUBLIC_STATES, Message
from tamq_hooks.status import overview
from tamq_hooks.store import settings as settings_file
from tamq_hooks.store.history import History
from tamq_hooks.store.ledger import Event


def history_arguments(parser: Parser) -> None:
    options.add_repo(parser, "only messages from or to this repo")
    parser.add_argument("--state", choices=PUBLIC_STATES, help="only messages in this state")
    parser.add_argument("--limit", metavar="N", type=options.count, default=50, help="the newest N (default: 50)")
    parser.add_argument("--follow", "-f", action="store_true", help="go on printing messages as they come")
    options.add_json(parser)


def history(args: Args) -> None:
    with options.opened_store() as store, lifecycle.current(store) as known:
        repo = None if args.repo is None else identity.on_record(args.repo, known)
        if args.follow:
            _follow(known, repo, args)
        messages = overview.with_reasons(store, known.newest(repo, args.state, args.limit))
    if args.json:
        _print_json(messages)
    elif messages:
        print_table(("id", "time", "from", "to", "state", "message"), [_row(message) for message in messages])
    else:
        print("No messages.")


def _follow(history: History, repo: str | None, args: Args) -> None:
    """A line for each message, and another whenever its state changes."""
    store = history.store
    printed: dict[str, str] = {}  # This holds the state last printed for each recent message.
    with store.listen() as listener:
        history.catch_up()
        position = history.position()
        messages = history.newest(repo, args.state, args.limit)
        for _ in waiting.changes(history, settings_file.load(store.root), listener, None):
            since, position = position, history.position()
            messages += history.changed_since(since)
            for message in messages:
                wanted = repo in (None, message.sender, message.to) and args.state in (None, message.state)
                if wanted and printed.get(message.id) != message.state:
                    printed[message.id] = message.state
                    line = visible("  ".join(_row(message))) + "\n"
                    output.write_now(output.as_json(message.to_json()) if args.json else line)
            messages, printed = [], dict(list(printed.items())[-10_000:])


def inspect_arguments(parser: Parser) -> None:
    options.add_id(parser)
    options.add_json(parser)


def inspect(args: Args) -> None:
    with options.opened_store() as store, lifecycle.current(store) as history:
        (message,) = overview.with_reasons(store, [history.find(args.id)])
        events = [{k: v for k, v in event.items() if k != "body"} for event in history.events(message_id=message.id)]
    if args.json:
        output.write_now(output.as_json({**message.to_json(), "events": events}))
        return
    transcript = {True: "yes, by the agent's transcript", False: "no: the agent's transcript does not show it"}
    fields = {
        "id": message.id,
        "route": f"{message.sender} -> {message.to} ({message.origin})",
        "created": message.created,
        "state": message.state,
        "reason": message.reason,
        "attempts": message.attempts,
        "confirmed": None if message.confirmed is None else transcript[message.confirmed],
        "turn": next((event["reason"] for event in reversed(events) if event["event"] == "turn.failed"), None),
        "reply to": message.reply_to,
    }
    for name, value in fields.items():
        if value is not None:
            print(inert(f"{name:<10}{visible(str(value))}"))
    print("", *_body(message), "", sep="\n")
    print_table(("time", "event", "detail"), [_event_row(event) for event in events], fold=True)


thread_arguments = inspect_arguments


def thread(args: Args) -> None:
    with options.opened_store() as store, lifecycle.current(store) as history:
        messages = overview.with_reasons(store, history.thread(history.find(args.id)))
    if args.json:
        _print_json(messages)
        return
    for message in messages:
        heading = f"{message.id}  {local_time(message.created)}  {message.sender} -> {message.to}  {message.state}"
        print(visible(heading), *_body(message), "", sep="\n")


def local_time(created: str) -> str:
    """The time of day for today, and the date for any other day."""
    moment = datetime.fromisoformat(created).astimezone()
    return moment.strftime("%H:%M:%S" if moment.timetuple()[:3] == time.localtime()[:3] else "%Y-%m-%d")


def _print_json(messages: list[Message]) -> None:
    output.write_array(message.to_json() for message in messages)


def _body(message: Message) -> list[str]:
    return envelope(message._replace(asks=False)) if message.body else ["(purged)"]


def _row(message: Message) -> tuple[str, ...]:
    text = message.body[:200].replace("\n", " ⏎ ") + ("…" if len(message.body) > 200 else "")
    return message.id, local_time(message.created), message.sender, message.to, message.state, text or "(purged)"


def _event_row(event: Event) -> tuple[str, str, str]:
    detail = [str(event[name]) for name in ("mode", "reason", "reply") if name in event]
    return local_time(event["time"]), event["event"], ", ".join(detail + ["backfilled"] * ("backfilled" in event))
