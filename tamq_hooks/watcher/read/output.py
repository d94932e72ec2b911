"""Decides what a pane's output sends: a worker's blocks do, and what a viewer, an agent or an echo draws does not."""

import time

from tamq_hooks.protocol import programs
from tamq_hooks.protocol.address import addressed, is_routable
from tamq_hooks.protocol.blocks import Block, BlockEvent, Close, NearMiss, Opened
from tamq_hooks.system import process
from tamq_hooks.tmux import bindings
from tamq_hooks.vt import prompts
from tamq_hooks.vt.escape_scanner import EXIT_MARK
from tamq_hooks.vt.events import Entered, Event, HookLine, Prompted, Started, Switched
from tamq_hooks.vt.prompts import Source
from tamq_hooks.vt.stream import LIKE_TYPING
from tamq_hooks.vt.text import line_text
from tamq_hooks.watcher import kernel_line
from tamq_hooks.watcher.occupant import Kind, Occupant
from tamq_hooks.watcher.outbox import Outbox
from tamq_hooks.watcher.pane import WatchedPane
from tamq_hooks.watcher.read.transcript import Transcript

_STARTING_SECONDS = 3
_SET_NO_MODE = ("more", "pg")  # These pagers draw at once.
_SHOWN = "what a viewer such as cat, git or grep shows is not sent; `tamq send - <FILE` sends a file"
_MIXED = "the command line holds a viewer such as cat, git or grep, and that may be what printed it"
_HOOK_FIX = "so Enter asks before it runs or sends a `To:` line; `tamq shell-init --help` says how to load it"


