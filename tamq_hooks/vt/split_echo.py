"""Takes an echo out of a pane's output when the program printed in the very middle of it."""

import re
from itertools import islice

_MOST_PARTS = 5
_TELLING = 16  # So many bytes will not match by chance. A shorter part counts only at the start of a line.
_MOST_TRIED = 40

Spans = list[tuple[int, int]]


def without_split(output: bytes, echo: bytes) -> bytes | None:
    """The output without the fewest parts that make up the echo, or None if it does not hold them all."""
    # A program's write nearly always ends a line, so parts that start one are the likeliest.
    spans = _search(output, echo, mid_line=False) or _search(output, echo, mid_line=True)
    return _without(output, spans) if spans else None


def _search(output: bytes, echo: bytes, mid_line: bool) -> Spans:
    reached: dict[int, Spans] = {0: []}  # for each length of echo found so far, the earliest way to find it
    for _ in range(_MOST_PARTS):
        before, reached = reached, {}
        for length in sorted(before, reverse=True)[:_MOST_TRIED]:
            spans = before[length]
            for start, end in _parts(output, spans[-1][1] if spans else 0, echo[length:], mid_line):
                known = reached.get(length + end - start)
                if not known or end < known[-1][1]:
                    reached[length + end - start] = [*spans, (start, end)]
        if len(echo) in reached:
            return reached[len(echo)]
    return []


def _parts(output: bytes, position: int, rest: bytes, mid_line: bool) -> Spans:
    starts = b"^" + re.escape(rest[:1])
    if mid_line and len(rest) >= _TELLING:
        starts += b"|" + re.escape(rest[:_TELLING])
    found = (match.start() for match in islice(re.compile(starts, re.M).finditer(output, position), 20 * _MOST_TRIED))
    longest = ((at, at + _shared(output[at : at + len(rest)], rest)) for at in found)
    # The last few bytes may be the program's, and match by chance.
    return [(start, end - less) for start, end in longest for less in range(min(end - start, 4))]


def _shared(first: bytes, second: bytes) -> int:
    return next((at for at, byte in enumerate(first) if byte != second[at]), len(first))


def _without(output: bytes, spans: Spans) -> bytes:
    for index in reversed(range(1, len(spans))):
        (start, end), (next_start, next_end) = spans[index - 1 : index + 1]
        # If what the program printed begins as the echo goes on, the first part has taken too much.
        while end > start and output[end - 1] == output[next_start - 1]:
            end, next_start = end - 1, next_start - 1
        spans[index - 1] = start, end
        output = output[:next_start] + output[next_end:]
    return output[: spans[0][0]] + output[spans[0][1] :]
