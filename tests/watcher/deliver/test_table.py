"""The table under "Delivering": what each mode does with each thing that a pane can hold."""

import os
import shlex
import signal
import sys

import pytest

from tamq_hooks.system.tty import Tty
from tests.support import live, post
from tests.support.cases import slow
from tests.support.shells import cursor_row, finish, rows_of_terminal, wait_prompt
from tests.support.world import program, until

READER = program("reader")
ODD_BODIES = ["x = 1;", "a\\;", "--help", "C-c", "#{pane_id} #(touch PWNED) 100%s", "esc \x1b[201~ cr \r etx \x03 end"]


def python(code):
    return shlex.join([sys.executable, "-c", code])


def start(world, command=READER, mode="trigger"):
    world.start("b", command=command, mode=mode)
    world.wait_screen("b", "ready")


def read(world, count=0):
    log = world.repos["b"] / "read.log"
    world.until(lambda: not count or (log.exists() and log.read_text().count("\n") >= count))
    return log.read_text().splitlines() if log.exists() else []


def assert_nothing_ran(world):
    world.keys("b", "Enter")
    wait_prompt(world, "b")
    world.shell("b", "history >history; echo fini$'s'hed")
    world.wait_screen("b", "finished")
    assert not list(world.root.rglob("PWNED"))
    assert "From:" not in (world.repos["b"] / "history").read_text()
    assert "not found" not in world.screen("b")


@pytest.mark.parametrize("mode", [slow("output"), "trigger"])
def test_a_shell_is_shown_mail_above_its_draft(world, shell, mode):
    world.tamq("mode", mode)
    client = world.attach("a")
    draft = "echo " + "long " * 20 + "draft >out"
    client.type(draft)
    world.wait_screen("a", ">out")
    before = cursor_row(world), world.show("a", "#{cursor_x}")
    tall = [f"line {n} " + "wide " * (n % 40) + "; touch PWNED" for n in range(60)]
    for text in ("one\ntwo", "\n".join(tall)):
        world.wait_state(world.send(text, sender="b", to="a"), "injected")
    world.wait_screen("a", "\n".join(f"From:b: {line}" for line in ["one", "two", *tall]))
    assert (cursor_row(world), world.show("a", "#{cursor_x}")) == before
    client.type("put\r")
    world.until(lambda: (out := world.repos["a"] / "output").exists() and out.read_text())
    assert (world.repos["a"] / "output").read_text() == "long " * 20 + "draft\n"
    assert [origin for origin, _ in finish(world)] == ["cli", "cli"]
    assert not list(world.root.rglob("PWNED"))


@pytest.mark.parametrize("shell", ["bash-fancy", "zsh-fancy", "fish-fancy"], indirect=True)
@pytest.mark.parametrize("earlier", ["a resize", slow("Ctrl-L"), slow("a job's output")])
def test_a_shell_that_draws_its_prompt_again_wipes_no_mail(world, shell, earlier):
    os.mkfifo(go := world.repos["a"] / "go")
    world.shell("a", "sh -c 'read x <go; echo; echo one; echo two; exec sleep 600' &")
    wait_prompt(world)
    client = world.attach("a")
    client.type("a " + "long " * 20 + "draft")
    world.wait_screen("a", "draft")

    def come_to_rest():
        live.wait_until_idle(world, [live.watcher(world, "a"), int(world.show("a", "#{pane_pid}"))], seconds=0.3)

    def resize(rows):
        client.resize(80, rows + 1)
        world.until(lambda: rows_of_terminal(world) == rows)

    come_to_rest()
    if earlier == "a resize":
        resize(20)
    elif earlier == "Ctrl-L":
        client.burst("\x0c")
    else:
        go.write_text("\n")
        world.wait_screen("a", "\ntwo")
    come_to_rest()
    world.wait_state(world.send("stays", sender="b", to="a"), "injected")
    world.wait_screen("a", "From:b: stays")
    resize(21)
    come_to_rest()
    assert "From:b: stays\n" in world.screen("a")


