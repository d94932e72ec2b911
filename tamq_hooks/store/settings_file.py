"""Parses and checks config.yaml."""

import re
from typing import Any

import yaml

from tamq_hooks.errors import TamqError
from tamq_hooks.protocol import duration
from tamq_hooks.protocol.address import unknown
from tamq_hooks.protocol.message import Mode, Policy

LARGEST_FILE = 65536
LARGEST_MESSAGE = 1 << 20  # A watcher's checkpoint has room for a message of this size.


def parse(data: bytes, path: str, defaults: dict[str, Any]) -> dict[str, Any]:
    """The values that the file sets. The error lists everything that is wrong with it."""
    if len(data) > LARGEST_FILE:
        raise TamqError(f"{path} is larger than {LARGEST_FILE} bytes, so it cannot be TAMQ's settings")
    try:
        # Nodes keep their line numbers, and values stay text: YAML's own typing reads 010 as 8.
        # Lines copied from a web page may hold no-break spaces.
        document = yaml.compose(data.replace("\N{NO-BREAK SPACE}".encode(), b"  "), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        cause = " ".join(re.sub(r'in "<byte string>", |\n {4}.*', "", str(error)).split())
        raise TamqError(
            f"{path} is not valid YAML ({cause}); write `key: value` lines in UTF-8, without tabs"
        ) from None
    if document is None or document.value == "":
        return {}
    if not isinstance(document, yaml.MappingNode):
        raise TamqError(f"{path} must hold `key: value` lines, with a space after each colon, like `max_lines: 400`")
    values: dict[str, Any] = {}
    problems = []
    for key, node in document.value:
        name = key.value.strip() if isinstance(key.value, str) else "?"
        try:
            if name not in defaults:
                raise unknown("setting", name, defaults, f"The settings are {', '.join(defaults)}")
            if name in values:
                raise ValueError(f"{name} is set twice; keep one")
            if not isinstance(node.value, str):
                raise ValueError(f"{name} takes one value, not a list or a table")
            values[name] = _value(name, node.value.strip(), defaults[name])
        except (TamqError, ValueError) as error:
            problems.append(f"line {key.start_mark.line + 1}: {error}")
    if problems:
        raise TamqError(f"{path}, {'; '.join(problems)}")
    return values


def _value(name: str, text: str, default: Any) -> Any:
    if isinstance(default, Mode | Policy):
        if text.lower() not in list(type(default)):
            raise ValueError(f"{name} must be one of {', '.join(type(default))}, not '{text}'")
        return text.lower()
    if isinstance(default, bool):
        if text.lower() not in ("true", "false"):
            raise ValueError(f"{name} must be true or false, not '{text}'")
        return text.lower() == "true"
    if isinstance(default, float):
        try:
            seconds = duration.seconds(text)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
        if seconds == 0 and name == "ack_timeout":
            raise ValueError(f"{name} must be more than 0")
        return seconds
    if not re.fullmatch(r"[0-9]{1,15}(_[0-9]{3})*", text) or int(text) == 0:
        raise ValueError(f"{name} must be a whole number above 0 in plain digits, like {default}, not '{text}'")
    if name == "max_bytes" and int(text) > LARGEST_MESSAGE:
        raise ValueError(f"{name} can be at most {LARGEST_MESSAGE}")
    return int(text)
