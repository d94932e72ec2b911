import errno
import sys
from unittest.mock import Mock, create_autospec

import pytest
from rich.color import ColorType
from textual import events

from tamq_hooks.mail import accept
from tamq_hooks.protocol.message import Mode
from tamq_hooks.store import history as history_module
from tamq_hooks.store.history import History
from tests.support import post
from tests.support.popup import eventually, popup
from tests.support.world import ROOT

pytestmark = [pytest.mark.anyio, pytest.mark.usefixtures("inside")]


async def test_an_inbox_shows_its_own_mail_and_looking_consumes_nothing(inside):
    message_id = post.send("first line\nsecond line")
    post.send("for the other", sender="b", to="a")
    before = inside.events()
    async with popup() as user:
        screen = await user.sees("a → b", message_id, "second line", "accepted", "no watched window", "q close")
        assert "for the other" not in screen
        await user.press("left")
        assert "first line" not in await user.sees("for the other")
        await user.press("left")
        await user.sees("for the other", "first line", "1 of 2")
        await user.press("enter", "escape", "tab")
    assert inside.events() == before


async def test_status_shows_mode_occupant_counts_and_why_mail_is_held(watched):
    watched("b", mode=Mode.TRIGGER, occupant="codex", reason="a dialog is open", warning="no transcript")
    post.send_many(["one", "two"])
    post.send("other", sender="b", to="a")
    async with popup(view="status") as user:
        screen = await user.sees("3 pending", "pending: a dialog is open", "warning: no transcript")
        assert ["b", "codex", "trigger", "2", "·", "·"] in [line.split() for line in screen.split("\n")]
        await user.press("enter")
        await user.sees("● pending: a dialog is open", "1 of 2")
        await user.press("tab", "up", "enter")
        await user.sees("b → a")


async def test_new_mail_shows_and_the_cursor_stays_on_its_message():
    async with popup() as user:
        await user.sees("No messages for b")
        post.send("chosen")
        await user.sees("chosen")
        post.send("newcomer")
        await user.sees("newcomer", "2 of 2")
        await user.press("a")
        await user.sees("✓ acknowledged")
    assert post.states() == [("chosen", "acknowledged"), ("newcomer", "pending")]


async def test_a_deadline_shows_with_no_other_process_running():
    async with popup() as user:
        post.send("stale", ttl=0.3)
        await user.sees("failed: expired")


async def test_cancel_filter_and_retry():
    post.send_many(["kept", "withdrawn"])
    async with popup() as user:
        await user.press("R")
        await user.sees("only a failed message can be retried")
        await user.press("x", "f")
        assert "withdrawn" not in await user.sees("─ pending", "kept")
        await user.press("f", "f")
        assert "kept" not in await user.sees("failed: cancelled")
        await user.press("R")
        await user.sees("Nothing here")
    assert post.states() == [("kept", "pending"), ("withdrawn", "pending")]


async def test_the_oldest_of_many_is_reached_without_loading_the_rest(monkeypatch):
    post.send_many([f"number {n}." for n in range(300)])
    post.read()
    loaded, load = [], History._messages
    monkeypatch.setattr(History, "_messages", lambda self, rows: loaded.append(len(rows)) or load(self, rows))
    async with popup() as user:
        await user.sees("number 299.", "1 of 300")
        await user.press("end")
        await user.sees("number 0.", "300 of 300")
        await user.press("pageup", "home", "down")
        await user.sees("2 of 300")
    assert 0 < max(loaded) < 19


async def test_search():
    post.send_many(["the Needle [x]", *(f"hay {n}" for n in range(20))])
    async with popup() as user:
        await user.press("slash", *"needle [", "enter")
        assert "hay" not in await user.sees("matches for 'needle ['", "the Needle [x]")
        await user.press("escape")
        await user.sees("hay 19")


async def test_search_looks_up_only_what_matches(monkeypatch):
    post.send_many(["a message", *(f"hay {n}" for n in range(20))])
    async with popup() as user:
        monkeypatch.setattr(History, "where", where := create_autospec(History.where, side_effect=History.where))
        assert len(user.app.inbox.backend.search("message", None).found) == where.call_count == 1


async def test_a_long_thread_loads_only_what_it_shows(monkeypatch):
    ids = [post.send("turn 0")]
    for n in range(1, 50):
        ids.append(post.send(f"turn {n}", *("ba" if n % 2 else "ab"), reply_to=ids[-1]))
    async with popup() as user:
        await user.sees("turn 48")
        monkeypatch.setattr(history_module, "restore", restore := Mock(wraps=history_module.restore))
        await user.press("enter", "home")
        await user.sees("18 earlier", "turn 18")
        assert ids[0] not in {loading.args[0]["message_id"] for loading in restore.call_args_list}


async def test_a_comma_in_the_text_is_no_list_of_addresses():
    async with popup() as user:
        await user.press("c", *"a: well, b", "tab", "enter")
        await user.sees("Sent to a.")
    assert post.states() == [("well, b", "pending")]


