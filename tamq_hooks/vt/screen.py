"""A pane's visible screen at one moment."""

import re
from typing import NamedTuple

from tamq_hooks.vt.text import ESCAPE

_ESCAPE = re.compile(rf"({ESCAPE}|[\x0e\x0f])")  # tmux puts the last two around line-drawing characters.
_COLOUR = re.compile(r"\b[345]8;(?:5;\d+|2;\d+;\d+;\d+)")


def comparable(text: str) -> str:
    """Without spacing, tabs drawn as ^I, and the joiners, marks and emoji that terminals disagree about."""
    return re.sub(r"\^I|[^\w!-~]+", "", text)


class Screen(NamedTuple):
    styled: str  # `capture-pane -p -e` prints this. A style carries over from row to row.
    cursor_x: int
    cursor_y: int
    cursor_visible: bool
    title: str
    width: int

    def rows(self) -> list[str]:
        """Each row's text, without styles."""
        return [row.rstrip(" ") for row in _ESCAPE.sub("", self.styled).split("\n")]

    def typed_rows(self) -> list[str]:
        """The rows with placeholders and suggestions blanked out.

        Those are dim text, together with an inverse letter right before it: a drawn cursor.
        """
        parts: list[str] = []
        dim = inverse = under_cursor = False
        for position, piece in enumerate(_ESCAPE.split(self.styled)):
            if position % 2 == 0 and piece:
                if dim and under_cursor:
                    parts[-1] = " "
                parts.append(re.sub(r"[^\n]", " ", piece) if dim else piece)
                under_cursor = inverse and len(piece) == 1 and piece != "\n"
            elif piece.startswith("\x1b[") and piece.endswith("m"):
                for code in _COLOUR.sub("colour", piece[2:-1]).split(";"):
                    dim = code == "2" or (dim and code not in ("", "0", "22"))
                    inverse = code == "7" or (inverse and code not in ("", "0", "27"))
        return [row.rstrip(" ") for row in "".join(parts).split("\n")]
