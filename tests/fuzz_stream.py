"""Coverage-guided fuzzing of the stream parser: python -m tests.fuzz_stream -max_total_time=600

Options are libFuzzer's. A failing input is saved as crash-*; give that file's name to run it again.
"""

import pickle
import sys

import atheris

with atheris.instrument_imports(include=["tamq_hooks"]):
    from tamq_hooks.protocol.blocks import Block
    from tamq_hooks.protocol.envelope import envelope
    from tamq_hooks.protocol.message import Message, Origin
    from tamq_hooks.vt.escape_scanner import EXIT_MARK
    from tamq_hooks.vt.fed_lines import UNKNOWN_KEY
    from tamq_hooks.vt.prompts import address_at_cursor
    from tamq_hooks.vt.stream import FLOOD, Stream

MAX_BYTES = 2000
KEY, HOOK_MARKS = b"0" * 32, (b"prompt", b"piece", b"line", b"command", b"plain", b"ready", b"more")
# The fuzzer cannot see into regular expressions, so some bytes stand for whole words of a terminal's language.
WORDS = [
    *(b"To:b: ", b"to:a:", b"Cmd: resume", b"\r\n", b"\r\n\r\n", b"\r\r\n", b"```", b"~~~", b"$ ", b"> ", b"    "),
    *(b"\x1b[31m", b"\x1b[0m", b"\x1b[7m", b"\x1b(B", b"\x1b[K", b"\x1b[2K", b"\x1b[J", b"\x1b[2J", b"\x1b[H"),
    *(b"\x1b[A", b"\x1b[9A", b"\x1b[B", b"\x1b[70C", b"\x1b[D", b"\x1b[G", b"\x1b[5;1H", b"\x1bM", b"\x1b[2P"),
    *(b"\x1b[3@", b"\x1b[L", b"\x1b[M", b"\x1b[4X", b"\x1b]0;title\x07", b"\x1b[", b"\x1b[?1049h", b"\x1b[?1049l"),
    *(b"\x1b[?2004h", b"\x1b[?2004l", b"\x1b[0m\x1b[27m\x1b[24m\x1b[J", b"%        \r \r", EXIT_MARK),
    *(b"\x1b]133;A;click_events=1\x07", b"\x1b]133;C\x07", b"\x1bPtamq;runs\x1b\\", b"\x1bPtamq;typed\x1b\\"),
    *(b"\x1bPtamq;%s;%d.1;1;%s;0;\x1b\\" % (KEY, pid, kind) for pid, kind in enumerate(HOOK_MARKS)),
    *(b"<<END\r\n", b"END\r\n", "日本".encode(), "e\u0301".encode(), "❯ ".encode(), b"x" * 79),
]
FLOOD_LINES = b"noise" * FLOOD + b"\r\n"  # what comes in one read with these is read as a flood
FIRST_WORD = 256 - len(WORDS)


def blocks(events):
    return [event for event in events if isinstance(event, Block)]


def pieces(output, size):
    return (output[start : start + size] for start in range(0, len(output), size))


def parsed(output, size):
    stream = Stream(MAX_BYTES)
    return blocks(event for piece in pieces(output + EXIT_MARK, size) for event in stream.feed(piece))


def check_chunking(output, size):
    found = parsed(output, len(output) + len(EXIT_MARK))
    # What a line editor draws is read with the help of its pauses, and so depends on where the reads end.
    if not any(mark in output for mark in (b"2004", b"\x1b[24m\x1b[J", b"        \r", b"tamq;", b"]133;")):
        assert parsed(output, size) == found
        assert parsed(FLOOD_LINES + output, len(FLOOD_LINES + output)) == found
    for block in found:
        block.text.encode()
        shown = "\r\n".join(envelope(Message("m-1", "a", "b", Origin.WORKER, block.text, ""))) + "\r\n\r\n"
        assert parsed(shown.encode(), len(shown)) == []


def check_a_watchers_calls(output, size, choices):
    """All that a watcher asks between reads, and the checkpoint that it resumes from, on any output."""
    stream = Stream(MAX_BYTES)
    stream.in_shell, is_fed = bool(choices & 1), bool(choices & 2)
    stream.hook_marks.key = KEY
    stream.fed.add(["To:b: x\n", "Cmd: y", UNKNOWN_KEY, "\n\n", "To:b: y"] if is_fed else [], 0)
    for number, piece in enumerate(pieces(output, size)):
        stream.feed(piece, number * 0.4)
        address_at_cursor(stream.drawing(), 80)
        if choices & 16:
            stream.forget_echo("x")
        if choices & 4 and number % 3 == 1:
            stream.shell_waits()
        if choices & 8 and number % 5 == 4:
            stream = pickle.loads(pickle.dumps(stream))
    stream.feed(EXIT_MARK)
    assert [block.text for block in blocks(stream.feed(b"\r\nTo:b: it lives\r\n\r\n"))] == ["b: it lives"]


def check(data):
    if len(data) > 2:
        output = b"".join(WORDS[byte - FIRST_WORD] if byte >= FIRST_WORD else bytes([byte]) for byte in data[2:])
        check_chunking(output, data[0] + 1)
        check_a_watchers_calls(output, max(data[0] + 1, len(output) // 20), data[1])


if __name__ == "__main__":
    atheris.Setup([sys.argv[0], "-max_len=400", "-timeout=20", *sys.argv[1:]], check)
    atheris.Fuzz()
