"""The stream parser, with no terminal: bytes in, blocks out."""

import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tamq_hooks.protocol.address import is_routable
from tamq_hooks.protocol.blocks import Block, InertCommand, NearMiss
from tamq_hooks.protocol.envelope import envelope, inert, note
from tamq_hooks.protocol.message import Message, Origin, Policy
from tamq_hooks.protocol.reply import blocks_in
from tamq_hooks.vt.canvas import Canvas
from tamq_hooks.vt.escape_scanner import EXIT_MARK
from tamq_hooks.vt.events import Entered, HookLine
from tamq_hooks.vt.prompts import address_at_cursor
from tamq_hooks.vt.stream import Stream

TYPED = b"\x1bPtamq;typed\x1b\\"
BASH_PROMPT = b"\x1b[?2004h$ "
BASH_RUNS = b"true\r\n\x1b[?2004l\r"
ZSH_DRAWS = b"\r\x1b[0m\x1b[27m\x1b[24m\x1b[J"
FISH_4_PROMPT = b"\x1b[?2004h\x1b[K\x1b]133;A;click_events=1\x07$ \x1b]133;B\x07\x1b[K\r\x1b[2C"
FISH_4_PAUSE = b"\x1b[?2004l\x1b[>4;0m\x1b>\x1b[?2004h\x1b[>4;1m\x1b="
FISH_4_RUNS = b"\x1b[?2004l\x1b[>4;0m\x1b>true\r\x1b[6C\r\n\x1b[m\x1b]133;C;cmdline_url=true\x07"


def events(*chunks, max_bytes=65536):
    stream = Stream(max_bytes)
    return [event for chunk in chunks for event in stream.feed(chunk)]


def blocks(*chunks):
    return [(event.text, event.closed_by) for event in events(*chunks) if isinstance(event, Block)]


def printed(text):
    return text.replace("\n", "\r\n").encode()


CASES = {
    "empty line": (printed("To:b: one\ntwo\n\nrest\n"), [("b: one\ntwo", "empty_line")]),
    "blank line": (printed("To:b: one\n  \n"), [("b: one", "empty_line")]),
    "still open": (printed("To:b: one\ntwo\n"), []),
    "new address": (printed("To:b: one\nTo:a: two\n\n"), [("b: one", "new_address"), ("a: two", "empty_line")]),
    "exit": (printed("To:b: one\n") + EXIT_MARK, [("b: one", "worker_exit")]),
    "exit within a line": (printed("To:b: one\ntwo") + EXIT_MARK, [("b: one\ntwo", "worker_exit")]),
    "prompt": (printed("To:b: one\n") + BASH_PROMPT, [("b: one", "worker_exit")]),
    "keyword case, space": (printed("tO: b: one\n\n"), [("b: one", "empty_line")]),
    "indent": (printed("  To:b: one\n\n"), []),
    "an indent in a body": (printed("To:b: one\n  to:a: two\n\n"), [("b: one\n  to:a: two", "empty_line")]),
    "YAML": (printed("to: b:8080\npassword: x\n\nto: http://b\n\n"), []),
    "tildes": (printed("Title\n~~~~~~\nTo:b: one\n\n"), [("b: one", "empty_line")]),
    "typed": (b"To:" + TYPED + b"b:" + TYPED + printed(" no\n\nTo:b: yes\n\n"), [("b: yes", "empty_line")]),
    "typed, with a late echo": (TYPED + printed("To:b:noise\n\n"), []),
    "interrupted": (printed("To:b: never mind^C\n") + BASH_PROMPT, []),
    "an interrupted worker": (printed("To:b: one\n^C\n") + BASH_PROMPT, [("b: one", "worker_exit")]),
    "code block": (printed("    To:b: one\n\n"), []),
    "within a line": (printed("say To:b: one\n\n"), []),
    "colours": (printed("\x1b[1;31mT\x1b[0mo:b: \x1b[38;5;1mred\x1b(B\x1b[m\n\x1b[0m\n"), [("b: red", "empty_line")]),
    "styled letters": (printed("\x1b[1mT\x1b[2mo\x1b(B:b: x\n\n"), [("b: x", "empty_line")]),
    "a styled fence": (printed("`\x1b[1m`\x1b[m`\nTo:b: no\n\n"), []),
    "link, title": (printed("To:b: \x1b]8;;x\x1b\\see\x1b]8;;\x1b\\\x1b]0;t\x07\n\n"), [("b: see", "empty_line")]),
    "CRLF": (b"To:b: one\r\r\ntwo\r\r\n\r\r\n", [("b: one\ntwo", "empty_line")]),
    "tabs and spaces": (printed("To:b: a\tb  \n\tc\n\n"), [("b: a\tb  \n\tc", "empty_line")]),
    "after progress": (printed("10%\r90%\r\x1b[KTo:b: done\n\n"), [("b: done", "empty_line")]),
    "twice": (printed("To:b: x\n\nTo:b: x\n\n"), [("b: x", "empty_line")] * 2),
    "sent again, below the first": (
        printed("To:b: x\n\n\x1b[?25l" + "noise\n" * 9 + "\x1b[5ATo:b: x\n\n"),
        [("b: x", "empty_line")] * 2,
    ),
    "redrawn": (printed("To:b: x\n\n\x1b[H\x1b[2JTo:b: x\n\n"), [("b: x", "empty_line")]),
    "fenced": (printed("```\nTo:b: no\n\n```\nTo:b: yes\n\n"), [("b: yes", "empty_line")]),
    "a fence in a fence": (printed("````md\n```\nTo:b: no\n\n```\n````\n"), []),
    "a fence in a body": (printed("To:b: see\n```\nTo:a: no\n```\n\n"), [("b: see\n```\nTo:a: no\n```", "empty_line")]),
    "an unclosed fence": (b"```\r\nTo:b: no\r\n" + BASH_PROMPT + BASH_RUNS + b"To:b: x\n\n", [("b: x", "empty_line")]),
    "the alternate screen": (printed("\x1b[?1049hTo:b: no\n\n\x1b[?1049lTo:b: yes\n\n"), [("b: yes", "empty_line")]),
    "fish 4": (FISH_4_PROMPT + FISH_4_RUNS + b"To:b: one\r\n" + FISH_4_PROMPT, [("b: one", "worker_exit")]),
    "after fish 4": (FISH_4_PROMPT + b"\r\n" + BASH_PROMPT + BASH_RUNS + b"To:b: x\r\n" + BASH_PROMPT,
                     [("b: x", "worker_exit")]),
    "an envelope": (printed("From:a: To:b: no\n\n"), []),
}  # fmt: skip


