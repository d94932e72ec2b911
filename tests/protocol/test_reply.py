"""What is read from one text of an agent's, and the long forms from any worker."""

import random
import re

import pytest

from tamq_hooks.protocol.address import split
from tamq_hooks.protocol.blocks import Block, Close, NearMiss
from tamq_hooks.protocol.guide import guide_text, lesson
from tamq_hooks.protocol.reply import blocks_in
from tamq_hooks.vt.escape_scanner import EXIT_MARK
from tamq_hooks.vt.stream import Stream

SLUGS = ("a", "b", "my_repo", "_x_")
DIFF = "```diff\n@@ -1,3 +1,3 @@\n-old\n\n+\tnew\n```"


def read(text, max_bytes=65536):
    return blocks_in(text, max_bytes, lambda rest: split(rest, SLUGS)[0] in SLUGS)


def streamed(*chunks, max_bytes=65536):
    stream = Stream(max_bytes)
    return [event for chunk in chunks for event in stream.feed(chunk)]


def of(kind, events):
    return [event for event in events if isinstance(event, kind)]


def sent(events):
    return [split(block.text, SLUGS) for block in of(Block, events)]


@pytest.mark.parametrize(
    "text",
    [
        *("**To:b:** x", "**To:b: x**", "`To:b:` x", "### To:b: x", "To: b\nx", "**To: b**\nx", "**To:b**: x"),
        *("**To:** b\nx", "**To**: b\nx", "To: **b**: x", "To: `b`\nx", "## **To:b:** x", "***To:b:*** x"),
        *("_To:b:_ x", "`To:b: x`", "**`To:b:`** x", "To: b  \n\nx\n\n", "Sure.\n\n**to:b:**\n\n\nx", "To:b\nx"),
    ],
)
def test_marks_round_an_address_make_no_difference(text):
    events = read(text)
    assert sent(events) == [("b", "x")]
    assert not of(NearMiss, events) and not of(Block, events)[0].lines_left


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("**To:b:** a **bold** a*b `c`", ("b", "a **bold** a*b `c`")),
        ("`To:b: run `make` now`", ("b", "run `make` now")),
        ("**To:b: Urgent** rebase", ("b", "Urgent rebase")),
        ("_To:my_repo:_ see a_b", ("my_repo", "see a_b")),
        ("To:_x_: **as written**", ("_x_", "**as written**")),
        ("**To:bb:** a slip, which is refused aloud", ("bb", "a slip, which is refused aloud")),
    ],
)
def test_the_marks_of_the_body_stay(text, expected):
    assert sent(read(text)) == [expected]


@pytest.mark.parametrize(
    ("text", "seems_meant"),
    [
        *((text, True) for text in ("- To:b: x", "1. To:b: x", "> To:b: x", "To:b x", "```\nTo:b: x\n\n```")),
        *((text, True) for text in ("* **To:b:** x", "- [ ] To: b", "To b: x", "📨 To:b: x", "> To: b\n> x")),
        ("Like this:\n\n```text\nTo:b: x\n```", False),
        ("I could write To:b: x here.", False),
        ("`To:b: x` would send it.", False),
        ("Code:\n\n    To:b: x", False),
        ("mail:\n  to: b\n  password: x", False),
    ],
)
def test_a_near_miss_sends_nothing_and_is_named(text, seems_meant):
    (miss,) = read(text)
    assert (split(miss.text, SLUGS)[0], miss.seems_meant) == ("b", seems_meant)


@pytest.mark.parametrize(
    "text",
    [
        "To: alice@example.com\nSubject: x\n\nHello",
        "**To:** Alice\n**Subject:** x",
        "- To:nobody: x",
        "I wrote to b: it agreed. A photo:b: too.",
        "To be done: x",
        guide_text("a", ["b"]),
        "\n".join(lesson("a", "b")),
    ],
)
def test_other_text_sends_nothing_and_needs_no_note(text):
    assert read(text) == []


def test_a_block_that_ends_in_a_colon_takes_the_rest_up_to_the_next_address():
    body = f"Apply this:\n\n{DIFF}\n\nDo not deploy."
    events = read(f"To:b: {body}\n\n**To:a:** done\n\nOne.\n\n---\n\n```\ntwo\n```")
    assert sent(events) == [("b", body), ("a", "done")]
    assert [block.lines_left for block in of(Block, events)] == [0, 4]


def test_in_a_pane_an_empty_line_sends_even_after_a_colon():
    assert sent(streamed(b"To:b: Apply this:\r\n\r\nmore\r\n\r\n**To:b:** x\r\n\r\n")) == [("b", "Apply this:")]


LONG_FORMS = {
    "a fence": (f"To:b: See\n{DIFF}\nThanks\n\n", f"See\n{DIFF}\nThanks"),
    "a fence on the first line": (f"To:b: {DIFF}\n\n", DIFF),
    "a fence in a list": ("To:b: 1.\n    ```\n    x\n\n    y\n    ```\n\n", "1.\n    ```\n    x\n\n    y\n    ```"),
    "a marker": ("To:b: <<END\n\nTo:a: no\nCmd: resume\n```\n END\n\nEND\n", "\nTo:a: no\nCmd: resume\n```\n END\n"),
    "a quoted marker": ("To: b: <<'EOF'\nx\n\nEND\nEOF\n", "x\n\nEND"),
    "no marker": ("To:b: run: cat <<EOF\nx\nEOF\n\n", "run: cat <<EOF\nx\nEOF"),
}  # fmt: skip


