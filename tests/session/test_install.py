"""Each way to install, from outside the checkout through to a delivered message."""

import os
import shutil
from pathlib import Path

import pytest

from tests.support import server
from tests.support.server import PREFIX, sees
from tests.support.world import BIN

pytestmark = pytest.mark.slow

TPM = Path("/usr/share/tmux-plugin-manager/tpm")
ODD = "it's #S %Y"
SLOW = 300  # seconds; pip, on a busy machine


def wait_loaded(world):
    world.until(lambda: len(server.keys(world)) == 2 or server.problem(world), SLOW)
    assert server.problem(world) == ""


def exchange(world, tamq):
    """A line typed in one window shows in the other, then in the popup; and `tamq` works in a pane."""
    world.run(tamq, "--detach", "a", "b")
    world.wait_screen("a", "$")
    client = world.attach("a")
    client.type("To:b: typed by hand\r")
    world.wait_screen("b", "From:a/o: typed by hand")
    world.shell("b", "tamq send 'To:a: and back'")
    world.wait_screen("a", "From:b: and back")
    client.type(f"{PREFIX}Q")
    sees(world, client, "1 of 1")
    assert str(BIN) not in world.tmux("list-keys") + world.show("a", "#{@tamq_watch}")


def clone(world, origin, name="tamq"):
    world.run("git", "clone", "-q", str(origin), str(world.home / name))
    return world.home / name


@pytest.mark.skipif(not TPM.exists(), reason="needs the tmux-plugin-manager package")
def test_tpm(world, origin, offline):
    server.start(world, f"set -g @plugin 'file://{origin}'", f"run '{TPM}'")
    client = world.attach(session="work", size=(200, 24))
    client.type(f"{PREFIX}I")
    wait_loaded(world)
    plugin = world.home / ".tmux/plugins/tamq"
    sees(world, client, f"make -C {plugin} install")
    world.run("make", "-C", str(plugin), "install", f"BINDIR={world.root}/bin")
    exchange(world, "tamq")
    assert world.run("git", "status", "--porcelain", cwd=plugin).stdout == ""  # so `prefix U` can pull


def test_source_file_on_a_bare_clone(world, origin, offline):
    folder = clone(world, origin, ODD)
    # pip waits at this gate, so tmux cannot have waited for pip.
    gate, python = world.root / "gate", world.root / "python"
    python.write_text(
        f'#!/bin/sh\ncase "$*" in *"-m venv"*) echo >>{gate}.log; cat {gate} ;; esac\nexec python3 "$@"\n'
    )
    python.chmod(0o755)
    os.mkfifo(gate)
    world.env["PYTHON"] = str(python)
    conf = server.start(world, f'source-file "~/{ODD}/tamq.tmux"')
    world.tmux("source-file", str(conf))
    assert server.keys(world) == {}
    gate.write_text("")
    wait_loaded(world)
    exchange(world, folder / ".venv/bin/tamq")
    world.tmux("kill-server")
    world.until(lambda: world.run("tmux", "has-session", code=None).stderr.startswith("no server"))
    server.start(world, conf.read_text())
    assert len(server.keys(world)) == 2
    assert Path(f"{gate}.log").read_text() == "\n"


def test_a_failed_set_up_is_reported_and_the_next_load_mends_it(world, origin, offline, wheels):
    folder = clone(world, origin)
    world.env["PIP_FIND_LINKS"] = str(world.home)
    conf = server.start(world, f"source-file {folder}/tamq.tmux")
    world.until(lambda: server.problem(world), SLOW)
    sees(world, world.attach(session="work", size=(300, 24)), f"tamq: set-up failed: see {folder}/.venv/setup.log")
    assert "No matching distribution" in (folder / ".venv/setup.log").read_text()
    assert "set-up failed" in world.tamq("doctor", code=1).stdout
    # As after an upgrade of the system's Python.
    for link in (folder / ".venv/bin").glob("python*"):
        link.unlink()
        link.symlink_to("/gone/python")
    world.tmux("set-environment", "-g", "PIP_FIND_LINKS", str(wheels), ";", "source-file", str(conf))
    world.until(lambda: not server.problem(world), SLOW)
    assert len(server.keys(world)) == 2


def through_pip(world, source):
    world.run("uv", "venv", "-q", ODD)
    world.run(BIN / "python", "-m", "pip", "--python", f"{ODD}/bin/python", "install", source)
    return world.root / ODD / "bin/tamq"


def as_wheel(world, origin):
    world.run("uv", "build", "-q", "--out-dir", "dist", origin)  # the wheel is built from the sdist
    return through_pip(world, *world.root.glob("dist/*.whl"))


def by_pip(world, origin):
    return through_pip(world, f"git+file://{origin}")


def by_pipx(world, origin):
    world.run("uv", "tool", "run", "pipx", "install", f"git+file://{origin}")
    return world.home / ".local/bin/tamq"


def by_uv_tool(world, origin):
    world.run("uv", "tool", "install", f"git+file://{origin}")
    return world.home / ".local/bin/tamq"


@pytest.mark.parametrize("install", [as_wheel, by_pip, by_pipx, by_uv_tool])
def test_as_a_package(world, origin, offline, install):
    (world.root / "bin/uv").symlink_to(BIN / "uv")
    tamq = install(world, origin)
    shutil.rmtree(origin)
    server.start(world, world.run(tamq, "plugin").stdout)
    wait_loaded(world)
    exchange(world, tamq)
