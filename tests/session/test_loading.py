"""Loading the plugin: its options, its keys, and the popup that they open."""

import pytest

from tests.support import post, server
from tests.support.server import PREFIX, sees


def load(world, *conf):
    return server.start(world, *conf, server.plugin_line(world))


def everything(world):
    shown = [["list-keys"], ["show-hooks", "-g"], ["show-options", "-g"], ["show-options", "-gw"]]
    shown += [["show-options", "-t", "=tamq:"], ["show-options", "-w", "-t", "=tamq:"], ["show-environment", "-g"]]
    return [world.tmux(*command) for command in shown]


def test_loading_again_changes_nothing(world):
    conf = load(world, "set-hook -g client-attached 'set -g @mine 1'", "set -g status-right 'mine'")
    world.start("a")
    before = everything(world)
    for _ in range(3):
        world.tmux("source-file", str(conf))
    assert everything(world) == before
    assert server.keys(world) == {"Q": "inbox", "G": "status"}
    assert world.tmux("list-panes", "-a", "-F", "#{pane_in_mode}").split() == ["0", "0"]


@pytest.mark.parametrize(
    ("conf", "expected"),
    [
        (["set -g @tamq-inbox-key C-q", "set -g @tamq-status-key none"], {"C-q": "inbox"}),
        (["bind Q display mine"], {"G": "status"}),
        (["bind -r G display mine", "bind -n Q display root"], {"Q": "inbox"}),
        (["set -g @tamq-inbox-key G"], {"G": "inbox"}),
        (["set -g @tamq-inbox-key -", "set -g @tamq-status-key ';'"], {"-": "inbox", "\\;": "status"}),
    ],
)
def test_a_chosen_key_is_bound_and_a_default_takes_nobodys(world, conf, expected):
    load(world, *conf)
    world.tamq("plugin", "--load")
    assert server.keys(world) == expected
    assert ("mine" in world.tmux("list-keys")) == any("mine" in line for line in conf)
    assert server.problem(world) == ""


def test_a_changed_key_frees_the_old_one(world):
    load(world)
    world.tmux("set-option", "-g", "@tamq-inbox-key", "-")
    world.tamq("plugin", "--load")
    assert server.keys(world) == {"-": "inbox", "G": "status"}
    world.tmux("set-option", "-gu", "@tamq-inbox-key")
    world.tamq("plugin", "--load")
    assert server.keys(world) == {"Q": "inbox", "G": "status"}


def test_each_wrong_option_is_named_to_the_first_client_and_the_rest_works(world):
    wrong = {"@tamq-inbox-key": "Nokey", "@tamq-popup-width": "wide", "@tamq-status-kye": "x"}
    load(world, *(f"set -g {name} {value}" for name, value in wrong.items()))
    assert server.keys(world) == {"G": "status"}
    client = world.attach(session="work", size=(400, 24))
    for text in ("@tamq-inbox-key is 'Nokey'", "@tamq-popup-width is 'wide'", "Did you mean '@tamq-status-key'?"):
        sees(world, client, text)
    for name in wrong:
        world.tmux("set-option", "-gu", name)
    world.tmux("source-file", "-", stdin=server.plugin_line(world) + "\n")
    assert server.problem(world) == ""
    assert "7411" not in world.tmux("show-hooks", "-g")


def test_trouble_reaches_a_client_that_is_attached_already(world):
    server.start(world)
    client = world.attach(session="work", size=(300, 24))
    world.write(".local/state/tamq", "a file")
    world.tmux("source-file", "-", stdin=server.plugin_line(world) + "\n")
    sees(world, client, "cannot use the state folder")


def test_the_keys_open_the_panes_inbox_and_the_status_over_live_windows(inside):
    load(inside)
    inside.start("a", "b", mode="inbox")
    question = post.send("which claim?")
    client = inside.attach("b")
    client.type(f"{PREFIX}Q")
    sees(inside, client, question)
    inside.tamq("mode", "output", "--repo", "a")
    client.burst("rit is tid\r")
    inside.wait_screen("a", "From:b/o: it is tid")
    sees(inside, client, "Sent to a")
    client.type("\t")
    sees(inside, client, "runs")
    client.type("kw")
    inside.until(lambda: inside.tmux("list-clients", "-F", "#{@tamq_repo}") == "a")
    assert inside.screen("b") == "$"


def test_the_status_key_shows_why_mail_is_held_and_a_new_mode_releases_it(inside):
    load(inside, "set -g @tamq-popup-width 78")
    inside.start("b", command="exec sleep 600", mode="trigger")
    message = post.send("hello")
    reason = inside.until(lambda: inside.status("b")["reason"])
    client = inside.attach("b")
    client.type(f"{PREFIX}G")
    sees(inside, client, "sleep is not")
    sees(inside, client, reason.split()[-1])
    client.burst("mkkk\r")
    inside.wait_state(message, "injected")


def test_an_ordinary_pane_gets_the_inbox_of_its_folder_whatever_that_is_called(inside):
    folder = inside.add_repo("odd", folder="it's #S $HOME %Y")
    post.send_many(["one", "two"], to="odd")
    post.send("three")
    (folder / "textual.py").write_text("raise SystemExit")
    load(inside)
    inside.run("tmux", "new-window", "-t", "=work:", "cat", cwd=folder)
    client = inside.attach(session="work")
    client.type(f"{PREFIX}Q")
    sees(inside, client, "1 of 2")


def test_the_popup_opens_on_the_client_whose_key_it_was(inside):
    load(inside)
    inside.start("a", mode="inbox")
    message = post.send("hello", sender="b", to="a")
    first, second = inside.attach("a"), inside.attach(session="work")
    first.type(f"{PREFIX}Q")
    sees(inside, first, message)
    assert message not in second.text()
