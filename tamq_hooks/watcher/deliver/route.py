"""One way for mail to get into a pane. table.py says which is used when."""

import time
from typing import ClassVar

from tamq_hooks.mail import lifecycle
from tamq_hooks.protocol.message import Mode
from tamq_hooks.system import process
from tamq_hooks.watcher.deliver.attempt import Attempt
from tamq_hooks.watcher.occupant import Occupant
from tamq_hooks.watcher.pane import Held, WatchedPane
from tamq_hooks.watcher.progress import PLACED
from tamq_hooks.watcher.read.transcript import Transcript


class Parked(Held):
    """The loop breaker holds the message until the operator says `resume`."""


class Route:
    name: ClassVar[str]  # This stands in a delivery's progress, so that the same route recovers it.
    batch: ClassVar[int] = 1  # how many messages it takes at once

    def __init__(self, pane: WatchedPane, transcript: Transcript) -> None:
        self.pane, self.transcript = pane, transcript

    def ready(self, occupant: Occupant, attempt: Attempt) -> None:
        """Raises Held or Blocked, with the reason, unless `deliver` can be called now."""
        raise NotImplementedError

    def deliver(self, occupant: Occupant, attempt: Attempt) -> None:
        """Claims the messages, gives them, and records the outcome. It may raise Held and be called again."""
        raise NotImplementedError

    def recover(self, attempt: Attempt) -> bool:
        """A kill or a hold has cut this attempt short. Settles it, or returns True if `deliver` can go on with it."""
        raise NotImplementedError


class InputRoute(Route):
    """A route that gives the message to a program, which then acts on it."""

    def ready(self, occupant: Occupant, attempt: Attempt) -> None:
        message, limit = attempt.message, attempt.settings.loop_limit
        if attempt.mode is Mode.TRIGGER and message.hops > limit:
            attempt.starts_chain = message.seq <= attempt.store.endpoint(message.to).resumed_through()
            if not attempt.starts_chain and not attempt.is_taken:
                raise Parked(f"parked as a likely loop, past loop_limit ({limit}); `tamq resume` goes on")
        if (young := process.started(occupant.pid) + attempt.settings.startup_grace - time.time()) > 0:
            raise Held(f"{occupant.name} is starting", retry_in=young)

    def recover(self, attempt: Attempt) -> bool:
        progress = self.pane.progress
        if attempt.mode in (Mode.PUSHY, Mode.TRIGGER) and 0 < progress.pid == self.pane.occupant().pid:
            return True
        if progress.stage == PLACED:
            attempt.fail(lifecycle.UNKNOWN)
        else:
            attempt.give_back("the program ended before the message was submitted")
        return False