@pytest.mark.parametrize(("data", "expected"), CASES.values(), ids=CASES)
def test_whole_and_byte_by_byte(data, expected):
    assert blocks(data) == expected
    assert blocks(*(data[n : n + 1] for n in range(len(data)))) == expected


NOISE = printed("ts=1 proto:tcp sent to: 10.0.0.1:80\n" * 100)


@pytest.mark.parametrize(("data", "expected"), CASES.values(), ids=CASES)
def test_in_the_middle_of_a_flood(data, expected):
    assert blocks(NOISE + data) == expected


def test_a_fed_line_is_found_in_a_flood():
    stream = Stream(1000)
    stream.fed.add(["To:b: fed\n"], 0)
    assert stream.feed(printed("compiling\n" * 500 + ">>> To:b: fed\n")) == [Entered("To:b: fed")]


KEY = b"0123456789abcdef" * 2


def mark(count, kind, text=b"", key=KEY, length=None):
    return b"\x1bPtamq;%s;7.1;%d;%s;%d;%s\x1b\\" % (key, count, kind, len(text) if length is None else length, text)


def hook_lines(*chunks):
    stream = Stream(1000)
    stream.hook_marks.key = KEY
    return [event.text for chunk in chunks for event in stream.feed(chunk) if isinstance(event, HookLine)]


LINE_MARKS = (
    mark(1, b"piece", b"To:b: 5%25 " + b"x" * 300)
    + b"noise\r\n"
    + mark(2, b"piece", b"%0A%1B")
    + mark(3, b"line", b"2")
)
HOOK_CASES = {
    "in pieces": (LINE_MARKS, ["To:b: 5% " + "x" * 300 + "\n\x1b"]),
    "replayed": (LINE_MARKS * 2, ["To:b: 5% " + "x" * 300 + "\n\x1b"]),
    "another key": (LINE_MARKS.replace(KEY, b"f" * 32), []),
    "a line of output in a piece": (LINE_MARKS.replace(b"%0A", b"%0noise\r\nA"), [None]),
    "a word of output in a piece": (LINE_MARKS.replace(b"%0A", b"word%0A"), [None]),
    "on the alternate screen": (b"\x1b[?1049h" + mark(1, b"piece", b"Cmd: x") + mark(2, b"line", b"1"), ["Cmd: x"]),
}


@pytest.mark.parametrize(("data", "expected"), HOOK_CASES.values(), ids=HOOK_CASES)
def test_a_hooks_line_counts_once_and_only_whole(data, expected):
    assert hook_lines(data) == hook_lines(*(data[n : n + 1] for n in range(len(data)))) == expected


def test_a_paste_of_several_lines_that_is_read_together_with_its_prompt():
    stream = Stream(1000)
    stream.feed(BASH_PROMPT + b"\x1b[7mTo:b: one\x1b[27m\r\n\r\x1b[7mtwo\x1b[27m")
    assert address_at_cursor(stream.drawing(), 80) == ("$ ", "To:b: one\ntwo")


def test_a_line_outlasts_the_pauses_of_fish_4():
    stream = Stream(1000)
    for chunk in (FISH_4_PROMPT, b"To:b", FISH_4_PAUSE, b": pasted", FISH_4_PAUSE):
        stream.feed(chunk)
    assert address_at_cursor(stream.drawing(), 80) == ("$ ", "To:b: pasted")


