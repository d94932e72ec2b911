import pytest

from tests.agents import real
from tests.agents.kit.mock_model import MockModel


@pytest.fixture
def model(world):
    with MockModel() as model:
        yield model
        real.end_daemons(world)


@pytest.fixture
def operator(world, model, name):
    """The real agent `name`, started by `--command` in trigger mode in the repo of that name."""
    real.prepare(world, model, [name])
    world.start(name, command=name, mode="trigger")
    return real.Operator(world, model, name)
