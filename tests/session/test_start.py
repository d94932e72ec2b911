"""Starting, starting again, and cleaning up."""

import os
import re
import shlex
import shutil

import pytest

from tests.support.client import Client
from tests.support.shells import finish, wait_prompt
from tests.support.world import BIN, ROOT, program


def windows(world):
    return world.tmux("list-windows", "-t", "=tamq", "-F", "#{window_name}").split("\n")


def git_repo(world, name):
    world.run("git", "init", "--quiet", str(path := world.root / "repos" / name))
    return path


def test_a_repeated_start_adds_windows_and_changes_only_what_it_names(world):
    world.add_repo("c")
    command = f"echo ran >>runs; {program('reader')}"
    world.start("a", "b", command=command, mode="trigger", policy="acknowledged")
    watchers = world.watcher_pid("a"), world.watcher_pid("b")
    world.start("a", "b", "c")
    world.tamq("--mode", "pushy", "--command", command, "b")
    assert windows(world) == ["a", "b", "c"]
    assert [(s["mode"], s["policy"], s["live"], s["watched"]) for s in map(world.status, "abc")] == [
        ("trigger", "acknowledged", True, True),
        ("pushy", "acknowledged", True, True),
        ("output", "terminal-write", True, True),
    ]
    assert (world.watcher_pid("a"), world.watcher_pid("b")) == watchers
    assert (world.repos["b"] / "runs").read_text() == "ran\n"


def test_on_a_terminal_it_attaches_and_inside_tmux_it_switches(world):
    client = Client([BIN / "tamq", "b", "a"], world.env)
    try:
        world.until(lambda: world.tmux("list-clients", "-F", "#{window_name}", check=False) == "b")
        world.tmux("new-session", "-d", "-s", "mine", ";", "switch-client", "-t", "mine")
        world.tmux("send-keys", "-t", "mine:", "tamq a", "Enter")
        world.until(lambda: world.tmux("list-clients", "-F", "#{session_name} #{window_name}") == "tamq a")
    finally:
        client.close()


def test_the_command_gets_the_callers_environment(world):
    world.tmux("new-session", "-d", "-s", "older")
    world.env["ODD"] = odd = 'it\'s #{pane_id} $HOME; "x"\n100% ' + "x" * 20000 + ";"
    world.start("a", command='printf %s "$ODD" >seen; echo "$SHELL"')
    world.wait_screen("a", world.env["SHELL"])
    assert (world.repos["a"] / "seen").read_text() == odd


def test_tmux_sees_the_command_by_its_own_name(world):
    world.start("a", command="sleep 600")
    world.until(lambda: world.show("a", "#{pane_current_command}") == "sleep")
    assert world.until(lambda: world.status("a")["occupant"]) == "sleep"


@pytest.mark.slow
def test_odd_names_each_get_their_own_window_and_mail(world):
    names = ["x/api", "y/api", "API", "vue.js", "1", "1.10", "no", "my repo", "C#", "#S$HOME", "it's", 'q"', "é;", "-x"]
    world.tamq("--detach", "--", *(str(git_repo(world, name)) for name in names))
    assert [name.replace("\\", "") for name in windows(world)] == names  # tmux escapes the $
    world.tamq("--detach", "--", *names)
    for number, name in enumerate(names):
        world.send(f"number {number}.", to=name)
    for number, name in enumerate(names):
        world.wait_screen(name, f"number {number}.")
        assert world.screen(name).count("From:") == 1
        assert world.show(name, "#{pane_current_path}") == str(world.root / "repos" / name)
    assert len(windows(world)) == len(names)


def test_a_slug_that_tmux_takes_for_false(world):
    world.add_repo("0")
    world.start("0")
    world.attach("0").type("To:b: typed\r")
    assert [(message["from"], message["origin"]) for message in world.wait_messages(1)] == [("0", "operator")]


