"""All that a watcher must still know after it is killed and started again on the same pipe."""

import os
import re
import time

from tamq_hooks.agents.common.agent import Agent
from tamq_hooks.mail.accept import Draft
from tamq_hooks.mail.budget import LineBudget
from tamq_hooks.system.own_writes import OwnWrites
from tamq_hooks.vt.stream import Stream
from tamq_hooks.vt.typeahead import Typeahead
from tamq_hooks.watcher.conversation import Conversation


class ReadingState:
    """What is known of the output as far as it has been read, which may be some way behind the pane."""

    def __init__(self) -> None:
        self.commands = ("", "")  # the command line that a marked shell runs, and one that was read off a prompt in it
        self.worker = 0  # the pid of a program that prints alone, though its command line also holds a viewer
        self.at_prompt = False
        self.is_plain = False  # Since the command began, nothing has set a mode of the terminal.
        self.is_muted = False  # An agent or a pager is in front, or what it printed has yet to go by.
        self.first_line = ""  # of the open block
        self.began_at_prompt = False
        self.is_dropping = False  # The open block is a viewer's, or an echo.
        self.guards_block = False  # The next Enter is held, so that its echo cannot close the block.
        self.has_explained_viewers = False


class FailedTurns:
    """An agent's failures since its last turn that worked."""

    def __init__(self) -> None:
        self.count = 0
        self.warning: str | None = None
        self.retry_at = 0.0  # No prompt is given before this time.
        self.mail: dict[str, str] = {}  # This names the message that began the running turn, as the ledger does.
        self.has_called_tool = False


class SavedState:
    def __init__(self, max_bytes: int) -> None:
        self.since = time.time()
        self.stream = Stream(max_bytes)
        self.own_writes = OwnWrites()
        self.unfed = b""  # This output is kept from the stream while TAMQ looks for its own echo in it.
        self.echo: bytes | re.Pattern[bytes] | None = None  # This is the echo that it looks for.
        self.echo_step: str | None = None  # The delivery's progress says this once the input for that echo is typed.
        self.agent: Agent | None = None
        self.agent_seen = self.since  # when an agent was last in front
        self.conversation = Conversation()
        self.failed_turns = FailedTurns()
        self.reading = ReadingState()
        self.typeahead = Typeahead()
        self.budget = LineBudget()
        self.unsent: list[Draft | str] = []  # messages and `Cmd:` commands, read but not yet known to be done
        self.fed_fetches = 0  # how often tmux has handed over fed keys
        self.holds_recorded: set[tuple[str, str]] = set()  # (message id, reason), since the last delivery
        self.notices: list[str] = []  # for the operator
        self.agent_notes: list[str] = []  # for the agent, in trigger mode
        self._keys = os.urandom(6).hex()
        self._drafts = 0

    def next_key(self) -> str:
        self._drafts += 1
        return f"{self._keys}-{self._drafts}"
