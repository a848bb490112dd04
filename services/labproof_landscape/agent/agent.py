"""The parts of an agent, put together, and its answers about its own devices."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial

from labproof import roles
from labproof.callers import Caller
from labproof.errors import InputError, LabproofError, UnavailableError
from labproof.lab import Fence, Health, Power, calls
from labproof.runtime import Ports
from labproof.tasks import background, cancel
from labproof_landscape.agent.directory import BEAT_SECONDS, DeviceDirectory
from labproof_landscape.agent.dispatcher import DRAIN_SECONDS, ActionDispatcher
from labproof_landscape.agent.health import HealthMonitor
from labproof_landscape.agent.lease_calls import LeaseCalls
from labproof_landscape.agent.lease_store import LeaseStore
from labproof_landscape.agent.session import DeviceSession
from labproof_landscape.landscape import Landscape

_ROUND_SECONDS = 1


class Agent:
    def __init__(self, ports: Ports, landscape: Landscape) -> None:
        self._landscape = landscape
        self.lease_store = LeaseStore(ports)
        self._directory = DeviceDirectory(
            ports, [device.describe() for device in landscape.devices]
        )
        self.lease_calls = LeaseCalls(ports, self.lease_store, self._directory)
        self._dispatcher = ActionDispatcher(ports, self.lease_store, self._directory)
        self._monitor = HealthMonitor(self._directory)
        self._sessions = {
            device.name: DeviceSession(device, partial(self._fences, device.name))
            for device in landscape.devices
        }
        self._used_by: dict[str, set[str]] = {}
        self._syncing: dict[str, asyncio.Task[None]] = {}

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
                await cancel([following, *self._syncing.values()])
                await self._landscape.close()
        with suppress(LabproofError):
            await self._directory.withdraw()

    async def act(self, question: calls.Act, caller: Caller) -> calls.Progress:
        progress = await self._dispatcher.act(await self._session_for(question), question)
        if progress.outcome and progress.outcome.power:
            action = question.action
            switched = isinstance(action, Power) and action.operation != "status"
            by = self._on_whose_behalf(question, caller) if switched else None
            await self._monitor.note_power(question.device, progress.outcome.power, switched_by=by)
        return progress

    async def cancel(self, question: calls.Cancel) -> calls.Progress:
        return await self._dispatcher.cancel(await self._session_for(question), question)

    async def console(self, question: calls.ReadConsole) -> calls.ConsoleOutput:
        session = await self._session_for(question)
        if "serial" not in session.device.extensions:
            raise InputError(f"{question.device} has no serial feature, so no console")
        await session.sync()
        output = await session.read_console(question)
        await self.lease_store.refresh()
        await self.lease_store.check(question.fence, question.device)
        return output

    async def probe(self, question: calls.Probe) -> Health:
        device = self._landscape.device(question.device)
        if question.power_only:
            return await self._monitor.note_power(
                device.name, await device.capability("power").status()
            )
        return await self._monitor.probe_and_publish(device)

    async def trust(self, question: calls.Trust) -> calls.HostKey:
        return await self._landscape.device(question.device).ssh.host_key(question.fingerprint)

    async def probe_all(self) -> None:
        served = [d for d in self._landscape.select() if self._directory.serves(d.name)]
        await self._monitor.probe_all(served)

    async def beat(self) -> None:
        with suppress(UnavailableError):
            await self._directory.beat()
            await self._directory.refresh()
            await self.lease_calls.check_bus()

    async def sweep(self) -> None:
        with suppress(UnavailableError):
            await self.lease_store.refresh()
            await self.lease_calls.expire()

    async def _drain(self, seconds: float) -> None:
        async def keep_beating() -> None:
            while True:
                await asyncio.sleep(BEAT_SECONDS)
                with suppress(UnavailableError):
                    await self._directory.beat()
                    await self.lease_store.refresh()

        async with background(keep_beating()):
            await self._dispatcher.drain(seconds)

    async def _session_for(self, question: calls.OnDevice) -> DeviceSession:
        session = self._sessions[self._landscape.device(question.device).name]
        await self.lease_store.check(question.fence, question.device)
        self._used_by.setdefault(question.device, set()).add(question.fence.name)
        return session

    def _on_whose_behalf(self, question: calls.OnDevice, caller: Caller) -> str:
        """A service acts for whoever its lease is for."""
        lease = self.lease_store.book.entries.get(question.fence.name)
        if caller.role in roles.SERVICES and lease and lease.requested_by:
            return lease.requested_by
        return str(caller)

    def _fences(self, device: str) -> list[Fence]:
        """The leases on a device that are ours to serve, which in a shared store not all are."""
        used_by, serving = self._used_by.get(device, ()), self._directory.serves(device)
        return [
            Fence(name=entry.name, epoch=entry.epoch)
            for entry in self.lease_store.holders(device)
            if entry.name in used_by
            or (serving and entry.capture and entry.via in self._directory.known)
        ]

    async def _follow_leases(self) -> None:
        """At once for a device whose leases change. All are looked at as agents come and go."""
        next_round = 0.0
        while True:
            due, self.lease_store.disturbed = self.lease_store.disturbed, set()
            if time.monotonic() >= next_round:
                due, next_round = set(self._sessions), time.monotonic() + _ROUND_SECONDS
            for name in (name for name in due if name in self._sessions):
                self._follow(name)
            await self.lease_store.changed.wait(_ROUND_SECONDS)

    def _follow(self, device: str) -> None:
        if used_by := self._used_by.get(device):
            used_by &= {entry.name for entry in self.lease_store.holders(device)}
        idle = device not in self._syncing or self._syncing[device].done()
        if idle and self._sessions[device].needs_sync:
            self._syncing[device] = asyncio.create_task(self._sessions[device].sync())
