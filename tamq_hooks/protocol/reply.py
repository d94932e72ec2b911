"""Reads one whole text of an agent's: the blocks in it, the near misses, and what each block left behind."""

import re
from collections.abc import Callable

from tamq_hooks.protocol.address import LONGEST_ADDRESS, addressed, addressed_in_markdown, commanded
from tamq_hooks.protocol.blocks import Block, BlockEvent, Close, Collector, InertCommand, NearMiss

_KEYWORD = re.compile(r"(?i)(?<![^\W_])to[*_`]*(?::|(?= \S+:))")
_NAME = re.compile(r"[\s*`]*([^\s:*`]+)")
_LIST_OR_QUOTATION = re.compile(r"(?:[\W\d_]|\[[xX]\])*")


def blocks_in(text: str, max_bytes: int, is_known: Callable[[str], bool]) -> list[BlockEvent]:
    """`is_known` is given what follows a `To:`, and says whether its address reaches a repo."""
    reader = _Reader(max_bytes, is_known)
    for line in text.replace("\r\n", "\n").removesuffix("\n").split("\n"):
        reader.read(line)
    events = reader.events + reader.close(Close.TURN_END)
    if reader.has_prose:
        return events
    return [event._replace(seems_meant=True) if isinstance(event, NearMiss) else event for event in events]


class _Reader(Collector):
    fence_signs = "`~"

    def __init__(self, max_bytes: int, is_known: Callable[[str], bool]) -> None:
        super().__init__(max_bytes)
        self.is_known = is_known
        self.events: list[BlockEvent] = []
        self.has_prose = False  # Some text is outside every fence.
        self._takes_rest = False
        self._cut_at: int | None = None  # the place in `events` of a block that an empty line has just closed

    def read(self, line: str) -> None:
        was_fenced, was_in_block = bool(self.fence), bool(self.lines or self.marker)
        self.events += (new := self.add(line))
        self.has_prose |= bool(line.strip()) and not (was_fenced or self.fence)
        if self.lines or was_in_block:
            is_cut = bool(new) and isinstance(new[-1], Block) and new[-1].closed_by is Close.EMPTY_LINE
            self._cut_at = len(self.events) - 1 if is_cut else None
            return
        if was_fenced and (miss := self._near_miss(line)):
            self.events.append(NearMiss(miss.text, "it is in a code block"))
        if self._cut_at is not None and line.strip().strip("-*_="):  # A rule says nothing.
            block = self.events[self._cut_at]
            assert isinstance(block, Block)
            self.events[self._cut_at] = block._replace(lines_left=block.lines_left + 1)

    def close(self, reason: Close) -> list[BlockEvent]:
        # A block that is over the limit must stay so, or its start would be sent for the whole.
        while self._takes_rest and self.lines and not self.lines[-1].strip() and self._size <= self.longest_text:
            self.lines.pop()
        self._takes_rest = False
        return super().close(reason)

    def _address(self, line: str) -> str | None:
        exact, loose = addressed(line), addressed_in_markdown(line)
        if not loose or (exact is not None and (exact == loose[0] or self.is_known(exact))):
            return exact
        text, has_colon = loose
        return text if has_colon or self.is_known(text) else None

    def _empty_line(self, line: str) -> list[BlockEvent]:
        self._takes_rest |= bool(self.lines) and self.lines[-1].rstrip().rstrip("*_").endswith((":", "："))
        if not self._takes_rest:
            return super()._empty_line(line)
        is_empty = len(self.lines) == 1 and not self.lines[0].partition(": ")[2].strip()
        return [] if is_empty else self._keep(line)

    def _other_line(self, line: str) -> list[BlockEvent]:
        if not self.lines and commanded(line) is not None:
            return [InertCommand()]
        miss = self._near_miss(line)
        return [*([miss] if miss else []), *self._keep(line)]

    def _near_miss(self, line: str) -> NearMiss | None:
        if line.startswith(("From:", "tamq: ")):  # The agent is quoting what TAMQ gave it.
            return None
        for keyword in _KEYWORD.finditer(line):
            start, end = keyword.span()
            before, rest = line[max(start - LONGEST_ADDRESS, 0) : start], line[end : end + 2 * LONGEST_ADDRESS]
            starts_line = bool(_LIST_OR_QUOTATION.fullmatch(before))
            whole, is_keyword = re.sub("[*`]", "", rest).lstrip(), keyword[0].endswith(":")
            has_colons = is_keyword and ":" in whole and self.is_known(whole)
            name = _NAME.match(rest) if starts_line or is_keyword else None
            text = whole if has_colons else f"{name[1].rstrip('.,;')}:" if name else ""
            if not has_colons and not (text and self.is_known(text)):
                continue
            if not starts_line:
                return NearMiss(text, "its address is in the middle of a line")
            if before.isspace():
                return NearMiss(text, "it is indented")
            if before.strip("#*_` ") or re.search(r"\* ", before):
                return NearMiss(text, "it is in a list or a quotation", seems_meant=True)
            if has_colons:
                return NearMiss(text, "it is quoted as an example")
            return NearMiss(text, "its address lacks a colon", seems_meant=True)
        return None
