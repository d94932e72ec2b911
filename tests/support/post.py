"""TAMQ's own functions, called in the test's process: for setting a scene quickly. Needs the `inside` fixture."""

import time

from tamq_hooks.mail import accept, inbox, lifecycle
from tamq_hooks.protocol.message import Message, Origin, State, timestamp
from tamq_hooks.store import files, mail_file, repair, settings
from tamq_hooks.store.store import Store

NO_BYTECODE = {"PYTHONDONTWRITEBYTECODE": "1"}  # under a size limit Python would leave a cut .pyc for later runs


def send(text, sender="a", to="b", origin=Origin.CLI, **options):
    store = Store()
    draft = accept.Draft(sender, f"{to}: {text}", origin, **options)
    return accept.send(store, settings.load(store.root), draft)[0].id


def send_many(texts, sender="a", to="b"):
    store = Store()
    drafts = [accept.Draft(sender, f"{to}: {text}", Origin.CLI) for text in texts]
    return [message.id for (message,) in accept.accept(store, settings.load(store.root), drafts)]


def fill(root, count, repos=("a", "b"), state=State.INJECTED, body="Please review change {}."):
    """Quickly give a state folder `count` messages, delivered or pending, and an index. Returns their ids.

    Each repo writes to the next in turn. It needs no fixture and syncs no message file.
    """
    store, ids = Store(str(root)), []
    for repo in repos:
        store.spool(repo).create()
    with repair.opened(store):
        pass  # checking the spools while they are empty spares a look at every file later
    for start in range(0, count, 5000):
        with store.change() as change:
            for number in range(start, min(start + 5000, count)):
                ends = repos[number % len(repos)], repos[(number + 1) % len(repos)]
                made = Message(accept.new_id(), *ends, Origin.CLI, body.format(number), timestamp(time.time()))
                message, spool = made._replace(seq=change.next_seq()), store.spool(made.to)
                change.record_accepted(message)
                if state is not State.PENDING:
                    message = message._replace(state=state, attempts=1)
                    change.record_state(message._replace(state=State.SENDING), "delivery.attempted", mode="output")
                    change.record_state(message, "delivery.completed", mode="output")
                files.write(spool.path(message), mail_file.encode(message))
                change.vouch_for(spool)
                change.wake(message.to)
                ids.append(message.id)
    with repair.opened(store):
        return ids


def read(repo="b", show=lambda message: None):
    """Consume what waits, as `tamq inbox` does, and return the bodies."""
    store = Store()
    chosen = settings.load(store.root)
    with lifecycle.current(store) as history, inbox.reserved(history, repo, chosen):
        messages = [message for batch in inbox.in_batches(history, repo) for message in batch]
        inbox.hand_over(store, chosen, messages, show)
    return [message.body for message in messages]


def messages():
    with lifecycle.current(Store()) as history:
        return history.newest()


def states():
    return [(message.body, message.state) for message in messages()]


def apply(action, message_id):
    """Run `lifecycle.acknowledge`, `lifecycle.retry` or the like on a message."""
    with lifecycle.current(Store()) as history:
        return action(history, history.find(message_id))


def spool_file(world, message_id):
    (path,) = world.state.glob(f"spool/*/*/*{message_id}*")
    return path


def files_holding(world, text):
    return [path for path in world.state.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]
