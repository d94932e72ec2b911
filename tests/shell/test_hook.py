"""The hook in the line editor of bash, zsh and fish: however a line comes, it is sent exactly and never run."""

import os
import shlex
import shutil
import signal
import subprocess

import pytest

from tests.support import live
from tests.support.cases import slow
from tests.support.shells import FISH, START_FILES, ZSH, cursor_row, finish, nothing_ran, use_shell, wait_prompt
from tests.support.world import TMUX

BODY = "hi; touch ran"
LINE = f"To:b: {BODY}"
UP = "\x1b[A"
each_shell = pytest.mark.parametrize("shell", ["bash", "zsh", "fish"], indirect=True)


def assert_sent(world, *bodies):
    world.wait_messages(len(bodies))
    assert finish(world) == [("operator", body) for body in bodies]
    assert nothing_ran(world)


@pytest.mark.parametrize("shell", ["bash", "bash-vi", "zsh", "zsh-vi", "fish", "fish-vi", "dash"], indirect=True)
def test_ctrl_j_and_the_keypads_enter(world, shell):
    client = world.attach("a")
    for count, key in enumerate(("\n", "\x1bOM"), start=1):
        client.type(LINE)
        client.burst(key)
        world.wait_messages(count)
    assert_sent(world, BODY, BODY)


@each_shell
def test_send_keys_and_hex_keys_from_a_control_client(world, shell):
    world.keys("a", LINE, "Enter")
    calls = "".join(f"send-keys -t {world.pane('a')} {byte:#x}\n" for byte in f"{LINE}\r".encode())
    with subprocess.Popen(
        [TMUX, "-C", "attach"], env=world.env, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL
    ) as it:
        it.stdin.write(calls.encode())
        it.stdin.flush()
        assert_sent(world, BODY, BODY)


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish", "dash"], indirect=True)
@pytest.mark.parametrize("wait", ["printf Building; read x <go", slow("while test -e go; do echo line; echo; done")])
@pytest.mark.parametrize("how", ["typed", "pasted", "fed"])
def test_a_line_typed_ahead(world, shell, wait, how):
    if shell == "dash" and how != "typed":
        pytest.skip("dash has no hook, and tmux cannot hold these keys back")
    os.mkfifo(go := world.repos["a"] / "go")
    (world.repos["a"] / "build").write_text(wait.replace("; done", "; sleep 0.003; done"))
    client = world.attach("a")
    client.type("sh build\r")
    world.until(lambda: "Building" in (screen := world.screen("a")) or "line" in screen)
    if how == "typed":
        client.type(f"{LINE}\r")
        world.wait_messages(1)
    elif how == "pasted":
        world.tmux("set-buffer", f"{LINE}\n", ";", "paste-buffer", "-t", world.pane("a"))
    else:
        world.keys("a", LINE, "Enter")
    go.write_text("\n") if "read" in wait else go.unlink()
    assert_sent(world, BODY)


PROMPTS = {"bash": "PS1='{}$ '\n", "zsh": "PROMPT='{}$ '\n", "fish": "function fish_prompt; echo -n '{}$ '; end\n"}


@pytest.mark.parametrize("name", PROMPTS)
def test_a_prompt_that_ends_near_the_margin(world, name):
    use_shell(world, name, PROMPTS[name].format("x" * 76))
    world.start("a")
    world.attach("a").type(f"{LINE}\r")
    assert_sent(world, BODY)


@pytest.mark.parametrize("shell", ["zsh-clock"], indirect=True)
def test_long_lines_beside_a_clock(world, shell):
    client, bodies = world.attach("a"), [f"{n} " + "several words " * 7 + BODY for n in range(6)]
    for body in bodies:
        client.type(f"To:b: {body}\r")
    assert_sent(world, *bodies)


@each_shell
def test_any_text_is_exact(world, shell):
    client = world.attach("a")
    bodies = ["a\ttab", "⚠️ 👍🏽 e\u0301", "!! $(touch ran) `touch ran` 'x \"y 100%0A \\n \\", "long " * 3000 + "end"]
    for count, body in enumerate(bodies, start=1):
        wait_prompt(world)
        client.paste(f"To:b: {body}", then="\r")
        world.until(lambda count=count: world.screen("a").count("accepted for b") == count)
    assert_sent(world, *bodies)


