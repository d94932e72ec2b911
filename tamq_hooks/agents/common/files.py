"""Follows transcript files as they grow."""

import json
import os
import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any, BinaryIO

Json = dict[str, Any]
READ_ERRORS = (OSError, ValueError, LookupError, TypeError, AttributeError)  # A changed format raises these.

LONGEST_LINE = 8 << 20  # A longer line holds images or a tool's output, and is passed over a piece at a time.
_PIECE = 1 << 16

# Inside a JSON string the quotes would be escaped, so this matches keys only.
_STAMP = re.compile(rb'"timestamp": ?"(\d{4}-[\d-]+T[\d:.]+Z)"')


def load(path: str) -> Json:
    """A JSON file, or {} while it is missing or being rewritten."""
    try:
        with open(path, "rb") as file:
            return dict(json.load(file))
    except (FileNotFoundError, ValueError):
        return {}


def names(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except FileNotFoundError:
        return []


def changed(path: str) -> float:
    """When a file was last written, or 0 if it is missing."""
    try:
        return os.stat(path).st_mtime
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return 0


def time_of(record: Json) -> float:
    # Stamps are cut to the millisecond; rounding up keeps a record from seeming older than its cause.
    return datetime.fromisoformat(record["timestamp"]).timestamp() + 0.001


def texts(parts: str | list[Json]) -> list[str]:
    """The texts of a message's content, without its images, reasoning and tool calls."""
    if isinstance(parts, str):
        return [parts]
    return [part["text"] for part in parts if part.get("type", "text").lower() == "text" and "text" in part]


class Tail:
    """Gives each whole line of a file once. It starts near the first line stamped `since` or later."""

    def __init__(self, path: str, since: float) -> None:
        self.path = path
        self.since = since
        self.inode = -1
        self.offset = 0  # The last whole line ends here.
        self.size = 0
        self.passing = False  # The rest of an overlong line is being passed over.

    def lines(self) -> Iterator[bytes]:
        try:
            status = os.stat(self.path)
        except FileNotFoundError:
            return
        if (status.st_ino, status.st_size) == (self.inode, self.size):
            return
        with open(self.path, "rb") as file:
            if status.st_ino != self.inode or status.st_size < self.offset:
                self.inode, self.passing = status.st_ino, False
                self.offset = self.start(file, status.st_size)
            file.seek(self.offset)
            while line := file.readline(_PIECE if self.passing else LONGEST_LINE):
                is_whole = line.endswith(b"\n")
                if not (is_whole or self.passing or len(line) == LONGEST_LINE):
                    break
                self.offset += len(line)
                if is_whole and not self.passing:
                    yield line
                self.passing = not is_whole
        self.size = status.st_size

    def start(self, file: BinaryIO, size: int) -> int:
        """Steps back from the end until it meets the past, so a long history costs nothing."""
        back = _PIECE
        while back < size:
            offset = file.seek(size - back)
            piece = file.read(_PIECE)
            # The first stamp in a line is its own; later ones may belong to something older that it quotes.
            stamp = _STAMP.search(piece, piece.find(b"\n")) if b"\n" in piece else None
            if stamp and time_of({"timestamp": stamp[1].decode()}) < self.since:
                return offset + piece.index(b"\n") + 1
            back += max(back // 8, _PIECE)
        return 0
