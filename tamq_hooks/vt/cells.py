"""How many terminal cells text takes."""

from functools import lru_cache


def char_width(char: str) -> int:
    return 1 if char < "\u0300" else _looked_up(char)


@lru_cache(maxsize=4096)
def _looked_up(char: str) -> int:
    if "\U0001f1e6" <= char <= "\U0001f1ff":  # Two of these letters make one flag, which takes two cells.
        return 1
    from wcwidth import wcwidth  # Its tables are slow to load, and most text never needs them.

    return max(wcwidth(char), 0)


def text_width(text: str) -> int:
    return len(text) if text.isascii() else sum(map(char_width, text))