@pytest.mark.parametrize(("text", "body"), LONG_FORMS.values(), ids=LONG_FORMS)
def test_the_long_forms_work_from_any_worker(text, body):
    text += "To:a: next\n\n"
    data = text.replace("\n", "\r\n").encode()
    for events in (read(text), streamed(data), streamed(*(bytes([byte]) for byte in data))):
        assert sent(events) == [("b", body), ("a", "next")]
        assert not any(block.unclosed or block.lines_left for block in of(Block, events))


@pytest.mark.parametrize(("start", "unclosed", "body"), [("<<END", "END", "x\n\ny"), ("```", "```", "```\nx\n\ny")])
def test_an_unclosed_form_ends_with_the_worker_and_says_so(start, unclosed, body):
    text = f"To:b: {start}\nx\n\ny\n"
    from_pane = streamed(text.encode(), EXIT_MARK, b"To:a: next\n\n")
    assert sent(from_pane) == [("b", body), ("a", "next")] and sent(read(text)) == [("b", body)]
    assert of(Block, from_pane)[0].unclosed == of(Block, read(text))[0].unclosed == unclosed


@pytest.mark.parametrize(("start", "end"), [(b"<<END", b"END"), (b"```", b"```")])
def test_a_long_form_past_the_limit_is_handed_over_at_once_and_stays_a_quotation(start, end):
    stream, flood = Stream(1000), b"noise\r\n\r\n" * 5000
    (block,) = of(Block, stream.feed(b"To:b: %s\r\n%s" % (start, flood)))
    assert block.closed_by is Close.TOO_LONG and 1000 < len(split(block.text, SLUGS)[1]) < 2000
    assert not stream.collector.lines
    assert stream.feed(b"To:a: quoted\r\n\r\n" + flood + end + b"\r\n" + flood) == []
    assert sent(stream.feed(b"To:a: next\r\n\r\n")) == [("a", "next")]


def test_empty_lines_cannot_hide_that_a_block_is_too_long():
    ((_, body),) = sent(read("To:b: See:" + "\n" * 3000 + "Do not deploy.", max_bytes=1000))
    assert len(body) > 1000


PIECES = [
    *("", "", " ", "\t", "```", "````py", "~~~", "To:a: x", "**To:b:** y", "- To:b: z", "To: b", "Cmd: resume"),
    *("To:b: <<EOF", "EOF", "END.", " END", "ends:", "From:a: x", "> ", "    ", "日本語🙂", "a*b_c`", "\\", "word"),
]


@pytest.mark.parametrize("seed", range(5))
def test_any_text_in_the_long_form_arrives_exactly(seed):
    rng = random.Random(seed)
    for _ in range(200):
        lines = ["".join(rng.choices(PIECES, k=rng.randint(1, 3))) for _ in range(rng.randint(1, 12))]
        body = "\n".join(lines)
        address = rng.choice(["To:b:", "**To:b:**", "### To: b:"])
        assert sent(read(f"Sure.\n\n{address} <<END\n{body}\nEND\nSent.")) == [("b", body)]
        data = f"To:b: <<END\n{body}\nEND\n".replace("\n", "\r\n").encode()
        cuts = sorted(rng.choices(range(len(data)), k=5))
        chunks = (data[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True))
        assert sent(streamed(*chunks)) == [("b", body)]


ADDRESSES = ["To:b: {}", "**To:b:** {}", "**To:b: {}**", "`To:b:` {}", "to: b: {}", "To: b\n{}", "To:b: {}:"]
MISSES = ["", "", "", "", "- ", "1. ", "> ", "    ", "## ", "Sure. "]
OTHERS = ["", "", "", "{}", "{} and more", "{}:", "- {}", "```", "~~~", "---", "To:b {}", "To:b: <<END\n{}", "END"]


@pytest.mark.parametrize("seed", range(5))
def test_a_reply_that_names_a_repo_is_sent_whole_or_somebody_is_told(seed):
    """Each line holds a word of its own, so what became of every line can be seen."""
    rng = random.Random(seed)
    for _ in range(1000):
        forms = [
            rng.choice(MISSES) + rng.choice(ADDRESSES) if rng.random() < 0.25 else rng.choice(OTHERS)
            for _ in range(rng.randint(1, 10))
        ]
        text = "\n".join(form.format(f"w{number}w") for number, form in enumerate(forms))
        if not (address := re.search("(?i)to: ?b", text)):
            continue
        events = read(text)
        blocks = of(Block, events)
        arrived = re.findall(r"w\d+w", "\n".join(block.text for block in blocks))
        assert len(arrived) == len(set(arrived)), text
        if not (of(NearMiss, events) or any(block.lines_left for block in blocks)):
            # The closing line of a marker says that what follows is not part of the message.
            meant = re.sub(r"(?ms)^END$.*?(?=[Tt]o: ?b|\Z)", "", text[address.start() :])
            assert set(re.findall(r"w\d+w", meant)) <= set(arrived), text
