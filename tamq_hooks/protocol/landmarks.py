"""The bytes in a pane's output that say what is going on: a prompt, a repaint, a full screen, an exit."""

import re
from collections.abc import Callable

from tamq_hooks.protocol.text import unstyled

EXIT_MARK = b"\x1bPtamq;exit\x1b\\"  # scripts/pane.sh prints it before and after the window's command
_SWITCHES = rb"\[\?(?P<modes>[0-9;]{1,24})(?P<switch>[hl])|Ptamq;(?P<mark>exit|sign)\x1b\\"
LANDMARK = re.compile(
    rb"\x1b(?!\[[0-9;]*+[mK](?!\x1b\[2[37]m))"  # colours and erasures are by far the commonest, so they go first
    rb"(?:%s|(?P<zsh>\[0m\x1b\[2[37]m\x1b\[24m\x1b\[J)|(?P<top>\[(?:[01]?;[01]?)?[Hf]|\[2J|c)"
    rb"|(?P<up>\[(?P<rows>[0-9]{0,4})[AF]|M)|\[(?P<row>[0-9]{1,4})(?:;[0-9]{1,4})?H)" % _SWITCHES
)
FULL_SCREEN_LANDMARK = re.compile(rb"\x1b(?:%s)" % _SWITCHES)
LONGEST_LANDMARK = 32
ALTERNATE_SCREEN = {b"47", b"1047", b"1049"}

# Before a prompt, zsh and fish print their sign for a missing newline, pad the row and rub the sign out.
_PADDINGS = tuple(f"        \r{sign} \r".encode() for sign in ("", "⏎", "¶", "~"))
_SIGN = re.compile(r"[%#⏎¶~]$")
_SIGN_MARK = b"\x1bPtamq;sign\x1b\\"

# Line editors move the cursor, start rows with CR and show pastes inverse. Workers do none of that.
_STANDOUT = re.compile(rb"\x1b\[[37]m")  # 3 where TERM is screen
_PLAIN = re.compile(rb"(?:\r?\x1b\[[02]?K)?[^\x00-\x08\x0b-\x1f]*(\r{0,2})")
# The colon of To: or Cmd:, and the start of a fence. A style, which ends in m, B or SI, may follow any letter.
# Each pattern starts with one fixed byte, which is what makes a search quick.
_HINTS = {
    b":": re.compile(rb":(?<=[oOdDmB\x0f]:)(?:(?<=[tTmB\x0f][oO]:)|(?<=[mMB\x0f][dD]:)|(?<=[mB\x0f]:))"),
    b"`": re.compile(rb"`[`\x1b\x0f]"),
    b"~": re.compile(rb"~[~\x1b\x0f]"),
}
# Letters go to lower case, and every control byte that could make what follows it start its line goes to CR.
_CONTROLS = bytes({*range(0x20), 0x7F} - set(b"\n\x1b"))
_FOLDED = bytes.maketrans(b"TOCMD" + _CONTROLS, b"tocmd" + b"\r" * len(_CONTROLS))


def with_signs_marked(data: bytes) -> bytes:
    """Turns that padding into a landmark, so that one pattern finds them all."""
    if b"        \r" in data:
        for padding in _PADDINGS:
            data = data.replace(padding, _SIGN_MARK)
    return data


def without_sign(text: str) -> str:
    return _SIGN.sub("", text.rstrip(" "))


def is_a_workers_line(raw: bytes, in_shell: bool) -> bool:
    """Whether a line that went by at a prompt was printed by a job, and not drawn by the line editor."""
    plain = None if _STANDOUT.search(raw) else _PLAIN.fullmatch(unstyled(raw))
    return bool(plain and not (in_shell and len(plain[1]) == 2))


def may_matter(raw: bytes) -> bool:
    """False for nearly all output, and quickly: this is all that a flood costs."""
    if not any(sign in raw and hint.search(raw) for sign, hint in _HINTS.items()):
        return False
    raw = unstyled(raw)
    if (b"`" in raw and b"```" in raw) or (b"~" in raw and b"~~~" in raw):
        return True
    return b":" in raw and (b"to:" in (lower := raw.lower()) or b"cmd:" in lower)


def lines_that_matter(raw: bytes, may_hold_input: Callable[[], bool]) -> set[int]:
    """The numbers of the lines to read in a flood. A keyword within a line counts only if the line may be input."""
    folded = b"\n" + unstyled(raw).translate(_FOLDED, delete=b" ")
    words = [word for word in (b"to:", b"cmd:") if word in folded]
    if words and b"\x1b" not in folded and not may_hold_input():
        words = [start + word for start in (b"\n", b"\r") for word in words]
    numbers, number, position = set(), -1, 0
    for end in sorted(found.end() for word in (*words, b"```", b"~~~") for found in re.finditer(word, folded)):
        number, position = number + folded.count(b"\n", position, end), end
        numbers.add(number)
    return numbers
