"""One text on its way into a program that is no known agent.

If it ends without reading its input, the shell reads that instead. So it first gets a harmless lead,
the bracket that opens a paste or a mere `From:`, and the rest once it has read that and is still there.
"""

from tamq_hooks.agents.common.agent import ComposerState
from tamq_hooks.protocol.envelope import envelope
from tamq_hooks.watcher.deliver.any_program import AnyProgram
from tamq_hooks.watcher.deliver.attempt import Attempt
from tamq_hooks.watcher.deliver.paste import CLOSE, OPEN, SHOW_TIMEOUT, Paste, PasteRoute
from tamq_hooks.watcher.occupant import Occupant
from tamq_hooks.watcher.pane import Held, WatchedPane
from tamq_hooks.watcher.progress import Progress

_FROM = b"From:"


class ProgramPaste(Paste):
    reader: AnyProgram
    route = "paste"

    def __init__(self, pane: WatchedPane, occupant: Occupant, token: str, lines: list[str], reader: AnyProgram) -> None:
        self.reader, self.bracketed = reader, pane.stream.paste_mode
        # As keys, a newline would submit and a tab would complete.
        text = "\n".join(lines) if self.bracketed else " ".join(lines).replace("\t", "␉")
        super().__init__(pane, occupant, token, text)

    def check_ready(self) -> None:
        pane, lead = self.pane, Progress("", self.route, self.occupant.pid, "bracket" if self.bracketed else "from")
        if pane.progress != lead:  # Otherwise a killed watcher has given it.
            self._check_at_rest()
            pane.control.paste(OPEN if self.bracketed else _FROM, step=str(lead))
        self._wait_until_asleep(0.25)
        if self._has_ended():
            self.withdraw()  # The shell has the lead now.
            raise Held(f"{self.reader.name} has just ended", retry_in=0)
        if pane.tty.unread() and pane.tty.take_back():
            pane.set_progress(Progress())
            raise self.not_reading()

    def withdraw(self) -> None:
        step = str(Progress(pid=self.occupant.pid))
        self.pane.control.paste(CLOSE if self.bracketed else b"\x7f" * len(_FROM), step=step, in_modes=True)

    def has_left(self) -> bool:
        if self.pane.tty.unread():
            raise self.not_reading()
        screen = self.pane.control.look()
        if self.reader.composer(screen).state is not ComposerState.EMPTY:
            return False
        return self.reader.draws_input(screen)

    def submit(self) -> None:
        if not self.reader.holds_paste(self._last_look(), self.text):
            raise self._not_alone()
        self._press_submit()

    def _check_at_rest(self) -> None:
        is_deaf = self.pane.tty.unread() or self.pane.tty.modes().by_line
        if is_deaf or not self.occupant.may_be_reading():
            raise self.not_reading()
        screen = self._open_screen()
        self.reader.edits_many_lines = self.bracketed or self.pane.stream.full_screen
        if self.reader.when_empty is None and self.pane.has_only_drawn_once():
            self.reader.when_empty = self.reader.input_area(screen)
        self._check_empty(screen)

    def _write(self) -> int:
        text = self.text.encode()
        rest = text + CLOSE if self.bracketed else text.removeprefix(_FROM)
        self.pane.control.paste(rest, step=self._placed, in_modes=True)
        return 0

    def _wait_until_read(self) -> bool:
        pane = self.pane
        self._wait_until_asleep(SHOW_TIMEOUT)
        if not self._has_ended() and not pane.tty.unread():
            pane.pause(self.reader.settle)
        return not pane.tty.unread()

    def _wait_until_asleep(self, seconds: float) -> None:
        """Until it has read its input and done what that made it do, which may be to end."""
        pane = self.pane
        pane.catch_up()  # By then, tmux has written the input.
        pane.wait(lambda: (not pane.tty.unread() and pane.occupant().is_asleep) or self._has_ended(), seconds)


class ProgramRoute(PasteRoute):
    name = ProgramPaste.route
    _program = AnyProgram("", 0)

    def paste_for(self, occupant: Occupant, attempt: Attempt) -> Paste:
        if self._program.pid != occupant.pid:
            self._program = AnyProgram(occupant.name, occupant.pid)
        if self.pane.tty.modes().is_line_editor and not self.pane.stream.full_screen:
            self._program.settle = 0
        return ProgramPaste(
            self.pane, occupant, attempt.token, envelope(attempt.message, attempt.policy), self._program
        )
