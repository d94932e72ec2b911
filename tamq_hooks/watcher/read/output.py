"""Decides what a pane's output sends: a worker's blocks do, and what a viewer, an agent or an echo draws does not."""

import time

from tamq_hooks.protocol import programs
from tamq_hooks.protocol.blocks import Block, BlockEvent, Close, NearMiss, Opened
from tamq_hooks.system import process
from tamq_hooks.tmux.options import PaneOption
from tamq_hooks.vt.escape_scanner import EXIT_MARK
from tamq_hooks.vt.events import Entered, Event, HookLine, Prompted, Started, Switched
from tamq_hooks.vt.stream import LIKE_TYPING
from tamq_hooks.vt.text import line_text
from tamq_hooks.watcher import kernel_line
from tamq_hooks.watcher.occupant import Kind, Occupant
from tamq_hooks.watcher.outbox import Outbox
from tamq_hooks.watcher.pane import WatchedPane
from tamq_hooks.watcher.read.shell import ShellReader
from tamq_hooks.watcher.read.transcript import Transcript
from tamq_hooks.watcher.read.viewers import Viewers

_STARTING_SECONDS = 3
_SET_NO_MODE = ("more", "pg")  # These pagers draw at once.
_HOOK_FIX = "so Enter asks before it runs or sends a `To:` line; `tamq shell-init --help` says how to load it"


