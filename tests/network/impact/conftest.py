import pytest

from tests.network.impact.college import college


@pytest.fixture
def net():
    return college()
