"""Keeps a line that was typed ahead from being sent twice, once as its echo and once by the shell's hook.

What may be such an echo waits here until the shell has read all its input. If the hook has not claimed it by then,
it was a worker's block, or a line that a program read.
"""

from itertools import takewhile
from typing import NamedTuple

from tamq_hooks.protocol.blocks import Block
from tamq_hooks.vt.events import Entered


class Doubt(NamedTuple):
    event: Block | Entered
    start: str  # how the typed line would begin, without spaces; empty if this only keeps its place in the order
    may_be_unread: bool  # If false, the event is an echo only if the hook's mark is already on its way.


class Typeahead:
    def __init__(self) -> None:
        self.doubts: list[Doubt] = []
        self.sent: list[str] = []  # lines sent from here that a shell which reads ahead may still hand over

    @property
    def holds_block(self) -> bool:
        return any(isinstance(doubt.event, Block) for doubt in self.doubts)

    def add(self, event: Block | Entered, start: str, may_be_unread: bool = True) -> None:
        self.doubts.append(Doubt(event, _letters(start), may_be_unread))

    def claim(self, line: str) -> None:
        """The hook has this line. Its echo may lack its end, or have run into output."""
        letters = _letters(line.partition("\n")[0])
        alike = [d for d in self.doubts if d.start and (letters.startswith(d.start) or d.start.startswith(letters))]
        if alike:
            self.doubts.remove(max(alike, key=lambda doubt: doubt.start == letters))

    def was_sent(self, line: str) -> bool:
        """Each line that was sent from here accounts for one that the hook hands over."""
        if is_sent := line.strip() in self.sent:
            self.sent.remove(line.strip())
        return is_sent

    def release_read(self) -> list[Block | Entered]:
        """All marks have come, and the shell is not at its prompt. So what is not unread input is no echo."""
        released = list(takewhile(lambda doubt: not doubt.may_be_unread, self.doubts))
        del self.doubts[: len(released)]
        return [doubt.event for doubt in released]

    def release(self, unread: int = 0, edited: str = "") -> list[Block | Entered]:
        """What is no longer in doubt, given how many bytes of input are unread and what the shell's editor holds."""
        released, waiting, edited = [], list[Doubt](), _letters(edited)
        for doubt in self.doubts:
            is_behind = any(type(other.event) is type(doubt.event) for other in waiting)
            if is_behind or (doubt.may_be_unread and len(doubt.start) <= unread):
                waiting.append(doubt)
            elif not (doubt.start and doubt.start in edited):
                released.append(doubt.event)
        self.doubts = waiting
        return released


def _letters(line: str) -> str:
    letters = "".join(line.split())[:500]
    return letters[:3].lower() + letters[3:]
