import pytest

from tests.gateway.browser import open_dashboard
from tests.gateway.running import open_gateway


@pytest.fixture
async def gateway(servers):
    async with open_gateway(servers) as running:
        yield running


@pytest.fixture
async def dashboard(gateway):
    async with open_dashboard(gateway) as opened:
        yield opened