def test_mail_waits_for_a_window_and_then_comes_in_order(world):
    ids = [world.send(f"number {n}") for n in range(5)]
    assert world.inspect(ids[0])["state"] == "pending"
    world.start("b")
    world.wait_screen("b", "\n".join(f"From:a: number {n}" for n in range(5)))
    assert world.wait_state(ids[-1], "injected")["attempts"] == 1


def test_inbox_mode_shows_nothing_until_the_mode_changes(world):
    world.start("b", mode="inbox")
    world.send("read")
    world.shell("b", "tamq inbox")
    world.wait_screen("b", "From:a: read")
    waiting = world.send("kept")
    assert world.status("b")["pending"] == 1 and "kept" not in world.screen("b")
    world.tamq("mode", "output", "--repo", "b")
    world.wait_state(waiting, "injected")
    world.wait_screen("b", "From:a: kept")
    assert world.screen("b").count("From:a: read") == 1


def test_a_look_from_outside_at_a_live_repo_consumes_nothing(world):
    start(world, python("import getpass; print('ready'); getpass.getpass()"))
    world.wait_screen("b", "Password")
    world.wait_held(waiting := world.send("hi"), "password")
    look = world.tamq("inbox", "--repo", "b")
    assert "From:a: hi" in look.stdout and "nothing" in look.stderr
    assert world.inspect(waiting)["state"] == "pending"


def test_output_mode_gives_a_program_no_input(world):
    start(world, mode="output")
    world.send("hi")
    world.wait_screen("b", "From:a: hi")
    world.keys("b", "mine", "Enter")
    assert read(world, 1) == ["mine"]


def test_pushy_places_and_never_submits(world):
    start(world, mode="pushy")
    world.wait_state(world.send("one\ntwo"), "injected")
    world.wait_held(second := world.send("later"), "draft")
    assert read(world) == []
    world.keys("b", "Enter")
    world.wait_state(second, "injected")
    world.keys("b", "Enter")
    assert read(world, 2) == ["From:a: one From:a: two", "From:a: later"]


LINE_EDITOR = python("import readline\nprint('ready')\nwhile True: open('read.log', 'a').write(input('> ') + '\\n')")
PROGRAMS = {"plain": READER, "prompting": program("reader", "in> "), "readline": LINE_EDITOR}
PROGRAMS["sh"] = 'echo ready; while IFS= read -r line; do printf "%s\\n" "$line" >>read.log; done'


@pytest.mark.parametrize("command", PROGRAMS.values(), ids=PROGRAMS)
def test_trigger_submits_each_once_and_text_stays_text(world, command):
    start(world, command)
    for body in ODD_BODIES:
        world.send(body)
    expected = [*ODD_BODIES[:-1], "esc ␛[201~ cr ␍ etx ␃ end"]
    assert read(world, len(expected)) == [f"From:a: {body}" for body in expected]
    assert world.bodies() == ODD_BODIES
    assert not list(world.root.rglob("PWNED"))


@pytest.mark.parametrize("command", PROGRAMS.values(), ids=PROGRAMS)
def test_a_draft_goes_first_and_unchanged(world, command):
    start(world, command)
    client = world.attach("b")
    client.type("merge only after")
    world.wait_screen("b", "after")
    assert world.wait_held(world.send("hi"), "draft")["attempts"] == 0
    client.type(" review\r")
    assert read(world, 2) == ["merge only after review", "From:a: hi"]


def test_a_program_that_goes_back_to_its_line_editor_gets_no_control_keys(world):
    os.mkfifo(go := world.repos["b"] / "go")
    wait = "import os, readline, select; go = os.open('go', os.O_RDWR); print('ready'); select.select([go], [], [])"
    start(world, python(f"{wait}\nwhile True: print(input('> '), file=open('read.log', 'a'), flush=True)"))
    tty, server, watcher = Tty(world.show("b", "#{pane_tty}")), int(world.show("b", "#{pid}")), live.watcher(world, "b")
    live.wait_until_idle(world, [watcher], seconds=0.2)
    os.kill(server, signal.SIGSTOP)  # which keeps the watcher waiting, once it has seen the terminal's modes
    try:
        world.send("hi")
        live.wait_until_idle(world, [watcher], seconds=0.1)
        go.write_text("\n")
        until(lambda: not tty.modes().by_line)
    finally:
        os.kill(server, signal.SIGCONT)
    assert read(world, 1) == ["From:a: hi"]


