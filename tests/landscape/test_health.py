"""What was seen of a device does not outlive a switching of its power."""

import pytest

from labproof.lab import DeviceInfo, Health
from labproof.runtime import Ports
from labproof_landscape.agent import health
from labproof_landscape.agent.directory import DeviceDirectory

DEVICE = DeviceInfo(name="a", device_type="t", health=Health(state="up", power="on"))


@pytest.fixture
def directory(embedded):
    return DeviceDirectory(Ports("landscape-agent", embedded.bus, embedded.store), [DEVICE])


@pytest.mark.parametrize(
    ("power", "switched", "state"),
    [("on", False, "up"), ("on", True, "unknown"), ("off", False, "unknown")],
    ids=["read", "cycled", "found off"],
)
async def test_a_change_of_power_leaves_the_state_unknown(directory, power, switched, state):
    by = "on-call" if switched else None
    noted = await health.HealthMonitor(directory).note_power("a", power, switched_by=by)
    assert (noted.state, noted.power) == (state, power)


async def test_a_probe_that_a_switching_overtakes_is_made_again(directory, monkeypatch):
    monitor = health.HealthMonitor(directory)

    async def probe(device, **_):
        if directory.own["a"].health.power == "off":
            return Health(state="down", power="off")
        await monitor.note_power("a", "off", switched_by="on-call")
        return DEVICE.health

    monkeypatch.setattr(health, "probe", probe)
    await monitor.probe_all([DEVICE])
    assert directory.own["a"].health == Health(state="down", power="off")