class OutputReader:
    def __init__(self, pane: WatchedPane, outbox: Outbox, transcript: Transcript) -> None:
        self.pane, self.outbox, self.transcript = pane, outbox, transcript
        self.state = pane.saved.reading
        self.warning: str | None = None
        self._agent_flag = bool(pane.control.info.agent)
        self.shell, self.viewers = ShellReader(pane, outbox), Viewers(pane, outbox)

    def on_events(self, events: list[Event]) -> None:
        state, occupant, closed_early = self.state, None, False
        for event in events:
            if isinstance(event, HookLine):
                self.shell.hook_line(event.text)
            elif isinstance(event, Started):
                state.is_plain, state.at_prompt, state.worker = True, False, 0
                state.commands = (event.command, "") if event.is_marked else (state.commands[0], event.command)
            elif isinstance(event, Prompted):
                state.at_prompt, state.is_plain, closed_early = True, False, False
                state.commands = ("", "") if event.is_marked else (state.commands[0], "")
                state.is_muted = state.is_muted and not event.is_marked and self._mutes(self.pane.occupant())
            elif isinstance(event, Switched):
                if event.open_block and state.is_plain and not state.is_muted:
                    occupant = occupant or self.pane.occupant()
                    # A pager may have come and gone by the time that this is read.
                    was_pager = event.is_like_pager and bool(self.viewers.commands())
                    closed_early = self._close_before(occupant, event.open_block, was_pager)
                state.is_plain = False
            else:
                occupant = occupant or self.pane.occupant()
                state.is_muted |= self._mutes(occupant) and not self._has_yet_to_draw(occupant)
                if not state.is_muted:
                    self._read(event, occupant)
        if closed_early or (state.is_dropping and self.pane.stream.collector.lines):
            self.pane.stream.collector.close(Close.WORKER_EXIT)
        self.outbox.commit()

    def look(self) -> Occupant:
        """See who is in front, and do what the stream alone cannot tell."""
        pane, stream = self.pane, self.pane.stream
        occupant = pane.occupant()
        if occupant.agent:
            self.transcript.follow(occupant)
        self.transcript.read()
        if self._agent_flag != bool(occupant.agent):  # The bindings leave an agent's pane alone.
            self._agent_flag = bool(occupant.agent)
            pane.control.set_option(PaneOption.AGENT, "1" if occupant.agent else "")
        if occupant.kind is Kind.NOTHING:
            self.worker_ended()
            return occupant
        pane.note_size()
        if self._mutes(occupant):
            self._mute(occupant)
        elif self.state.is_muted and pane.catch_up():
            self.state.is_muted = False
            stream.collector.close(Close.WORKER_EXIT)
        if occupant.kind is Kind.SHELL:
            self.shell.look(occupant)
        elif occupant.kind is Kind.PROGRAM:
            self.viewers.look(occupant)
            self._guard_open_block(occupant)
        self.shell.settle()
        is_unhooked = occupant.kind is Kind.SHELL and self.shell.lacks_hook(occupant)
        self.warning = f"{occupant.name} has no TAMQ hook, {_HOOK_FIX}" if is_unhooked else None
        return occupant

    def worker_ended(self) -> None:
        if self.pane.stream.collector.lines or self.pane.stream.current_line():
            self.pane.take_in(EXIT_MARK)
        self.shell.release_all()

    def _read(self, event: BlockEvent | Entered, occupant: Occupant) -> None:
        state = self.state
        if isinstance(event, Entered):
            if not programs.is_viewer(occupant.name) or occupant.is_command:
                self.shell.entered(event.text)
        elif isinstance(event, Opened):
            state.first_line, state.began_at_prompt = event.first_line, state.at_prompt and occupant.kind is Kind.SHELL
            if state.began_at_prompt and self.pane.control.has_typed_colon():
                state.is_dropping = True
                self.outbox.from_worker([NearMiss(event.first_line, LIKE_TYPING)])
            else:
                state.is_dropping = self.viewers.may_have_shown(event.first_line, occupant)
            if not state.is_dropping:
                self.outbox.from_worker([event])
        elif isinstance(event, Block):
            if not state.is_dropping:
                self.shell.block(event, occupant)
            state.first_line = ""
        elif not self.viewers.commands():
            self.outbox.from_worker([event])

    def _mutes(self, occupant: Occupant) -> bool:
        # On the alternate screen the stream is deaf anyway, and it knows to the byte when that began.
        return occupant.kind is Kind.AGENT or (occupant.kind is Kind.FULL_SCREEN and not self.pane.stream.full_screen)

    def _mute(self, occupant: Occupant) -> None:
        collector, state = self.pane.stream.collector, self.state
        if not state.is_muted and _is_young(occupant):
            self.pane.catch_up()  # This takes in what was printed before it began.
            if not self._mutes(self.pane.occupant()):
                return
        text = collector.text
        collector.close(Close.WORKER_EXIT)
        if text and state.is_plain and not state.is_muted and self._close_before(occupant, text):
            self.outbox.commit()
        state.is_muted = True

    def _has_yet_to_draw(self, occupant: Occupant) -> bool:
        """Output is read a moment late. By then the command after the one that printed it may be in front."""
        return self.state.is_plain and _is_young(occupant) and not _sets_no_mode(occupant)

    def _close_before(self, occupant: Occupant, open_block: str, was_pager: bool = False) -> bool:
        """If an agent or a pager is taking over, send the block that the command before it left open."""
        if was_pager or (self._mutes(occupant) and not _sets_no_mode(occupant)):
            self._read(Block(open_block, Close.WORKER_EXIT), occupant)
            self.state.is_muted = True
        return self.state.is_muted

    def _guard_open_block(self, occupant: Occupant) -> None:
        """Typing must not join an open block, nor Enter close it."""
        pane, stream, state = self.pane, self.pane.stream, self.state
        if not stream.collector.lines or not ((modes := pane.tty.modes()).by_line and modes.echoes):
            return
        if not state.guards_block:
            state.guards_block = True
            pane.control.set_option(PaneOption.TYPED, "1")
        may_be_typed = line_text(stream.current_line()) and occupant.is_asleep and pane.control.had_key_lately()
        if may_be_typed and (draft := kernel_line.draft(pane, modes)):
            stream.forget_echo(draft)


def _is_young(occupant: Occupant) -> bool:
    return time.time() - process.started(occupant.pid) < _STARTING_SECONDS


def _sets_no_mode(occupant: Occupant) -> bool:
    return any(member.name in _SET_NO_MODE for member in occupant.front)
