"""tmuxp profiles, through plain `tmuxp load` and through `tamq --profile`."""

import json
import os
import shutil

import pytest

from tests.support.server import bar
from tests.support.world import BIN, ROOT

SPEAKS_FIRST = r"printf 'To:b: first words\n\n'"


@pytest.fixture
def pair(world):
    """The repos that the shipped profiles name, and stand-ins for their agents that say where they run."""
    for slug in ("flex-auth", "audit-core"):
        world.add_repo(slug)
    for name in ("codex", "claude"):
        script = world.root / "bin" / name
        script.write_text(f"#!/bin/sh\necho {name} in $PWD\nexec cat\n")
        script.chmod(0o755)
    return world


def by_tmuxp(world, path, *flags):
    world.run("tmuxp", "load", "-d", *flags, str(path))


def by_tamq(world, path):
    world.tamq("--profile", path.stem if path.is_relative_to(ROOT) else str(path))


both_ways = pytest.mark.parametrize("load", [by_tmuxp, by_tamq])


def wait_watched(world, *repos):
    world.until(lambda: {s["repo"] for s in world.json("status")["repos"] if s["watched"]} == set(repos))


def profile(world, *panes, name="mine"):
    windows = [{"window_name": f"w{n}", "panes": [pane]} for n, pane in enumerate(panes)]
    return world.write("mine.yaml", json.dumps({"session_name": name, "windows": windows}))


def panes(world, text):
    return world.tmux("list-panes", "-a", "-F", text).splitlines()


@both_ways
def test_the_pair_of_shells(pair, load):
    for _ in range(2):
        load(pair, ROOT / "tmuxp/shells.yaml")
    wait_watched(pair, "flex-auth", "audit-core")
    assert panes(pair, "#{window_name}") == ["flex-auth", "audit-core"]
    pair.wait_screen("flex-auth", "$")
    pair.attach("flex-auth").type("To:audit-core: hello\r")
    pair.wait_screen("audit-core", "From:flex-auth/o: hello")
    assert pair.show("audit-core", "#{pane_current_path}") == str(pair.repos["audit-core"])
    pair.tamq("cleanup")
    assert pair.tmux("list-panes", "-a", check=False) == ""


@both_ways
def test_the_pair_of_agents(pair, load):
    load(pair, ROOT / "tmuxp/agents.yaml")
    wait_watched(pair, "flex-auth", "audit-core")
    for repo, agent in (("flex-auth", "codex"), ("audit-core", "claude")):
        pair.wait_screen(repo, f"{agent} in {pair.repos[repo]}")
        assert pair.status(repo)["mode"] == "trigger"


@both_ways
def test_the_side_shell_is_in_the_repos_folder_and_is_no_repos_pane(pair, load):
    load(pair, ROOT / "tmuxp/side-shell.yaml")
    wait_watched(pair, "flex-auth")
    folder = pair.repos["flex-auth"]
    expected = [f"flex-auth 1 {folder}", f" 0 {folder}"]
    pair.until(lambda: panes(pair, "#{@tamq_repo} #{pane_pipe} #{pane_current_path}") == expected)


@both_ways
@pytest.mark.parametrize("key", ["shell", "shell_command"])
def test_ones_own_pane_is_watched_before_its_program_prints(world, load, key):
    world.write(".profile", f"PATH={BIN}:$PATH PS1='$ '")  # tmuxp types a shell_command into a login shell
    load(world, profile(world, {key: f'tamq pane a --command "{SPEAKS_FIRST}"'}, {key: "tamq pane b"}, name="my work"))
    wait_watched(world, "a", "b")
    world.wait_screen("b", "From:a: first words")
    assert world.bodies() == ["first words"]
    assert set(panes(world, "#{session_name}")) == {"my work"}


@pytest.mark.parametrize("shell", ["zsh", "fish", "dash"])
@pytest.mark.slow
def test_under_another_default_shell(world, shell):
    world.env["SHELL"] = shutil.which(shell)
    world.write(".zshrc", "")
    # Without this folder, fish starts indexing every manual page.
    world.write(".local/share/fish/generated_completions/none", "")
    by_tmuxp(world, profile(world, {"shell": "tamq pane a"}, {"shell": "tamq pane b"}))
    world.until(lambda: [status["occupant"] for status in world.json("status")["repos"]] == [shell] * 2)
    world.until(lambda: world.screen("a").strip())
    world.attach("a", session="mine").type("To:b: hello\r")
    world.wait_screen("b", "From:a/o: hello")


def test_any_session_name_and_cleanup_leaves_the_users_session(pair):
    by_tmuxp(pair, ROOT / "tmuxp/shells.yaml", "-s", "other")
    wait_watched(pair, "flex-auth", "audit-core")
    pair.tamq("mode", "inbox")
    pair.send("hello", to="flex-auth")
    pair.until(lambda: "flex-auth [1 waiting]" in bar(pair, "other"))
    pair.start("flex-auth")
    pair.tamq("cleanup")
    assert panes(pair, "#{session_name}:#{@tamq_repo}:#{pane_pipe}") == ["other::0"] * 2
    assert "waiting" not in bar(pair, "other")


def test_a_profile_adds_what_its_session_lacks(pair):
    pair.start("a", "flex-auth")
    pair.tamq("--profile", "shells")
    assert panes(pair, "#{@tamq_repo}") == ["a", "flex-auth", "audit-core"]
    assert pair.status("audit-core")["watched"]


def test_a_profile_needs_no_tamq_on_the_path_and_takes_flags(pair):
    pair.env["PATH"] = pair.env["PATH"].replace(f"{BIN}{os.pathsep}", "")
    pair.tamq("--profile", "shells", "--mode", "inbox")
    assert [(s["watched"], s["mode"]) for s in pair.json("status")["repos"]] == [(True, "inbox")] * 2


@pytest.mark.parametrize(
    ("line", "cause"),
    [("tamq pane nope", "unknown repo 'nope'"), ("tamq pane a", "already"), ("tamq pane b --mode loud", "loud")],
)
def test_a_pane_that_cannot_join_stays_open_and_says_why(world, line, cause):
    world.start("a")
    first = world.pane("a")
    assert cause in world.tamq("--profile", str(profile(world, {"shell": line})), code=1).stderr
    world.until(lambda: cause in world.tmux("capture-pane", "-pJ", "-t", "=mine:"))
    assert world.pane("a") == first


@pytest.mark.parametrize(
    ("text", "cause"),
    [("windows: [", "not valid YAML"), ("", "session_name"), ("session_name: x\nwindows: [3]", "cannot use")],
)
def test_a_broken_profile_leaves_no_session(world, text, cause):
    assert cause in world.tamq("--profile", str(world.write("mine.yaml", text)), code=1).stderr
    assert world.tmux("list-sessions", check=False) == ""


def test_pane_outside_tmux_says_what_to_run(world):
    assert "tamq REPO" in world.tamq("pane", "a", code=1).stderr
