import os

import pytest
from hypothesis import HealthCheck, settings

from tests.support.world import World

pytest_plugins = ["tests.support.fixtures"]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def world():
    """Repos `a` and `b` on a scratch machine. No tmux server runs until a test starts one."""
    with World() as scratch:
        yield scratch


@pytest.fixture
def inside(world, monkeypatch):
    """The same world, with this process living in it, for tests that call TAMQ's functions."""
    for name in set(os.environ) - {"PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    for name, value in world.env.items():
        monkeypatch.setenv(name, value)
    return world
