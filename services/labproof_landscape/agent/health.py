"""Probes, which look at a device without changing it."""

import asyncio
from collections import Counter
from contextlib import suppress

from labproof.errors import LabproofError, UnavailableError
from labproof.events.device import DeviceProbed
from labproof.ids import now_ms
from labproof.lab import Health
from labproof.lab.models import PowerState
from labproof_landscape.agent.directory import DeviceDirectory
from labproof_landscape.device import LandscapeDevice
from labproof_landscape.errors import DeviceError
from labproof_landscape.results import Result

_PROBE_SECONDS = 15
_COMMAND_SECONDS = 12
_AT_ONCE = 8
_ANNOUNCEMENTS = 16
_WORD = "labproof-probe"


async def probe(device: LandscapeDevice, *, console: bool, commands: bool = False) -> Health:
    """`up` if the primary extension works. A console admits one client, so it may be spared.

    With `commands`, a command must run as well. None is typed on a console: a probe has no lease.
    """
    if device.unsupported:
        problem = f"{device.name} cannot be used: {device.unsupported}"
        return Health(problems=[problem], probed_at=now_ms())
    runner = device.extension_for("commands") if commands else None
    ran: bool | None = None
    problems: dict[str, str] = {}
    power: PowerState = "unknown"

    async def check(name: str) -> None:
        nonlocal power, ran
        try:
            async with asyncio.timeout(_PROBE_SECONDS):
                if name == "power":
                    power = await device.power.read()
                elif name == device.extension_for("power"):
                    power = await device.capability("power").status()
                await device.hooked()[name].check()
                if name == runner != "serial":
                    ran = False
                    await _try_a_command(device)
                    ran = True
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
        commands=ran,
        probed_at=now_ms(),
    )


async def _try_a_command(device: LandscapeDevice) -> None:
    """A shell must print what it is told to. A forced command or a menu does not."""
    has_shell = device.shell != "none"
    command = f"echo {_WORD}" if has_shell else "show version"
    runner, into = device.capability("commands"), Result(device.site.masker)
    result = await runner.run_cmd(command, timeout=_COMMAND_SECONDS, into=into) or into
    if has_shell:
        ran = result.exit_code == 0 and _WORD in map(str.strip, result.text.splitlines())
    else:
        # Not every command line has this command, and to reject it is also to answer.
        ran = result.exit_code is not None and bool(result.stdout or result.stderr)
    if not ran:
        said = " ".join((result.stderr or result.stdout).decode(errors="replace").split())
        raise DeviceError(
            f"{device.name} takes a login, but `{command}` exited {result.exit_code} and printed "
            f"{said[:200]!r}; check its platform and shell, and the account"
        )


class HealthMonitor:
    def __init__(self, directory: DeviceDirectory) -> None:
        self._directory = directory
        self._switchings: Counter[str] = Counter()

    async def probe_and_publish(self, device: LandscapeDevice) -> Health:
        health = await self._probe(device, console=True, commands=True)
        await self._directory.publish(self._note(device.name, health))
        return health

    async def probe_all(self, devices: list[LandscapeDevice]) -> None:
        """Probe each device, and announce only what is new.

        Each announcement writes the list of all devices, so a round makes only a few.
        """
        slots = asyncio.Semaphore(_AT_ONCE)
        news: list[DeviceProbed] = []
        batch = len(devices) // _ANNOUNCEMENTS + 1

        async def announce() -> None:
            events = news.copy()
            news.clear()
            await self._directory.publish(*events)

        async def visit(device: LandscapeDevice) -> None:
            # A login alone must not turn a device whose commands fail into one that is up.
            failing = self._directory.own[device.name].health.commands is False
            async with slots:
                health = await self._probe(device, console=False, commands=failing)
            before = self._directory.own[device.name].health
            event = self._note(device.name, health)
            if (
                before.model_copy(update=health.model_dump(include={"probed_at", "commands"}))
                != health
            ):
                news.append(event)
                if len(news) >= batch:
                    await announce()

        await asyncio.gather(*map(visit, devices))
        await announce()

    async def note_power(
        self, name: str, power: PowerState, *, switched_by: str | None = None
    ) -> Health:
        """What was seen of a device before its power changed no longer holds."""
        before = self._directory.own[name].health
        health = before.model_copy(update={"power": power})
        if switched_by or (power == "off") != (before.power == "off"):
            self._switchings[name] += 1
            health = health.model_copy(update={"state": "unknown", "problems": []})
        if switched_by or health != before:
            with suppress(UnavailableError):
                await self._directory.publish(self._note(name, health, switched_by))
        return health

    async def _probe(self, device: LandscapeDevice, *, console: bool, commands: bool) -> Health:
        """Looks once more if the power was switched meanwhile, and then leaves it unknown."""
        for _ in range(2):
            switchings = self._switchings[device.name]
            health = await probe(device, console=console, commands=commands)
            if switchings == self._switchings[device.name]:
                return health
        problem = f"the power of {device.name} was switched while it was probed"
        return self._directory.own[device.name].health.model_copy(update={"problems": [problem]})

    def _note(self, name: str, health: Health, switched_by: str | None = None) -> DeviceProbed:
        own = self._directory.own
        own[name] = own[name].model_copy(update={"health": health})
        found = health.model_dump(exclude={"probed_at", "commands"})
        return DeviceProbed(device=name, switched_by=switched_by, **found)