def test_odd_folders(world):
    folder = world.add_repo("odd", "C#Stuff/it's 100%d $HOME;")
    world.state = world.root / "st #S %H'"
    world.env["TAMQ_STATE_DIR"] = str(world.state)
    world.start("odd", "b", command="pwd >where")
    wait_prompt(world, "odd")
    assert (folder / "where").read_text() == f"{folder}\n"
    world.attach("odd").type("To:b: typed\r")
    world.wait_screen("b", "From:odd/o: typed")
    world.keys("b", "To:odd: fed", "Enter")
    world.wait_screen("odd", "From:b/o: fed")


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        (["a", "bb"], 1, "Did you mean 'b'?"),
        (["a", "gone"], 1, "missing"),
        (["a", "./home"], 1, "git"),
        (["--mode", "loud", "a"], 2, "loud"),
        (["--detach"], 2, "at least one repo"),
    ],
)
def test_a_wrong_start_starts_nothing(world, arguments, code, cause):
    shutil.rmtree(world.add_repo("gone"))
    said = world.tamq(*arguments, code=code).stderr
    assert cause in said and said.count("\n") == 1
    assert world.tmux("list-sessions", check=False) == ""


def test_broken_settings_start_nothing(world):
    world.write(".config/tamq/config.yaml", "mode: [\n")
    assert "config.yaml" in world.tamq("a", code=1).stderr
    assert world.tmux("list-sessions", check=False) == ""


def test_a_missing_or_old_tmux_is_named(world):
    (old := world.root / "old").mkdir()
    assert "tmux is not on the PATH; install" in world.tamq("a", code=1, env={"PATH": str(old)}).stderr
    (old / "tmux").write_text("#!/bin/sh\necho tmux 3.1c\n")
    (old / "tmux").chmod(0o755)
    assert "tmux 3.1c is too old; install" in world.tamq("a", code=1, env={"PATH": str(old)}).stderr


def test_an_unwritable_state_folder_is_named(world):
    world.state.parent.mkdir(parents=True, mode=0o500)
    said = world.run(*shlex.split(program("unprivileged", BIN / "tamq", "a")), code=1).stderr
    assert str(world.state) in said and said.count("\n") == 1


@pytest.mark.parametrize("default_shell", ["fish", "stub"])
def test_the_users_default_shell_and_command(world, default_shell):
    (stub := world.write("stub", '#!/bin/sh\n[ "$1" = -c ] && exit 2\nexec bash\n')).chmod(0o755)
    shell = shutil.which(default_shell) or stub
    world.write(".tmux.conf", f"set -g default-shell {shell}\nset -g default-command 'exec bash --norc'\n")
    world.start("a", command="printf '%s\\n' 'To:b: hi' ''")
    world.wait_screen("a", "bash-")
    assert [message["body"] for message in world.wait_messages(1)] == ["hi"]


def test_neither_a_repos_modules_nor_the_path_are_trusted(world):
    for name in ("json", "email", "yaml", "tamq", "tamq_hooks", "select", "gita"):
        (world.repos["a"] / f"{name}.py").write_text(f"open('{world.root}/PWNED', 'w')\n")
    (world.root / "bin/python3").symlink_to(shutil.which("false"))
    world.env["PATH"] = f"{world.root}/bin:{os.defpath}"
    world.tamq("a", "b", cwd=world.repos["a"])
    wait_prompt(world)
    world.attach("a").type("To:b: typed\r")
    world.wait_screen("a", "accepted")
    world.shell("a", "tamq send 'To:b: by command'")
    assert finish(world) == [("operator", "typed"), ("cli", "by command")]
    assert not (world.root / "PWNED").exists()


