"""What TAMQ needs to know about a coding agent. Each agent's module fills this in."""

import os
import re
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from enum import Enum
from typing import ClassVar, NamedTuple, TypeVar

from tamq_hooks.agents.common import files, launch
from tamq_hooks.agents.common.pending_prompts import PendingPrompts
from tamq_hooks.system import process as processes
from tamq_hooks.system.process import Process
from tamq_hooks.tmux.client import TmuxError
from tamq_hooks.vt.screen import Screen, comparable

_Raw = TypeVar("_Raw")
_Parsed = TypeVar("_Parsed")


class Kind(Enum):
    PROMPT = "prompt"  # A prompt is text that was submitted in the composer.
    REPLY = "reply"  # A reply is one whole text of the model's.
    TOOL = "tool"  # The turn called a tool.
    TURN_END = "turn end"  # The turn ended well. An interrupted turn has no end.
    FAILURE = "failure"  # The turn ended in an error, which the text names.
    UNTIED = "untied"  # The text is a reply that may be this pane's or a neighbour's, so it must not be sent.


ENDS = (Kind.TURN_END, Kind.FAILURE)


class Record(NamedTuple):
    kind: Kind
    text: str
    conversation: str  # This changes on `/clear`, `/new` and the like.
    lifts_at: float | None = None  # The limit that failed the turn lifts at this time, in seconds since the epoch.


class ComposerState(Enum):
    """What an agent's screen shows. Each value is also the reason why a message waits."""

    EMPTY = "is idle"
    DRAFT = "has a draft in its composer"
    BUSY = "is busy"
    DIALOG = "shows a dialog or menu"
    UNKNOWN = "shows a screen that TAMQ does not recognise"


class Composer(NamedTuple):
    state: ComposerState
    text: str = ""  # Only the visible part of a draft is here.
    scrolled: bool = False  # The draft is tall enough for its start to be out of sight.


class Agent:
    """One running agent. It is pickled with its watcher's state, so it keeps no file open."""

    name: ClassVar[str]
    not_interactive: ClassVar[str] = ""  # Any of these subcommands and flags makes it an ordinary program.
    switches: ClassVar[str] = "(?!)"  # This pattern matches the flags that take no value.
    lists: ClassVar[str] = "(?!)"  # This pattern matches the flags that take several.
    submit_key = b"\r"
    placeholder: ClassVar[str] = "(?!)"  # This pattern matches what the agent draws in place of a long paste.
    mention: ClassVar[str] = "(?!)"  # This pattern matches where a backslash keeps a file from being attached.
    settle = 0.05  # TAMQ waits this many seconds from seeing a paste on screen to submitting it.
    records_ends: ClassVar[bool] = True  # If not, an end from `records` counts only once the screen is idle.
    # The agent reads these files in its repo by itself. Write to the first that exists, or else make the first.
    guide_files: tuple[str, ...] = ()
    has_guide = False  # It was given the guide at its start.

    def __init__(self, process: Process, since: float) -> None:
        self.process = process
        self.since = since  # Records older than this belong to the past, and send nothing.
        self.warning: str | None = None  # `tamq status` shows this while replies cannot be read.
        self.arguments = launch.command(process)[1:]
        self.folder = processes.folder(process.pid)
        self.pending = PendingPrompts()
        self.operator_said: list[str] = []  # A reply that repeats these `To:` lines does not send them again.
        self.last_kind = Kind.REPLY
        self.reply_due = 0.0  # Until then a reply is expected at any moment, with no output to announce it.
        self.read_due: float | None = None  # One more read is needed at this time, even if the pane stays quiet.
        self.in_turn = False  # No end has been read since the last text. An interrupted turn leaves this so.
        self.ending: Record | None = None  # The turn ends so, unless it goes on.
        self.replied = False
        self.prompts = 0
        self.states_seen: list[ComposerState] = []  # The screen has gone this far through _STATES_OF_A_TURN.
        self.looked = 0.0
        self.empty_since: float | None = None
        self.prepare()

    @classmethod
    def is_interactive(cls, arguments: tuple[str, ...]) -> bool:
        given = {*launch.flags(arguments), launch.first_operand(arguments, cls.switches, cls.lists)}
        return given.isdisjoint([*cls.not_interactive.split(), "--help", "-h", "--version"])

    @classmethod
    def reader_for(cls, process: Process) -> type["Agent"]:
        """The class that reads this process, if how it was started calls for another."""
        return cls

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
            found = self._with_true_ends(look)
            if any(record.kind in (Kind.REPLY, Kind.FAILURE) for record in found):
                self.replied, self.warning = True, None
            elif not self.replied and not self.warning:
                self._notice_silence(look, sum(record.kind is Kind.PROMPT for record in found))
        except Exception as error:  # The formats are private, so any error must show in `tamq status`.
            self.cannot_read(error)
            return []
        return found

    def conversation_now(self) -> str | None:
        """The conversation that the next prompt would join, as of the last read. Most agents do not say."""
        return None

    def empty_for(self, screen: Screen) -> float:
        """For how long its composer has been seen empty. Kept up only until its first prompt."""
        is_empty = self.composer(screen).state is ComposerState.EMPTY
        self.empty_since = (self.empty_since or time.time()) if is_empty else None
        return time.time() - self.empty_since if self.empty_since else 0

    def parse_each(self, records: Iterable[_Raw], parse: Callable[[_Raw], list[_Parsed]]) -> list[_Parsed]:
        """One record in an unknown format gives a warning, and does not hide the records after it."""
        found = []
        for record in records:
            try:
                found += parse(record)
            except files.READ_ERRORS as error:
                self.cannot_read(error)
        return found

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
            if start < 0 or end - start - len(row) > _MOST_UNDRAWN:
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

    def _with_true_ends(self, look: Callable[[], Screen]) -> list[Record]:
        """The new records, with at most one end for each turn."""
        was_idle = False
        with suppress(TmuxError, OSError):  # The look comes first, so that no text can follow the end unread.
            was_idle = bool(self.ending) and self.composer(look()).state in (ComposerState.EMPTY, ComposerState.DRAFT)
        found: list[Record] = []
        for record in self.records(look):
            if self.ending and record.kind is Kind.PROMPT:
                found.append(self.ending)
            self.ending = None
            if record.kind in ENDS and not self.records_ends:
                self.ending = record
            elif record.kind is not Kind.TURN_END or self.in_turn:  # A compaction ends as a turn does.
                found.append(record)
                self.in_turn = record.kind not in ENDS
            was_idle = False
        if self.ending and was_idle:
            found, self.ending, self.in_turn = [self.ending], None, False
        return found

    def _notice_silence(self, look: Callable[[], Screen], prompts: int) -> None:
        """A transcript that has moved or changed raises no error. Until a reply is read, watch for that."""
        self.prompts += prompts
        if not self.prompts and time.time() - self.looked > 0.3:
            self.looked = time.time()
            self.empty_for(screen := look())
            if self.composer(screen).state is _STATES_OF_A_TURN[len(self.states_seen)]:
                self.states_seen.append(_STATES_OF_A_TURN[len(self.states_seen)])
        if self.states_seen == _STATES_OF_A_TURN or self.prompts > 2:
            self.states_seen, self.prompts = [], 0
            self.warning = f"{self.name} has been working, but no reply was found in its transcript"


_MOST_UNDRAWN = 60  # A row of a paste may lack this many characters at its end.
# Start-up can look busy, and a transcript can be written a moment after the screen is.
_STATES_OF_A_TURN = [ComposerState.EMPTY, ComposerState.BUSY, ComposerState.EMPTY, ComposerState.EMPTY]
