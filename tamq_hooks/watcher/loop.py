"""A watcher's one loop: output from the pane, pokes from other processes, and timers."""

import os
import select
import time
from contextlib import suppress

from tamq_hooks.errors import TamqError
from tamq_hooks.store import hook_key, paths
from tamq_hooks.store import settings as settings_file
from tamq_hooks.store.error_log import logged
from tamq_hooks.store.settings import Settings
from tamq_hooks.store.store import Store, explain
from tamq_hooks.system import process
from tamq_hooks.system.checkpoint import Checkpoint
from tamq_hooks.system.tty import PIPE_IS_FULL
from tamq_hooks.tmux.client import TmuxError
from tamq_hooks.tmux.options import PaneOption
from tamq_hooks.tmux.pane import GONE, Blocked, PaneControl
from tamq_hooks.vt.events import Entered
from tamq_hooks.watcher import kernel_line
from tamq_hooks.watcher.deliver.deliverer import Deliverer
from tamq_hooks.watcher.deliver.queue import OutOfDate, Queue
from tamq_hooks.watcher.housekeeping import Housekeeping
from tamq_hooks.watcher.occupant import Kind
from tamq_hooks.watcher.outbox import Outbox
from tamq_hooks.watcher.pane import PIPE, Held, PipeClosed, WatchedPane
from tamq_hooks.watcher.read.enter_key import Enter, EnterKey
from tamq_hooks.watcher.read.output import OutputReader
from tamq_hooks.watcher.read.send_keys import SendKeys
from tamq_hooks.watcher.read.transcript import Transcript
from tamq_hooks.watcher.reporter import Reporter
from tamq_hooks.watcher.requests import Requests
from tamq_hooks.watcher.state import SavedState
from tamq_hooks.watcher.timer import Timer, seconds_until

_POLL_AFTER_OUTPUT = 4  # For this many seconds, an exit or a transcript may still follow from output.
_SLOWEST_POLL = 2
_TROUBLE = (OSError, TmuxError, Blocked)  # Trouble with the disk or the pane may pass, so the watcher goes on.


