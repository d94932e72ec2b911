"""Decides about an Enter that tmux holds: one on a line that may start with an address, away from a hooked prompt."""

import time
from enum import Enum, auto

from tamq_hooks.protocol import programs
from tamq_hooks.protocol.address import commanded, is_routable
from tamq_hooks.protocol.envelope import note
from tamq_hooks.system import process
from tamq_hooks.system.tty import Modes
from tamq_hooks.vt import prompts
from tamq_hooks.vt.canvas import Canvas
from tamq_hooks.vt.escape_scanner import may_matter
from tamq_hooks.vt.prompts import Source
from tamq_hooks.vt.text import line_text
from tamq_hooks.watcher import kernel_line
from tamq_hooks.watcher.occupant import Kind, Occupant
from tamq_hooks.watcher.outbox import Outbox
from tamq_hooks.watcher.pane import WatchedPane
from tamq_hooks.watcher.read.shell import ShellReader

_ECHO_TIMEOUT = 1.5
_PASTE_TIMEOUT = 0.3  # zsh ends a paste by itself after a pause of 0.4 s.
_PASTE_PACE = 0.15  # Nobody types a colon, the rest of a line and Enter in less time.
_REMOTE_PAUSE = 0.15  # After this much silence, a shell behind a network has drawn all that it will.
_SHORT_COMMAND, _LONG_COMMAND = 0.5, 2  # Most commands end within the first of these times.
_RUN = "Ctrl-R gives it to the shell, and any other key goes on editing"


class Enter(Enum):
    PASS = auto()
    DEALT_WITH = auto()
    HELD = auto()  # The operator's next key says what becomes of the line.