def test_a_line_reads_the_same_at_every_byte_of_a_redraw():
    stream = Stream(1000)
    for chunk in (BASH_PROMPT, b"\x1b[7mTo:b: word\x1b[27m"):
        stream.feed(chunk)
    for byte in b"\r\x1b[2C" + b"".join(b"\x1b[27m%c" % letter for letter in b"To:b: word"):
        stream.feed(bytes([byte]))
        assert address_at_cursor(stream.drawing(), 80) == ("$ ", "To:b: word")


@pytest.mark.parametrize("is_redrawn", [False, True])
def test_a_prompt_keeps_its_first_rows_wherever_its_drawing_pauses(is_redrawn):
    prompt = ZSH_DRAWS + b"first\r\n\x1b[34msecond\x1b[39m\r\n$ "
    drawing = b"\r\r\x1b[2A" + prompt if is_redrawn else prompt + b"\x1b[?2004h"
    for pause in range(len(drawing)):
        stream = Stream(1000)
        for chunk in (prompt + b"\x1b[?2004h" if is_redrawn else b"", drawing[:pause], drawing[pause:]):
            stream.feed(chunk)
        assert Canvas(80).draw(stream.drawing()).y == 2, drawing[:pause]


def test_a_command_in_output_is_only_noted():
    assert events(printed("Cmd: mode=trigger\n")) == [InertCommand()]


@pytest.mark.parametrize(
    "flood", [b"x" * 65536, b"\r50%" * 16384, b"To:b: " * 10000, b"\x1b[" * 30000, b"y\r\n" * 20000]
)
@pytest.mark.parametrize("before", [b"", b"To:b: open\r\n", BASH_PROMPT])
def test_a_flood_does_not_grow_the_parser(before, flood):
    stream = Stream(1000)
    for chunk in (before, *[flood] * 30):
        stream.feed(chunk)
    assert len(pickle.dumps(stream)) < 400_000


LINE = st.text(st.characters(exclude_categories=("Cc", "Cs")), min_size=1).filter(
    lambda line: line.strip() and not is_routable(line) and "```" not in line and not line.endswith("^C")
)
PIECES = [
    *(b"To:b: ", b"to:a:x", b"Cmd: resume", b"word", b" ", b"\r\n", b"\r\n\r\n", b"\r", b"\b", b"```", b"\xff"),
    *("日本🙂".encode(), b"\x1b[31m", b"\x1b[0m", b"\x1b[K", b"\x1b[H", b"\x1b[2A", b"\x1b]0;title\x07", EXIT_MARK),
    *(b"\x1b[?1049h", b"\x1b[?1049l", BASH_PROMPT + BASH_RUNS, FISH_4_PROMPT + FISH_4_RUNS, NOISE),
]


def chunked(data, cuts):
    ends = sorted({cut % (len(data) + 1) for cut in cuts} | {0, len(data)})
    return [data[start:end] for start, end in zip(ends, ends[1:], strict=False)]  # noqa: RUF007


@given(st.lists(st.sampled_from(PIECES), max_size=60).map(b"".join), st.lists(st.integers(0), max_size=30))
def test_any_chunking_gives_the_same_blocks(data, cuts):
    data += b"\r\n\r\n" + EXIT_MARK
    assert blocks(*chunked(data, cuts)) == blocks(data)


@given(st.lists(st.lists(LINE, min_size=1, max_size=4), max_size=4), st.lists(st.integers(0), max_size=30))
def test_any_text_arrives_exactly(bodies, cuts):
    texts = ["b: " + "\n".join(lines) for lines in bodies]
    data = printed("".join(f"To:{text}\n\n" for text in texts))
    assert [text for text, _ in blocks(*chunked(data, cuts))] == texts


HOSTILE = st.lists(
    st.sampled_from(["To:b: x", "To: b", "**", "# ", "Cmd: resume", "\n", "\r", "\b" * 9, "\x1b[G", "\x85", "\u2028"])
    | st.text()
)


@given(HOSTILE.map("".join), st.sampled_from(["a", "To", "x\nTo:b"]), st.sampled_from(Origin), st.sampled_from(Policy))
def test_nothing_that_tamq_shows_parses_as_an_address(body, sender, origin, policy):
    message = Message(id="m-1", sender=sender, to="b", origin=origin, body=body, created="")
    for shown in ("\n".join(envelope(message, policy)), inert(body), note(body)):
        assert events(printed(f"{shown}\n\n")) == []
        assert not [event for event in blocks_in(shown, 65536, bool) if not isinstance(event, NearMiss)]


def test_a_mark_that_overtook_its_colon_hides_no_later_block():
    stream = Stream(1000)
    stream.feed(b"To:b\x1bPtamq;typed\x1b\\: never mind")
    events = stream.feed(b"output\r\n\r\nTo:b: real\r\n\r\n")
    assert [event.text for event in events if isinstance(event, Block)] == ["b: real"]
