"""Probes, which look at a device without changing it."""

import asyncio
from contextlib import suppress

from labproof.errors import LabproofError, UnavailableError
from labproof.events.device import DeviceProbed
from labproof.ids import now_ms
from labproof.lab import Health
from labproof.lab.models import PowerState
from labproof_landscape.agent.directory import DeviceDirectory
from labproof_landscape.device import LandscapeDevice

_PROBE_SECONDS = 15
_AT_ONCE = 8


async def probe(device: LandscapeDevice, *, console: bool) -> Health:
    """`up` if the primary extension works. A console admits one client, so it may be spared."""
    problems: dict[str, str] = {}
    power: PowerState = "unknown"

    async def check(name: str) -> None:
        nonlocal power
        try:
            async with asyncio.timeout(_PROBE_SECONDS):
                if name == "power":
                    power = await device.power.read()
                elif name == device.extension_for("power"):
                    power = await device.capability("power").status()
                await device.hooked()[name].check()
        except TimeoutError:
            problems[name] = f"{name} of {device.name} did not answer in {_PROBE_SECONDS} s"
        except LabproofError as error:
            problems[name] = device.site.masker.mask_text(str(error))

    names = [name for name in device.hooked() if console or name != "serial"]
    await asyncio.gather(*map(check, names))
    primary = next(iter(device.extensions), None)
    return Health(
        state="unknown" if primary not in names else "down" if primary in problems else "up",
        power=power,
        problems=[problems[name] for name in names if name in problems],
        probed_at=now_ms(),
    )


class HealthMonitor:
    def __init__(self, directory: DeviceDirectory) -> None:
        self._directory = directory

    async def probe_and_publish(self, device: LandscapeDevice) -> Health:
        health = await probe(device, console=True)
        await self._directory.publish(self._note(device.name, health))
        return health

    async def probe_all(self, devices: list[LandscapeDevice]) -> None:
        """Probe each device, and announce only what is new."""
        slots = asyncio.Semaphore(_AT_ONCE)

        async def visit(device: LandscapeDevice) -> None:
            async with slots:
                health = await probe(device, console=False)
            before = self._directory.own[device.name].health
            event = self._note(device.name, health)
            if before.model_copy(update={"probed_at": health.probed_at}) != health:
                await self._directory.publish(event)

        await asyncio.gather(*map(visit, devices))
        await self._directory.publish()

    async def note_power(self, name: str, power: PowerState) -> Health:
        before = self._directory.own[name].health
        health = before.model_copy(update={"power": power})
        if health != before:
            with suppress(UnavailableError):
                await self._directory.publish(self._note(name, health))
        return health

    def _note(self, name: str, health: Health) -> DeviceProbed:
        own = self._directory.own
        own[name] = own[name].model_copy(update={"health": health})
        return DeviceProbed(device=name, **health.model_dump(exclude={"probed_at"}))
