"""One text on its way into a program that takes keys one by one.

Enter approves whatever dialog is open. So: paste only into an empty composer, see the text arrive,
look again, and only then submit, once.
"""

from tamq_hooks.agents.common.agent import Agent, ComposerState
from tamq_hooks.mail.lifecycle import UNKNOWN
from tamq_hooks.protocol.message import Mode
from tamq_hooks.system.tty import INPUT_LIMIT, Tty
from tamq_hooks.tmux.pane import Blocked
from tamq_hooks.vt.screen import Screen
from tamq_hooks.watcher.deliver.any_program import AnyProgram
from tamq_hooks.watcher.deliver.attempt import Attempt
from tamq_hooks.watcher.deliver.route import InputRoute
from tamq_hooks.watcher.occupant import Occupant
from tamq_hooks.watcher.pane import Held, WatchedPane
from tamq_hooks.watcher.progress import DONE, PLACED, Progress

OPEN, CLOSE = b"\x1b[200~", b"\x1b[201~"  # the brackets around a paste
BACKSPACE = b"\x7f"
SHOW_TIMEOUT = 5  # seconds for a program to show what it made of a paste or a key
_CLEARED = "it left the composer before TAMQ submitted it and is not in the transcript; look at the pane before a retry"


class Paste:
    """The steps that are the same for every program."""

    reader: Agent | AnyProgram
    route: str

    def __init__(self, pane: WatchedPane, occupant: Occupant, token: str, text: str) -> None:
        self.pane, self.occupant, self.token, self.text = pane, occupant, token, text
        self.tty = Tty(occupant.terminal) if occupant.terminal else pane.tty

    def check_ready(self) -> None:
        """Raises Held or Blocked unless the text can be placed now."""
        raise NotImplementedError

    def has_left(self) -> bool:
        """Whether a text that was placed some time ago has been submitted or cleared by the operator."""
        raise NotImplementedError

    def submit(self) -> None:
        """Raises Held unless the composer holds the text and nothing else."""
        raise NotImplementedError

    def was_taken(self) -> bool | None:
        """Whether the transcript shows it. None where there is no transcript."""
        return None

    def was_dropped(self) -> bool:
        """Whether a text that has left never got as far as the composer, so that it is safe to give again."""
        return False

    def withdraw(self) -> None:
        """Undo `check_ready`, since the text will not be placed after all."""

    def _write(self) -> int:
        """Returns how many bytes would have to be taken back, or 0 if the program has some already."""
        raise NotImplementedError

    def _wait_until_read(self) -> bool:
        raise NotImplementedError

    @property
    def is_placed(self) -> bool:
        return str(self.pane.progress) == self._placed

    def place(self) -> bool:
        """False if the program did not read the text, and it was taken back. Raises Held if it cannot be."""
        pane = self.pane
        pane.save()
        size = self._write()
        if self._wait_until_read() and not self._has_ended():
            return True
        # tmux keeps what the kernel has no room for. After a flush it would write that as keys, with no bracket.
        if not self._has_ended() and not 0 < size == self.tty.unread() < INPUT_LIMIT:
            raise self.not_reading()
        while self.tty.unread():
            self.tty.discard_input()
            pane.catch_up()
        pane.set_progress(Progress(pid=self.occupant.pid if self._has_ended() else 0))
        return False

    def not_reading(self) -> Held:
        return Held(f"{self.reader.name} is not reading its input", poll=True)

    @property
    def _placed(self) -> str:
        return str(Progress(self.token, self.route, self.occupant.pid, PLACED))

    def _has_ended(self) -> bool:
        return self.pane.occupant().pid != self.occupant.pid

    def _open_screen(self) -> Screen:
        screen, blocked = self.pane.control.look_closely()
        if blocked:
            raise Blocked(blocked)
        return screen

    def _check_empty(self, screen: Screen) -> None:
        state = self.reader.composer(screen).state
        if state is not ComposerState.EMPTY:
            raise Held(f"{self.reader.name} {state.value}", poll=state is ComposerState.UNKNOWN)

    def _last_look(self) -> Screen:
        if self._has_ended():
            raise Held(f"{self.reader.name} has just ended", retry_in=0)
        return self.pane.control.look()

    def _not_alone(self) -> Held:
        return Held(f"placed in {self.reader.name}; Enter waits until its screen shows the message and nothing else")

    def _press_submit(self) -> None:
        self.pane.control.paste(
            self.reader.submit_key, step=str(Progress(self.token, self.route, 0, DONE)), in_modes=True
        )


class PasteRoute(InputRoute):
    """The route of a message that goes in as a `Paste`."""

    _paste: Paste

    def paste_for(self, occupant: Occupant, attempt: Attempt) -> Paste:
        raise NotImplementedError

    def ready(self, occupant: Occupant, attempt: Attempt) -> None:
        super().ready(occupant, attempt)
        self._paste = self.paste_for(occupant, attempt)
        if not (attempt.is_taken and self._paste.is_placed):
            self._paste.check_ready()

    def deliver(self, occupant: Occupant, attempt: Attempt) -> None:
        paste = self._paste
        if not (attempt.is_taken and paste.is_placed):
            try:
                attempt.take()
            except Exception:
                paste.withdraw()
                raise
            paste.token = attempt.token  # The token counts attempts, so it has just changed.
            if not paste.place():
                attempt.give_back(f"{paste.reader.name} did not read the message")
                raise paste.not_reading()
        elif paste.has_left():
            if paste.was_taken():
                attempt.complete(confirmed=True)
            elif paste.was_dropped():
                attempt.give_back(f"{paste.reader.name} dropped the paste")
                raise paste.not_reading()
            else:
                attempt.fail(_CLEARED if occupant.agent else UNKNOWN)
            return
        if attempt.mode is Mode.TRIGGER:
            attempt.about_to_submit()
            paste.submit()
        attempt.complete(confirmed=paste.was_taken())
