"""A message as an RFC 5322 file.

The usual headers are for mail readers. TAMQ reads only `X-TAMQ`, which holds JSON, and the body.
The email package is not used because importing it takes longer than all the rest of a send.
"""

import binascii
import json
import time
from contextlib import suppress
from typing import Any

from tamq_hooks.protocol.envelope import visible
from tamq_hooks.protocol.message import Message, restore

_LONGEST_LINE = 998
_BASE64 = b"Content-Transfer-Encoding: base64"
_encode = json.JSONEncoder(separators=(",\n ", ":")).encode
_decode = json.JSONDecoder().raw_decode


def encode(message: Message) -> bytes:
    body = message.body.encode()
    record = {"message_id": message.id, "from": message.sender, "to": message.to, **message.details()}
    record["crc32"] = binascii.crc32(body)
    plain = b"\r" not in body and b"\0" not in body and max(map(len, body.split(b"\n"))) <= _LONGEST_LINE
    headers = [
        f"From: {_mailbox(message.sender)}",
        f"To: {_mailbox(message.to)}",
        f"Subject: {_words(message.body[:60].splitlines()[0])}",
        f"Date: {_date(message.created)}",
        f"Message-ID: <{message.id}@tamq>",
        *([f"In-Reply-To: <{message.reply_to}@tamq>"] if message.reply_to else []),
        "MIME-Version: 1.0",
        "Content-Type: text/plain; charset=utf-8",
        "Content-Transfer-Encoding: 8bit" if plain else _BASE64.decode(),
        "X-TAMQ: " + _encode(record),
    ]
    if not plain:
        body = b"".join(binascii.b2a_base64(body[start : start + 57]) for start in range(0, len(body), 57))
    return "\n".join(headers).encode() + b"\n\n" + body


def decode(data: bytes) -> Message:
    """Raises ValueError if the file is damaged or not TAMQ's."""
    head, _, body = data.partition(b"\n\n")
    try:
        record = _record_in(head)
        if _BASE64 in head.split(b"\n"):
            body = binascii.a2b_base64(body)
        if binascii.crc32(body) != record["crc32"]:
            raise ValueError("its body is not as it was written")
        return restore(record, body.decode())
    except (KeyError, TypeError, json.JSONDecodeError) as error:
        raise ValueError("its X-TAMQ header is missing or incomplete") from error


def id_in(data: bytes) -> str:
    """The id in a file's Message-ID header, however damaged the rest is."""
    return data.partition(b"\nMessage-ID: <")[2].partition(b"@")[0].decode(errors="replace")


def key_in(data: bytes) -> tuple[str, str, str] | None:
    """The two ends and the key of a file whose body may be cut short."""
    with suppress(ValueError, KeyError, TypeError):
        record = _record_in(data.partition(b"\n\n")[0])
        return str(record["from"]), str(record["to"]), str(record["key"])
    return None


def _record_in(head: bytes) -> Any:
    return _decode(head.partition(b"\nX-TAMQ: ")[2].decode())[0]


def _mailbox(slug: str) -> str:
    if slug.isascii() and slug.replace("-", "").replace("_", "").isalnum():
        return f"{slug}@tamq"
    return f"{_words(slug, always=True)} <repo@tamq>"


def _words(text: str, always: bool = False) -> str:
    """Header text: as it is where that is safe, else as RFC 2047 encoded words."""
    text = visible(text)
    if text.isascii() and "=?" not in text and not always:
        return text
    pieces = (text[start : start + 11].encode() for start in range(0, len(text), 11))
    return "\n ".join(f"=?utf-8?b?{binascii.b2a_base64(piece, newline=False).decode()}?=" for piece in pieces)


def _date(created: str) -> str:
    # Python leaves LC_TIME alone, so the month's name is English.
    month = time.strftime("%b", (2000, int(created[5:7]), 1, 0, 0, 0, 0, 1, 0))
    return f"{created[8:10]} {month} {created[:4]} {created[11:19]} +0000"