@each_shell
def test_a_paste_that_starts_with_blank_lines(world, shell):
    world.attach("a").paste(f"\r\r      {LINE}", then="\r")
    assert_sent(world, BODY)


@each_shell
def test_a_stopped_watcher_neither_delays_enter_nor_loses_the_line(world, shell):
    client = world.attach("a")
    with live.stopped(live.watcher(world, "a")):
        client.burst(f"{LINE}\rtouch next\r")
        world.until((world.repos["a"] / "next").exists)
    assert_sent(world, BODY)


@each_shell
@pytest.mark.parametrize("fault", ["the state folder has gone", "the pipe is taken"])
def test_a_pane_that_is_not_watched_says_so(world, shell, fault):
    client = world.attach("a")
    if fault == "the pipe is taken":
        world.tmux("pipe-pane", "-t", world.pane("a"), "cat >/dev/null")
        world.until(lambda: world.events("endpoint.stopped"))
    else:
        shutil.rmtree(world.state)
    client.type(f"{LINE}\r")
    world.wait_screen("a", "not sent: this pane is not watched")
    assert nothing_ran(world)


def test_so_does_one_whose_watcher_was_killed_with_all_its_helpers(world):
    world.start("a")
    client = world.attach("a")
    for pid in live.processes_of_watcher(world, "a"):
        os.kill(pid, signal.SIGSTOP)
    for pid in live.processes_of_watcher(world, "a"):
        os.kill(pid, signal.SIGKILL)
    client.type(f"{LINE}\r")
    world.until(lambda: "this pane is not watched" in client.text())
    assert nothing_ran(world)


def test_fish_in_a_new_home(world):
    world.env["SHELL"] = shutil.which("fish")
    world.start("a")
    world.attach("a").type(f"{LINE}\r")
    assert [(message["origin"], message["body"]) for message in world.wait_messages(1)] == [("operator", BODY)]
    assert nothing_ran(world)


@each_shell
def test_up_brings_back_a_line_with_a_slip(world, shell):
    client = world.attach("a")
    client.type("To:bb: a long text\r")
    world.wait_screen("a", "Did you mean 'b'?")
    client.burst(UP)
    world.until(lambda: "To:bb: a long text" in cursor_row(world))
    client.burst("\x1b[D" * len("b: a long text") + "\x7f\r")
    assert_sent(world, "a long text")


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish", "dash"], indirect=True)
def test_an_answer_to_read_that_only_looks_like_an_address(world, shell):
    client = world.attach("a")
    client.type("echo as''king; read x; echo $x >answer\r")
    world.wait_screen("a", "asking")
    client.type("to: http://example.org\r")
    world.until(lambda: (answer := world.repos["a"] / "answer").exists() and answer.read_text())
    assert (world.repos["a"] / "answer").read_text() == "to: http://example.org\n"
    assert finish(world) == []


def test_yaml_pasted_into_a_file_is_left_alone(pair):
    text = "".join(f"- name: rule {n}\nto: http://example.org/{n}\n  to: b:8080\n" for n in range(60))
    asker = pair.show("a", "#{@tamq_enter}").replace("exec ", f"echo >>{pair.root}/asked; exec ", 1)
    pair.tmux("set-option", "-p", "-t", pair.pane("a"), "@tamq_enter", asker)
    client = pair.attach("a")
    client.type("cat >f\r")
    pair.until(lambda: pair.show("a", "#{pane_current_command}") == "cat")
    client.paste(text.replace("\n", "\r"), then="\x04")
    wait_prompt(pair)
    assert (pair.repos["a"] / "f").read_text() == text
    assert finish(pair) == []
    assert "not sent" not in pair.screen("a")
    assert not (asked := pair.root / "asked").exists() or asked.read_text() == "\n"


@each_shell
def test_a_recording_of_the_pane_cannot_pose_as_the_operator(world, shell):
    (key,) = (path.read_text().strip() for path in (world.state / "run/keys").iterdir())
    client = world.attach("a")
    client.type("To:b: real\recho $__tamq_id >id; env >env\r")
    world.until(lambda: (path := world.repos["a"] / "env").exists() and path.read_text())
    shell_id = (world.repos["a"] / "id").read_text().strip()
    forged = [(key, 2, "piece;11;To:b: again"), (key, 3, "line;1;1")]
    forged += [("0" * 32, 90, "piece;11;To:b: forge"), ("0" * 32, 91, "line;1;1")]
    (world.repos["a"] / "log").write_text(
        "".join(f"\x1bPtamq;{k};{shell_id};{n};{rest}\x1b\\" for k, n, rest in forged)
    )
    client.type("cat log\r")
    assert_sent(world, "real")
    assert key not in (world.repos["a"] / "env").read_text()


