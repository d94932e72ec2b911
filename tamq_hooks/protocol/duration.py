"""Lengths of time as people write them."""

import re

_UNITS = {"": 1, "ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400, "w": 604800}
_LONGEST = 100 * 365 * 86400


def seconds(text: str) -> float:
    match = re.fullmatch(r"\s*([0-9]+\.?[0-9]*|\.[0-9]+) ?([a-z]*)\s*", text)
    if not match or match[2] not in _UNITS or (value := float(match[1]) * _UNITS[match[2]]) > _LONGEST:
        raise ValueError(f"'{text}' is not a length of time; write it like 90, 45s, 10m, 2h or 30d")
    return value