class EnterKey:
    def __init__(self, pane: WatchedPane, outbox: Outbox, shell: ShellReader) -> None:
        self.pane, self.outbox, self.shell = pane, outbox, shell
        self._shown = ""  # the line that the operator has been asked about
        self._passed = -1  # While `lines_ended` has this value, the line under the cursor has had its Enter.
        self._in_paste_until = 0.0

    def enter(self, is_confirmed: bool, colon_was_typed: bool) -> Enter:
        pane, stream = self.pane, self.pane.stream
        pane.wait(self._is_steady, _ECHO_TIMEOUT)
        is_current, occupant = pane.catch_up(), pane.occupant()
        shown, self._shown, pane.saved.reading.guards_block = self._shown, "", False
        stream.fed.abandon_draft()
        # While nobody is in front, the shell is next. Without a hook it would run the line.
        is_shells = occupant.kind is Kind.SHELL or (occupant.kind is Kind.STARTING and not stream.has_hook)
        if not (is_shells or occupant.kind is Kind.PROGRAM) or stream.is_prompting(Source.HOOK):
            outcome = Enter.PASS
        elif not is_current:  # Output is stopped, so the line cannot be seen.
            outcome = Enter.PASS if pane.is_under_hook(occupant) else Enter.HELD
        elif (modes := pane.tty.modes()).by_line and not (is_confirmed and shown):
            outcome = self._kernel_line(occupant, modes) if modes.echoes else Enter.PASS
        elif is_shells and self._is_about_to_prompt(occupant):
            outcome = Enter.PASS
        elif is_shells:
            outcome = self._unhooked_line(occupant, shown if is_confirmed else "")
        else:
            outcome = self._programs_line(occupant, colon_was_typed)
        if outcome is not Enter.HELD:
            stream.forget_typing()
        self.outbox.commit()
        return Enter.DEALT_WITH if is_confirmed and outcome is Enter.PASS else outcome

    def _is_steady(self) -> bool:
        """Whether the occupant is likely to stay. Keys that are meant for the kernel must not reach its successor."""
        occupant = self.pane.occupant()
        if occupant.kind is Kind.PROGRAM:
            age = time.time() - process.started(occupant.pid)
            may_read = occupant.may_be_reading()
            return age > _LONG_COMMAND or (occupant.is_asleep and (may_read or age > _SHORT_COMMAND))
        if occupant.is_local_shell and occupant.shell_is_busy:
            return self.pane.stream.is_prompting(Source.HOOK) or not self.pane.tty.modes().by_line
        return occupant.kind is not Kind.STARTING  # Between two commands, nobody is in front.

    def _is_about_to_prompt(self, occupant: Occupant) -> bool:
        """Whether the hook gets this line after all. fish takes the terminal back before it marks its prompt."""
        pane, stream = self.pane, self.pane.stream

        def is_settled() -> bool:
            return stream.is_prompting(Source.HOOK) or bool(stream.prompt and not pane.occupant().shell_is_busy)

        if pane.is_under_hook(occupant):
            pane.wait(is_settled, _ECHO_TIMEOUT)
            pane.catch_up()
        return stream.is_prompting(Source.HOOK)

    # dash, and programs that read lines

    def _kernel_line(self, occupant: Occupant, modes: Modes) -> Enter:
        """The kernel has the line, and can say exactly what was typed."""
        pane, stream = self.pane, self.pane.stream
        is_under_hook = pane.is_under_hook(occupant)
        is_shell = occupant.is_local_shell and not is_under_hook
        is_viewer = programs.is_viewer(occupant.name) and not occupant.is_command
        if stream.prompt and stream.prompt.is_continuation:
            return Enter.PASS
        if (text := kernel_line.draft(pane, modes)) is None:
            if is_under_hook and (occupant.kind is Kind.SHELL or not pane.tty.modes().by_line):
                return Enter.PASS  # The shell's editor gets the line, and its hook knows it exactly.
            if not is_under_hook and kernel_line.can_reprint(pane, modes) and pane.tty.modes().by_line:
                return self._ask("")
            if occupant.kind is Kind.SHELL:
                return self._unhooked_line(occupant, "")
            before, text = prompts.split_at_address(line_text(stream.current_line())) or ("", "")
            text = text if prompts.is_prompt(before) and commanded(text) is None else ""
        if not is_routable(text):
            if is_under_hook and occupant.kind is Kind.PROGRAM:  # The next lines of a paste need not wait for us.
                pane.control.set_hint(f"{'viewer' if is_viewer else 'program'} {occupant.front[0].name}")
            return self._pass_around_block(text)
        if is_shell and stream.is_prompting(Source.SILENCE) and line_text(stream.current_line()).startswith("> "):
            return self._ask(text)  # This may be a line of a quotation or a here-document.
        stream.forget_line()
        if is_under_hook:
            return self._typed_under_hook(occupant, text.rstrip(), is_viewer)
        if not is_viewer:
            self._send(text.rstrip())
        may_read = occupant.may_be_reading()
        if occupant.kind is Kind.SHELL or pane.tty.unread() or not may_read:
            pane.control.paste(modes.erase_line, in_modes=True)
            was_read = False
        else:
            was_read = self._hand_over(occupant, modes, text)
        if is_viewer and not was_read:  # A line that `cat` has read belongs to its file.
            self._send(text.rstrip())
        return Enter.PASS if is_shell else Enter.DEALT_WITH  # A shell gets an empty line, and prompts again.

    def _hand_over(self, occupant: Occupant, modes: Modes, text: str) -> bool:
        """A program gets its line as usual. But it may end first, so its shell can get no more than a harmless lead."""
        pane, data = self.pane, text.encode()
        pane.control.paste(modes.erase_line, in_modes=True)
        pane.catch_up()
        for piece, rest in ((data[:2], data[2:]), (data[2:], b"")):
            kernel_line.add(pane, piece, modes.end_of_file, str(pane.progress._replace(pid=occupant.pid)))
            was_read = kernel_line.was_read(pane, 0.2)
            if was_read:
                pane.wait(lambda: (now := pane.occupant()).pid != occupant.pid or now.is_asleep, 0.25)
            if pane.occupant().pid != occupant.pid:
                # The shell must drop what it has got before the keys behind this Enter reach it.
                pane.wait(lambda: (now := pane.occupant()).is_local_shell and not now.shell_is_busy, 1)
                self.shell.clear_leftover(is_reading=pane.occupant().is_local_shell)
                return False
            if not was_read:
                pane.set_progress(pane.progress._replace(pid=0))
                pane.write(rest + b"\r\n")
                return False
        pane.stream.fed.expect_echo(text, time.monotonic())
        kernel_line.submit(pane, str(pane.progress._replace(pid=0)))
        return True

    def _typed_under_hook(self, occupant: Occupant, text: str, is_viewer: bool) -> Enter:
        """Whoever reads the line first has it: the program, the shell's hook, or we."""
        pane, is_alone = self.pane, not self.pane.tty.unread()
        if not is_viewer:
            self.shell.entered(text)
        pane.stream.fed.expect_echo(text, time.monotonic())
        kernel_line.submit(pane)
        # A command that reads nothing may run for hours, and Ctrl-C would then wipe the line.
        is_ignored = is_alone and occupant.kind is Kind.PROGRAM and not pane.wait(lambda: not pane.tty.unread(), 0.2)
        if is_ignored and pane.occupant().pid == occupant.pid and pane.tty.take_back():
            pane.stream.fed.forget(text)
            if is_viewer:
                self._send(text)
        return Enter.DEALT_WITH

    def _pass_around_block(self, text: str) -> Enter:
        """The echo of this line, and of its Enter, is no part of a block that a worker has open."""
        if not self.pane.stream.collector.lines:
            return Enter.PASS
        self.pane.stream.forget_echo(text)
        kernel_line.submit(self.pane)
        return Enter.DEALT_WITH

    def _programs_line(self, occupant: Occupant, colon_was_typed: bool) -> Enter:
        """A program with a line editor gets its line in any case. Only a typed colon tells input from output."""
        stream = self.pane.stream
        self._wait_for_echo(occupant, time.monotonic() + _PASTE_TIMEOUT)
        if stream.is_prompting(Source.HOOK):  # The program has just ended, and this editor is the shell's.
            return Enter.PASS
        before, text = prompts.address_at_cursor(stream.drawing(), stream.width) or ("", "")
        is_recalled = bool(before.strip() and stream.last_line) and commanded(text) is None
        if text and prompts.is_prompt(before) and (colon_was_typed or is_recalled):
            stream.forget_line()
            stream.fed.expect_echo(text, time.monotonic())
            self._send(text)
        return Enter.PASS

    # Shells with no hook

    def _unhooked_line(self, occupant: Occupant, confirmed: str) -> Enter:
        """The screen is all there is to go by, so nothing is sent or run until the operator has said which."""
        pane, stream, now = self.pane, self.pane.stream, time.monotonic()
        # Before 3.4, tmux asks about each newline inside a paste too, and most editors draw a paste only at its end.
        is_burst = now - (stream.typed_colon_at or 0) < _PASTE_PACE
        may_be_paste = is_burst and stream.paste_mode and pane.control.info.version < (3, 4)
        timeout = 0 if now < self._in_paste_until else _PASTE_TIMEOUT if may_be_paste else _ECHO_TIMEOUT
        is_drawn = self._wait_for_echo(occupant, now + timeout) if stream.typed_colon_at else True
        if stream.is_prompting(Source.HOOK):
            return Enter.PASS
        drawing = stream.drawing()
        is_tall = len(Canvas(stream.width).draw(drawing).rows) >= pane.tty.size().lines - 1 and may_matter(drawing)
        _, text = prompts.address_at_cursor(drawing, stream.width) or ("", "")
        # Output can split a keyword that is typed key by key, but not one that comes in a burst.
        if stream.hides_keyword or (stream.is_overprinted and not is_burst) or (is_tall and not text):
            return self._ask("")
        if text and text == confirmed:
            self._send(text)
            stream.forget_line()
            pane.control.paste(
                b"\x15\r" if pane.tty.modes().by_line else b"\x03" if stream.prompt else b"\x15", in_modes=True
            )
            return Enter.DEALT_WITH
        if text or not (is_drawn or may_be_paste):
            return self._ask(text)
        self._passed = stream.lines_ended if is_drawn else -1
        self._in_paste_until = 0 if is_drawn else time.monotonic() + _PASTE_PACE
        return Enter.PASS

    def _wait_for_echo(self, occupant: Occupant, end: float) -> bool:
        """Whether enough of the line has been drawn to tell if it starts with an address."""
        pane, stream = self.pane, self.pane.stream

        is_recent = time.monotonic() - (stream.typed_colon_at or 0) < _PASTE_PACE

        def is_telling() -> bool:
            line = prompts.line_at_cursor(stream.drawing(), stream.width)
            is_passed = self._passed == stream.lines_ended
            # Right after a colon, a line that lacks it is an earlier one of the same burst.
            is_earlier = ":" not in (prompts.after_prompt(line.text) or line.text) or is_passed
            return not prompts.may_become_address(line) and not (is_earlier and is_recent)

        def has_read_all() -> bool:
            now = pane.occupant()
            return not pane.tty.unread() and (not now.shell_is_busy if now.is_local_shell else now.is_asleep)

        if not occupant.is_relay:
            pane.wait(has_read_all, end - time.monotonic())
            return pane.catch_up() and has_read_all()
        pane.wait(
            lambda: is_telling() or prompts.address_at_cursor(stream.drawing(), stream.width), end - time.monotonic(), 1
        )
        if not prompts.address_at_cursor(stream.drawing(), stream.width):
            return is_telling()
        while pane.pump(_REMOTE_PAUSE) and time.monotonic() < end + _ECHO_TIMEOUT:
            pass
        return True

    def _ask(self, text: str) -> Enter:
        self._shown = text
        lines = [f"this shell has no hook, so Enter is held. Ctrl-Y sends this text, {_RUN}:"]
        lines += [f"| {line}" for line in text.split("\n")]
        unseen = f"Enter is held, because the line may start with an address and cannot be seen whole. {_RUN}"
        self.pane.print_above([note(line) for line in (lines if text else [unseen])])
        return Enter.HELD

    def _send(self, line: str) -> None:
        self.outbox.from_operator(line)
        self.outbox.commit()
