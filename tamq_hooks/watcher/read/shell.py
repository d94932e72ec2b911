"""Reads a shell: the lines that its hook hands over, and what may be their echoes."""

import time

from tamq_hooks.protocol import programs
from tamq_hooks.protocol.address import addressed, is_routable
from tamq_hooks.protocol.blocks import Block
from tamq_hooks.system import process
from tamq_hooks.tmux import bindings
from tamq_hooks.vt import prompts
from tamq_hooks.vt.events import Entered
from tamq_hooks.vt.prompts import Source
from tamq_hooks.watcher import kernel_line
from tamq_hooks.watcher.occupant import Kind, Occupant
from tamq_hooks.watcher.outbox import Outbox
from tamq_hooks.watcher.pane import WatchedPane

_AT_REST = 0.2  # A shell that has shown its prompt for so many seconds holds no line that it read ahead.


class ShellReader:
    def __init__(self, pane: WatchedPane, outbox: Outbox) -> None:
        self.pane, self.outbox, self.state = pane, outbox, pane.saved.reading
        self._unread = 0  # So many bytes of input were waiting at the last look.

    def hook_line(self, text: str | None) -> None:
        if text is None:
            self.outbox.tell("not sent: output got into the line on its way; Up brings it back")
            return
        text = text.lstrip()
        if self.pane.saved.typeahead.was_sent(text):
            return
        self.pane.saved.typeahead.claim(text)
        # A block that opened at this prompt, to the same repo, is the echo of this line.
        slug = self.state.first_line.partition(":")[0]
        if self.state.began_at_prompt and slug and (addressed(text) or "").startswith(f"{slug}:"):
            self.state.is_dropping = True
        if is_routable(text):
            self.outbox.from_operator(text.rstrip("\n"))
        else:
            self.outbox.tell("not sent, and not run: the line has no address; Up brings it back")

    def entered(self, line: str) -> None:
        """The kernel has this line. If the hook may yet get it from there, it is the hook's to send."""
        if self.pane.stream.has_hook:
            self.pane.saved.typeahead.add(Entered(line), line)
        else:
            self.outbox.from_operator(line)

    def block(self, block: Block, occupant: Occupant) -> None:
        """Send a worker's block, unless it may be the echo of a line that the shell has yet to read."""
        pane, line = self.pane, f"To:{self.state.first_line}"
        typeahead = pane.saved.typeahead
        if pane.stream.marked_shell and occupant.kind is not Kind.NOTHING:
            if self.state.began_at_prompt:  # Typing at a prompt can run into a job's output anywhere.
                typeahead.add(block, line[: line.index(":", 3) + 1])
            else:
                may_be_unread = bool(pane.stream.prompt) or pane.tty.unread() - self._unread >= len(line)
                typeahead.add(block, line, may_be_unread)
        elif typeahead.holds_block:
            typeahead.add(block, "", may_be_unread=False)
        else:
            self.outbox.from_worker([block], wants_receipt=any(self.state.commands) or self.state.began_at_prompt)

    def settle(self) -> None:
        """Send what was held back as a possible echo, once the shell has read all its input."""
        pane, stream = self.pane, self.pane.stream
        self._unread = pane.tty.unread()
        if pane.saved.typeahead.sent and self._rests_at_prompt():
            pane.saved.typeahead.sent.clear()
        if not (pane.saved.typeahead.doubts and pane.catch_up()) or pane.is_drawing_prompt():
            return
        # The shell may move on between these. In this order, it is then seen to be busy.
        modes, unread, occupant = pane.tty.modes(), pane.tty.unread(), pane.occupant()
        at_prompt, edited = bool(stream.prompt and stream.prompt.has_editor), ""
        if not at_prompt:
            self._release(pane.saved.typeahead.release_read())
        if occupant.is_local_shell and stream.has_hook and (occupant.shell_is_busy or (at_prompt and modes.by_line)):
            return  # The shell is on its way to its editor, or is working through its input.
        if not pane.catch_up() or at_prompt != bool(stream.prompt and stream.prompt.has_editor):
            return
        if at_prompt and not self.state.began_at_prompt:
            edited = prompts.line_at_cursor(stream.drawing(), stream.width).text
        elif stream.is_prompting(Source.DASH) and modes.by_line and modes.echoes:
            edited = kernel_line.draft(pane, modes) or ""
        self._release(pane.saved.typeahead.release(unread, edited))

    def _rests_at_prompt(self) -> bool:
        pane = self.pane
        if pane.occupant().shell_is_busy or not pane.catch_up():
            return False
        return pane.stream.is_prompting(Source.HOOK) and time.monotonic() - pane.last_output >= _AT_REST

    def release_all(self) -> None:
        """No hook can claim anything any more."""
        self._release(self.pane.saved.typeahead.release())

    def _release(self, events: list[Block | Entered]) -> None:
        for event in events:
            if isinstance(event, Block):
                self.outbox.from_worker([event], wants_receipt=True)
            else:
                self.outbox.from_operator(event.text)
                if self._reads_ahead():
                    self.pane.saved.typeahead.sent.append(event.text.strip())
        self.outbox.commit()

    def _reads_ahead(self) -> bool:
        """fish takes all the input that waits, and keeps what it does not need yet until its next prompt."""
        shell = self.pane.stream.marked_shell
        return bool(shell) and any(member.pid == shell and member.name == "fish" for member in process.family(shell))

    def may_have_unmarked_prompt(self) -> bool:
        stream = self.pane.stream
        return bool(stream.current_line()) and not stream.prompt

    def look(self, occupant: Occupant) -> None:
        """The shell is in front. Do for it what its marks cannot."""
        pane, stream = self.pane, self.pane.stream
        marked = stream.marked_shell
        if marked and not process.family(marked) and pane.catch_up() and marked == stream.marked_shell:
            stream.shell_ended()
            pane.write(bindings.NOT_AT_HOOKED_PROMPT)  # A shell that ends at its prompt leaves that mode on.
        if stream.marked_shell != occupant.pid:
            if stream.full_screen and self._waits_for_command(occupant):
                stream.full_screen = False  # A program died without giving the screen back.
            if self.may_have_unmarked_prompt() and self._waits_for_command(occupant) and not stream.prompt:
                pane.on_events(stream.shell_waits())
        if stream.prompt and pane.control.info.hint:
            pane.control.set_hint("")
        self.clear_leftover(is_reading=bool(stream.prompt))

    def clear_leftover(self, is_reading: bool) -> None:
        """A program may have ended with input of ours that it had not submitted. The shell must not be left with it."""
        pane = self.pane
        if pane.progress.pid and is_reading:
            pane.control.paste(b"\x03", step=str(pane.progress._replace(pid=0)), in_modes=True)
            pane.wait(lambda: pane.catch_up() and not pane.occupant().shell_is_busy, 1)

    def lacks_hook(self, occupant: Occupant) -> bool:
        stream = self.pane.stream
        if stream.is_prompting(Source.HOOK) or not (occupant.is_local_shell or programs.is_relay(occupant.name)):
            return False
        return not occupant.shell_is_busy and not self.pane.tty.modes().by_line

    def _waits_for_command(self, occupant: Occupant) -> bool:
        """Whether the shell is idle, and has been since before the last output that was taken in."""
        if not (occupant.is_local_shell and len(occupant.front) == 1 and occupant.is_asleep):
            return False
        if not process.may_be_reading(occupant.pid) or not self.pane.catch_up():
            return False
        last_output = self.pane.last_output
        return self.pane.occupant() == occupant and self.pane.catch_up() and self.pane.last_output == last_output
