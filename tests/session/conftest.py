import os
import shutil
import subprocess
import sys
import tomllib

import pytest
from filelock import FileLock

from tests.support.world import ROOT, CommandWorld


@pytest.fixture
def world():
    """These tests change the locale, the PATH and the install, so starts and looks run the installed command."""
    with CommandWorld() as scratch:
        yield scratch


@pytest.fixture(scope="session")
def wheels(tmp_path_factory):
    """A folder with all that installing needs. It is fetched once, so the installs themselves need no network."""
    shared = tmp_path_factory.getbasetemp()
    folder = (shared.parent if "PYTEST_XDIST_WORKER" in os.environ else shared) / "wheels"
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    wanted = [*project["project"]["dependencies"], *project["build-system"]["requires"], "editables", "pip", "pipx"]
    with FileLock(f"{folder}.lock"):
        if not folder.exists():
            # gita comes as source, which an older pip builds only in an isolated environment.
            fetch = [sys.executable, "-m", "pip", "wheel", "-q", "--use-pep517", "-w", f"{folder}.new"]
            subprocess.run([*fetch, *wanted], check=True)
            os.rename(f"{folder}.new", folder)
    return folder


@pytest.fixture
def origin(world):
    """A git repo of the project as it is on disk. The world's PATH then has Python, and no `tamq`."""
    folder = world.root / "origin/tamq"
    for name in ("tamq_hooks", "scripts", "tmuxp"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for path in filter(os.path.isfile, ROOT.iterdir()):
        if path.name != ".git":
            shutil.copy(path, folder)
    world.write(".gitconfig", "[user]\nname = Test\nemail = test@example.invalid\n")
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "TAMQ"]):
        world.run("git", *command, cwd=folder)
    (world.root / "bin/python3").symlink_to(os.path.realpath(sys.executable))
    (world.root / "bin/git").symlink_to(shutil.which("git"))
    world.env["PATH"] = f"{world.root}/bin{os.pathsep}{os.defpath}"
    return folder


@pytest.fixture
def offline(world, wheels):
    """pip, pipx and uv take their packages from `wheels`, and pip spends no time compiling them."""
    world.env |= {"PIP_CONFIG_FILE": os.devnull, "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(wheels), "PIP_COMPILE": "0"}
    world.write(".config/uv/uv.toml", f"no-index = true\nfind-links = ['{wheels}']\n")
