import os
import re
import shutil

from tests.support import server
from tests.support.world import BIN


def doctor(world, code=0, **options):
    """What it says of each subject."""
    found = {}
    for verdict, subject, text in re.findall(
        r"(?m)^(.{5}) (.{11}) (.*)", world.tamq("doctor", code=code, **options).stdout
    ):
        found[subject.strip()] = f"{found.get(subject.strip(), '')}{verdict.strip()}: {text}\n"
    return found


def test_on_a_new_machine_it_proves_a_round_trip_and_leaves_nothing(world):
    settings = world.home / ".config/tamq/config.yaml"
    settings.rename(settings.with_suffix(".yml"))
    before = sorted(world.home.rglob("*"))
    said = doctor(world)
    assert "config.yml in that folder is not read" in said["settings"]
    assert said["round trip"].startswith("ok")
    assert sorted(world.home.rglob("*")) == before
    assert world.tmux("list-sessions", check=False) == ""


def test_inside_a_pane_it_leaves_the_users_server_and_mail_alone(world):
    server.start(world, "bind G display mine", server.plugin_line(world))
    world.start("a")
    world.send("hello")
    before = world.events(), world.tmux("list-panes", "-a", "-F", "#{pane_id}")
    said = doctor(world, env={"TMUX": world.show("a", "#{socket_path},#{pid},0"), "TMUX_PANE": world.pane("a")})
    assert (world.events(), world.tmux("list-panes", "-a", "-F", "#{pane_id}")) == before
    assert "prefix Q opens the inbox" in said["plugin"] and "@tamq-status-key" in said["plugin"]
    assert "watched: a" in said["windows"] and "`tamq b` starts one" in said["windows"]
    assert said["round trip"].startswith("ok")


def test_it_names_every_fix_at_once(world):
    world.start("a")
    world.tmux("pipe-pane", "-t", world.pane("a"), "cat >/dev/null")
    world.until(lambda: not world.status("a")["watched"])
    world.configure(max_line=3)
    shutil.rmtree(world.repos["b"])
    world.state.chmod(0o755)
    said = doctor(world, code=1, env={"PATH": world.env["PATH"].replace(f"{BIN}{os.pathsep}", "")})
    assert re.match("FAIL.*Did you mean 'max_lines'", said["settings"])
    assert re.match("FAIL.*`tamq a` repairs it", said["windows"])
    assert "chmod 700" in said["state"] and "gita add" in said["repos"]
    assert world.tamq("plugin").stdout in said["plugin"]
    assert said["round trip"].startswith("ok")


def test_without_tmux_or_a_state_folder(world):
    world.write(".local/state", "a file")
    said = doctor(world, code=1, env={"PATH": str(world.home)})
    assert re.match("FAIL.*apt install tmux", said["tmux"])
    assert re.match("FAIL.*TAMQ_STATE_DIR", said["state"])
    assert "round trip" not in said


def test_a_tmux_that_cannot_start_windows_fails_the_round_trip(world):
    fake = world.write("bin/tmux", '#!/bin/sh\n[ "$2" = -V ] && echo "tmux 3.4" && exit\necho "no ptys" >&2; exit 1\n')
    fake.chmod(0o755)
    said = doctor(world, code=1, env={"PATH": f"{fake.parent}{os.pathsep}{world.env['PATH']}"})
    assert re.match("FAIL.*no ptys", said["round trip"])
