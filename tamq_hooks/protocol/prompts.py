"""Tells prompts from what is typed at them, and from questions."""

import re
from typing import NamedTuple

from tamq_hooks.protocol.address import is_routable
from tamq_hooks.protocol.canvas import Canvas, Line

SIGNS = "$#%>❯➜λ»›→"  # what a prompt ends with
_SIGNS = f"[{SIGNS}]"
_KEYWORD = re.compile(rf"(?:^|(?<=\s)|(?<={_SIGNS}))(?:to|cmd):", re.IGNORECASE)
_ADDRESS_BEGUN = rf"(?i)(?:^|(?<=\s|{_SIGNS}))(?:t|to|to:[^:]*|c|cm|cmd|)$"
_QUESTION = (
    r"(?i)\by(?:es)?\)?\W{0,2}[/|,]\W{0,2}n(?:\)?o)?\b|\?\s*(?:[\[(].*[\])])?[\s:>]*$"
    r"|\b(?:password|passphrase|passcode|pin|token|choice|choose|select|confirm)\b.*[:>]\s*$"
    r"|\bpress (?:enter|return|any)"
)
_MENU = r"(?i)^[\s│┃|]*(?:[❯›>●*▶→]\s*(?:\d[.)]\s|(?:yes|no|allow|ok)\b)|\d[.)]\s+(?:yes|no|allow)\b)"


class Typed(NamedTuple):
    """An address on a line that is being edited."""

    line: Line
    start: int  # where the keyword is in the line
    likely: bool  # whether all before it looks like the prompt

    @property
    def text(self) -> str:
        return self.line.text[self.start :]

    @property
    def prompt(self) -> str:
        return self.line.text[: self.start]


def is_prompt(text: str, learned: str = "") -> bool:
    """Whether this is a prompt and nothing more. `learned` is the pane's prompt, if that is known."""
    text = text.strip()
    if not text or text == learned.strip():
        return True
    return bool(re.search(rf"(?:{_SIGNS}|[:\])])$", text)) and not _has_input(text)


def trusted(prompt: str) -> str:
    """What stood before the cursor when it first came to rest, unless keys typed ahead may be part of it."""
    ends_well = prompt.endswith(" ") or re.search(rf"{_SIGNS}$", prompt)
    return prompt if ends_well and not _has_input(prompt) and not _KEYWORD.search(prompt) else ""


def typed_in(line: Line, learned: str) -> Typed | None:
    for keyword in _KEYWORD.finditer(line.text.partition("\n")[0]):
        if is_routable(line.text[keyword.start() :]):
            before = line.text[: keyword.start()]
            if learned.strip() and before.startswith(learned) and before[len(learned) :].strip():
                return None  # an argument of some command
            return Typed(line, keyword.start(), is_prompt(before, learned))
    return None


def before_begun_address(line: Line) -> str | None:
    """If an address would follow were more of the line drawn, what stands before it."""
    drawn = line.text.ljust(line.cursor)[: line.cursor]
    begun = re.search(_ADDRESS_BEGUN, drawn)
    return drawn[: begun.start()] if begun else None


def edited_line(canvas: Canvas, learned: str) -> Line:
    """The line that the cursor is in, from its prompt on."""
    starts = canvas.starts()
    if learned.strip():
        for top in starts:
            if canvas.row_text(top).ljust(len(learned)).startswith(learned):
                return canvas.line_from(top)
    return canvas.line_from(starts[0])


def corrected(canvas: Canvas, seeming: str) -> str:
    """A prompt that is read together with a paste seems to be the paste's last row. This looks further up."""
    if not seeming or trusted(seeming) or re.search(_SIGNS, seeming):
        return seeming
    rows = map(canvas.row_text, canvas.starts())
    return next((found[0] for row in rows if (found := re.match(rf".*?{_SIGNS} (?=\S)", row))), seeming)


def is_unfinished(command: str) -> bool:
    """Whether a shell may want more lines of this command."""
    unquoted = re.sub(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", "", command, flags=re.DOTALL)
    return bool(re.search(r"""<<(?!<)|['"]|\\$""", unquoted))


def is_continuation(prompt: str) -> bool:
    """Whether this looks like a shell's prompt for more lines."""
    return bool(re.fullmatch(r"[a-z ]*> *", prompt))


def is_question(text: str) -> bool:
    return "From:" not in text and bool(re.search(_QUESTION, text[-300:]))


def is_menu(row: str) -> bool:
    return bool(re.match(_MENU, row))


def has_command(text: str) -> bool:
    """Whether words follow a sign that only ends a prompt. An arrow may also start one."""
    return _has_input(re.sub("[➜λ→]", "", text))


def _has_input(text: str) -> bool:
    return bool(re.search(rf"{_SIGNS} +\S", text))
