import os

import pytest
from hypothesis import HealthCheck, settings

from tests.support.backends import open_embedded, open_servers

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _own_environment(monkeypatch, tmp_path_factory):
    """No test reaches the services, or the pipeline, of whoever runs the tests."""
    for name in list(os.environ):
        if name.startswith(("LABPROOF_", "WICKED_", "GITHUB_", "GITLAB_", "CI_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("LABPROOF_DIR", str(tmp_path_factory.mktemp("data") / ".labproof"))


@pytest.fixture
async def embedded(tmp_path_factory):
    async with open_embedded(tmp_path_factory.mktemp("embedded")) as backend:
        yield backend


@pytest.fixture
async def servers(tmp_path_factory):
    async with open_servers(tmp_path_factory.mktemp("servers")) as backend:
        yield backend


@pytest.fixture(params=["embedded", "servers"])
def backend(request):
    return request.getfixturevalue(request.param)
