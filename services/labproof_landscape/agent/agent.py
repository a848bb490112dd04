"""The parts of an agent, put together, and its answers about its own devices."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial

from labproof.errors import InputError, LabproofError, UnavailableError
from labproof.lab import Fence, Health, calls
from labproof.runtime import Ports
from labproof.tasks import background, cancel
from labproof_landscape.agent.actions import DRAIN_SECONDS, Actions
from labproof_landscape.agent.desk import Desk
from labproof_landscape.agent.directory import BEAT_SECONDS, Directory
from labproof_landscape.agent.health import Monitor
from labproof_landscape.agent.ledger import Ledger
from labproof_landscape.agent.station import Station
from labproof_landscape.landscape import Landscape


class Agent:
    def __init__(self, ports: Ports, landscape: Landscape) -> None:
        self._landscape = landscape
        self.ledger = Ledger(ports)
        self._directory = Directory(ports, [device.describe() for device in landscape.devices])
        self.desk = Desk(ports, self.ledger, self._directory)
        self._actions = Actions(ports, self.ledger, self._directory)
        self._monitor = Monitor(self._directory)
        self._stations = {
            device.name: Station(device, partial(self._fences, device.name))
            for device in landscape.devices
        }
        self._attended: dict[str, set[str]] = {}
        self._aligning: dict[str, asyncio.Task[None]] = {}

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        await self._directory.publish()
        await self._directory.refresh()
        await self.sweep()
        following = asyncio.create_task(self._follow_leases())
        patience = 0
        try:
            yield
            patience = DRAIN_SECONDS
        finally:
            try:
                await self._drain(patience)
            finally:
                await cancel([following, *self._aligning.values()])
                await self._landscape.close()
        with suppress(LabproofError):
            await self._directory.withdraw()

    async def act(self, question: calls.Act) -> calls.Progress:
        progress = await self._actions.act(await self._attend(question), question)
        if progress.outcome and progress.outcome.power:
            await self._monitor.note_power(question.device, progress.outcome.power)
        return progress

    async def cancel(self, question: calls.Cancel) -> calls.Progress:
        return await self._actions.cancel(await self._attend(question), question)

    async def console(self, question: calls.ReadConsole) -> calls.ConsoleOutput:
        station = await self._attend(question)
        if "serial" not in station.device.extensions:
            raise InputError(f"{question.device} has no serial feature, so no console")
        await station.align()
        output = await station.read_console(question)
        await self.ledger.refresh()
        await self.ledger.check(question.fence, question.device)
        return output

    async def probe(self, question: calls.Probe) -> Health:
        device = self._landscape.device(question.device)
        if question.power_only:
            return await self._monitor.note_power(device.name, await device.power.status())
        return await self._monitor.examine(device)

    async def trust(self, question: calls.Trust) -> calls.HostKey:
        return await self._landscape.device(question.device).ssh.host_key(question.fingerprint)

    async def make_round(self) -> None:
        served = [d for d in self._landscape.select() if self._directory.serves(d.name)]
        await self._monitor.make_round(served)

    async def beat(self) -> None:
        with suppress(UnavailableError):
            await self._directory.beat()
            await self._directory.refresh()
            await self.desk.keep_in_touch()

    async def sweep(self) -> None:
        with suppress(UnavailableError):
            await self.ledger.refresh()
            await self.desk.expire()

    async def _drain(self, seconds: float) -> None:
        async def keep_beating() -> None:
            while True:
                await asyncio.sleep(BEAT_SECONDS)
                with suppress(UnavailableError):
                    await self._directory.beat()
                    await self.ledger.refresh()

        async with background(keep_beating()):
            await self._actions.drain(seconds)

    async def _attend(self, question: calls.OnDevice) -> Station:
        station = self._stations[self._landscape.device(question.device).name]
        await self.ledger.check(question.fence, question.device)
        self._attended.setdefault(question.device, set()).add(question.fence.name)
        return station

    def _fences(self, device: str) -> list[Fence]:
        """The leases on a device that are ours to serve, which in a shared store not all are."""
        attended, serving = self._attended.get(device, ()), self._directory.serves(device)
        return [
            Fence(name=entry.name, epoch=entry.epoch)
            for entry in self.ledger.holders.get(device, ())
            if entry.name in attended
            or (serving and entry.capture and entry.via in self._directory.known)
        ]

    async def _follow_leases(self) -> None:
        while True:
            for device, names in self._attended.items():
                names &= {entry.name for entry in self.ledger.holders.get(device, ())}
            for name, station in self._stations.items():
                idle = name not in self._aligning or self._aligning[name].done()
                if idle and station.out_of_step:
                    self._aligning[name] = asyncio.create_task(station.align())
            await self.ledger.changed.wait(1)
