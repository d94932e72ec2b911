"""Kills, damage and full disks, with live windows."""

import os
import random
import resource
import shutil
import signal
import sqlite3
import time
from contextlib import closing, suppress
from itertools import count

import pytest

from tamq_hooks.mail.lifecycle import UNKNOWN
from tamq_hooks.store.store import Store
from tamq_hooks.system import process
from tamq_hooks.tmux.client import Tmux, TmuxError
from tamq_hooks.tmux.pane import PaneControl
from tests import chaos
from tests.support import live, post
from tests.support.crashes import crashes
from tests.support.stand_in import StandIn
from tests.support.world import TMUX, World, program


@pytest.mark.slow
def test_a_small_chaos_run():
    with World(["a", "b", "c", "d"]) as world:
        run = chaos.Chaos(world, messages=300, seed=1)
        assert run.run(kills=25) == (0, 0, 0)
        assert run.kills.total() == 25


def test_the_chaos_run_counts_each_kind_of_fault():
    letters = [chaos.Letter(number, "a", "b", (f"<{number}> hi",), False) for number in range(5)]
    seen = "From:a: <1> hi\nFrom:a: <0> hi\nFrom:a: <1> hi\nFrom:a: <2> h"
    assert chaos.tally(letters, {"b": seen, "a": "From:a: <3> hi"}) == (3, 1, 1)


def test_junk_and_a_mail_reader_while_the_repo_is_offline(world):
    ids = [world.send(f"message {number}") for number in (1, 2, 3)]
    junk = {"empty": b"", "binary": bytes(range(256)), ".DS_Store": b"\0\0\0\1Bud1"}
    for name, content in junk.items():
        (world.state / "spool/b/new" / name).write_bytes(content)
    second = post.spool_file(world, ids[1])
    second.rename(world.state / "spool/b/cur" / f"{second.name}:2,S")
    live.start_readers(world, "b")
    world.until(lambda: len(live.submitted(world, "b")) >= 3)
    world.wait_state(ids[2], "injected")
    assert live.submitted(world, "b") == [f"From:a: message {number}" for number in (1, 2, 3)]
    assert {path.name: path.read_bytes() for path in (world.state / "damaged/b").iterdir()} == junk
    assert "3 damaged or foreign file(s)" in world.tamq("status").stdout
    assert [message["id"] for message in world.history()] == ids


def test_damage_and_a_mail_reader_while_mail_is_held(world):
    live.start_readers(world, "b")
    world.tmux("copy-mode", "-t", world.pane("b"))
    ids = [world.send(f"message {number}") for number in range(4)]
    world.wait_held(ids[0], "copy-mode")
    moved, cut, deleted = (post.spool_file(world, sent) for sent in ids[:3])
    moved.rename(world.state / "spool/b/cur" / f"{moved.name}:2,S")
    cut.write_bytes(cut.read_bytes()[:-3])
    deleted.unlink()
    with (world.state / "ledger.jsonl").open("ab") as ledger:
        ledger.write(b'{"time":"torn')
    world.tmux("copy-mode", "-q", "-t", world.pane("b"))
    live.wait_file_state(world, ids[3], "injected")
    world.until(lambda: len(live.submitted(world, "b")) >= 4)
    assert live.submitted(world, "b") == [f"From:a: message {number}" for number in range(4)]


def test_a_file_size_limit_and_a_read_only_spool(world):
    world.run("sh", "-c", f"{program('unprivileged')} tamq --detach a b")
    world.wait_state(world.send("first"), "injected")
    limited = "ulimit -f 8; tamq send --from a -"
    done = world.run("sh", "-c", limited, stdin="To:b: " + "x" * 40_000, code=1, env=post.NO_BYTECODE)
    assert done.stdout == "" and "File too large" in done.stderr
    assert not list(world.state.glob("spool/b/[nt]*/*"))
    world.run("chmod", "-R", "a-w", str(world.state / "spool"))
    world.shell("a", r"printf 'To:b: %s\n\n' refused")
    world.wait_screen("a", "tamq: not sent: cannot use the state folder")
    world.run("chmod", "-R", "u+w", str(world.state / "spool"))
    world.shell("a", r"printf 'To:b: %s\n\n' last")
    world.wait_screen("b", "From:a: last")
    assert world.bodies() == ["first", "last"]


