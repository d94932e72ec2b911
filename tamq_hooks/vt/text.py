"""The text in one line of terminal output."""

import re
from binascii import crc32

# A whole escape sequence: CSI, a string (OSC, DCS, APC, a title), or a short one.
ESCAPE = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]P_^Xk][^\x07\x1b]*(?:\x07|\x1b\\)?|[ -/]*[0-~]?)"
STYLE = re.compile(rb"\x1b(?:\[[0-9;:]*m|\(B)")

_ESCAPE = re.compile(ESCAPE)
_RESTART = re.compile(r"\x1b\[[01]?G")
_FORWARD = re.compile(r"\x1b\[(\d{0,2})C")
_ERASE = re.compile(r"\r\x1b\[0?K|\x1b\[2K")
_CONTROL = re.compile(r"[\x00-\x07\x0a-\x0c\x0e-\x1f\x7f]")


def unstyled(data: bytes) -> bytes:
    return (STYLE.sub(b"", data) if b"\x1b" in data else data).replace(b"\x0f", b"")


def fingerprint(text: str) -> int:
    """White space does not count, since the same text may be wrapped anew."""
    letters = "".join(text.split()).encode()
    return len(letters) << 32 | crc32(letters)


def line_text(raw: bytes) -> str:
    """What a line says in the end: without colours, and without what was written over or rubbed out."""
    text = unstyled(raw).decode(errors="replace").rstrip("\r")
    if text.isprintable():
        return text
    text = _ERASE.split(_RESTART.sub("\r", text))[-1]
    text = _FORWARD.sub(lambda move: " " * int(move[1] or 1), text)
    text = _CONTROL.sub("", _ESCAPE.sub("", text)).rstrip("\r").rpartition("\r")[2]
    if "\b" not in text:
        return text
    kept: list[str] = []
    for char in text:
        if char != "\b":
            kept.append(char)
        elif kept:
            kept.pop()
    return "".join(kept)
