"""`tamq ask` and `tamq wait`."""

from tamq_hooks.cli import options, output, send
from tamq_hooks.cli.options import Args, Parser
from tamq_hooks.mail import lifecycle, waiting
from tamq_hooks.protocol.envelope import MORE_MAY_FOLLOW, inert
from tamq_hooks.store import settings as settings_file


def ask_arguments(parser: Parser) -> None:
    send.add_draft_arguments(parser, "'To:slug: question'")
    options.add_timeout(parser)


def ask(args: Args) -> None:
    with options.opened_store() as store, lifecycle.current(store) as history:
        settings = settings_file.load(store.root)
        draft = send.draft_from(args, store, settings)
        with waiting.ask(history, settings, draft, args.timeout, output.warn) as answer:
            output.write_now(inert(answer.body) + "\n")
            if answer.more_may_follow:
                output.warn(MORE_MAY_FOLLOW)


def wait_arguments(parser: Parser) -> None:
    options.add_id(parser)
    parser.add_argument("--ack", action="store_true", help="wait for its acknowledgement, not just its delivery")
    options.add_timeout(parser)


def wait(args: Args) -> None:
    with options.opened_store() as store, lifecycle.current(store) as history:
        settings = settings_file.load(store.root)
        message = waiting.wait_for(history, settings, history.find(args.id), args.ack, args.timeout)
        print(message.id, message.state)
