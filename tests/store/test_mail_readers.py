import email
import email.policy
import mailbox
import shutil
from unittest.mock import Mock, call

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tamq_hooks.mail import lifecycle
from tamq_hooks.protocol.message import Message, Origin, State
from tamq_hooks.store import files, mail_file
from tamq_hooks.store.store import Store
from tests.support import post
from tests.support.client import Client

texts = st.text(min_size=1) | st.sampled_from(["x" * 2000, "\n\nFrom x\n", "=?utf-8?b?eA==?=", "X-TAMQ: {}\r\n"])


@given(body=texts, slug=texts.filter(lambda text: len(text) < 100))
def test_any_message_is_mail_that_reads_back_exactly(body, slug):
    message = Message("m-1", slug, "b", Origin.OPERATOR, body, "2026-03-04T05:06:07.089Z", "m-0", slug, 3, True, True)
    data = mail_file.encode(message)
    assert mail_file.decode(data) == message
    parsed = email.message_from_bytes(data, policy=email.policy.default)
    assert parsed.get_payload(decode=True).decode() == body
    assert not parsed.defects and parsed["Date"].datetime.isoformat() == "2026-03-04T05:06:07+00:00"
    assert len(parsed.keys()) == 10


def test_pythons_mailbox_reads_flags_and_removes_without_harm(inside):
    ids = post.send_many(["Grüße", "two", "three"])
    box = mailbox.Maildir(inside.state / "spool/b", create=False)
    first, second, third = sorted(box.keys())
    seen = box[first]
    assert (seen["From"], seen["Message-ID"]) == ("a@tamq", f"<{ids[0]}@tamq>")
    assert seen.get_payload(decode=True).decode() == "Grüße"
    for key in (first, third):
        message = box[key]
        message.set_subdir("cur")
        message.add_flag("S")
        box[key] = message
    box.remove(second)
    assert post.read() == ["Grüße", "two", "three"]
    (inside.state / "ledger.jsonl").unlink()
    assert post.states() == [("Grüße", "injected"), ("two", "injected"), ("three", "injected")]


def test_a_file_moved_while_it_is_being_handed_over_is_consumed(inside):
    path = post.spool_file(inside, post.send("hi"))
    assert post.read(show=lambda _: path.rename(path.parent / f"../cur/{path.name}:2,S")) == ["hi"]
    assert post.read() == []


def test_putting_back_deleted_mail_does_not_list_the_spool_for_each_message(inside, monkeypatch):
    ids = post.fill(inside.state, 60, state=State.PENDING)
    for path in inside.state.glob("spool/b/new/*"):
        path.unlink()
    monkeypatch.setattr(files, "names", names := Mock(wraps=files.names))
    assert len(post.read()) == len(ids[::2])
    assert names.call_args_list.count(call(Store().spool("b").cur)) < 5


def test_failed_mail_that_a_reader_deleted_can_be_retried(inside):
    message_id = post.send("hi")
    post.apply(lifecycle.cancel, message_id)
    post.spool_file(inside, message_id).unlink()
    post.apply(lifecycle.retry, message_id)
    assert post.read() == ["hi"]


@pytest.mark.skipif(not shutil.which("mutt"), reason="mutt is not installed")
def test_mutt_reads_the_queue_without_harm(inside):
    post.send("settled")
    post.read()
    post.send_many(["Grüße\nsecond line", "two"])
    spool = inside.state / "spool/b"
    settings = inside.write(".muttrc", f"set folder={inside.home} move=no quit=yes\n")
    mutt = Client([shutil.which("mutt"), "-n", "-F", settings, "-f", spool], inside.env)
    try:
        inside.until(lambda: "Grüße" in mutt.text())
        mutt.type("\r")
        inside.until(lambda: "second line" in mutt.text())
        mutt.type("qq")
        inside.until(lambda: mutt.process.poll() == 0)
    finally:
        mutt.close()
    assert list((spool / "new").iterdir()) == []
    assert post.read() == ["Grüße\nsecond line", "two"]
    assert inside.events("spool.damaged") == []