class Watcher:
    def __init__(self, store: Store, repo: str, control: PaneControl, checkpoint: Checkpoint) -> None:
        self.store, self.endpoint = store, store.endpoint(repo)
        earlier, self._unprocessed = checkpoint.recover()
        saved = earlier if isinstance(earlier, SavedState) else SavedState(Settings().max_bytes)
        self._is_new = saved is not earlier
        self._settings_path = paths.settings_file()
        self._settings_problem: str | None = None
        self.pane = pane = WatchedPane(repo, control, checkpoint, saved)
        self.requests = Requests(self.endpoint)
        self.outbox = Outbox(pane, store, self.settings)
        self.transcript = Transcript(pane, store, self.outbox)
        self.output = OutputReader(pane, self.outbox, self.transcript)
        self.enter_key = EnterKey(pane, self.outbox, self.output.shell)
        self.send_keys = SendKeys(pane, lambda: self.requests.take_fresh("fed"))
        self.housekeeping = Housekeeping(store.root, control.tmux, self.settings, self.requests.wake_loop)
        self.queue = Queue(store, repo, self.housekeeping.run_now)
        self.deliverer = Deliverer(pane, store, self.queue, self.transcript, self.settings)
        pane.on_events, pane.before_addresses = self.output.on_events, self.send_keys.fetch_if_fed
        pane.while_waiting = self.requests.receive  # A watcher that leaves its FIFO unread counts as stuck.
        self.looking, self.delivering, self.preparing = Timer(), Timer(), Timer()
        self._timers = self.looking, self.delivering, self.preparing, self.housekeeping.timer, self.send_keys.echo_wait
        self.reporter = Reporter(pane, store)
        self._held: Held | None = None
        self._held_since = self._noticed_output = 0.0
        self._occupant = ""

    def settings(self) -> Settings:
        try:
            settings, self._settings_problem = settings_file.load(self.store.root, self._settings_path), None
        except (TamqError, OSError) as error:
            if self._settings_problem != str(error):
                self.outbox.tell(f"{error}. The last good settings stay in force")
            settings, self._settings_problem = settings_file.last_good(self.store.root), str(error)
        self.pane.stream.collector.max_bytes = settings.max_bytes
        return settings

    def run(self, supervisor: int) -> bool:
        """Returns True when the pipe closes, and False if the supervisor, at the other end of that fd, dies."""
        try:
            if self.pane.control.info is GONE:
                self._end_for_killed_watcher()
                return True
            self._begin()
            while True:
                timeout = 0 if self.requests.waiting else seconds_until(*(timer.at for timer in self._timers))
                ready = select.select([PIPE, self.requests.fd, supervisor], [], [], timeout)[0]
                if supervisor in ready:
                    return False
                with logged("watching a pane", *_TROUBLE):
                    self._turn(ready)
        except PipeClosed:
            self._end()
            return True
        finally:
            self.requests.close()

    def _begin(self) -> None:
        pane, info = self.pane, self.pane.control.info
        if self._is_new:
            earlier = self.endpoint.report()
            self.deliverer.had_this_pane = (earlier.server, earlier.pane) == (info.server, pane.control.id)
            self.deliverer.had_this_pipe = False
            pane.stream.full_screen = info.full_screen and not select.select([PIPE], [], [], 0)[0]
            self.store.record("endpoint.started", {"to": pane.repo, "mode": info.mode, "policy": info.policy})
        pane.saved.own_writes.written += 1000  # A killed watcher may have used numbers that it never saved.
        pane.stream.hook_marks.key = hook_key.provide(self.store.root, info.server, pane.control.id)
        self.settings()
        self._publish()
        self._take_over()
        with logged("taking over a pane", *_TROUBLE):
            pane.note_size()
            if not self._is_new:
                self.send_keys.recover()
            kernel_line.recover(pane)
        pane.take_in(b"")
        self.outbox.collect_notes()
        if os.path.isdir(self.store.spool(pane.repo).folder):
            self.housekeeping.run_now()
        self.looking.within(0)
        self.delivering.within(0)
        self.housekeeping.timer.within(2)  # Other windows may still be starting.

    def _take_over(self) -> None:
        """Pick up what a killed watcher had read and not dealt with."""
        self.pane.saved.unfed += self.pane.saved.own_writes.remove(self._unprocessed)
        self.outbox.recover()

    def _end_for_killed_watcher(self) -> None:
        """tmux no longer knows the pane. If that is because it closed, its last words are still in the pipe."""
        hang_up = select.poll()
        hang_up.register(PIPE, select.POLLHUP)
        if not self._is_new and hang_up.poll(1000):
            self._take_over()
            self._end()

    def _end(self) -> None:
        pane = self.pane
        self.requests.close()
        hook_key.withdraw(self.store.root, pane.control.info.server, pane.control.id)
        with logged("reading a pane's last words", *_TROUBLE):
            pane.saved.unfed, unfed = b"", pane.saved.unfed
            pane.before_addresses = lambda: None
            pane.take_in(unfed)
            with suppress(PipeClosed):
                while pane.pump():
                    pass
            # If the worker lives, the pipe was taken from it, and an open block is only a part of one.
            if not any(p.front_group > 0 for p in process.family(pane.control.info.pid)[:1]):
                self.output.worker_ended()
            elif pane.stream.collector.lines:
                self.store.record("message.rejected", {"from": pane.repo, "reason": "the pane's pipe closed mid-block"})
            self.output.shell.release_all()
            self.transcript.read()
        pane.saved.budget.record_left_out(self.store, pane.repo, at_once=True)
        self.store.record("endpoint.stopped", {"to": pane.repo})
        self.housekeeping.run_now()

    def _turn(self, ready: list[int]) -> None:
        pane = self.pane
        if self.requests.fd in ready:
            self.requests.receive()
        is_flood = PIPE in ready and 2000 < pane.pump() < PIPE_IS_FULL
        if is_flood and not self.requests.waiting and not pane.stream.collector.lines:
            # In a flood, fewer and larger reads leave the processor to tmux. A poke ends the pause.
            select.select([self.requests.fd], [], [], 0.002)
        self._serve()
        self._notice_output()
        if self.looking.fires():
            self._look()
        if self.send_keys.echo_wait.fires():
            self._take_unclaimed()
        if self.delivering.fires():
            self._deliver()
        if self.outbox.sent_something:
            self.outbox.sent_something = False
            self.preparing.when_quiet(0.01, at_most=2)  # The recipient needs the disk first.
            self.housekeeping.soon()
        if self.preparing.fires():
            self.store.prepare_to_send(self.pane.repo)
        if self.housekeeping.has_ended:
            self.housekeeping.collect()
        if self.housekeeping.timer.fires():
            if wait := pane.saved.budget.record_left_out(self.store, pane.repo):
                self.housekeeping.timer.within(wait)
            self.housekeeping.start()
        if pane.saved.notices:
            self.reporter.show_notices()
        if pane.saved.notices and self._occupant:
            self.looking.within(0.02 if time.monotonic() - pane.last_output < _POLL_AFTER_OUTPUT else _SLOWEST_POLL)
        self._notice_output()
        self._publish()

    def _serve(self) -> None:
        requests = self.requests
        if requests.take("reload"):
            self.pane.control.refresh()
            self._publish()
            requests.waiting.append("")
        if requests.take("fed"):
            self.send_keys.fetch()
        if requests.take("notes"):
            self.outbox.collect_notes()
        if requests.take("") or (self.pane.saved.agent_notes and not self._held):
            self.queue.changed()
            self.delivering.within(0)
            self.housekeeping.soon()
        for is_confirmed, colon_was_typed, answer in requests.held_keys():
            outcome = self.enter_key.enter(is_confirmed, colon_was_typed)
            if outcome is Enter.DEALT_WITH:
                self.pane.control.set_option(PaneOption.DEALT, "1")
            answer(outcome is Enter.PASS)
            self.looking.within(0)

    def _notice_output(self) -> None:
        pane = self.pane
        if pane.last_output == self._noticed_output:
            return
        self._noticed_output = pane.last_output
        if pane.saved.typeahead.doubts or (
            pane.stream.collector.lines and self.output.shell.may_have_unmarked_prompt()
        ):
            self.looking.within(0)  # The next command's echo must not join the block.
        self.looking.when_quiet(0.01, at_most=0.04 if pane.saved.agent else 0.25)
        if self._held:
            self.delivering.when_quiet(0.02, at_most=0.25)

    def _look(self) -> None:
        pane = self.pane
        occupant = self.output.look()
        self._occupant = occupant.name
        quiet = time.monotonic() - pane.last_output
        # An agent writes its transcript a little after its screen, and a program may end without a word.
        unsettled = pane.saved.agent or pane.progress.pid or occupant.kind is Kind.STARTING
        if quiet < _POLL_AFTER_OUTPUT and (unsettled or not occupant.is_asleep or pane.stream.collector.lines):
            self.looking.within(max(quiet / 3, 0.015))
        elif quiet < 0.2:
            self.looking.within(0.25)
        if pane.saved.typeahead.doubts:
            self.looking.within(min(max(quiet / 3, 0.002), _SLOWEST_POLL))
        if (deadline := self.transcript.next_deadline()) is not None:
            self.looking.within(deadline - time.monotonic())
        if pane.saved.agent_notes:
            self.delivering.within(0)

    def _take_unclaimed(self) -> None:
        """Send the lines that were fed with Enter and that the occupant has not echoed."""
        pane, fed = self.pane, self.pane.stream.fed
        pane.catch_up()
        lines, modes = fed.take_unsent(), pane.tty.modes()
        if modes.echoes or not modes.by_line:  # Otherwise the program asks for a password.
            self.output.on_events([Entered(line) for line in lines])
        if fed.has_garbled_line and not pane.stream.has_hook:
            self.outbox.tell("not sent: a line from `tmux send-keys` was edited with keys that TAMQ cannot follow")
        fed.has_garbled_line = False
        self.looking.within(0)

    def _deliver(self) -> None:
        was_held, self._held = self._held, None
        try:
            if self.deliverer.step():
                self.delivering.within(0)
                self.housekeeping.soon()
        except OutOfDate:
            self.delivering.within(0.001)
        except Held as held:
            self._held = held
        except Blocked as blocked:
            self._held = Held(f"the pane {blocked}", poll=True)
        except (OSError, TmuxError) as error:
            self.queue.changed()
            self._held = Held(str(explain(error, self.store.root)), poll=True)
        if self._held:
            now = time.monotonic()
            self._held_since = self._held_since if was_held else now
            waited = now - max(self._held_since, self.pane.last_output)
            if self._held.retry_in is not None:
                self.delivering.within(max(self._held.retry_in, 0.005))
            elif self._held.poll or waited < _POLL_AFTER_OUTPUT:
                self.delivering.within(min(max(waited / 2, 0.02), _SLOWEST_POLL))

    def _publish(self) -> None:
        reason = self._held.reason if self._held else None
        before = self.reporter.published.reason
        self.reporter.publish(
            self._occupant, reason, self._settings_problem, self.transcript.warning, self.output.warning
        )
        if self.reporter.published.reason != before:
            self.housekeeping.soon()
