"""Splits a test's cases between `make test` and `make test-slow`."""

import pytest


def slow(*values, id=None):
    """One case of `parametrize` that only `make test-slow` runs."""
    return pytest.param(*values, marks=pytest.mark.slow, id=id)
