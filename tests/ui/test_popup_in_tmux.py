"""The popup as tmux shows it, with keys from an attached client."""

import re
import shlex

import pytest

from tests.support import post
from tests.support.world import BIN


@pytest.fixture
def client(inside, watched):
    """A client that shows `a`; `b` is the second pane of another session's second window."""
    inside.tmux("new-session", "-d", "-s", "tamq", "cat", ";", "new-session", "-d", "-s", "other", "cat")
    inside.tmux("new-window", "-d", "-t", "other:", "cat", ";", "split-window", "-d", "-t", "%2", "cat")
    for repo, pane in (("a", "%0"), ("b", "%3")):
        for option in ("@tamq_repo", "@tamq_id"):
            inside.tmux("set-option", "-p", "-t", pane, option, repo)
        watched(repo, pane=pane, server=int(inside.tmux("display-message", "-p", "#{pid}")))
    return inside.attach("a")


def open_popup(world, client, *flags, pane="%0", folder=None):
    name = world.tmux("list-clients", "-F", "#{client_name}")
    command = shlex.join([str(BIN / "tamq"), "ui", "--pane", pane, "--client", name, *flags])
    command += f"; touch {world.root}/closed"
    size = ("-w", "90%", "-h", "90%")
    world.tmux("bind-key", "Q", "display-popup", "-E", *size, "-d", str(folder or world.root), command)
    client.type("\x02Q")


def sees(world, client, text):
    world.until(lambda: text in client.text())


def wait_closed(world):
    world.until((world.root / "closed").exists)


def test_reply_change_mode_and_jump(inside, client):
    question = post.send("ping", sender="b", to="a")
    open_popup(inside, client, folder=inside.repos["b"])  # the pane counts before the folder
    sees(inside, client, question)
    client.burst("rquite a rush\r\r")  # q, a and r are also keys of the inbox
    reply = inside.wait_messages(2)[1]
    assert (reply["body"], reply["origin"], reply["reply_to"]) == ("quite a rush", "operator", question)
    sees(inside, client, "Sent")
    client.burst("lmj\r")
    inside.until(lambda: inside.show("b", "#{@tamq_mode}") == "inbox")
    client.type("w")
    wait_closed(inside)
    assert inside.tmux("list-clients", "-F", "#{session_name} #{pane_id}") == "other %3"
    assert inside.show("a", "#{@tamq_mode}") == ""
    assert len(post.messages()) == 2
    assert not re.search(r"\x1b\[[34]8;", client.text())


@pytest.mark.parametrize(("folder", "shown"), [("b", "1 of 2"), (None, "1 of 3")])
def test_from_another_pane_it_shows_the_folders_inbox_or_everyones(inside, client, folder, shown):
    post.send_many(["one", "two"])
    post.send("three", sender="b", to="a")
    open_popup(inside, client, pane="%1", folder=inside.repos.get(folder))
    sees(inside, client, shown)
    client.type("\x1b")
    wait_closed(inside)


def test_an_error_at_the_start_stays_until_it_is_read(inside, client):
    open_popup(inside, client, "--repo", "nope")
    sees(inside, client, "Press Enter to close")
    assert "unknown repo" in client.text()
    client.type("\r")
    wait_closed(inside)


def test_without_a_terminal_it_names_the_alternative(world):
    assert "tamq status" in world.tamq("ui", code=1).stderr
