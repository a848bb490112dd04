import pytest

from labproof_landscape import load_landscape
from labproof_landscape.virtual import virtual_lab
from tests.landscape.hardware import Board
from tests.support.sshd import Sshd, write_lab


@pytest.fixture(autouse=True)
def _own_home(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)


@pytest.fixture(scope="session")
def sshd(tmp_path_factory):
    with Sshd(tmp_path_factory.mktemp("sshd")) as server:
        yield server


@pytest.fixture
def own_sshd(tmp_path):
    with Sshd(tmp_path / "own-sshd") as server:
        yield server


@pytest.fixture
def board(tmp_path):
    with Board(tmp_path) as started:
        yield started


@pytest.fixture
async def load(tmp_path):
    """Writes a Landscape and loads it. It is closed after the test."""
    loaded = []

    def load(*devices, services=(), credentials=()):
        loaded.append(load_landscape(*write_lab(tmp_path, devices, services, credentials)))
        return loaded[-1]

    yield load
    for landscape in loaded:
        await landscape.close()


@pytest.fixture
async def virtual(tmp_path):
    async with virtual_lab(tmp_path / "virtual") as lab:
        yield lab
