"""Which agent on this bus has which devices."""

import asyncio
from collections.abc import Sequence
from itertools import combinations

from labproof.errors import InputError
from labproof.ids import now_ms
from labproof.lab import DeviceInfo
from labproof.messages import Message
from labproof.runtime import Ports
from labproof.runtime.parts import Effect
from labproof.tables import Table

BEAT_SECONDS = 1
_ALIVE_MS = 4_000
_PRESENT_MS = 15_000
_FORGOTTEN_MS = 600_000


class _Heartbeat(Message):
    started_at: int
    seen_at: int
    edition: int


class _DeviceList(Message):
    devices: list[DeviceInfo]


# Work tables, since an embedded agent shares its store with other processes, but not its bus.
_HEARTBEATS = Table("work.lab.agents", _Heartbeat)
_DEVICE_LISTS = Table("work.lab.rosters", _DeviceList)


class DeviceDirectory:
    """Of two agents that declare one device, the one that started later serves it."""

    def __init__(self, ports: Ports, own: Sequence[DeviceInfo]) -> None:
        self._ports, self._started_at = ports, now_ms()
        self.own = {d.name: d.model_copy(update={"agent": ports.replica}) for d in own}
        self._edition = 0
        self._writing, self._reading = asyncio.Lock(), asyncio.Lock()
        self._readings_begun = self._latest_reading = 0
        self._device_lists: dict[str, tuple[int, list[DeviceInfo]]] = {}
        self._clashes: dict[str, str] = {}
        self._basis: object = None
        self.devices = dict(self.own)
        self.known = {ports.replica}
        """The agents that are on this bus or lately were."""
        self.alive = {ports.replica}
        """Those that have not missed a beat."""

    async def publish(self, *effects: Effect) -> None:
        """Tell the other agents of our devices as they now are."""
        async with self._writing:
            self._edition += 1
            device_list = _DEVICE_LISTS.put(
                self._ports.replica, _DeviceList(devices=list(self.own.values()))
            )
            await self._ports.commit(device_list, self._heartbeat(), *effects)

    async def beat(self) -> None:
        if await _HEARTBEATS.get(self._ports.store, self._ports.replica) is None:
            await self.publish()
        else:
            async with self._writing:
                await self._ports.commit(self._heartbeat())

    async def withdraw(self) -> None:
        gone = self._own_heartbeat().model_copy(update={"seen_at": now_ms() - _PRESENT_MS})
        await self._ports.commit(_HEARTBEATS.put(self._ports.replica, gone))

    async def refresh(self) -> None:
        """Callers that come while the store is being read share the next reading."""
        begun_before = self._readings_begun
        async with self._reading:
            if self._latest_reading <= begun_before:
                self._readings_begun += 1
                await self._read()
                self._latest_reading = self._readings_begun

    async def _read(self) -> None:
        present = await self._present()
        self.alive = {agent for agent, p in present.items() if now_ms() - p.seen_at < _ALIVE_MS}
        # Each lease call refreshes. The devices are gone through only if the result can differ.
        overlaps = [a.seen_at > b.started_at for a, b in combinations(present.values(), 2)]
        basis = [(agent, heartbeat.edition) for agent, heartbeat in present.items()], overlaps
        if basis == self._basis:
            return
        device_lists = {
            agent: await self._device_list(agent, heartbeat) for agent, heartbeat in present.items()
        }
        devices: dict[str, DeviceInfo] = {}
        clashes = {}
        for agent, (_, device_list) in device_lists.items():
            for device in device_list:
                other = devices.get(device.name)
                # One that has not been heard since the other began is only its predecessor.
                rival = other and present[other.agent].seen_at > present[agent].started_at
                if other and rival and other.address != device.address:
                    clashes[device.name] = f"{other.address} and {device.address}"
                devices[device.name] = device
        self._device_lists, self._clashes = device_lists, clashes
        self.devices, self._basis = devices, basis

    def check_unambiguous(self, names: Sequence[str]) -> None:
        for name in names:
            if name in self._clashes:
                raise InputError(
                    f"two landscape agents each have a device named {name}, at "
                    f"{self._clashes[name]}; rename one of them"
                )

    def serves(self, name: str) -> bool:
        return name in self.devices and self.devices[name].agent == self._ports.replica

    def _heartbeat(self) -> Effect:
        return _HEARTBEATS.put(self._ports.replica, self._own_heartbeat())

    def _own_heartbeat(self) -> _Heartbeat:
        return _Heartbeat(started_at=self._started_at, seen_at=now_ms(), edition=self._edition)

    async def _present(self) -> dict[str, _Heartbeat]:
        found = {
            agent: heartbeat async for agent, heartbeat in _HEARTBEATS.items(self._ports.store)
        }
        found[self._ports.replica] = self._own_heartbeat()
        now = now_ms()
        for agent, heartbeat in found.items():
            if now - heartbeat.seen_at > _FORGOTTEN_MS:
                await self._ports.commit(_HEARTBEATS.delete(agent), _DEVICE_LISTS.delete(agent))
        self.known = set(found)
        by_age = sorted(found.items(), key=lambda item: (item[1].started_at, item[0]))
        return {agent: p for agent, p in by_age if now - p.seen_at < _PRESENT_MS}

    async def _device_list(self, agent: str, heartbeat: _Heartbeat) -> tuple[int, list[DeviceInfo]]:
        if agent == self._ports.replica:
            return heartbeat.edition, list(self.own.values())
        if (known := self._device_lists.get(agent)) and known[0] == heartbeat.edition:
            return known
        device_list = await _DEVICE_LISTS.get(self._ports.store, agent)
        return heartbeat.edition, device_list.devices if device_list else []