OWN_ENTER = {
    "bash": """bind '"\\C-m": "\\C-e; touch mine\\C-j"'\n""",
    "bash-vi": """bind -m vi-insert '"\\C-m": "; touch mine\\C-j"'\n""",
    "zsh": "mine() { touch mine; zle accept-line }; zle -N mine; bindkey '^M' mine\n",
    "zsh-vi": "zle-line-finish() { touch mine }; zle -N zle-line-finish\n",
    "fish": "function fish_user_key_bindings; bind \\r 'touch mine; commandline -f execute'; end\n",
    "fish-vi": "bind -M insert \\r 'touch mine' 'commandline -f execute'\n",
}


@pytest.mark.parametrize("name", OWN_ENTER)
def test_the_users_own_enter_goes_on_working(world, name):
    use_shell(world, name, OWN_ENTER[name])
    world.start("a")
    client = world.attach("a")
    client.type("echo $((6 * 7))\r".replace("$((6 * 7))", "4''2"))
    world.wait_screen("a", "42")
    world.until((world.repos["a"] / "mine").exists)
    client.type(f"{LINE}\r")
    assert_sent(world, BODY)


LATE_PLUGINS = {
    "bash": "PROMPT_COMMAND=true PS0=",
    "zsh": "zle-line-finish() { : }; zle -N zle-line-finish",
    "zsh-vi": "autoload add-zle-hook-widget; one() { : }; add-zle-hook-widget line-finish one",
    "fish": "fish_vi_key_bindings; bind -M insert \\r execute",
}


@pytest.mark.parametrize(("shell", "command"), LATE_PLUGINS.items(), indirect=["shell"], ids=LATE_PLUGINS)
def test_a_plugin_that_loads_late_does_not_unseat_the_hook(world, shell, command):
    for line in (command, command.replace("one", "two"), LINE):
        world.keys("a", "-l", f"{line}\r")
    assert_sent(world, BODY)


@pytest.mark.parametrize("name", ["bash", "zsh", "fish"])
def test_shell_init_serves_a_nested_shell(world, name):
    use_shell(world, name, world.tamq("shell-init", name).stdout)
    world.start("a")
    world.shell("a", f"{name}")
    world.shell("a", "touch nested")
    world.until((world.repos["a"] / "nested").exists)
    client = world.attach("a")
    client.type(f"{LINE}\r")
    world.wait_messages(1)
    client.type(f"exit\r{LINE}\r")
    assert_sent(world, BODY, BODY)
    assert not world.status("a")["warning"]


@pytest.mark.parametrize("how", ["default-command", "--command"])
@pytest.mark.parametrize("name", ["bash -l", "zsh", "fish"])
def test_any_shell_that_tamq_starts_has_the_hook(world, name, how):
    world.write(START_FILES["zsh"], ZSH)
    world.write(START_FILES["fish"], FISH)
    world.write(".tmux.conf", f"set -g default-command {shlex.quote(name)}\n" * (how == "default-command"))
    world.start("a", command=name if how == "--command" else None)
    wait_prompt(world)
    world.keys("a", LINE, "Enter")
    assert_sent(world, BODY)


def test_zsh_reads_the_users_files_from_their_own_zdotdir(world):
    use_shell(world, "zsh")
    world.env["ZDOTDIR"] = str(world.write("dot/.zshenv", "order=env").parent)
    world.write("dot/.zshrc", ZSH + 'print -r -- "$order rc $ZDOTDIR ${TAMQ_ZDOTDIR-gone}" >~/seen')
    world.start("a")
    world.keys("a", LINE, "Enter")
    assert_sent(world, BODY)
    assert (world.home / "seen").read_text() == f"env rc {world.home}/dot gone\n"


def test_bash_keeps_its_exit_status_and_last_argument(pair):
    pair.keys("a", "-l", "false word\recho $? $_ >seen\r")
    pair.until(lambda: (seen := pair.repos["a"] / "seen").exists() and seen.read_text())
    assert (pair.repos["a"] / "seen").read_text() == "1 word\n"