async def test_a_reply_is_the_operators_and_joins_the_thread():
    question = post.send("ready?")
    post.send("unrelated")
    async with popup() as user:
        await user.press("down", "enter")
        assert "unrelated" not in await user.sees("Thread", "ready?")
        await user.press("r", *"yes", "ctrl+j", *"go", "enter")
        await user.sees("Sent to a.", "b → a · operator · reply", "✓ acknowledged")
    reply = post.messages()[-1]
    assert (reply.sender, reply.to, reply.origin, reply.body) == ("b", "a", "operator", "yes\ngo")
    assert reply.reply_to == question


async def test_a_thread_of_long_bodies_shows_the_opened_one_whole_and_the_others_starts():
    first = post.send("word " * 12_000 + "early-end", sender="b", to="a")
    post.send("word " * 12_000 + "late-end", reply_to=first)
    async with popup() as user:
        await user.press("enter", "end")
        await user.sees("late-end")
        earlier = user.app.screen.query_one("#earlier").content.plain
        assert f"`tamq inspect {first}` prints the rest" in earlier and "early-end" not in earlier


async def test_composing_completes_the_sender_and_each_recipient(inside):
    for slug in ("flex-auth", "flex-billing"):
        inside.add_repo(slug)
    async with popup(repo=None) as user:
        await user.press("c", "f", "tab", "b", "tab")
        await user.sees("From:flex-billing", "@all")
        await user.press(*"a,f", "tab")
        await user.sees("To:a,flex-", "flex-auth  flex-billing")
        await user.press("a", "tab", *"hi", "enter")
        await user.sees("Sent to a, flex-auth.")
    found = [(message.sender, message.to, message.origin, message.body) for message in post.messages()]
    assert found == [("flex-billing", to, "operator", "hi") for to in ("a", "flex-auth")]


async def test_errors_and_escape_lose_no_draft(inside, monkeypatch):
    def full_disk(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    async with popup() as user:
        await user.press("c", *"c: hi", "enter")
        await user.sees("unknown repo 'c'", "To:c: hi")
        inside.add_repo("c")
        with monkeypatch.context() as patched:
            patched.setattr(accept, "send", full_disk)
            await user.press("enter")
            await user.sees("free some", "To:c: hi")
        await user.press("escape", "c", "enter")
        await user.sees("Sent to c.")
        await user.press("c")
        assert "To:c" not in await user.sees("New message")
    assert post.states() == [("hi", "pending")]


async def test_broken_settings_are_named_while_mail_still_shows(inside):
    post.send("still here")
    inside.configure(max_line=3)
    async with popup() as user:
        await user.sees("max_line", "still here")
        inside.configure()
        post.send("mended")
        assert "max_line" not in await user.sees("mended")


async def test_text_is_never_markup_or_escapes_and_colours_are_the_terminals(inside, watched):
    slug, text = "[b]x[/]", "[red]r[/red] [/] [@click=app.quit]q \x1b[2J\x9b\u202e"
    inside.add_repo(slug, folder="x")
    watched(slug, occupant="[/]\x1b", reason="[/]\x1b")
    post.send(text, sender=slug, to=slug)
    shown = "[red]r[/red] [/] [@click=app.quit]q ␛[2J\\x9b\\u202e"
    async with popup(repo=slug) as user:

        async def check(*texts):
            screen = await user.sees(*texts)
            assert screen.replace("\n", "").isprintable()
            styles = [segment.style for segment in user.segments() if segment.style]
            colours = [colour for style in styles for colour in (style.color, style.bgcolor) if colour]
            assert {colour.type for colour in colours} == {ColorType.DEFAULT, ColorType.STANDARD}
            assert not {colour.number for colour in colours} & {0, 7, 8, 15}

        await check(shown, f"{slug} → {slug}", "pending: [/]␛")
        await user.press("enter")
        await check(shown, "Thread")
        await user.press("r")
        user.app.post_message(events.Paste("p\x1b[2J\r\nq"))
        await check(shown, f"Reply to {slug}", "p␛[2J")
        await user.press("escape", "escape", "m")
        await check(f"Mode of {slug}")
        await user.press("escape", "tab", "c")
        await check(f"From:{slug}")


@pytest.mark.parametrize("size", [(20, 5), (200, 60)])
async def test_every_key_is_safe_with_nothing_to_act_on(size):
    async with popup(repo=None, size=size) as user:
        await user.press(*"jklhrtaRxmpwJKf", "end", "tab", *"jmpw", "enter", "question_mark", "q")
        assert user.app.is_running
        await user.press("escape")
        await eventually(lambda: user.app.return_code == 0)


async def test_a_repo_with_no_window_cannot_be_jumped_to():
    async with popup() as user:
        await user.press("w")
        await user.sees("b has no window; `tamq b` starts one")


def test_the_screenshot_holds_nothing_of_the_machine(inside):
    picture = inside.root / "popup.svg"
    inside.run(sys.executable, ROOT / "docs/screenshot.py", picture)
    svg = picture.read_text()
    assert "AUTH-WP-0004-T02" in svg
    assert not [text for text in ("/tmp", str(ROOT), 'url("http') if text in svg]
    assert not inside.state.exists()
