import pytest

from tests.panes.shells import SHELLS, use_shell


@pytest.fixture(params=SHELLS)
def shell(request, world):
    """`a` runs each kind of shell in turn, and `b` has no window."""
    use_shell(world, request.param)
    world.start("a")
    world.until(lambda: "$" in world.screen("a"))
    return request.param


@pytest.fixture
def pair(world):
    """Both repos, in bash and in output mode."""
    world.start("a", "b")
    return world
