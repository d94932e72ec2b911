"""The one door out: takes a repo's mail in order, and hands it to the route that the table names."""

import shlex
from collections.abc import Callable
from contextlib import ExitStack
from typing import cast

from tamq_hooks.mail import lifecycle
from tamq_hooks.protocol.message import Message, Mode, Policy
from tamq_hooks.store import files
from tamq_hooks.store.settings import Settings
from tamq_hooks.store.store import Store
from tamq_hooks.tmux.pane import Blocked
from tamq_hooks.watcher.deliver import table
from tamq_hooks.watcher.deliver.agent_paste import AgentRoute
from tamq_hooks.watcher.deliver.attempt import Attempt, Overtaken
from tamq_hooks.watcher.deliver.printing import PrintRoute
from tamq_hooks.watcher.deliver.queue import Queue
from tamq_hooks.watcher.deliver.route import Parked
from tamq_hooks.watcher.occupant import Occupant
from tamq_hooks.watcher.pane import Held, WatchedPane
from tamq_hooks.watcher.progress import DONE
from tamq_hooks.watcher.read.transcript import Transcript


class Deliverer:
    def __init__(
        self, pane: WatchedPane, store: Store, queue: Queue, transcript: Transcript, settings: Callable[[], Settings]
    ) -> None:
        self.pane, self.store, self.queue, self.settings = pane, store, queue, settings
        self.routes = {name: route(pane, transcript) for name, route in table.ROUTES.items()}
        # These say who left the claims that this watcher finds as it starts.
        self.had_this_pane = self.had_this_pipe = True
        self._announced = 0

    @property
    def mode(self) -> Mode:
        return Mode(self.pane.control.info.mode)

    def step(self) -> bool:
        """Deliver the next message or batch. Returns whether there may be more; raises Held if it must wait."""
        with ExitStack() as stack:
            if not self.queue.has_claimed():
                self.had_this_pane = self.had_this_pipe = True
            if not self.queue.has_work():
                return cast(AgentRoute, self.routes[AgentRoute.name]).give_notes(self.mode)
            try:
                stack.enter_context(files.locked(self.queue.spool.claim_lock, wait=False))
            except BlockingIOError:
                raise Held("`tamq inbox` is reading it", poll=True) from None
            if (messages := self.queue.claimed()) and not self._recover(self._attempt(messages)):
                return True
            if not messages and (self.mode is Mode.INBOX or not (messages := self.queue.next(1))):
                return False
            self._try(self._attempt(messages))
            return True

    def _attempt(self, messages: list[Message]) -> Attempt:
        return Attempt(self.store, self.settings(), self.mode, Policy(self.pane.control.info.policy), messages)

    def _try(self, attempt: Attempt) -> None:
        first = attempt.message
        try:
            self._deliver(attempt)
        except Overtaken:
            self.queue.changed()
        except (Held, Blocked) as obstacle:
            if attempt.is_taken:
                self.queue.changed()
            held = obstacle if isinstance(obstacle, Held) else Held(f"the pane {obstacle}", poll=True)
            self._record_hold(first, held)
            raise held from None
        self.pane.saved.holds_recorded.clear()

    def _deliver(self, attempt: Attempt) -> None:
        pane = self.pane
        # A retry counts attempts anew, and must not be taken for the attempt that had the same number.
        if not attempt.is_taken and pane.progress.token == attempt.next_token:
            pane.set_progress(pane.progress._replace(token="", stage=""))
        pane.pump()
        occupant = pane.occupant()
        choice = table.choose(pane, occupant, self.mode)
        if isinstance(choice, table.Wait):
            raise self._wait(choice, occupant)
        route = self.routes[choice.name]
        route.ready(occupant, attempt)
        if route.batch > 1 and not attempt.is_taken and self.queue.has_several():
            attempt.messages = self.queue.next(route.batch)
        route.deliver(occupant, attempt)
        self.queue.done(attempt.messages)

    def _recover(self, attempt: Attempt) -> bool:
        """Find out how far a claim got, whether a kill or a hold cut it short. Returns whether to go on with it."""
        self.queue.changed()
        progress = self.pane.progress
        was_input = progress.token == attempt.token
        if not self.had_this_pane or not (was_input or self.had_this_pipe):  # The evidence went elsewhere.
            attempt.fail(lifecycle.UNKNOWN)
        elif was_input and progress.stage == DONE:
            attempt.complete()
        else:
            return self.routes[progress.route if was_input else PrintRoute.name].recover(attempt)
        return False

    def _wait(self, wait: table.Wait, occupant: Occupant) -> Held:
        repo = self.pane.repo
        why = wait.reason.format(name=occupant.name, helper=occupant.helper, repo=shlex.quote(repo))
        if not wait.announce:
            return Held(why, wait.poll)
        count, newest = self.queue.size()
        if newest > self._announced:
            self._announced = newest
            self.pane.control.flash(f"tamq: {count} message(s) waiting for {repo}: {why}")
        return Held(f"{why}; `tamq inbox` in the pane reads it")

    def _record_hold(self, message: Message, held: Held) -> None:
        saved = self.pane.saved
        if (message.id, held.reason) in saved.holds_recorded:
            return
        saved.holds_recorded.add((message.id, held.reason))
        about = {"message_id": message.id, "from": message.sender, "to": message.to, "reason": held.reason}
        if isinstance(held, Parked):
            self.store.record("limit.blocked", about)
            saved.notices.append(f"{message.id} from {message.sender} is {held.reason}")
        self.store.record("delivery.held", about)
        self.pane.save()
