"""Collects a worker's lines into blocks: an address, more lines, and a reason to close."""

import re
from enum import StrEnum
from typing import NamedTuple

from tamq_hooks.protocol.address import LONGEST_ADDRESS, addressed, commanded

_FENCE = re.compile(r" {0,3}(?:(`{3,})[^`]*|(~{3,})[^~]*)$")


class Close(StrEnum):
    EMPTY_LINE = "empty_line"
    NEW_ADDRESS = "new_address"
    WORKER_EXIT = "worker_exit"
    TURN_END = "turn_end"


class Opened(NamedTuple):
    first_line: str  # what follows `To:`


class Block(NamedTuple):
    text: str  # what follows `To:`; only as much as it takes to see that it is over a limit
    closed_by: Close


class InertCommand(NamedTuple):
    """A worker printed a `Cmd:` line."""


class NearMiss(NamedTuple):
    """A line looks like an address and sends nothing. If it names a real repo, the pane is told why."""

    text: str  # what follows `To:`
    why: str


BlockEvent = Opened | Block | InertCommand | NearMiss


class Collector:
    """An agent's text is Markdown. A pane's output is not: there, indents are YAML's and tildes underline titles."""

    def __init__(self, max_bytes: int, is_markdown: bool = False) -> None:
        self.max_bytes, self.is_markdown = max_bytes, is_markdown
        self.lines: list[str] = []
        self.fence = ""
        self._size = 0

    @property
    def longest_text(self) -> int:
        return self.max_bytes + 2 * LONGEST_ADDRESS

    def add(self, line: str) -> list[BlockEvent]:
        if not line.strip():
            return self.close(Close.EMPTY_LINE)
        events: list[BlockEvent] = []
        if self._is_quoted(line):
            pass
        elif line[0] == " " and not self.is_markdown:
            if not self.lines and (text := addressed(line.lstrip(" "))) is not None:
                events.append(NearMiss(text, "an address must start in the first column"))
        else:
            if (first := addressed(line)) is not None:
                events = [*self.close(Close.NEW_ADDRESS), Opened(first)]
                self.lines, self._size = [first], len(first)
                return events
            if not self.lines and commanded(line) is not None:
                events.append(InertCommand())
        if self.lines and self._size <= self.longest_text:
            self.lines.append(line)
            self._size += len(line) + 1
        return events

    def close(self, reason: Close) -> list[BlockEvent]:
        lines, self.lines = self.lines, []
        if reason in (Close.WORKER_EXIT, Close.TURN_END):
            self.fence = ""
        return [Block("\n".join(lines), reason)] if lines else []

    def _is_quoted(self, line: str) -> bool:
        if self.fence:
            mark = line.strip()
            if mark.startswith(self.fence) and not mark.strip(self.fence[0]) and not line.startswith("    "):
                self.fence = ""
            return True
        if (match := _FENCE.match(line)) and (match[1] or self.is_markdown):
            self.fence = match[1] or match[2]
        return bool(self.fence)


def blocks_in(text: str, max_bytes: int) -> list[BlockEvent]:
    """The blocks in one whole text of an agent's."""
    collector = Collector(max_bytes, is_markdown=True)
    lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n")
    return [event for line in lines for event in collector.add(line)] + collector.close(Close.TURN_END)