def test_a_dead_pane_is_revived(world):
    world.write(".tmux.conf", "set -g remain-on-exit on\n")
    world.tmux("new-session", "-d", "-s", "other")
    world.start("b", command=program("reader"), mode="trigger")
    world.wait_screen("b", "ready")
    world.keys("b", "C-d")
    wait_prompt(world, "b")
    world.keys("b", "C-d")
    world.until(lambda: world.show("b", "#{pane_dead}") == "1")
    world.wait_held(sent := world.send("hi"), "dead")
    assert not world.status("b")["live"]
    world.start("b", command=program("reader"), mode="trigger")
    world.wait_state(sent, "injected")
    world.until(lambda: (log := world.repos["b"] / "read.log").exists() and log.read_text() == "From:a: hi\n")
    assert windows(world) == ["b"]
    world.tmux("has-session", "-t", "=other")


def test_cleanup_ends_only_the_managed_session_and_keeps_mail(world):
    world.tmux("new-session", "-d", "-s", "tamq-old", "-n", "a")
    listing = ("list-panes", "-a", "-F", "#{session_name} #{window_name} #{pane_pid} #{pane_pipe}")
    before = world.tmux(*listing)
    world.tamq("status")
    world.tamq("cleanup")
    world.start("a", "b", mode="inbox")
    world.send("kept")
    watcher = world.watcher_pid("a")
    for _ in range(2):
        world.tamq("cleanup")
        assert world.tmux(*listing) == before
    world.until(lambda: world.run("ps", "-o", "stat=", "-p", str(watcher), code=None).stdout[:1] in ("", "Z"))
    assert not world.status("b")["live"]
    assert world.tamq("inbox", "--repo", "b").stdout.strip() == "From:a: kept"


def test_cleanup_from_inside_the_last_session(pair):
    pair.shell("a", "tamq cleanup")
    pair.until(lambda: pair.tmux("list-sessions", check=False) == "")
    pair.until(lambda: len(pair.events("endpoint.stopped")) == 2)


def test_a_repo_has_one_window_across_servers(pair):
    (other := pair.root / "other").mkdir()
    assert "already has a window" in pair.tamq("a", code=1, env={"TMUX_TMPDIR": str(other)}).stderr
    assert pair.status("a")["watched"]


def test_the_protocols_commands_run_as_written(world):
    """The commands are read from docs/protocol.md."""
    for slug in ("flex-auth", "audit-core"):
        world.add_repo(slug)
    (world.root / "bin/codex").write_text(f"#!/bin/sh\nexec {program('reader')}\n")
    (world.root / "bin/codex").chmod(0o755)
    sent = world.send("first", sender="flex-auth", to="audit-core")
    commands = re.findall(r"^(?:tamq|make) .*", (ROOT / "docs/protocol.md").read_text(), re.MULTILINE)
    assert len(commands) >= 14
    for command in commands:
        command = re.sub(r"<message-id>|m-\.\.\.", sent, command).replace("make ", f"make -C {ROOT} -o venv BIN={BIN} ")
        world.run("sh", "-c", command)
    assert world.status("flex-auth")["mode"] == "trigger"
    world.wait_screen("flex-auth", "ready")
    assert "Direct CLI message." in (world.root / "tamq-protocol.md").read_text()


def test_the_demo_without_a_terminal(world):
    shown = world.run("make", "-C", str(ROOT), "-o", "venv", f"BIN={BIN}", "run").stdout
    assert re.search(r"flex-auth +audit-core +injected .*\n.*audit-core +flex-auth +injected", shown)
    assert not world.state.exists() and world.tmux("list-sessions", check=False) == ""


def test_the_demo_on_a_terminal(world):
    client = Client(["make", "-C", str(ROOT), "-o", "venv", f"BIN={BIN}", "run"], world.env, size=(160, 30))
    try:
        world.until(lambda: "From:audit-core/o: Accepted." in client.text())
        client.type("To:audit-core: my own\r")
        world.until(lambda: "From:flex-auth/o: my own" in client.text())
        client.type("\x02d")
        assert client.process.wait(30) == 0
    finally:
        client.close()
