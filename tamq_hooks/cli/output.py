"""Plain output. Nothing printed here is routable, so it is safe in a watched pane."""

import io
import json
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import TextIO

from tamq_hooks.protocol.envelope import note


def use_utf8() -> None:
    """Messages are UTF-8, whatever the locale says."""
    # A closed stream gets a stand-in, so that no file of the store takes its number. Results fail on it.
    for name, mode, flags in (("stdin", "r", os.O_RDONLY), ("stdout", "w", os.O_RDONLY), ("stderr", "w", os.O_WRONLY)):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, flags), mode))
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def tell(text: str) -> None:
    """A remark or an error, apart from a command's result."""
    print(note(text), file=sys.stderr, flush=True)


def warn(text: str) -> None:
    """A remark about work that is done. Being unable to print it must not make the command fail."""
    with suppress(OSError):
        tell(text)


def write_now(text: str) -> None:
    """Returns only once all of the text is written; raises OSError if it cannot be."""
    with _stdout() as stdout:
        stdout.write(text)


def as_json(value: object) -> str:
    # Escaping all but ASCII also escapes the C1 controls, on which a terminal would act.
    return json.dumps(value) + "\n"


def write_array(values: Iterable[object]) -> None:
    """A JSON array with one value a line, written as the values come."""
    with _stdout() as stdout:
        stdout.write("[")
        for number, value in enumerate(values):
            stdout.write((",\n " if number else "") + json.dumps(value))
        stdout.write("]\n")


def _stdout() -> TextIO:
    return open(sys.stdout.fileno(), "w", encoding="utf-8", errors="backslashreplace", closefd=False)
