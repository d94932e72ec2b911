"""Follows what a prompt draws, and tells prompts from questions."""

import re
from enum import Enum, auto

from tamq_hooks.protocol.address import is_routable
from tamq_hooks.vt.canvas import Canvas, Line

SIGN = "[$#%>❯➜λ»›→]"  # A prompt usually ends with one of these.
_WORD_START = rf"(?i)(?:^|(?<=\s|{SIGN}))"
_QUESTION = (
    r"(?i)\by(?:es)?\)?\W{0,2}[/|,]\W{0,2}n(?:\)?o)?\b|\?\s*(?:[\[(].*[\])])?[\s:>]*$"
    r"|\b(?:password|passphrase|passcode|pin|token|choice|choose|select|confirm)\b.*[:>]\s*$"
    r"|\bpress (?:enter|return|any)"
)
_MENU = r"(?i)^[\s│┃|]*(?:[❯›>●*▶→]\s*(?:\d[.)]\s|(?:yes|no|allow|ok)\b)|\d[.)]\s+(?:yes|no|allow)\b)"
_MOST_DRAWN = 128 * 1024
_MOST_PLAIN_ROWS = 6  # No prompt has more rows than this.


class Source(Enum):
    """How a prompt is known, which also says how it ends."""

    HOOK = auto()  # The hook marks its start and its end.
    DASH = auto()  # OwnWrites in PS1 say where it begins, and the next newline ends it.
    PASTE_MODE = auto()  # A line editor turns bracketed paste on for as long as it prompts.
    FISH = auto()  # fish 4 turns that off amid a line, and prints marks of its own.
    SILENCE = auto()  # A local shell was seen waiting for input, and the next newline ends it.


class Prompt:
    """One prompt, from its first row on. Mail is printed above it, where the shell's next redraw does not reach."""

    def __init__(self, source: Source, drawing: bytes = b"") -> None:
        self.source, self.drawing = source, drawing
        self.is_drawn = source is not Source.DASH
        self.is_continuation = False  # dash wants more lines of a quotation or a here-document.
        self.plain_rows = 0
        self.changed_at = 0.0  # when it began or was left, until it is known to be drawn whole
        self.is_over = False  # The hook has taken its line, and another prompt will follow.

    @property
    def has_editor(self) -> bool:
        return self.source not in (Source.DASH, Source.SILENCE)

    def drew(self, data: bytes) -> None:
        self.drawing += data
        if len(self.drawing) > _MOST_DRAWN or self.plain_rows > _MOST_PLAIN_ROWS:
            # A job is printing. The shell knows nothing of those rows, and may wipe as many as its prompt has.
            self.drawing, self.plain_rows = b"\n" * _MOST_PLAIN_ROWS, 0


def line_at_cursor(drawing: bytes, width: int) -> Line:
    canvas = Canvas(width).draw(drawing)
    return canvas.line_from(canvas.starts()[0])


def address_at_cursor(drawing: bytes, width: int) -> tuple[str, str] | None:
    """What stands before an address in the line that is being edited, and the line from that address on."""
    canvas = Canvas(width).draw(drawing)
    return next(filter(None, (split_at_address(canvas.line_from(top).text) for top in canvas.starts()[::-1])), None)


def split_at_address(text: str) -> tuple[str, str] | None:
    for keyword in re.finditer(rf"{_WORD_START}(?:to|cmd):", text.partition("\n")[0]):
        if is_routable(text[keyword.start() :]):
            return text[: keyword.start()], text[keyword.start() :]
    return None


def may_become_address(line: Line) -> bool:
    """Whether the line could turn out to start with an address, once the rest of it has been drawn."""
    drawn = line.text.ljust(line.cursor)[: line.cursor]
    begun = re.search(rf"{_WORD_START}(?:t|to|to:[^:]*|c|cm|cmd|)$", drawn)
    return bool(begun and not has_command(drawn[: begun.start()]))


def is_prompt(text: str) -> bool:
    """Whether this looks like a prompt and nothing more."""
    return not text.strip() or (bool(re.search(rf"(?:{SIGN}|[:\])])\s*$", text)) and not has_command(text))


def has_command(text: str) -> bool:
    """Whether words follow the last sign that ends a prompt. An arrow may also start one."""
    return bool(after_prompt(re.sub("[➜λ→]", "", text)).strip()) and not re.search(rf"{SIGN}\s*$", text)


def after_prompt(line: str) -> str:
    return found[1] if (found := re.search(rf"{SIGN} +(.*)", line, re.DOTALL)) else ""


def is_question(text: str) -> bool:
    return "From:" not in text and bool(re.search(_QUESTION, text[-300:]))


def is_menu(row: str) -> bool:
    return bool(re.match(_MENU, row))
