"""Turns a key's name, as an agent's settings write it, into what a terminal sends for it."""

import re

_NAMED = {"enter": "\r", "return": "\r", "tab": "\t", "space": " "}
_MODIFIERS = {"shift": 1, "alt": 2, "meta": 2, "opt": 2, "option": 2, "ctrl": 4, "control": 4, "cmd": 8, "super": 8}


def sequence(binding: str) -> bytes:
    """The bytes of `ctrl+j`, `alt-enter` or a chord of such keys. They are empty if a key is not known."""
    keys = [_key(name) for name in binding.lower().split()]
    return "".join(keys).encode() if all(keys) else b""


def _key(name: str) -> str:
    *held, last = re.split("[+-]", name)
    char = _NAMED.get(last, last)
    if len(char) != 1 or not _MODIFIERS.keys() >= set(held):
        return ""
    bits = sum({_MODIFIERS[modifier] for modifier in held})
    # This is the form of the kitty keyboard protocol, which tells Ctrl-Enter from Enter and Ctrl-J from a new line.
    return f"\x1b[{ord(char)};{bits + 1}u" if bits else char
