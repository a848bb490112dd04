import pytest

from tests.gateway.running import open_gateway


@pytest.fixture
async def gateway(servers):
    async with open_gateway(servers) as running:
        yield running
