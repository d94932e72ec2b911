"""The one door out: takes a repo's mail in order and decides, from the mode and the occupant, what to do with it."""

import re
import shlex
import time
from collections.abc import Callable
from contextlib import ExitStack

from tamq_hooks.mail import lifecycle
from tamq_hooks.protocol.envelope import envelope
from tamq_hooks.protocol.message import Message, Mode, Policy
from tamq_hooks.store import files
from tamq_hooks.store.settings import Settings
from tamq_hooks.store.store import Store
from tamq_hooks.system import process
from tamq_hooks.tmux.pane import Blocked
from tamq_hooks.vt import prompts
from tamq_hooks.watcher.deliver import line_input
from tamq_hooks.watcher.deliver.attempt import Attempt, Overtaken
from tamq_hooks.watcher.deliver.composer import Composing
from tamq_hooks.watcher.deliver.queue import Queue
from tamq_hooks.watcher.occupant import Kind, Occupant
from tamq_hooks.watcher.pane import Held, WatchedPane

_BATCH = 200  # messages printed in one write
_MOST_NOTES_IN_A_ROW = 3  # an agent that keeps making the same mistake is not told for ever


class Deliverer:
    def __init__(
        self, pane: WatchedPane, store: Store, queue: Queue, composing: Composing, settings: Callable[[], Settings]
    ) -> None:
        self.pane, self.store, self.queue, self.composing, self.settings = pane, store, queue, composing, settings
        self.claims_are_ours = True  # False if the last watcher of this repo had another pane
        self.claims_are_older = False  # True if it had this pane, but another pipe
        self._announced = 0

    @property
    def mode(self) -> Mode:
        return Mode(self.pane.control.info.mode)

    def step(self) -> bool:
        """Deliver the next message or batch. Returns whether there may be more; raises Held if it must wait."""
        spool = self.store.spool(self.pane.repo)
        with ExitStack() as stack:
            if not self.queue.has_claimed():
                self.claims_are_ours, self.claims_are_older = True, False
            if not self.queue.has_work():
                return self._tell_agent()
            try:
                stack.enter_context(files.locked(spool.claim_lock, wait=False))
            except BlockingIOError:
                raise Held("`tamq inbox` is reading it", poll=True) from None
            if claimed := self.queue.claimed():
                return self._recover(claimed)
            if self.mode is Mode.INBOX or not (messages := self.queue.next(1)):
                return False
            return self._attempt(messages)

    def _claim(self, messages: list[Message]) -> Attempt:
        return Attempt(self.store, self.settings(), self.mode, Policy(self.pane.control.info.policy), messages)

    def _attempt(self, messages: list[Message]) -> bool:
        try:
            try:
                self._deliver(self._claim(messages))
            except Blocked as blocked:
                raise Held(f"the pane {blocked}", poll=True) from None
        except Held as held:
            self._record_hold(messages[0], held.reason)
            raise
        except Overtaken:
            self.queue.changed()
        self.pane.saved.holds_recorded.clear()
        return True

    def _deliver(self, attempt: Attempt) -> None:
        pane = self.pane
        # A retry counts attempts anew, and must not be taken for the attempt that had the same number.
        if not attempt.is_taken and pane.control.info.step == f"{attempt.next_token}:done":
            pane.control.set_step("")
        pane.pump()
        occupant = pane.occupant()
        if occupant.kind is Kind.NOTHING:
            raise Held(f"the pane is dead; `tamq {pane.repo}` revives it", poll=True)
        if occupant.kind is Kind.STARTING:
            raise Held("the window is starting", poll=True)
        is_chosen = bool(occupant.agent) or occupant.is_command or occupant.name == pane.control.info.allowed
        if self.mode is Mode.OUTPUT:
            if occupant.kind in (Kind.AGENT, Kind.FULL_SCREEN):
                raise self._announce(f"printing would wreck {occupant.name}'s screen")
            self._print(attempt)
        elif is_chosen and not occupant.agent and occupant.helper:
            raise Held(f"{occupant.helper} is running, and would run the message", poll=True)
        elif occupant.kind is Kind.SHELL or self._prompts_like_a_shell(occupant):
            if occupant.replaces_command:
                raise Held("the window's command has ended; start it again in the pane")
            self._print(attempt)
        elif occupant.kind is Kind.FULL_SCREEN and (occupant.is_relay or not is_chosen):
            raise self._announce(f"{occupant.name} fills the screen")
        elif not is_chosen:
            fix = f"if it should, run `tamq allow --repo {shlex.quote(pane.repo)}`"
            raise Held(f"{occupant.name} was not chosen to get mail as input; {fix}")
        else:
            self._give_as_input(occupant, attempt)

    def _print(self, attempt: Attempt) -> None:
        pane = self.pane
        if pane.tty.is_stopped():
            raise Held("the pane's output is stopped; Ctrl-Q starts it", poll=True)
        if pane.is_being_resized():
            raise Held("the pane is being resized", retry_in=0.02)
        if attempt.is_taken or self.queue.has_several():
            attempt = self._claim(self.queue.next(_BATCH))
        pane.checkpoint.printing = pane.saved.own_writes.written + 1
        attempt.take()
        pane.print_above([line for message in attempt.messages for line in envelope(message, attempt.policy)])
        attempt.complete()
        self.queue.done(attempt.messages)

    def _give_as_input(self, occupant: Occupant, attempt: Attempt) -> None:
        settings, message = self.settings(), attempt.message
        if self.mode is Mode.TRIGGER and message.hops > settings.loop_limit:
            attempt.starts_chain = message.seq <= self.store.endpoint(message.to).resumed_through()
            if not attempt.starts_chain and not attempt.is_taken:
                raise Held(f"parked as a likely loop, past loop_limit ({settings.loop_limit}); `tamq resume` goes on")
        if (young := process.started(occupant.pid) + settings.startup_grace - time.time()) > 0:
            raise Held(f"{occupant.name} is starting", retry_in=young)
        self.pane.checkpoint.printing = 0
        modes = self.pane.tty.modes()
        try:
            if modes.by_line and not occupant.agent:
                line_input.deliver(self.pane, occupant, modes, attempt)
            else:
                self.composing.deliver(occupant, modes, attempt)
        except BaseException:
            if attempt.is_taken:
                self.queue.changed()
            raise
        self.queue.done(attempt.messages)

    def _recover(self, messages: list[Message]) -> bool:
        """Find out how far a claim got, whether a kill or a hold cut it short, and go on from there."""
        pane, attempt = self.pane, self._claim(messages)
        self.queue.changed()
        token, _, progress = pane.control.info.step.partition(":")
        if not self.claims_are_ours:
            attempt.fail(lifecycle.UNKNOWN)
        elif token == attempt.token and progress == "done":
            attempt.complete()
        elif token == attempt.token and self.mode in (Mode.PUSHY, Mode.TRIGGER) and self._is_in_front(progress):
            return self._attempt(messages)
        elif token == attempt.token and progress.endswith("placed"):
            attempt.fail(lifecycle.UNKNOWN)
        elif token == attempt.token:
            attempt.give_back("the program ended before the message was submitted")
        elif self.claims_are_older:  # it may have been printed, and that went down another pipe
            attempt.fail(lifecycle.UNKNOWN)
        elif pane.checkpoint.printing and not pane.catch_up():
            raise Held("the pane's output is stopped or far behind", poll=True)
        elif pane.checkpoint.printing in pane.saved.own_writes.came_back:
            pane.control.set_step(f"{attempt.token}:done")  # the marks forget, and the disk may refuse for long
            attempt.complete()
        else:
            attempt.give_back("nothing had been written when its delivery was cut short", counts=False)
        return True

    def _is_in_front(self, progress: str) -> bool:
        return progress.partition(":")[0] == str(self.pane.occupant().pid)

    def _tell_agent(self) -> bool:
        notes = self.pane.saved.agent_notes
        if not notes:
            return False
        occupant = self.pane.occupant()
        worn_out = self.composing.transcript.notes_in_a_row >= _MOST_NOTES_IN_A_ROW and not self.pane.saved.placed_in
        if self.mode is not Mode.TRIGGER or not occupant.agent or worn_out:
            notes.clear()
            return False
        try:
            self.composing.tell_agent(occupant)
        except Blocked as blocked:
            raise Held(f"the pane {blocked}", poll=True) from None
        return True

    def _prompts_like_a_shell(self, occupant: Occupant) -> bool:
        """Something unknown that passes keys on to a shell elsewhere gives itself away by that shell's prompt."""
        stream = self.pane.stream
        if occupant.agent or not stream.current_line() or self.pane.tty.modes().by_line:
            return False
        prompt = prompts.line_at_cursor(stream.drawing(), stream.width).text
        return bool(re.search(r"[$#%] ?$", prompt))

    def _announce(self, why: str) -> Held:
        count, newest = self.queue.size()
        if newest > self._announced:
            self._announced = newest
            self.pane.control.flash(f"tamq: {count} message(s) waiting for {self.pane.repo}: {why}")
        return Held(f"{why}; `tamq inbox` in the pane reads it")

    def _record_hold(self, message: Message, reason: str) -> None:
        if (message.id, reason) in self.pane.saved.holds_recorded:
            return
        self.pane.saved.holds_recorded.add((message.id, reason))
        about = {"message_id": message.id, "from": message.sender, "to": message.to, "reason": reason}
        if reason.startswith("parked"):
            self.store.record("limit.blocked", about)
            self.pane.saved.notices.append(f"{message.id} from {message.sender} is {reason}")
        self.store.record("delivery.held", about)
        self.pane.save()
