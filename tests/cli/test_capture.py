import json
import os
import stat

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tamq_hooks.cli import capture_markdown
from tamq_hooks.mail import lifecycle
from tamq_hooks.protocol.address import is_routable
from tamq_hooks.protocol.envelope import visible
from tamq_hooks.protocol.message import Origin
from tamq_hooks.store.store import Store
from tests.support import post

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
HOSTILE = ["```", "~~~", "`", "\n", "\r", "\t", " ", "# ", "> ", "To:b: x", "Cmd: resume", "<script>", "</pre>", "|"]
HOSTILE += ["![i](u)", "[l]: u", "**", "_", "x", "&lt;", "\\", "---", "\x1b[2J", "\x9b", "\0", "\u2028", "\x0c", "é"]
hostile = st.lists(st.sampled_from(HOSTILE), min_size=1, max_size=12).map("".join)


def events(world, *flags):
    return [json.loads(line) for line in world.tamq("capture", "--format", "jsonl", *flags).stdout.splitlines()]


def test_the_protocols_commands_run_as_written(inside):
    for slug in ("audit-core", "flex-auth"):
        inside.add_repo(slug)
    first = post.send("please review", "audit-core", "flex-auth")
    post.send("accepted", "flex-auth", "audit-core")
    post.apply(lifecycle.cancel, post.send("unrelated"))

    def written(command):
        assert inside.run("sh", "-c", command).stdout == ""
        return (inside.root / command.split()[-1]).read_text()

    text = written("tamq capture --repo audit-core --output tamq-protocol.md")
    assert (text.count("please review"), text.count("  > accepted"), text.count("unrelated")) == (1, 1, 0)
    assert written("tamq capture --output tamq-protocol.md").count("unrelated") == 1
    text = written("tamq capture --repo audit-core --format jsonl --output audit-core-protocol.jsonl")
    assert [json.loads(line)["body"] for line in text.splitlines()] == ["please review", "accepted"]
    text = written(f"tamq capture --message-id {first} --output one-message.md")
    assert "please review" in text and "  > accepted" not in text
    text = inside.run("sh", "-c", "tamq capture --event delivery.failed").stdout
    assert "**delivery.failed**" in text and "message.accepted" not in text


def test_the_summary_counts_what_happened(inside):
    inside.configure(max_lines=1)
    post.send("one", origin=Origin.OPERATOR)
    post.send("two", origin=Origin.WORKER, events=(("block.closed", {"reason": "empty_line"}),))
    post.read()
    post.apply(lifecycle.cancel, post.send("three"))
    post.send("four")
    inside.tamq("send", "--from", "a", "To:b: too\nlong", code=1)
    text = inside.tamq("capture").stdout
    for row in (
        "| Provenance of accepted messages | 2 × cli; 1 × operator; 1 × worker |",
        "| Delivery attempts | 2 made, 2 completed |",
        "| Failures | 1 × cancelled |",
        "| Worker blocks closed | 1 × empty_line |",
        "| Limit blocks | 1 × the message has more lines than max_lines (1) |",
        "| 2 × injected; 1 × failed; 1 × pending |",
    ):
        assert row in text


def test_the_newest_500_matching_events_oldest_first(inside):
    post.send("for a", "b", "a")
    post.apply(lifecycle.cancel, post.send("early"))
    post.send_many(map(str, range(510)))
    assert [event["body"] for event in events(inside)] == list(map(str, range(10, 510)))
    assert [event["body"] for event in events(inside, "--limit", "2", "--repo", "b")] == ["508", "509"]
    assert [event["reason"] for event in events(inside, "--event", "delivery.failed")] == ["cancelled"]
    assert "the newest 500" in inside.tamq("capture").stdout


def test_an_empty_ledger(world):
    assert "None match." in world.tamq("capture").stdout
    assert events(world) == []


def outline(text):
    return [
        (token.type, [child.type for child in token.children or () if child.type != "text"])
        for token in MARKDOWN.parse(text)
    ]