class OutputReader:
    def __init__(self, pane: WatchedPane, outbox: Outbox, transcript: Transcript) -> None:
        self.pane, self.outbox, self.transcript = pane, outbox, transcript
        self.state = pane.saved.reading
        self.warning: str | None = None
        self._agent_flag = bool(pane.control.info.agent)
        self._unread = 0  # bytes of input that were waiting at the last look

    def on_events(self, events: list[Event]) -> None:
        state, occupant, closed_early = self.state, None, False
        for event in events:
            if isinstance(event, HookLine):
                self._hook_line(event.text)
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
                    closed_early = self._close_before(occupant, event.open_block)
                state.is_plain = False
            else:
                occupant = occupant or self.pane.occupant()
                state.is_muted |= self._mutes(occupant) and not self._has_yet_to_draw(occupant)
                if not state.is_muted:
                    self._read(event, occupant)
        if closed_early or (state.is_dropping and self.pane.stream.collector.lines):
            self.pane.stream.collector.close(Close.WORKER_EXIT)
        self.outbox.commit()

    def entered(self, line: str) -> None:
        """The kernel has this line. If the hook may yet get it from there, it is the hook's to send."""
        if self.pane.stream.has_hook:
            self.pane.saved.typeahead.add(Entered(line), line)
        else:
            self.outbox.from_operator(line)

    def look(self) -> Occupant:
        """See who is in front, and do what the stream alone cannot tell."""
        pane, stream = self.pane, self.pane.stream
        occupant = pane.occupant()
        if occupant.agent:
            self.transcript.follow(occupant)
        self.transcript.read()
        if self._agent_flag != bool(occupant.agent):  # The bindings leave an agent's pane alone.
            self._agent_flag = bool(occupant.agent)
            pane.control.set_option("@tamq_agent", "1" if occupant.agent else "")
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
            self._look_at_shell(occupant)
        elif occupant.kind is Kind.PROGRAM:
            self._look_at_program(occupant)
        self._settle_typeahead()
        self._unread = pane.tty.unread()
        is_unhooked = occupant.kind is Kind.SHELL and self._lacks_hook(occupant)
        self.warning = f"{occupant.name} has no TAMQ hook, {_HOOK_FIX}" if is_unhooked else None
        return occupant

    def may_have_unmarked_prompt(self) -> bool:
        stream = self.pane.stream
        return bool(stream.current_line()) and not stream.prompt

    def worker_ended(self) -> None:
        if self.pane.stream.collector.lines or self.pane.stream.current_line():
            self.pane.take_in(EXIT_MARK)
        self.release_all()

    def release_all(self) -> None:
        """No hook can claim anything any more."""
        self._release(self.pane.saved.typeahead.release())

    # What is sent

    def _hook_line(self, text: str | None) -> None:
        if text is None:
            self.outbox.tell("not sent: output got into the line on its way; Up brings it back")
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

    def _read(self, event: BlockEvent | Entered, occupant: Occupant) -> None:
        state = self.state
        if isinstance(event, Entered):
            if not programs.is_viewer(occupant.name) or occupant.is_command:
                self.entered(event.text)
        elif isinstance(event, Opened):
            state.first_line, state.began_at_prompt = event.first_line, state.at_prompt and occupant.kind is Kind.SHELL
            state.is_dropping = not self._is_meant(event.first_line, occupant)
            if not state.is_dropping:
                self.outbox.from_worker([event])
        elif isinstance(event, Block):
            if not state.is_dropping:
                self._block(event, occupant)
            state.first_line = ""
        elif not self._commands_with_viewers():
            self.outbox.from_worker([event])

    def _is_meant(self, first_line: str, occupant: Occupant) -> bool:
        state = self.state
        if state.began_at_prompt and self.pane.control.has_typed_colon():
            self.outbox.from_worker([NearMiss(first_line, LIKE_TYPING)])
            return False
        viewing = self._commands_with_viewers()
        body = first_line.partition(":")[2].strip()
        if (
            not viewing
            or 0 < state.worker == occupant.pid
            or all(body and body in command.echoed for command in viewing)
        ):
            return True
        if any(command.runs_worker for command in viewing):
            self.outbox.from_worker([NearMiss(first_line, _MIXED)])
        elif not state.has_explained_viewers and self.outbox.names_a_repo(first_line):
            state.has_explained_viewers = True
            self.outbox.tell(_SHOWN)
        return False

    def _commands_with_viewers(self) -> list[programs.CommandLine]:
        return [
            found for text in self.state.commands if text and (found := programs.read_command_line(text)).shows_files
        ]

    def _block(self, block: Block, occupant: Occupant) -> None:
        pane, line = self.pane, f"To:{self.state.first_line}"
        typeahead, start = pane.saved.typeahead, ""
        if pane.stream.marked_shell and occupant.kind is not Kind.NOTHING:
            if self.state.began_at_prompt:  # Typing at a prompt can run into a job's output anywhere.
                start = line[: line.index(":", 3) + 1]
            elif pane.stream.prompt or pane.tty.unread() - self._unread >= len(line):
                start = line
        if start or typeahead.holds_block:
            typeahead.add(block, start)
        else:
            self.outbox.from_worker([block], wants_receipt=any(self.state.commands) or self.state.began_at_prompt)

    def _settle_typeahead(self) -> None:
        pane, stream = self.pane, self.pane.stream
        if not (pane.saved.typeahead.doubts and pane.catch_up()):
            return
        occupant, unread, modes = pane.occupant(), pane.tty.unread(), pane.tty.modes()
        at_prompt, edited = bool(stream.prompt and stream.prompt.has_editor), ""
        if occupant.is_local_shell and stream.has_hook and (occupant.shell_is_busy or (at_prompt and modes.by_line)):
            return  # The shell is on its way to its editor, or is working through its input.
        if not pane.catch_up() or at_prompt != bool(stream.prompt and stream.prompt.has_editor):
            return
        if at_prompt and not self.state.began_at_prompt:
            edited = prompts.line_at_cursor(stream.drawing(), stream.width).text
        elif stream.is_prompting(Source.DASH) and modes.by_line and modes.echoes:
            edited = kernel_line.draft(pane, modes) or ""
        self._release(pane.saved.typeahead.release(unread, edited))

    def _release(self, events: list[Block | Entered]) -> None:
        for event in events:
            if isinstance(event, Block):
                self.outbox.from_worker([event], wants_receipt=True)
            else:
                self.outbox.from_operator(event.text)
        self.outbox.commit()

    # Agents and pagers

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

    def _close_before(self, occupant: Occupant, open_block: str) -> bool:
        """If an agent or a pager is taking over, send the block that the command before it left open."""
        if self._mutes(occupant) and not _sets_no_mode(occupant):
            self._read(Block(open_block, Close.WORKER_EXIT), occupant)
            self.state.is_muted = True
        return self.state.is_muted

    # Programs and shells

    def _look_at_program(self, occupant: Occupant) -> None:
        pane, stream, state = self.pane, self.pane.stream, self.state
        is_mixed = any(command.runs_worker for command in self._commands_with_viewers())
        if is_mixed and state.worker != occupant.pid and not any(programs.is_viewer(p.name) for p in occupant.front):
            # Whatever a viewer printed before this worker began is behind us once we have caught up.
            state.worker = occupant.pid if pane.catch_up() and pane.occupant().pid == occupant.pid else 0
        if not stream.collector.lines or not ((modes := pane.tty.modes()).by_line and modes.echoes):
            return
        # Typing must not join the open block, nor Enter close it.
        if not state.guards_block:
            state.guards_block = True
            pane.control.set_option("@tamq_typed", "1")
        may_be_typed = line_text(stream.current_line()) and occupant.is_asleep and pane.control.had_key_lately()
        if may_be_typed and (draft := kernel_line.draft(pane, modes)):
            stream.forget_echo(draft)

    def _look_at_shell(self, occupant: Occupant) -> None:
        pane, stream = self.pane, self.pane.stream
        marked = stream.marked_shell
        if marked and not process.family(marked) and pane.catch_up() and marked == stream.marked_shell:
            stream.shell_ended()
            pane.write(bindings.NOT_AT_HOOKED_PROMPT)  # A shell that ends at its prompt leaves that mode on.
        if stream.marked_shell != occupant.pid:
            if stream.full_screen and self._waits_for_command(occupant):
                stream.full_screen = False  # A program died without giving the screen back.
            if self.may_have_unmarked_prompt() and self._waits_for_command(occupant) and not stream.prompt:
                self.on_events(stream.shell_waits())
        if stream.prompt and pane.control.info.hint:
            pane.control.set_hint("")
        if pane.progress.pid and stream.prompt:
            # A program ended with input of ours that it had not submitted. The shell must not be left with it.
            pane.control.paste(b"\x03", step=str(pane.progress._replace(pid=0)), in_modes=True)

    def _lacks_hook(self, occupant: Occupant) -> bool:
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


def _is_young(occupant: Occupant) -> bool:
    return time.time() - process.started(occupant.pid) < _STARTING_SECONDS


def _sets_no_mode(occupant: Occupant) -> bool:
    return any(member.name in _SET_NO_MODE for member in occupant.front)
