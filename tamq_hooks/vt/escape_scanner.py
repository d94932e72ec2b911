"""The bytes in a pane's output that say what is going on: a prompt, a repaint, a full screen, an exit."""

import re

from tamq_hooks.vt.text import unstyled

EXIT_MARK = b"\x1bPtamq;exit\x1b\\"  # scripts/pane.sh prints it before and after the window's command
_SWITCHES = (
    rb"\[\?(?P<modes>[0-9;]{1,24})(?P<switch>[hl])"
    rb"|Ptamq;(?:(?P<mark>exit|sign|runs|typed|entered)|(?P<hook>[0-9a-f]{32};[^\x1b\n]{0,1000}))\x1b\\"
)
_LANDMARK = re.compile(
    rb"\x1b(?!\[[0-9;]*+[mK](?!\x1b\[2[37]m))"  # Colours and erasures are by far the commonest, so they go first.
    rb"(?:%s|(?P<zsh>\[0m\x1b\[2[37]m\x1b\[24m\x1b\[J)|(?P<top>\[(?:[01]?;[01]?)?[Hf]|\[2J|c)"
    rb"|\]133;(?:(?P<fish>A;(?:special_key|click_events))|(?P<runs>C))"
    rb"|(?P<up>\[(?P<rows>[0-9]{0,4})[AF]|M)|\[(?P<row>[0-9]{1,4})(?:;[0-9]{1,4})?H)" % _SWITCHES
)
_FULL_SCREEN_LANDMARK = re.compile(rb"\x1b(?:%s)" % _SWITCHES)
_LONGEST_LANDMARK, _LONGEST_HOOK_MARK = 32, 1100
ALTERNATE_SCREEN = {b"47", b"1047", b"1049"}

# Before a prompt, zsh and fish print their sign for a missing newline, pad the row and rub the sign out.
_PADDINGS = tuple(f"        \r{sign} \r".encode() for sign in ("", "⏎", "¶", "~"))
_SIGN = re.compile(r"[%#⏎¶~]$")
_SIGN_MARK = b"\x1bPtamq;sign\x1b\\"

# Line editors move the cursor, start rows with CR and show pastes inverse. Workers do none of that.
_STANDOUT = re.compile(rb"\x1b\[[37]m")  # 3 where TERM is screen
_PLAIN = re.compile(rb"(?:\r?\x1b\[[02]?K)?[^\x00-\x08\x0b-\x1f]*(\r{0,2})")
# Each of these patterns starts with one fixed byte, which is what makes a search quick.
_KEYWORD = re.compile(rb":(?<=[oOdD]:)(?:(?<=[tT][oO]:)|(?<=[cC][mM][dD]:))")
# The same, but not in a word or right after one, where it cannot start its line.
_LEADING_KEYWORD = re.compile(
    rb":(?<=[oOdD]:)(?:(?<=[tT][oO]:)(?<!W...)(?<!W ...)|(?<=[cC][mM][dD]:)(?<!W....)(?<!W ....))".replace(
        b"W", rb"[!-~\x80-\xff]"
    )
)
_FENCE = re.compile(b"```")
# What is left of those in styled text. A style, which ends in m, B or SI, may follow any letter.
_HINTS = {
    b":": re.compile(rb":(?<=[oOdDmB\x0f]:)(?:(?<=[tTmB\x0f][oO]:)|(?<=[mMB\x0f][dD]:)|(?<=[mB\x0f]:))"),
    b"`": re.compile(rb"`[`\x1b\x0f]"),
}


def next_in(data: bytes, position: int, full_screen: bool) -> re.Match[bytes] | None:
    start = data.find(b"\x1b", position)  # This is many times quicker than the pattern's own search.
    return None if start < 0 else (_FULL_SCREEN_LANDMARK if full_screen else _LANDMARK).search(data, start)


def end_of_text(data: bytes, position: int) -> int:
    """Where the bytes begin that may be the first part of a landmark."""
    end = len(data) - _LONGEST_LANDMARK
    if (mark := data.rfind(b"\x1bPtamq;", max(position, len(data) - _LONGEST_HOOK_MARK))) >= 0:
        end = min(end, mark)
    return max(position, end, data.rfind(b"\n") + 1)


def with_signs_marked(data: bytes) -> bytes:
    """Turns that padding into a landmark, so that one pattern finds them all."""
    # This search is slow. A prompt's escapes follow the padding, so in data without any it can only be near the end.
    if b"        \r" in (data if b"\x1b" in data else data[-4096:]):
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
    """Whether these lines hold a keyword or a fence."""
    plain = _worth_searching(raw)
    return bool(_KEYWORD.search(plain)) or (b"`" in plain and b"```" in plain)


def lines_that_matter(raw: bytes, may_hold_input: bool) -> set[int]:
    """The numbers of the lines to read in a flood. A keyword within a line counts only if the line may be input."""
    plain = _worth_searching(raw)
    starts = [found.start() for found in _FENCE.finditer(plain)] if b"`" in plain else []
    if b":" in plain and (first := _KEYWORD.search(plain)):
        keyword = _KEYWORD if b"\x1b" in plain or may_hold_input else _LEADING_KEYWORD
        starts += [found.start() for found in keyword.finditer(plain, first.start())]
    numbers, number, position = set(), 0, 0
    for start in sorted(starts):
        number, position = number + plain.count(b"\n", position, start), start
        numbers.add(number)
    return numbers


def _worth_searching(raw: bytes) -> bytes:
    """The text without its styles, or nothing. Taking them out is slow, and seldom needed."""
    is_dull = b"\x1b" in raw and not any(sign in raw and hint.search(raw) for sign, hint in _HINTS.items())
    return b"" if is_dull else unstyled(raw)
