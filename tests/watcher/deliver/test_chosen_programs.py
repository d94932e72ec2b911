"""Only a program that was chosen gets mail as input."""

import os
import shlex
import shutil
import signal

import pytest

from tamq_hooks.system import process
from tests.support import live
from tests.support.cases import slow
from tests.support.stand_in import StandIn
from tests.support.world import program

READER = program("reader")


def start_by_hand(world, command, name):
    world.start("b", mode="trigger")
    world.shell("b", command)
    world.until(lambda: world.status("b")["occupant"] == name)


CONSOLES = {"node": "node", "perl -de0": "perl", "python3": "python3", "python3 -i /dev/null": "python3"}
CONSOLES["python3 -m pdb -m this"] = "pdb"


@pytest.mark.parametrize(("command", "name"), CONSOLES.items())
def test_an_interpreter_or_debugger_is_only_shown_mail(world, command, name):
    if not shutil.which(name.replace("pdb", "python3"), path=world.env["PATH"]):
        pytest.skip(f"{name} is not installed")
    world.add_repo("api")
    start_by_hand(world, command, name)
    assert "never gets mail" in world.tamq("allow", "--repo", "b", code=1).stderr
    sent = world.send("0; require('fs').writeFileSync('ran',''); open(F,'>ran'); open('ran','w')", sender="api")
    assert world.wait_state(sent, "injected")
    world.keys("b", "Enter", "Enter", "6 * 7" if name != "perl" else "p 6 * 7", "Enter")
    world.wait_screen("b", "42")
    assert not list(world.root.rglob("ran"))


ASKS = shlex.join(["sh", "-c", 'printf "Database to drop: "; read -r name; echo "$name" >f'])
OTHERS = {
    ASKS: "sh -c",
    "cat >f": "cat",
    "xargs echo >f": "xargs",
    "git hash-object --stdin >f": "git",
    READER: "reader.py",
}


@pytest.mark.parametrize(("command", "name"), OTHERS.items(), ids=OTHERS.values())
def test_mail_waits_for_any_other_program_and_says_how_to_allow_it(world, command, name):
    start_by_hand(world, command, name)
    sent = world.send("production")
    assert world.wait_held(sent, "`tamq allow --repo b`")["attempts"] == 0
    assert "From:" not in world.screen("b")
    world.keys("b", "C-c")
    world.wait_state(sent, "injected")
    assert not any("production" in path.read_text() for path in world.repos["b"].iterdir() if path.is_file())


@pytest.mark.parametrize("how", ["tamq allow", "Cmd: allow", "Cmd: allow NAME"])
def test_an_allowed_program_gets_it_until_that_is_revoked(world, how):
    if how == "Cmd: allow NAME":
        world.start("b", mode="trigger")
        world.keys("b", "Cmd: allow reader.py", "Enter")
    start_by_hand(world, READER, "reader.py")
    sent = world.send("one")
    if how == "tamq allow":
        world.wait_held(sent, "not chosen")
        assert "reader.py gets b's mail" in world.tamq("allow", "--repo", "b").stdout
    elif how == "Cmd: allow":
        world.attach("b").type("Cmd: allow\r")
    world.until(lambda: live.submitted(world, "b")[-1:] == ["From:a: one"])
    world.tamq("allow", "--repo", "b", "--revoke")
    world.wait_held(world.send("two"), "not chosen")


@pytest.mark.parametrize("name", ["docker", "ssh"])
@pytest.mark.parametrize("as_script", [False, True])
def test_mail_waits_for_a_worker_that_first_runs_a_relay(world, name, as_script):
    (world.root / "bin" / name).symlink_to(shutil.which("cat"))
    os.mkfifo(go := world.repos["b"] / "go")
    script = world.write("worker", command := f"echo ready; {name} go; {READER}")
    world.start("b", command=f"sh {script}" if as_script else command, mode="trigger")
    world.until(lambda: name in [member.name for member in process.family(int(world.show("b", "#{pane_pid}")))])
    world.wait_held(world.send("hi"), f"{name} is running")
    go.write_text("")
    world.until(lambda: live.submitted(world, "b") == ["From:a: hi"])


@pytest.mark.parametrize("frame", ["rules", "none", "prompt"])
def test_an_unknown_agents_draft_holds_mail_even_above_the_cursor(world, frame):
    world.start("b", command=program("editor", frame), mode="trigger")
    world.wait_screen("b", "ready")
    world.wait_state(world.send("first"), "injected")
    world.until(lambda: live.submitted(world, "b") == [repr("From:a: first")])
    world.keys("b", "!echo x", "C-j")
    world.wait_screen("b", "!echo x")
    assert world.wait_held(world.send("second"), "draft")["attempts"] == 0
    world.keys("b", "Enter")
    world.until(lambda: len(live.submitted(world, "b")) == 3)
    assert live.submitted(world, "b")[1:] == [repr("!echo x\n"), repr("From:a: second")]


@pytest.mark.parametrize("lines", [2, slow(220)])
def test_a_paste_to_an_agent_that_stalls_is_one_prompt(world, lines):
    agent = StandIn(world)
    world.wait_state(world.send("first"), "injected")
    world.until(lambda: world.history()[0]["confirmed"])
    text = [f"{n:03} " + "x" * 260 for n in range(lines)]
    pid = next(p.pid for p in process.family(int(world.show("b", "#{pane_pid}"))) if "python" in p.name)
    (agent.folder / "stall").touch()
    world.until(lambda: not (agent.folder / "stall").exists())
    world.wait_held(sent := world.send("\n".join(text)), "not reading")
    os.kill(pid, signal.SIGUSR1)
    world.wait_state(sent, "injected")
    world.until(lambda: len(agent.logged("submit")) == 2)
    assert agent.logged("submit")[1] == "\n".join(f"From:a: {line}" for line in text) + " "
    assert agent.logged("key") == ["\r", "\r"]
