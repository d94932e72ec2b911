import os
from contextlib import closing

import pytest
from hypothesis import HealthCheck, settings

from tests.support.fork_server import ForkServer
from tests.support.shells import SHELLS
from tests.support.world import World

pytest_plugins = ["tests.support.fixtures"]
pytest.register_assert_rewrite("tests.support.crashes", "tests.support.mcp_client")

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Of the set-ups that a test gives its `shell` parameter, all but the first of each shell are slow."""
    first = {}
    for item in items:
        setup = item.callspec.params.get("shell") if hasattr(item, "callspec") else None
        if isinstance(setup, str) and setup in SHELLS:
            test_and_shell = item.nodeid.partition("[")[0], setup.partition("-")[0]
            if first.setdefault(test_and_shell, setup) != setup:
                item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def fork_server():
    with closing(ForkServer()) as server:
        yield server


@pytest.fixture
def world(fork_server):
    """Repos `a` and `b` on a scratch machine. No tmux server runs until a test starts one."""
    with World(fork_server=fork_server) as scratch:
        yield scratch


@pytest.fixture
def inside(world, monkeypatch):
    """The same world, with this process living in it, for tests that call TAMQ's functions."""
    for name in set(os.environ) - {"PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    for name, value in world.env.items():
        monkeypatch.setenv(name, value)
    return world
