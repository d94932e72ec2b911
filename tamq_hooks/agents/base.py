"""What TAMQ needs to know about a coding agent. Each agent's module fills this in."""

import re
from collections.abc import Callable
from enum import Enum
from typing import ClassVar, NamedTuple

from tamq_hooks.terminal.process import Process
from tamq_hooks.terminal.screen import Screen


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


class Agent:
    """One running agent. It is pickled with its watcher's state, so it keeps no file open."""

    name: ClassVar[str]
    submit_key: ClassVar[bytes] = b"\r"
    settle: ClassVar[float] = 0.2  # seconds from seeing a paste on screen to submitting it

    def __init__(self, process: Process, since: float) -> None:
        self.process = process
        self.since = since  # records older than this belong to the past, and send nothing
        self.warning: str | None = None  # shown by `tamq status` while replies cannot be read

    @classmethod
    def runs_as(cls, process: Process) -> bool:
        """Whether this foreground process is the agent's interactive program."""
        raise NotImplementedError

    def read(self, look: Callable[[], Screen]) -> list[Record]:
        """This pane's records that are new since the last call, in order. `look` costs a tmux call."""
        raise NotImplementedError

    def composer(self, screen: Screen) -> Composer:
        raise NotImplementedError

    def shows_paste(self, composer: Composer, text: str) -> bool:
        """Whether a draft is the pasted `text`, whole and with nothing typed around it."""
        raise NotImplementedError

    def escape(self, text: str) -> str:
        """The smallest visible change that keeps `text` from attaching a file or running anything."""
        return re.sub(r"(?<![\w\\])@(?=\S)", r"\\@", text)
