"""Taking mail by hand, in place of having it delivered."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tamq_hooks.mail import identity, lifecycle
from tamq_hooks.protocol.message import Message, Mode, State
from tamq_hooks.store import wake
from tamq_hooks.store.history import History
from tamq_hooks.store.settings import Settings
from tamq_hooks.store.store import Store

_BATCH = 200  # This many messages are printed before their consumption is recorded.


def waiting_ids(history: History, repo: str) -> list[str]:
    """What an inbox shows, in the order of delivery. An answer that `tamq ask` is about to print is not in it."""
    asked = wake.topics(history.store.listeners)
    entries = {entry.id: entry for entry in history.store.spool(repo).open_entries() if entry.state is State.PENDING}
    answers = history.pending_for(repo)
    return [found for found in entries if found in answers and answers[found] not in asked]


def still_waiting(history: History, message_ids: list[str]) -> list[Message]:
    return [message for message in history.with_ids(message_ids) if message.state is State.PENDING]


def in_batches(history: History, repo: str) -> Iterator[list[Message]]:
    """What waits, a little at a time: a backlog's bodies may not fit in memory."""
    ids = waiting_ids(history, repo)
    return (still_waiting(history, ids[start : start + _BATCH]) for start in range(0, len(ids), _BATCH))


def mode_that_forbids_taking(store: Store, repo: str) -> Mode | None:
    """A live repo's mode, if taking its mail from outside would rob its pane of a delivery."""
    endpoint = store.endpoint(repo)
    mode = endpoint.report().mode
    if mode is Mode.INBOX or not endpoint.has_watcher():
        return None
    inside = identity.pane_repo(store) == repo and identity.folder_repo() in (None, repo)
    return None if inside else mode


@contextmanager
def reserved(history: History, repo: str, settings: Settings) -> Iterator[None]:
    """Keep what waits for a repo from its watcher and from other inboxes until the block ends."""
    store = history.store
    with lifecycle.claim(store, repo):
        lifecycle.refresh(history, settings)
        if not store.endpoint(repo).has_watcher():
            left = (history.get(entry.id) for entry in store.spool(repo).open_entries() if entry.state is State.SENDING)
            lifecycle.fail(store, [m._replace(state=State.SENDING) for m in left if m], lifecycle.UNKNOWN)
        yield


def hand_over(store: Store, settings: Settings, messages: list[Message], show: Callable[[Message], None]) -> None:
    """Show reserved messages one by one. Each is consumed only if `show` returned for it."""
    shown = []
    try:
        for message in messages:
            show(message)
            shown.append(message)
    finally:
        lifecycle.consume(store, settings, shown)
