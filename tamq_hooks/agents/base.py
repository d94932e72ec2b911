"""What TAMQ needs to know about a coding agent. Each agent's module fills this in."""

import os
import re
import time
from collections.abc import Callable
from enum import Enum
from typing import ClassVar, NamedTuple

from tamq_hooks.agents.common.given import Given
from tamq_hooks.agents.common.launch import program
from tamq_hooks.terminal import process as processes
from tamq_hooks.terminal.process import Process
from tamq_hooks.terminal.screen import Screen, comparable


class Kind(Enum):
    PROMPT = "prompt"  # text that was submitted in the composer
    REPLY = "reply"  # one whole text of the model's


class Record(NamedTuple):
    kind: Kind
    text: str


class Showing(Enum):
    """What an agent's screen shows. Each value is also the reason why a message waits."""

    EMPTY = "is idle"
    DRAFT = "has a draft in its composer"
    BUSY = "is busy"
    DIALOG = "shows a dialog or menu"
    UNKNOWN = "shows a screen that TAMQ does not recognise"


class Composer(NamedTuple):
    showing: Showing
    text: str = ""  # the visible part of a draft
    scrolled: bool = False  # the draft is tall enough for its start to be out of sight


class Agent:
    """One running agent. It is pickled with its watcher's state, so it keeps no file open."""

    name: ClassVar[str]
    not_interactive: ClassVar[frozenset[str]] = frozenset()  # arguments that make it an ordinary program
    submit_key: ClassVar[bytes] = b"\r"
    placeholder: ClassVar[str] = "(?!)"  # a pattern for what it draws in place of a long paste
    mention: ClassVar[str] = "(?!)"  # a pattern for the places where a backslash keeps a file from being attached
    settle = 0.05  # seconds from seeing a paste on screen to submitting it

    def __init__(self, process: Process, since: float) -> None:
        self.process = process
        self.since = since  # records older than this belong to the past, and send nothing
        self.warning: str | None = None  # shown by `tamq status` while replies cannot be read
        self.arguments = program(process)[1]
        self.folder = processes.folder(process.pid)
        self.given = Given()
        self.operator_said: list[str] = []  # the `To:` lines among the prompts that began this turn, unspaced
        self.last_kind = Kind.REPLY
        self.reply_due = 0.0  # until then a reply is expected at any moment, with no output to announce it
        self.replied = False
        self.prompts = 0
        self.seen: list[Showing] = []  # how far the screen has gone through _A_TURN
        self.looked = 0.0
        self.empty_since: float | None = None
        self.prepare()

    @classmethod
    def runs_as(cls, process: Process) -> bool:
        """Whether this process, which runs the agent's program, is its interactive form."""
        arguments = {argument.partition("=")[0] for argument in program(process)[1]}
        return not arguments & (cls.not_interactive | {"--help", "-h", "--version"})

    def prepare(self) -> None:
        """Notes where the transcript will be, while the process is there to ask."""

    def records(self, look: Callable[[], Screen]) -> list[Record]:
        """What `read` returns. It may raise."""
        raise NotImplementedError

    def composer(self, screen: Screen) -> Composer:
        raise NotImplementedError

    def read(self, look: Callable[[], Screen]) -> list[Record]:
        """This pane's records that are new since the last call, in order. `look` costs a tmux call."""
        try:
            found = self.records(look)
            if any(record.kind is Kind.REPLY for record in found):
                self.replied, self.warning = True, None
            elif not self.replied and not self.warning:
                self._notice_silence(look, len(found))
        except Exception as error:  # the formats are private: whatever surprises us must show in `status`
            self.cannot_read(error)
            return []
        return found

    def empty_for(self, screen: Screen) -> float:
        """For how long its composer has been seen empty. Kept up only until its first prompt."""
        is_empty = self.composer(screen).showing is Showing.EMPTY
        self.empty_since = (self.empty_since or time.time()) if is_empty else None
        return time.time() - self.empty_since if self.empty_since else 0

    def cannot_read(self, error: Exception) -> None:
        cause = error if isinstance(error, OSError) else f"unexpected contents ({type(error).__name__})"
        self.warning = f"cannot read {self.name}'s transcript: {cause}"

    def shows_paste(self, composer: Composer, text: str) -> bool:
        """Whether a draft is the pasted `text`, whole and with nothing typed around it."""
        if re.fullmatch(self.placeholder, composer.text.strip()):
            return True
        rows = [row for row in map(comparable, composer.text.split("\n")) if row]
        shown, pasted = "".join(rows), comparable(text)
        if not rows or not (composer.scrolled or pasted.startswith(rows[0])):
            return False
        if text.isascii() and "\t" not in text:
            return pasted.endswith(shown) if composer.scrolled else shown == pasted
        # Agents misjudge the width of tabs and wide characters, and then the end of a row goes undrawn.
        end = len(pasted)
        for row in reversed(rows):
            start = pasted.rfind(row, 0, end)
            if start < 0 or end - start - len(row) > _UNDRAWN:
                return False
            end = start
        return True

    def escape(self, text: str) -> str:
        """The smallest visible change that keeps `text` from attaching a file or running anything."""
        return re.sub(self.mention, r"\\", text)

    def home(self, variable: str, default: str) -> str:
        """The path in one of the agent's environment variables, or else `default` under its HOME."""
        environment = processes.environment(self.process.pid)
        home = environment.get("HOME") or os.path.expanduser("~")
        return os.path.join(self.folder, environment.get(variable) or os.path.join(home, default))

    def _notice_silence(self, look: Callable[[], Screen], prompts: int) -> None:
        """A transcript that has moved or changed raises no error. Until a reply is read, watch for that."""
        self.prompts += prompts
        if not self.prompts and time.time() - self.looked > 0.3:
            self.looked = time.time()
            self.empty_for(screen := look())
            if self.composer(screen).showing is _A_TURN[len(self.seen)]:
                self.seen.append(_A_TURN[len(self.seen)])
        if self.seen == _A_TURN or self.prompts > 2:
            self.seen, self.prompts = [], 0
            self.warning = f"{self.name} has been working, but no reply was found in its transcript"


_UNDRAWN = 60  # characters
# Start-up can look busy, and a transcript can be written a moment after the screen is.
_A_TURN = [Showing.EMPTY, Showing.BUSY, Showing.EMPTY, Showing.EMPTY]