def test_a_long_draft_is_left_as_it_is(world):
    start(world)
    draft = "long " * 600 + "(draft)"
    world.keys("b", "-l", draft)
    world.wait_screen("b", "(draft)")
    world.wait_held(world.send("hi"), "draft")
    assert world.screen("b").count("long") == 600
    world.keys("b", "Enter")
    assert read(world, 2) == [draft, "From:a: hi"]


def test_a_draft_that_output_has_scrolled_past_still_holds_mail(world):
    start(world, f"mkfifo go; (read x <go; echo; echo noise) & {READER}")
    world.keys("b", "half")
    world.wait_screen("b", "half")
    (world.repos["b"] / "go").write_text("\n")
    world.wait_screen("b", "noise")
    world.wait_held(world.send("hi"), "draft")
    world.keys("b", "C-u")
    assert read(world, 1) == ["From:a: hi"]


@pytest.mark.parametrize("command", PROGRAMS.values(), ids=PROGRAMS)
def test_a_line_past_the_terminals_limit_arrives_whole(world, command):
    start(world, command)
    lines = [f"{n:03} " + "é" * 53 + "END" for n in range(100)]
    world.send("\n".join(lines))
    world.send("short")
    assert read(world, 2) == [" ".join(f"From:a: {line}" for line in lines), "From:a: short"]


def test_mail_waits_for_a_command_that_has_ended(world):
    start(world)
    world.keys("b", "C-d")
    wait_prompt(world, "b")
    world.wait_held(world.send("x; touch PWNED"), "start it again")
    assert_nothing_ran(world)
    world.shell("b", READER)
    assert read(world, 1) == ["From:a: x; touch PWNED"]


@pytest.mark.parametrize("mode", ["trigger", "pushy"])
@pytest.mark.parametrize(
    "code",
    ["select.select([0], [], [])", "os.read(0, 3)", "tty.setraw(0); select.select([0], [], [])"],
    ids=["unread", "half-read", "raw"],
)
@pytest.mark.parametrize("by_hand", [False, True])
def test_a_program_that_ends_leaves_the_shell_nothing(world, code, mode, by_hand):
    command = python(f"import os, select, tty; print('re' + 'ady'); {code}")
    if by_hand:
        world.start("b", mode=mode)
        world.tamq("allow", "--repo", "b", f"{os.path.basename(sys.executable)} -c")
        world.shell("b", command)
        world.wait_screen("b", "ready")
    else:
        start(world, command, mode)
    sent = world.send("x; touch PWNED")
    if mode == "pushy" and "raw" not in code:
        world.wait_state(sent, "injected")
        world.keys("b", "C-c")
    wait_prompt(world, "b")
    # Until the watcher has seen the end, the shell may hold the harmless `From:` that goes first.
    world.until(lambda: (message := world.inspect(sent))["state"] == "injected" or "ended" in (message["reason"] or ""))
    assert_nothing_ran(world)


def test_nothing_is_typed_ahead_behind_sleep(world):
    world.start("b", mode="trigger")
    world.tamq("allow", "--repo", "b", "sleep")
    world.shell("b", "sleep 600")
    world.until(lambda: world.show("b", "#{pane_current_command}") == "sleep")
    world.wait_held(sent := world.send("x; touch PWNED"), "not reading")
    world.keys("b", "C-c")
    world.wait_state(sent, "injected")
    assert_nothing_ran(world)


@pytest.mark.parametrize("relay", ["script -q /dev/null", python("import pty; pty.spawn('bash')")])
def test_a_shell_behind_a_relay_gets_no_input(world, relay):
    world.start("b", command=relay, mode="trigger")
    wait_prompt(world, "b")
    world.wait_state(world.send("x; touch PWNED"), "injected")
    assert_nothing_ran(world)