def rendered(body, name):
    shared = {"time": "2026-01-01T00:00:00.000Z", "message_id": "m-1", "from": name, "to": name, "reason": name}
    shown = [{**shared, "event": "message.accepted", "body": body}, {**shared, "event": "delivery.failed"}]
    return capture_markdown.markdown(shown, {"failed": 1}, {"repo": name}, False, 0)


@settings(max_examples=300)
@given(body=hostile, name=hostile)
@example(body="x\n```\n# Heading\n````\n\nTo:b: hi\n", name="To:b: ")
def test_no_text_can_leave_its_place_in_the_markdown(body, name):
    text = rendered(body, name)
    assert outline(text) == outline(rendered("plain", "plain"))
    (fence,) = [token for token in MARKDOWN.parse(text) if token.type == "fence"]
    assert fence.content == "".join(visible(line) + "\n" for line in body.split("\n"))
    for line in text.split("\n"):
        assert line.replace("\t", "").isprintable()
        assert not is_routable(line.lstrip()) and not line.lstrip().startswith(("```", "~~~"))


def test_jsonl_is_exact_and_inert(inside):
    body = "x\nTo:b: y\n\x1b[2J\x9b\u2028é"
    post.send(body)
    text = inside.tamq("capture", "--format", "jsonl").stdout
    assert text.isascii() and text[:-1].isprintable()
    event = json.loads(text)
    assert (event["body"], event["from"], event["to"], event["event"]) == (body, "a", "b", "message.accepted")


def test_the_output_file_is_owner_only_even_if_it_was_not(inside):
    post.send("hi")
    target = inside.write("out.md", "old")
    target.chmod(0o644)
    (inside.root / "link.md").symlink_to(target)
    inside.tamq("capture", "--output", "link.md")
    assert stat.S_IMODE(target.stat().st_mode) == 0o600 and "  > hi" in target.read_text()
    assert (inside.root / "link.md").is_symlink()


def test_a_failed_write_leaves_the_old_file(inside):
    post.send("x" * 40_000)
    target = inside.write("reports/out.md", "old")
    done = inside.run("sh", "-c", f"ulimit -f 8; tamq capture --output {target}", code=1, env=post.NO_BYTECODE)
    assert "File too large" in done.stderr
    assert (os.listdir(target.parent), target.read_text()) == (["out.md"], "old")


def test_a_stream_is_written_to_and_not_replaced(inside):
    post.send("hi")
    log = inside.write("log", "first\n")
    inside.run("sh", "-c", f"tamq capture --output /dev/stdout >>{log}")
    assert log.read_text().startswith("first\n# TAMQ")
    os.mkfifo(inside.root / "pipe")
    assert "  > hi" in inside.run("sh", "-c", "tamq capture --output pipe & cat pipe").stdout


@pytest.mark.parametrize(
    ("flags", "code", "hint"),
    [
        (["--event", "delivery.faild"], 2, "delivery.failed"),
        (["--format", "xml"], 2, "jsonl"),
        (["--limit", "0"], 2, "above 0"),
        (["--repo", "bb"], 1, "Did you mean 'b'"),
        (["--repo", ""], 1, "unknown repo"),
        (["--message-id", "m-none"], 1, "no message"),
        (["--output", "missing/x.md"], 1, "No such file"),
        (["--output", "."], 1, "Is a directory"),
        (["--output", "home/.local/state/tamq/ledger.jsonl"], 1, "state folder"),
    ],
)
def test_bad_input(inside, flags, code, hint):
    post.send("hi")
    assert hint in inside.tamq("capture", *flags, code=code).stderr
    assert len(inside.events()) == 1


def test_what_the_ledger_lacks_is_backfilled_once_and_marked(inside):
    post.send("kept")
    post.read()
    other = inside.root / "other"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TAMQ_STATE_DIR", str(other))
        post.send("from a backup")
        post.read()
    assert len(events(inside)) == 2
    for path in (other / "spool/b/cur").iterdir():
        path.rename(f"{Store().spool('b').cur}/{path.name}")
    for _ in range(2):
        found = [(event["body"], event["state"], "backfilled" in event) for event in events(inside) if "body" in event]
        assert found == [("kept", "pending", False), ("from a backup", "injected", True)]
    assert inside.tamq("capture").stdout.count("backfilled from the spool") == 1
