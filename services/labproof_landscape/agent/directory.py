"""Which agent on this bus has which devices."""

import asyncio
from collections.abc import Sequence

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


class _Presence(Message):
    started_at: int
    seen_at: int
    edition: int


class _Roster(Message):
    devices: list[DeviceInfo]


# Work tables, since an embedded agent shares its store with other processes, but not its bus.
_PRESENCE = Table("work.lab.agents", _Presence)
_ROSTERS = Table("work.lab.rosters", _Roster)


class Directory:
    """Of two agents that declare one device, the one that started later serves it."""

    def __init__(self, ports: Ports, own: Sequence[DeviceInfo]) -> None:
        self._ports, self._started_at = ports, now_ms()
        self.own = {d.name: d.model_copy(update={"agent": ports.replica}) for d in own}
        self._edition = 0
        self._writing = asyncio.Lock()
        self._rosters: dict[str, tuple[int, list[DeviceInfo]]] = {}
        self._clashes: dict[str, str] = {}
        self.devices = dict(self.own)
        self.known = {ports.replica}
        """The agents that are on this bus or lately were."""
        self.alive = {ports.replica}
        """Those that have not missed a beat."""

    async def publish(self, *effects: Effect) -> None:
        """Tell the other agents of our devices as they now are."""
        async with self._writing:
            self._edition += 1
            roster = _ROSTERS.put(self._ports.replica, _Roster(devices=list(self.own.values())))
            await self._ports.commit(roster, self._presence(), *effects)

    async def beat(self) -> None:
        if await _PRESENCE.get(self._ports.store, self._ports.replica) is None:
            await self.publish()
        else:
            async with self._writing:
                await self._ports.commit(self._presence())

    async def withdraw(self) -> None:
        gone = self._own_presence().model_copy(update={"seen_at": now_ms() - _PRESENT_MS})
        await self._ports.commit(_PRESENCE.put(self._ports.replica, gone))

    async def refresh(self) -> None:
        present = await self._present()
        rosters = {
            agent: await self._roster(agent, presence) for agent, presence in present.items()
        }
        devices: dict[str, DeviceInfo] = {}
        clashes = {}
        for agent, (_, roster) in rosters.items():
            for device in roster:
                other = devices.get(device.name)
                # One that has not been heard since the other began is only its predecessor.
                rival = other and present[other.agent].seen_at > present[agent].started_at
                if other and rival and other.address != device.address:
                    clashes[device.name] = f"{other.address} and {device.address}"
                devices[device.name] = device
        self._rosters, self._clashes = rosters, clashes
        self.devices = devices
        self.alive = {agent for agent, p in present.items() if now_ms() - p.seen_at < _ALIVE_MS}

    def check_unambiguous(self, names: Sequence[str]) -> None:
        for name in names:
            if name in self._clashes:
                raise InputError(
                    f"two landscape agents each have a device named {name}, at "
                    f"{self._clashes[name]}; rename one of them"
                )

    def serves(self, name: str) -> bool:
        return name in self.devices and self.devices[name].agent == self._ports.replica

    def _presence(self) -> Effect:
        return _PRESENCE.put(self._ports.replica, self._own_presence())

    def _own_presence(self) -> _Presence:
        return _Presence(started_at=self._started_at, seen_at=now_ms(), edition=self._edition)

    async def _present(self) -> dict[str, _Presence]:
        found = {agent: presence async for agent, presence in _PRESENCE.items(self._ports.store)}
        found[self._ports.replica] = self._own_presence()
        now = now_ms()
        for agent, presence in found.items():
            if now - presence.seen_at > _FORGOTTEN_MS:
                await self._ports.commit(_PRESENCE.delete(agent), _ROSTERS.delete(agent))
        self.known = set(found)
        by_age = sorted(found.items(), key=lambda item: (item[1].started_at, item[0]))
        return {agent: p for agent, p in by_age if now - p.seen_at < _PRESENT_MS}

    async def _roster(self, agent: str, presence: _Presence) -> tuple[int, list[DeviceInfo]]:
        if agent == self._ports.replica:
            return presence.edition, list(self.own.values())
        if (known := self._rosters.get(agent)) and known[0] == presence.edition:
            return known
        roster = await _ROSTERS.get(self._ports.store, agent)
        return presence.edition, roster.devices if roster else []
