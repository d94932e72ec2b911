import pytest

from tests.support.world import CommandWorld


@pytest.fixture
def world():
    with CommandWorld() as scratch:
        yield scratch