@pytest.mark.parametrize("mode", ["output", "trigger"])
def test_a_watcher_that_cannot_write_still_delivers_once_and_tells_what_it_cannot_send(world, mode):
    live.start_readers(world, "b", mode=mode)
    watcher = live.watcher(world, "b")
    resource.prlimit(watcher, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    live.wait_file_state(world, world.send("one"), "injected")
    live.say(world, "b", "To:a: refused\n\n")
    world.wait_screen("b", "tamq: not sent: cannot write: File too large")
    resource.prlimit(watcher, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    live.say(world, "b", "To:b: two\n\n")
    world.wait_state(world.wait_messages(2)[1]["id"], "injected")
    seen = live.printed if mode == "output" else live.submitted
    world.until(lambda: seen(world, "b") == ["From:a: one", "From:b: two"])
    assert [message["state"] for message in world.history()] == ["injected"] * 2
    assert live.watcher(world, "b") == watcher


def test_a_printed_message_that_cannot_be_settled_for_a_while_is_not_printed_again(world):
    world.run("sh", "-c", f"{program('unprivileged')} tamq --detach b")
    world.wait_state(world.send("first"), "injected")
    (settled := world.state / "spool/b/cur").chmod(0o500)
    world.send("once")
    world.wait_screen("b", "From:a: once")
    later = [world.send(f"later {number}") for number in range(12)]  # each makes the watcher try again
    settled.chmod(0o700)
    world.wait_state(later[-1], "injected")
    world.wait_screen("b", "later 11")
    assert live.printed(world, "b") == [f"From:a: {body}" for body in world.bodies()]


def test_a_dead_panes_notice_waits_and_goes_to_no_other_terminal(world):
    world.start("a")
    world.tmux("set-option", "-g", "remain-on-exit", "on")
    world.shell("a", "exit")
    world.until(lambda: world.show("a", "#{pane_dead}") == "1")
    other = world.tmux("new-window", "-dP", "cat")  # it usually gets the terminal that the dead pane had
    world.wait_state(sent := world.send("stale", "--ttl", "0.001"), "failed")
    world.until(lambda: not os.listdir(Store(str(world.state)).endpoint("a").notes_folder))
    live.wait_until_idle(world, [live.watcher(world, "a")])
    assert not world.tmux("capture-pane", "-p", "-t", other).strip()
    world.start("a")
    world.wait_screen("a", f"{sent} to b failed")


def test_a_sender_is_told_of_a_failure_on_a_full_disk(world):
    live.start_readers(world, "a")
    os.kill(watcher := live.watcher(world, "a"), signal.SIGSTOP)
    resource.prlimit(watcher, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    sent = world.send("stale", "--ttl", "0.001")
    os.kill(watcher, signal.SIGCONT)
    world.wait_screen("a", f"tamq: {sent} failed")


@pytest.mark.slow
def test_killed_senders_a_deliverer_killed_after_a_paste_and_two_starts_at_once(world):
    agent, rng, told = StandIn(world), random.Random(4), {}
    for number in range(100):
        pastes = len(agent.logged("paste"))
        sender = world.spawn("send", "--from", "a", f"To:b: number {number}")
        if number % 7 == 0:
            time.sleep(rng.random() * 0.06)  # chooses the moment; waits for nothing
            sender.kill()
        if sent := sender.communicate()[0].strip():
            told[sent] = f"From:a: number {number}"
        if sent and number % 10 == 5:
            world.until(lambda pastes=pastes: len(agent.logged("paste")) > pastes)
            live.kill_watcher(world, "b")
    starts = [world.spawn("--detach", "a", "b") for _ in range(2)]
    assert [(start.communicate(timeout=120), start.returncode) for start in starts] == [(("", ""), 0)] * 2
    assert sorted(world.tmux("list-windows", "-t", "=tamq", "-F", "#W").split()) == ["a", "b"]
    assert (len(watchers(world)), len(supervisors(world))) == (2, 2)
    world.until(lambda: not world.status("b")["pending"], patience=120)
    assert {message["state"] for message in world.history()} == {"injected"}
    agent.wait_for("From:a: number 99")
    assert [line for line in agent.lines() if line in told.values()] == list(told.values())
    assert len(set(agent.lines())) == len(agent.lines())


def watchers(world):
    found = (p for p in process.everyone() if "tamq_hooks.handlers.watch" in p.argv)
    parents = {p.pid: p.parent for p in found if any(word.startswith(str(world.root)) for word in p.argv)}
    # A watcher's own short-lived children look just like it.
    return {pid for pid, parent in parents.items() if parent not in parents}


def supervisors(world):
    found = (p.pid for p in process.everyone() if "tamq-supervisor" in p.argv)
    return {pid for pid in found if process.environment(pid).get("TAMQ_STATE_DIR") == str(world.state)}


def test_two_first_starts_at_once(world):
    command = "echo ran >>runs; exec cat"
    starts = [world.spawn("--detach", "--command", command, *repos) for repos in ("ab", "ba")]
    assert [(start.communicate(timeout=120), start.returncode) for start in starts] == [(("", ""), 0)] * 2
    assert sorted(world.tmux("list-windows", "-a", "-F", "#W").split()) == ["a", "b"]
    world.wait_state(world.send("hi"), "injected")
    assert len(watchers(world)) == 2
    assert (world.repos["b"] / "runs").read_text() == "ran\n"


@pytest.mark.parametrize("victim", ["watcher", "supervisor"])
def test_a_killed_watcher_comes_back_with_its_open_block_and_what_was_printed_meanwhile(world, victim):
    live.start_readers(world, "a")
    live.say(world, "a", "To:b: before\n\nTo:b: open\n")
    world.until(lambda: len(world.events("block.started")) == 2)
    for _ in range(10):
        watcher = live.watcher(world, "a")
        os.kill(watcher if victim == "watcher" else live.parent_of(watcher), signal.SIGKILL)
        live.say(world, "a", "more\n")
        live.watcher(world, "a", other_than=watcher)
    live.say(world, "a", "\n")
    assert [message["body"] for message in world.wait_messages(2)] == ["before", "open" + "\nmore" * 10]
    assert (len(watchers(world)), len(supervisors(world))) == (1, 1)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_an_open_block_outlives_a_kill_of_every_python_process(world, how):
    live.start_readers(world, "b")
    world.wait_state(world.send("one"), "injected")
    live.say(world, "b", "To:b: two\n")
    world.until(lambda: world.events("block.started"))
    before = watchers(world)
    for step in (signal.SIGSTOP, how, signal.SIGCONT):
        for pid in before:
            with suppress(ProcessLookupError):
                os.kill(pid, step)
    live.say(world, "b", "\n")
    world.until(lambda: live.submitted(world, "b") == ["From:a: one", "From:b: two"])
    assert not before & watchers(world)


def test_status_never_calls_a_dead_watcher_watched(world):
    world.start("b")
    watcher = live.watcher(world, "b")
    os.kill(supervisor := live.parent_of(watcher), signal.SIGSTOP)
    try:
        os.kill(watcher, signal.SIGKILL)
        world.until(lambda: not live.is_running(watcher))
        sent = world.send("hi")
        status = world.status("b")
        assert (status["live"], status["watched"], status["pending"]) == (True, False, 1)
        assert "consumes nothing" in world.tamq("inbox", "--repo", "b").stderr  # its watcher is on its way back
    finally:
        os.kill(supervisor, signal.SIGCONT)
    live.wait_file_state(world, sent, "injected")
    assert world.status("b")["watched"]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.slow
def test_what_a_sender_killed_at_each_step_has_committed_goes_out_with_no_command_run(inside):
    live.keep_all_output(inside)
    inside.start("b")
    for step in count(1):
        crashed = crashes(step, lambda step=step: post.send(f"cut {step}"))
        inside.until(lambda: set(live.file_states(inside, "b").values()) <= {"injected"})
        if not crashed:
            break
    bodies = inside.bodies()
    assert 3 < len(bodies) < step
    inside.until(lambda: live.printed(inside, "b") == [f"From:a: {body}" for body in bodies])


def test_a_commit_that_is_half_done_is_not_listed(inside):
    """A folder that is listed while it changes can show a later message of a batch without an earlier one."""
    live.start_readers(inside, "b")
    live.wait_until_idle(inside, [watcher := live.watcher(inside, "b")])
    os.kill(watcher, signal.SIGSTOP)
    first = post.spool_file(inside, post.send_many(["one", "two"])[0])
    with Store().change():
        first.rename(hidden := inside.root / "hidden")
        os.kill(watcher, signal.SIGCONT)
        live.wait_until_idle(inside, [watcher])
        hidden.rename(first)
    inside.until(lambda: len(live.submitted(inside, "b")) == 2)
    assert live.submitted(inside, "b") == ["From:a: one", "From:a: two"]


@pytest.mark.parametrize("mode", ["output", "trigger"])
@pytest.mark.slow
def test_the_tmux_server_killed_in_the_middle_of_deliveries(inside, mode):
    live.keep_all_output(inside)
    live.start_readers(inside, "a", "b", mode=mode)
    bodies = [f"{number} " + "x" * 900 for number in range(40 if mode == "trigger" else 2000)]
    ids = post.send_many(bodies)
    inside.until(lambda: "injected" in live.file_states(inside, "b").values())
    live.kill_server(inside)
    assert [(repo["live"], repo["watched"]) for repo in inside.json("status")["repos"]] == [(False, False)] * 2
    states = live.file_states(inside, "b")
    waited = [body for sent, body in zip(ids, bodies, strict=True) if states[sent] == "pending"]
    inside.start("b", command=program("reader"), mode=mode)
    inside.until(lambda: not inside.status("b")["pending"])
    messages = post.messages()
    assert [message.id for message in messages] == ids
    assert {(message.state, message.reason) for message in messages} <= {("injected", None), ("failed", UNKNOWN)}
    if mode == "output":
        inside.until(lambda: live.printed(inside, "b") == [f"From:a: {body}" for body in waited])
        return
    inside.until(lambda: f"From:a: {bodies[-1]}" in live.submitted(inside, "b"))
    unknown = {f"From:a: {message.body}" for message in messages if message.state == "failed"}
    sure = [f"From:a: {message.body}" for message in messages if message.state == "injected"]
    assert [line for line in live.submitted(inside, "b") if line in sure] == sure
    assert len(unknown) <= 1


def test_a_request_that_a_closing_server_drops_is_not_taken_for_done(world):
    world.start("b")
    control = PaneControl(Tmux(world.show("b", "#{socket_path}"), TMUX), world.pane("b"))
    control.tmux.program = shutil.which("true")  # such a server's client prints nothing, and exits with 0
    questions = (lambda: control.tmux.show("#{pid}"), lambda: control.tmux.option("default-shell"))
    for request in (*questions, control.refresh, control.look, lambda: control.paste(b"\r", step="done")):
        with pytest.raises(TmuxError):
            request()
    assert control.info.step == ""


def test_an_unknown_outcome_is_failed_told_and_not_submitted_again_until_a_retry(world):
    StandIn(world, "--menu", "after-paste")
    world.wait_held(sent := world.send("risky"), "Enter waits")
    live.kill_server(world)
    live.start_readers(world, "a", "b")
    assert world.wait_state(sent, "failed")["reason"] == UNKNOWN
    world.wait_screen("a", f"{sent} to b failed: unknown whether it was submitted")
    assert live.submitted(world, "b") == []
    world.tamq("retry", sent)
    world.until(lambda: live.submitted(world, "b") == ["From:a: risky"])


@pytest.mark.slow
def test_idle_watchers_do_nothing_and_none_outlives_its_session():
    with World([f"repo{number}" for number in range(10)]) as world:
        world.tmux("new-session", "-d", "-s", "other", "cat")
        live.start_readers(world, *world.repos)
        world.keys("repo1", "a draft")
        world.wait_screen("repo1", "a draft")
        world.wait_held(world.send("held", sender="repo0", to="repo1"), "draft")
        events = world.events()
        live.wait_until_idle(world, watchers(world), seconds=2.5)  # longer than the slowest poll
        assert world.events() == events
        for _ in range(10):
            assert watchers(world) and supervisors(world)
            world.tmux("kill-session", "-t", "=tamq")
            world.until(lambda: not watchers(world) and not supervisors(world))
            assert not any(repo["live"] or repo["watched"] for repo in world.json("status")["repos"])
            world.tamq("--detach", "repo0", "repo2")
        assert world.tmux("list-sessions", "-F", "#S").split() == ["other", "tamq"]


def test_housekeeping_that_has_to_wait_holds_up_no_mail(world):
    """An index that another process is building looks just like this to a watcher."""
    live.start_readers(world, "a", "b", mode="output")
    world.wait_state(world.send("first"), "injected")
    (index,) = world.state.glob("index-*.sqlite")
    with closing(sqlite3.connect(index, isolation_level=None)) as builder:
        builder.execute("BEGIN IMMEDIATE")
        for number in range(3):
            live.say(world, "a", f"To:b: during {number}\n\n")
            world.wait_screen("b", f"From:a: during {number}")
            world.until(lambda: len(os.listdir(f"/proc/{world.watcher_pid('b')}/task")) == 2)
