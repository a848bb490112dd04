import pytest

from tests.network.review.office import Office


@pytest.fixture
def base():
    return Office()


@pytest.fixture
def head():
    return Office()


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working directory, in no repository."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    return tmp_path