@pytest.mark.parametrize(
    ("asking", "reason"),
    [("input('Delete all? [y/N] ')", "question"), ("getpass.getpass('Secret word: ')", "password")],
)
def test_a_question_is_never_answered(world, asking, reason):
    start(
        world, python(f"import getpass; print('ready'); open('read.log', 'w').write({asking} + '\\n')") + f"; {READER}"
    )
    world.until(lambda: cursor_row(world, "b").endswith(("]", ":")))
    assert world.wait_held(world.send("y"), reason)["attempts"] == 0
    world.keys("b", "n", "Enter")
    assert read(world, 2) == ["n", "From:a: y"]


@pytest.mark.parametrize("mode", ["output", "trigger"])
def test_a_full_screen_program_gets_a_notice_and_mail_waits(world, mode):
    world.start("b", mode=mode)
    client = world.attach("b")
    world.shell("b", "seq 100 | less")
    world.until(lambda: world.show("b", "#{alternate_on}") == "1")
    ids = [world.send(body) for body in ODD_BODIES]
    world.wait_held(ids[0], "less")
    world.until(lambda: "waiting for b" in client.text())
    assert "From:" not in world.screen("b")
    world.keys("b", "q")
    world.wait_state(ids[-1], "injected")
    world.wait_screen("b", "From:a: #{pane_id} #(touch PWNED) 100%s")
    assert_nothing_ran(world)


@pytest.mark.parametrize("pane_mode", ["copy-mode", "clock-mode"])
def test_mail_waits_out_a_tmux_mode(world, pane_mode):
    start(world)
    world.tmux(pane_mode, "-t", world.pane("b"))
    world.wait_held(world.send("hi"), pane_mode)
    assert world.show("b", "#{pane_mode}") == pane_mode
    world.tmux("copy-mode", "-q", "-t", world.pane("b"))
    assert read(world, 1) == ["From:a: hi"]


def test_a_synchronized_neighbour_gets_nothing(world):
    start(world)
    other = world.tmux("split-window", "-dP", "-F", "#{pane_id}", "-t", world.pane("b"), "-c", str(world.root))
    world.until(lambda: "$" in world.tmux("capture-pane", "-p", "-t", other))
    world.tmux("send-keys", "-t", other, "touch PWNED", ";", "setw", "-t", other, "synchronize-panes", "on")
    world.send("hi")
    assert read(world, 1) == ["From:a: hi"]
    assert world.tmux("capture-pane", "-p", "-t", other).strip() == "$ touch PWNED"
    assert world.show("b", "#{synchronize-panes}") == "1"


def test_stopped_output_holds_mail(world):
    start(world, mode="output")
    world.keys("b", "C-s")
    world.wait_held(sent := world.send("hi"), "stopped")
    world.keys("b", "C-q")
    world.wait_state(sent, "injected")
    world.wait_screen("b", "From:a: hi")


def test_two_programs_converse(world):
    world.start("a", command=READER, mode="trigger")
    start(world, program("reader", "", "To:a: got LINE\n"))
    world.send("ping")
    world.until(lambda: (log := world.repos["a"] / "read.log").exists() and log.read_text())
    assert (world.repos["a"] / "read.log").read_text() == "From:b: got From:a: ping\n"
    assert len(world.history()) == 2


@pytest.mark.parametrize("shell", ["bash", "bash-fancy", "zsh-fancy", "fish"], indirect=True)
def test_mail_just_after_two_resizes_is_shown_whole(inside, shell):
    world = inside
    lines = ["Please review the auth boundary, today.", "Context: docs/auth-boundary.md, part two."]
    world.tmux("resize-window", "-t", world.pane("a"), "-x", "79")
    world.tmux("resize-window", "-t", world.pane("a"), "-x", "39")
    post.send("\n".join(lines), sender="b", to="a")
    world.until(lambda: world.events("delivery.completed"))
    world.until(lambda: world.run("stty", "-F", world.show("a", "#{pane_tty}"), "size").stdout.split()[1] == "39")
    live.wait_until_idle(world, [int(world.show("a", "#{pane_pid}"))], seconds=0.2)
    wait_prompt(world)
    assert "\n".join(f"From:b: {line}" for line in lines) in world.screen("a")
