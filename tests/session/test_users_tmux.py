"""Living with the user's own tmux: moved panes, other plugins, other locales."""

import pytest

from tests.support.shells import finish, wait_prompt
from tests.support.world import program


def capture(world, pane):
    return world.tmux("capture-pane", "-p", "-t", pane)


def test_a_split_joined_renamed_or_moved_pane_keeps_its_identity(pair):
    extra = pair.tmux("split-window", "-bP", "-F", "#{pane_id}", "-t", pair.pane("b"))
    pair.send("one")
    pair.wait_screen("b", "From:a: one")
    pair.tmux("send-keys", "-t", extra, r"printf 'To:a: stray\n\nfini%s\n' shed", "Enter", "To:a: fed", "Enter")
    pair.until(lambda: "finished" in capture(pair, extra))
    pair.tmux("join-pane", "-s", pair.pane("b"), "-t", pair.pane("a"), ";", "rename-window", "-t", pair.pane("a"), "x")
    pair.tmux("new-session", "-d", "-s", "mine", ";", "move-window", "-s", pair.pane("a"), "-t", "mine:")
    pair.start("a", "b")
    pair.send("two")
    pair.wait_screen("b", "From:a: two")
    assert finish(pair) == [("cli", "one"), ("cli", "two")]
    assert "From:" not in capture(pair, extra) + pair.screen("a")


def test_a_respawned_pane_keeps_its_identity(pair):
    pair.tmux("respawn-pane", "-k", "-t", pair.pane("b"))
    wait_prompt(pair, "b")
    pair.send("after")
    pair.wait_screen("b", "From:a: after")
    pair.attach("b").type("To:a: typed\r")
    pair.wait_screen("a", "From:b/o: typed")
    assert finish(pair, "b") == [("cli", "after"), ("operator", "typed")]


def test_renumbered_windows(world):
    world.write(".tmux.conf", "set -g base-index 1\nset -g pane-base-index 1\nset -g renumber-windows on\n")
    world.add_repo("c")
    world.start("a", "c", "b")
    world.tmux("kill-window", "-t", world.pane("c"))
    for_c = world.send("for c", to="c")
    world.wait_state(world.send("for b"), "injected")
    assert world.inspect(for_c)["state"] == "pending"
    assert "for c" not in world.screen("b")


def restore(world, folders):
    """What tmux-resurrect brings back: names, folders and old text, but no options."""
    for number, (name, folder) in enumerate(folders.items()):
        new = ("new-window", "-t", "tamq:") if number else ("new-session", "-s", "tamq")
        world.tmux(*new, "-d", "-n", name, "-c", str(folder), r"printf 'To:b: old\n\n'; exec bash")
        world.until(lambda name=name: "$" in capture(world, f"tamq:{name}"))


def test_a_restored_session_is_adopted(world):
    world.start("a", "b", mode="inbox")
    world.send("queued")
    world.kill_server()
    world.until(lambda: len(world.events("endpoint.stopped")) == 2)
    restore(world, {"b": world.repos["b"], "a": world.repos["a"]})
    assert not world.status("b")["watched"]
    assert "adopted" in world.tamq("a", "b").stderr
    world.wait_screen("b", "From:a: queued")
    assert finish(world) == [("cli", "queued")]
    assert "From:" not in world.screen("a")
    assert world.tmux("list-windows", "-F", "#{window_name} #{@tamq_repo}") == "b b\na a"


def test_a_window_that_only_has_the_name_is_not_adopted(world):
    restore(world, {"a": world.home})
    assert "tmux kill-window" in world.tamq("a", code=1).stderr
    assert world.tmux("list-panes", "-a", "-F", "#{pane_pipe}") == "0"


def test_a_pipe_that_another_plugin_takes_is_noticed_and_repaired(pair):
    pair.tmux("pipe-pane", "-t", pair.pane("a"), "cat >/dev/null")
    pair.until(lambda: not pair.status("a")["watched"])
    assert pair.status("a")["live"] and "pipe" in pair.status("a")["reason"]
    pair.start("a", "b")
    pair.start("a", "b")
    pair.shell("a", r"printf 'To:b: once\n\n'")
    assert finish(pair) == [("worker", "once")]


@pytest.mark.parametrize("locale", [{"LC_ALL": "C"}, {}], ids=["C", "unset"])
def test_any_locale(world, locale):
    del world.env["LANG"]
    world.env |= locale
    world.add_repo("grün")
    for _ in range(2):
        world.start("a", "grün", command=program("reader"), mode="trigger")
    assert all(world.status(repo)["live"] and world.status(repo)["watched"] for repo in ("a", "grün"))
    assert world.tmux("list-windows", "-F", "#{window_name}") == "a\ngrün"
    world.send("Grüße 日本語", to="grün")
    world.wait_screen("grün", "From:a: Grüße 日本語")
    assert "Grüße 日本語" in world.tamq("history").stdout
    world.keys("a", "To:grün: zurück", "Enter")
    world.wait_screen("grün", "From:a/o: zurück")


CONFIG = """
set-hook -g pane-exited 'set -ga @exits x'
set-hook -g client-attached 'set -ga @attaches x'
set-hook -g after-send-keys 'set -g @fed x'
bind -n Enter set -ga @enters 'x; y' \\; send-keys Enter
"""


def test_the_users_hooks_and_enter_binding_go_on_working(world):
    config = world.write(".tmux.conf", CONFIG)
    world.tmux("new-session", "-d", "-s", "mine")
    before = world.tmux("show-hooks", "-g"), world.tmux("show-hooks", "-gw"), world.tmux("list-keys")
    world.start("a", "b")
    world.start("a", "b")
    world.tmux("source-file", str(config))
    client = world.attach("a")
    client.type("To:b: x; touch PWNED\r")
    world.wait_screen("a", "accepted")
    client.type("echo $((6*7))\r")
    world.wait_screen("a", "42")
    mine = world.attach(session="mine")
    mine.type("echo $((7*8))")
    world.until(lambda: "8))" in capture(world, "mine:"))  # there, an Enter in a burst of keys reaches no binding
    mine.type("\r")
    world.until(lambda: "56" in capture(world, "mine:"))
    world.keys("a", "To:b: fed", "Enter")
    assert finish(world) == [("operator", "x; touch PWNED"), ("operator", "fed")]
    assert world.tmux("display", "-p", "#{@enters} #{@attaches} #{@fed}") == "x; yx; yx; y xx x"
    assert not list(world.root.rglob("PWNED"))
    world.tamq("cleanup")
    assert (world.tmux("show-hooks", "-g"), world.tmux("show-hooks", "-gw"), world.tmux("list-keys")) == before


def test_a_typed_line_in_synchronized_panes_is_run_by_neither(pair):
    other = pair.tmux("split-window", "-dP", "-F", "#{pane_id}", "-t", pair.pane("a"), "-c", str(pair.root))
    pair.until(lambda: "$" in capture(pair, other))
    pair.tmux("setw", "-t", other, "synchronize-panes", "on")
    pair.attach("a").type("To:b: x; touch PWNED\r")
    pair.wait_screen("b", "From:a/o: x; touch PWNED")
    assert not list(pair.root.rglob("PWNED"))
