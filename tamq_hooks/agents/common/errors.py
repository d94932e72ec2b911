"""Words the error that ended a turn."""

import re

_CAUSES = {
    "usage limit": r"\b(429|402)\b|(rate|usage).?limit|quota|billing|credit",
    "login": r"\b40[13]\b|auth|api.?key",
    "server error": r"\b5\d\d\b|server|overloaded|high demand|unavailable|connection",
}
_LONGEST = 160


def describe(code: object, message: str) -> str:
    """One printable line: the kind of error, by the agent's code for it or else its words, and then those words."""
    causes = (cause for text in (str(code), message) for cause, sign in _CAUSES.items() if re.search(sign, text, re.I))
    words = " ".join("".join(char if char.isprintable() else " " for char in message).split())
    return f"{next(causes, 'error')}: {words[:_LONGEST]}{'…' * (len(words) > _LONGEST)}".removesuffix(": ")
