"""The ledger: one JSON event a line, appended under the store's lock."""

import json
import os
from collections.abc import Iterable, Iterator
from typing import Any

from tamq_hooks.protocol.message import State, restore
from tamq_hooks.store import files

Event = dict[str, Any]

EVENTS = (
    "message.accepted",
    "message.rejected",
    "message.acknowledged",
    "message.confirmed",
    "message.retried",
    "message.purged",
    "block.started",
    "block.closed",
    "command.applied",
    "command.refused",
    "limit.blocked",
    "refusals.omitted",
    "endpoint.started",
    "endpoint.changed",
    "endpoint.stopped",
    "delivery.held",
    "delivery.attempted",
    "delivery.completed",
    "delivery.unconfirmed",
    "delivery.failed",
    "turn.failed",
    "spool.damaged",
)

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def line_for(event: Event) -> bytes:
    return _encode(event).encode(errors="replace") + b"\n"


def mend_tail(fd: int) -> tuple[int, int]:
    """Drop a last line that a crash tore. Returns the ledger's size and its last event's `seq`."""
    size = end = os.fstat(fd).st_size
    step = 32
    while end and b"\n" not in (tail := os.pread(fd, min(step, end), max(end - step, 0))):
        end, step = max(end - step, 0), 65536
    if end:
        end -= len(tail) - tail.rindex(b"\n") - 1
    if end < size:
        os.ftruncate(fd, end)
    return end, _seq_of(os.pread(fd, min(32, end), max(end - 32, 0)))


def _seq_of(line: bytes) -> int:
    """`seq` ends every line, so there is no need to read a long body to get at it. 0 if the line is damaged."""
    seq = line[-32:].partition(b'"seq":')[2].removesuffix(b"}\n")
    return int(seq) if seq.isdigit() else 0


def lines_from(path: str, offset: int) -> Iterator[bytes]:
    """The whole lines from `offset` on."""
    with open(files.create(path, os.O_RDONLY), "rb") as file:
        file.seek(offset)
        yield from (line for line in file if line.endswith(b"\n"))


def parse(line: bytes) -> Event | None:
    """The event, or None if the line is damaged."""
    try:
        event: Event = json.loads(line.decode())
        texts = [event["time"], event["event"], *(event.get(name, "") for name in ("message_id", "from", "to"))]
        numbers = [event.get("attempts", 0), event.get("due", 0)]
        if "state" in event:
            State(event["state"])
            texts += [event["message_id"], event["to"], event.get("reason", "")]
            numbers.append(event["attempts"])
        if event["event"] == "message.accepted":
            message = restore(event, event["body"])
            texts += [message.body, message.created, message.reply_to or "", message.key or "", event["state"]]
            numbers.append(event["order"])
        "".join(texts)  # Joining raises TypeError unless all are text.
        return event if all(0 <= number < 1 << 63 for number in numbers) else None
    except (ValueError, LookupError, TypeError, RecursionError):
        return None


def events_at(path: str, offsets: Iterable[int]) -> Iterator[Event | None]:
    with open(files.create(path, os.O_RDONLY), "rb") as file:
        for offset in offsets:
            file.seek(offset)
            yield parse(file.readline()) or read_again(path, offset)


def read_again(path: str, offset: int) -> Event | None:
    """A line only looks damaged if a purge wrote over it between the two reads that fetched it."""
    return parse(next(lines_from(path, offset), b""))


def lines_holding(path: str, text: str) -> Iterator[bytes]:
    """The lines that hold casefolded `text`, newest first."""
    with open(files.create(path, os.O_RDONLY), "rb") as file:
        end, cut_line = file.seek(0, os.SEEK_END), b""
        while end:
            start = file.seek(max(end - (1 << 20), 0))
            chunk = file.read(end - start) + cut_line
            cut_line, _, chunk = chunk.partition(b"\n") if start else (b"", b"", chunk)
            if text in chunk.decode(errors="replace").casefold():
                lines = reversed(chunk.split(b"\n"))
                yield from (line for line in lines if text in line.decode(errors="replace").casefold())
            end = start


def message_id_in(line: bytes) -> str:
    return line.partition(b'"message_id":"')[2].partition(b'"')[0].decode(errors="replace")


def blank_bodies(path: str, offsets: Iterable[int], message_ids: set[str]) -> None:
    """Write over these messages' bodies, and over damaged lines, which may hold any body.

    Nothing but the body changes in a message's line, so after a crash midway a second go makes it whole.
    """
    with open(path, "r+b") as file:
        for offset in offsets:
            file.seek(offset)
            line = file.readline()
            head, tail = line.partition(b',"body":"')[0], b',"seq":%d}\n' % _seq_of(line)
            blanked = (head + b',"body":""').ljust(len(line) - len(tail)) + tail
            file.seek(offset)
            if message_id_in(head) in message_ids and len(blanked) == len(line) and parse(blanked):
                file.write(blanked)
            elif event := parse(line):
                if event.get("message_id") in message_ids and event.get("body"):  # Another tool reformatted it.
                    file.write(line_for(event | {"body": ""}).rjust(len(line)))
            elif not offset or os.pread(file.fileno(), 1, offset - 1) == b"\n":
                file.write(b"\n".rjust(len(line)))
    files.sync(path)
