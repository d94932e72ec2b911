"""TAMQ's own functions, called in the test's process: for setting a scene quickly. Needs the `inside` fixture."""

from tamq_hooks.delivery import accept, inbox, lifecycle
from tamq_hooks.protocol.message import Origin
from tamq_hooks.store import settings
from tamq_hooks.store.store import Store


def send(text, sender="a", to="b", origin=Origin.CLI, **options):
    store = Store()
    draft = accept.Draft(sender, f"{to}: {text}", origin, **options)
    return accept.send(store, settings.load(store.root), draft)[0].id


def send_many(texts, sender="a", to="b"):
    store = Store()
    drafts = [accept.Draft(sender, f"{to}: {text}", Origin.CLI) for text in texts]
    return [message.id for (message,) in accept.accept(store, settings.load(store.root), drafts)]


def read(repo="b", show=lambda message: None):
    """Consume what waits, as `tamq inbox` does, and return the bodies."""
    store = Store()
    chosen = settings.load(store.root)
    with lifecycle.current(store) as history, inbox.claimed(history, repo, chosen) as messages:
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
