"""Keeps the guide between two marks in a file of the user's. All else in the file stays as it is, byte for byte."""

import os
import re

from tamq_hooks.errors import TamqError
from tamq_hooks.store import files

BEGIN = "<!-- tamq guide: begin -->"
END = "<!-- tamq guide: end -->"
_BOM = b"\xef\xbb\xbf"
_MARK = re.compile(rb"<!-- *tamq guide: *(\w*) *(-->)?")


def is_in(content: bytes) -> bool:
    return _MARK.search(content) is not None


def keep(path: str, text: str) -> bool:
    """Make the section hold `text`. Returns whether the file changed."""
    # In place, since a new file would lose the old one's links, owner and mode.
    with open(os.open(path, os.O_RDWR | os.O_CREAT, 0o666), "r+b", buffering=0) as file:
        old = file.read()
        new = _with_section(old, text, path)
        if new != old:
            _overwrite(file.fileno(), len(old), new)
    return new != old


def _with_section(old: bytes, text: str, path: str) -> bytes:
    if b"\0" in old:
        raise TamqError(f"{path} is not UTF-8 text; convert it, for example with iconv")
    newline = b"\r\n" if old.partition(b"\n")[0].endswith(b"\r") else b"\n"
    section = f"{BEGIN}\n{text}{END}".encode(errors="replace").replace(b"\n", newline)
    marks = list(_MARK.finditer(old))
    if not marks:
        gap = 0 if old in (b"", _BOM) or old.endswith(newline * 2) else 1 if old.endswith(b"\n") else 2
        return old + newline * gap + section + newline
    if [mark.groups() for mark in marks] != [(b"begin", b"-->"), (b"end", b"-->")]:
        lines = ", ".join(str(old.count(b"\n", 0, mark.start()) + 1) for mark in marks)
        raise TamqError(
            f"the guide's marks in {path} are damaged (line {lines}); "
            f"leave one {BEGIN} and then one {END}, or remove the section"
        )
    return old[: marks[0].start()] + section + old[marks[1].end() :]


def _overwrite(fd: int, size: int, content: bytes) -> None:
    # The part past the old end goes first, so that a full disk is met while the old text is still whole.
    try:
        _write_at(fd, size, content[size:])
    except OSError:
        os.ftruncate(fd, size)
        raise
    _write_at(fd, 0, content[:size])
    os.ftruncate(fd, len(content))
    files.sync_fd(fd)


def _write_at(fd: int, offset: int, data: bytes) -> None:
    with open(fd, "wb", closefd=False) as file:
        file.seek(offset)
        file.write(data)
