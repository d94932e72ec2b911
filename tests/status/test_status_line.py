import pytest

from tamq_hooks.tmux.window_counts import with_count
from tests.support import server
from tests.support.server import bar, sees

PLACED = "set -g status-right '<#{tamq_status}>'"


def shows(world, *texts, session="tamq"):
    world.until(lambda: all(text in bar(world, session) for text in texts))


def test_the_managed_session_counts_with_no_configuration(world):
    world.start("a", mode="inbox")
    world.start("b", command="exec sleep 600", mode="trigger")
    world.send("one", sender="b", to="a")
    held = world.send("two")
    shows(world, "1 waiting, 1 held")
    client = world.attach("a", size=(80, 24))
    sees(world, client, "tamq: 1 waiting, 1 held")
    sees(world, client, "0:a [1 waiting]* 1:b [1 held]")
    late = world.send("three", "--ttl", "0.1")
    shows(world, "b [1 held, 1 failed]", "tamq: 1 waiting, 1 held, 1 failed")
    world.tamq("inbox", "--repo", "a")
    world.tamq("cancel", held)
    world.tamq("ack", late)
    world.until(lambda: "[" not in bar(world).removeprefix("[") and "tamq:" not in bar(world))
    assert "#(" not in world.tmux("show-options", "-t", "=tamq:") + world.tmux("show-options", "-w", "-t", "=tamq:")


@pytest.mark.parametrize("placed_first", [True, False], ids=["before", "by a later theme"])
def test_the_placeholder_follows_mail_while_no_repo_has_a_window(world, placed_first):
    world.send("one")
    server.start(world, *[PLACED, server.plugin_line(world)][:: 1 if placed_first else -1])
    client = world.attach(session="work")
    sees(world, client, "<tamq: 1 waiting>")
    world.send("two")
    sees(world, client, "<tamq: 2 waiting>")
    world.tamq("inbox", "--repo", "b")
    shows(world, "<>", session="work")
    world.tmux("new-window", "-d", f"env > {world.root}/part; mv {world.root}/part {world.root}/env")
    world.until((world.root / "env").exists)
    assert "tamq_status" not in (world.root / "env").read_text()


def test_the_users_formats_are_kept_and_the_totals_show_once(world):
    server.start(world, PLACED, "set -g window-status-current-format '(#W)'", server.plugin_line(world))
    world.start("b", mode="inbox")
    world.send("one")
    shows(world, "(b [1 waiting])", "<tamq: 1 waiting>")
    assert bar(world).count("tamq: 1") == 1
    world.tmux("set-option", "-g", "@tamq-window-counts", "off")
    world.tamq("plugin", "--load")
    shows(world, "(b)")
    world.tamq("cleanup")
    world.send("two")
    shows(world, "<tamq: 2 waiting>", session="work")


def test_a_count_follows_its_pane_and_leaves_each_window_as_it_was(world):
    world.start("a", "b", mode="inbox")
    world.tmux("set-option", "-w", "-t", world.pane("a"), "window-status-format", "$own #W")
    world.tmux("split-window", "-t", world.pane("b"), "cat", ";", "break-pane", "-s", world.pane("b"), "-n", "moved")
    world.tmux("set-option", "-g", "window-status-current-format", "late theme #W")

    def options():
        return [world.tmux("show-options", "-w", "-t", world.pane(repo)) for repo in "ab"]

    before = options()
    world.send("one")
    world.send("two", sender="b", to="a")
    shows(world, "$own a [1 waiting]", "late theme moved [1 waiting]")
    for repo in "ab":
        world.tamq("inbox", "--repo", repo)
    world.until(lambda: options() == before)


def test_every_server_that_loaded_the_plugin_is_kept_current_and_a_gone_one_is_forgotten(world):
    server.start(world, PLACED, server.plugin_line(world))
    other = ("-L", "other")
    world.tmux(*other, "new-session", "-d", "cat")
    try:
        world.start("b", mode="inbox")
        world.send("one")
        world.until(lambda: world.tmux(*other, "display-message", "-p", "#{tamq_status}") == "tamq: 1 waiting")
    finally:
        world.tmux(*other, "kill-server")
    world.tamq("cleanup")
    world.send("two")
    shows(world, "<tamq: 2 waiting>", session="work")
    world.tmux("kill-server")
    world.send("three")
    assert not (world.state / "run/plugin-socket").exists()


@pytest.mark.parametrize(
    ("usual", "expected"),
    [
        ("#I:#W#F", "#I:#W@#F"),
        ("#[bold] #{window_name} #[default]", "#[bold] #{window_name}@ #[default]"),
        ("#{?#{==:#W,vim},V,#W} ", "#{?#{==:#W,vim},V,#W} @"),
        ("#(icon #W) (#W)", "#(icon #W) (#W@)"),
        ("##W #{=9:window_name}", "##W #{=9:window_name}@"),
    ],
)
def test_where_the_count_goes(usual, expected):
    assert with_count(usual) == expected.replace("@", with_count(""))
