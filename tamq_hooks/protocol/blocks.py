"""Collects a worker's lines into blocks: an address, more lines, and a reason to close."""

import re
from enum import StrEnum
from typing import NamedTuple

from tamq_hooks.protocol.address import LONGEST_ADDRESS, addressed, commanded

_FENCE = re.compile(r"( *+)(`{3,}+(?=[^`]*$)|~{3,}+(?=[^~]*$))")
_FENCE_AFTER_COLON = re.compile(r": *(`{3,})[\w+-]* *$")
# The marker must be all that follows the address, since `To:b: run cat <<EOF` is a message about a shell.
_MARKER = re.compile(r"""(?:[^:]|:(?!\s)){1,256}: *<< ?(['"]?)(?P<word>\w[\w-]{0,63})\1\s*$""")


class Close(StrEnum):
    EMPTY_LINE = "empty_line"
    NEW_ADDRESS = "new_address"
    WORKER_EXIT = "worker_exit"
    TURN_END = "turn_end"
    END_MARKER = "end_marker"
    TOO_LONG = "too_long"


class Opened(NamedTuple):
    first_line: str  # what follows `To:`


class Block(NamedTuple):
    text: str  # what follows `To:`; only as much as it takes to see that it is over a limit
    closed_by: Close
    unclosed: str = ""  # the fence or marker whose closing line never came
    lines_left: int = 0  # In an agent's reply, this many lines came after it and went to nobody.


class InertCommand(NamedTuple):
    """A worker printed a `Cmd:` line."""


class NearMiss(NamedTuple):
    """A line looks like an address and sends nothing. If it names a real repo, the pane is told why."""

    text: str  # what follows `To:`
    why: str
    seems_meant: bool = False  # An agent probably wrote it to be sent, and not as an example.


BlockEvent = Opened | Block | InertCommand | NearMiss


class Collector:
    """Reads a pane's output. That is not Markdown: its indents are YAML's, and its tildes underline titles."""

    fence_signs = "`"

    def __init__(self, max_bytes: int) -> None:
        self.max_bytes = max_bytes
        self.lines: list[str] = []
        self.fence = ""
        self.marker = ""  # the word of a `<<END` whose closing line has not come
        self._fence_indent = 0
        self._size = 0

    @property
    def longest_text(self) -> int:
        return self.max_bytes + 2 * LONGEST_ADDRESS

    @property
    def text(self) -> str:
        """The open block so far."""
        if self.marker and self.lines:
            return "\n".join([self.lines[0].rpartition("<<")[0].rstrip(), *self.lines[1:]])
        return "\n".join(self.lines)

    def add(self, line: str) -> list[BlockEvent]:
        if self.marker:
            return self.close(Close.END_MARKER) if line.rstrip() == self.marker else self._keep(line)
        if self.fence:
            mark, indent = line.strip(), len(line) - len(line.lstrip(" "))
            if mark.startswith(self.fence) and not mark.strip(self.fence[0]) and indent < self._fence_indent + 4:
                self.fence = ""
            return self._keep(line)
        if not line.strip():
            return self._empty_line(line)
        # A fence in a list is indented. Outside a block, what it holds is too deep to be an address anyway.
        if (fence := _FENCE.match(line)) and fence[2][0] in self.fence_signs and (self.lines or len(fence[1]) < 4):
            self.fence, self._fence_indent = fence[2], len(fence[1]) if len(fence[1]) > 3 else 0
            return self._keep(line)
        if (first := self._address(line)) is not None:
            return self._open(first)
        return self._other_line(line)

    def close(self, reason: Close) -> list[BlockEvent]:
        unclosed = "" if reason is Close.END_MARKER else self.marker or self.fence
        blocks: list[BlockEvent] = [Block(self.text, reason, unclosed)] if self.lines else []
        self.discard()
        return blocks

    def discard(self) -> None:
        self.lines, self.fence, self.marker = [], "", ""

    def _address(self, line: str) -> str | None:
        return None if line[0] == " " else addressed(line)

    def _empty_line(self, line: str) -> list[BlockEvent]:
        return self.close(Close.EMPTY_LINE)

    def _other_line(self, line: str) -> list[BlockEvent]:
        if self.lines:
            return self._keep(line)
        if line[0] != " ":
            return [] if commanded(line) is None else [InertCommand()]
        text = addressed(line.lstrip(" "))
        return [] if text is None else [NearMiss(text, "an address must start in the first column")]

    def _open(self, first: str) -> list[BlockEvent]:
        events = [*self.close(Close.NEW_ADDRESS), Opened(first)]
        self.lines, self._size = [first], len(first)
        if "<<" in first and (marker := _MARKER.match(first)):
            self.marker, self._size = marker["word"], 0
        elif "```" in first and (fence := _FENCE_AFTER_COLON.search(first)):
            self.fence, self._fence_indent = fence[1], 0
        return events

    def _keep(self, line: str) -> list[BlockEvent]:
        if not self.lines:
            return []
        if self._size <= self.longest_text:
            self.lines.append(line)
            self._size += len(line) + 1
        elif self.fence or self.marker:
            # Its end may never come, so it is handed over now, to be refused. The rest of it stays a quotation.
            block, self.lines = Block(self.text, Close.TOO_LONG), []
            return [block]
        return []
