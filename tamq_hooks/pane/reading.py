"""Routes what a pane prints: to be sent, or to be ignored because it is an agent's or a pager's drawing."""

import time

from tamq_hooks.pane import half_typed
from tamq_hooks.pane.occupant import Kind, Occupant
from tamq_hooks.pane.outgoing import Outgoing
from tamq_hooks.pane.transcript import Transcript
from tamq_hooks.pane.watched import WatchedPane
from tamq_hooks.protocol.blocks import Block, Close
from tamq_hooks.protocol.events import Entered, Event, Returned, Started, Switched, Unended
from tamq_hooks.protocol.landmarks import EXIT_MARK
from tamq_hooks.terminal import process

_STARTING_SECONDS = 3
_SET_NO_MODE = ("more", "pg")  # these pagers draw at once


class Reading:
    def __init__(self, pane: WatchedPane, outgoing: Outgoing, transcript: Transcript) -> None:
        self.pane, self.outgoing, self.transcript = pane, outgoing, transcript
        # Set while an agent or a pager is in front, and until all that it printed has gone by.
        self._muted = False
        self._is_plain = False  # since the command began, nothing has set a mode of the terminal
        self._agent_flag = bool(pane.control.info.agent)
        self.has_flagged_tall_line = False

    def on_events(self, events: list[Event]) -> None:
        occupant, is_typed_ahead, closed_early = None, False, False
        for event in events:
            if isinstance(event, Started | Switched):
                if isinstance(event, Switched) and event.open_block and self._is_plain and not self._muted:
                    occupant = occupant or self.pane.occupant()
                    closed_early = self._close_before(occupant, event.open_block)
                self._is_plain = isinstance(event, Started)
                continue
            if isinstance(event, Returned):
                is_typed_ahead = closed_early = False
                self._muted = self._muted and self._mutes(self.pane.occupant())
                continue
            occupant = occupant or self.pane.occupant()
            self._muted |= self._mutes(occupant) and not self._has_yet_to_draw(occupant)
            if self._muted or is_typed_ahead:
                continue
            if isinstance(event, Unended):
                is_typed_ahead = self.pane.control.has_unsubmitted_colon()
            elif isinstance(event, Entered):
                self.outgoing.from_operator(event.text)
            else:
                self.outgoing.from_worker([event])
        if closed_early:
            self.pane.stream.collector.close(Close.WORKER_EXIT)
        self.outgoing.commit()

    def look(self) -> Occupant:
        """See who is in front, and do what the stream alone cannot tell."""
        pane, stream = self.pane, self.pane.stream
        occupant = pane.occupant()
        if occupant.agent:
            self.transcript.follow(occupant)
        self.transcript.read()
        if self._agent_flag != bool(occupant.agent):  # the Enter binding leaves an agent's pane alone
            self._agent_flag = bool(occupant.agent)
            pane.control.set_option("@tamq_agent", "1" if occupant.agent else "")
        if occupant.kind is Kind.NOTHING:
            self.worker_ended()
            return occupant
        if self._mutes(occupant):
            self._mute(occupant)
        elif self._muted and pane.catch_up():
            self._muted = False
            stream.collector.close(Close.WORKER_EXIT)
        if not self._muted:
            half_typed.look_for(pane)
        stream.editing.width = pane.tty.size().columns
        if occupant.kind is Kind.SHELL:
            self._look_at_shell(occupant)
        return occupant

    def may_have_unmarked_prompt(self) -> bool:
        stream = self.pane.stream
        return bool(stream.current_line()) and not stream.editing.active and not stream.editing.at_unmarked_prompt

    def worker_ended(self) -> None:
        if half_typed.is_on_screen(self.pane):
            self.pane.stream.forget_line()
        if self.pane.stream.collector.lines or self.pane.stream.current_line():
            self.pane.take_in(EXIT_MARK)

    def _mutes(self, occupant: Occupant) -> bool:
        # On the alternate screen the stream is deaf anyway, and it knows to the byte when that began.
        return occupant.kind is Kind.AGENT or (occupant.kind is Kind.FULL_SCREEN and not self.pane.stream.full_screen)

    def _mute(self, occupant: Occupant) -> None:
        collector = self.pane.stream.collector
        if not self._muted and _is_young(occupant):
            self.pane.catch_up()  # with what was printed before it began
            if not self._mutes(self.pane.occupant()):
                return
        text = "\n".join(collector.lines)
        collector.close(Close.WORKER_EXIT)
        if text and self._is_plain and not self._muted and self._close_before(occupant, text):
            self.outgoing.commit()
        self._muted = True

    def _has_yet_to_draw(self, occupant: Occupant) -> bool:
        """Output is read a moment late. By then the command after the one that printed it may be in front."""
        return self._is_plain and _is_young(occupant) and not _sets_no_mode(occupant)

    def _close_before(self, occupant: Occupant, open_block: str) -> bool:
        """If an agent or a pager is taking over, send the block that the command before it left open."""
        if self._mutes(occupant) and not _sets_no_mode(occupant):
            self._muted = True
            self.outgoing.from_worker([Block(open_block, Close.WORKER_EXIT)])
        return self._muted

    def _look_at_shell(self, occupant: Occupant) -> None:
        pane, stream = self.pane, self.pane.stream
        if stream.full_screen and self._waits_for_command(occupant):
            stream.full_screen = False  # a program died without giving the screen back
        if self.may_have_unmarked_prompt() and self._waits_for_command(occupant) and self.may_have_unmarked_prompt():
            self.on_events(stream.prompt_returned())
        if pane.memory.placed_in and (stream.editing.active or stream.editing.at_unmarked_prompt):
            self._clear_leftover()
        # The Enter binding looks for an address on the screen, where that of a tall line is not.
        is_tall = stream.may_be_clipped(pane.tty.size().lines) or (len(stream.drawing()) > 200 and bool(stream.typed()))
        if is_tall and not self.has_flagged_tall_line:
            pane.control.set_option("@tamq_seen", "1")
        self.has_flagged_tall_line = is_tall

    def _waits_for_command(self, occupant: Occupant) -> bool:
        """Whether the shell is idle, and has been since before the last output that was taken in."""
        if not (occupant.is_local_shell and len(occupant.front) == 1 and occupant.is_asleep):
            return False
        if not process.may_be_reading(occupant.pid) or not self.pane.catch_up():
            return False
        last_output = self.pane.last_output
        return self.pane.occupant() == occupant and self.pane.catch_up() and self.pane.last_output == last_output

    def _clear_leftover(self) -> None:
        """A program ended with input of ours that it had not submitted. The shell must not be left with it."""
        pane = self.pane
        pane.memory.placed_in = 0
        pane.save()
        if pane.tty.modes().by_line or pane.stream.edited_line().text.strip() != pane.stream.editing.prompt().strip():
            pane.control.paste(b"\x03", in_modes=True)


def _is_young(occupant: Occupant) -> bool:
    return time.time() - process.started(occupant.pid) < _STARTING_SECONDS


def _sets_no_mode(occupant: Occupant) -> bool:
    return any(member.name in _SET_NO_MODE for member in occupant.front)
