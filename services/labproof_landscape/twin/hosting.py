"""Twins on the bus. Each is a lab of its own, whose calls the agent passes on to it."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress

from labproof import twins
from labproof.adapters.embedded_bus import EmbeddedBus
from labproof.adapters.folder_store import FolderStore
from labproof.callers import Caller
from labproof.errors import (
    ConflictError,
    LabproofError,
    NoAnswerError,
    NotFoundError,
    UnavailableError,
)
from labproof.ids import now_ms
from labproof.messages import Message, Nothing, TwinRef
from labproof.ports import Blobs
from labproof.runtime import Endpoint, Every, Lifespan, Part, Ports
from labproof.runtime.host import Host
from labproof.runtime.policy import EMBEDDED
from labproof.tables import Table
from labproof.tasks import cancel
from labproof.trees import Tree
from labproof.twins import TwinInfo, TwinQuestion, TwinReport, TwinRequest
from labproof_landscape import service
from labproof_landscape.twin import limits
from labproof_landscape.twin.blueprint import Blueprint
from labproof_landscape.twin.design import design
from labproof_landscape.twin.devices import landscape_of
from labproof_landscape.twin.twin import not_converged, start_twin
from labproof_network.inventory import Device, FileTree, is_relevant, load, memory_tree

_log = logging.getLogger(__name__)
_SWEEP_SECONDS = 1
_PLACEMENT_MS = 15_000


class _Placement(Message):
    """Which agent has a twin, so that a repeated request builds no second one."""

    agent: str
    seen_at: int


_PLACEMENTS = Table("work.lab.twins", _Placement)


def parts(ports: Ports, *, capacity: int) -> list[Part]:
    """Beside the parts of a landscape agent: it has up to `capacity` twins at once."""
    host, here = _TwinHost(ports, capacity), ports.replica
    return [
        Lifespan(host.running()),
        Endpoint(twins.CREATE, host.create),
        Endpoint(twins.STATUS.at(here), host.status),
        Endpoint(twins.REMOVE.at(here), host.remove),
        Endpoint(twins.FORWARD.at(here), host.forward),
        Every(_SWEEP_SECONDS, host.sweep),
    ]


def _design(
    head: FileTree, base: FileTree | None, request: TwinRequest
) -> tuple[Blueprint, TwinReport]:
    """One focus serves both sides of a change, so it may name devices that only the other has."""
    inventory = load(head)
    focus = [name for name in request.focus if isinstance(inventory.elements.get(name), Device)]
    before = load(base) if base else None
    return design(inventory, base=before, focus=focus, addresses=request.addresses)


class _LeaseStore(FolderStore):
    """A twin's leases end with it, so they stay in memory. Files and output go to the agent's."""

    def __init__(self, blobs: Blobs) -> None:
        super().__init__(None)
        self._blobs = blobs

    async def put_blobs(self, contents: Sequence[bytes]) -> list[str]:
        return await self._blobs.put_blobs(contents)

    async def get_blobs(self, digests: Sequence[str]) -> list[bytes]:
        with suppress(NotFoundError):  # A large lease's lists were committed with the lease book.
            return await super().get_blobs(digests)
        return await self._blobs.get_blobs(digests)

    async def missing_blobs(self, digests: Sequence[str]) -> list[str]:
        return await self._blobs.missing_blobs(digests)


class _HostedTwin:
    def __init__(self, ports: Ports, request: TwinRequest) -> None:
        self._ports, self._request = ports, request
        self.info = TwinInfo(ref=TwinRef(name=request.name, agent=ports.replica), state="building")
        self.bus, self.built = EmbeddedBus(), asyncio.Event()
        self._began = self.asked_at = time.monotonic()
        self.task = asyncio.create_task(self._live())

    @property
    def has_expired(self) -> bool:
        now = time.monotonic()
        return now > min(self.asked_at + self._request.ttl, self._began + limits.LIFETIME_SECONDS)

    async def _live(self) -> None:
        try:
            async with AsyncExitStack() as stack:
                await self._build(stack)
                self.built.set()
                await asyncio.Event().wait()
        except Exception as error:
            if not isinstance(error, LabproofError):
                _log.exception("the twin %s failed", self._request.name)
            self._say(state="failed", problem=str(error) or repr(error))
        finally:
            self.built.set()

    async def _build(self, stack: AsyncExitStack) -> None:
        request, service_name = self._request, self._ports.service
        head = await self._fetch(request.inventory)
        base = await self._fetch(request.base) if request.base else None
        blueprint, report = await asyncio.to_thread(_design, head, base, request)
        self._say(report=report)
        twin = await stack.enter_async_context(start_twin(blueprint, report))
        store = stack.enter_context(closing(_LeaseStore(self._ports.store)))
        ports = Ports(service_name, self.bus.as_role(service_name), store)
        lab = service.parts(ports, landscape=landscape_of(twin))
        await stack.enter_async_context(Host(ports, lab, EMBEDDED))
        if (result := await twin.converge(request.timeout)).problems:
            problem = not_converged(result, request.timeout)
            self._say(state="unconverged", problem=problem, daemons=result.daemons)
        else:
            self._say(state="ready")

    async def _fetch(self, tree: Tree) -> FileTree:
        digests = await tree.digests(self._ports.store)
        wanted = {path: digest for path, digest in digests.items() if is_relevant(path)}
        return memory_tree(await tree.read(self._ports.store, wanted))

    def _say(self, **changes: object) -> None:
        self.info = self.info.model_copy(update=changes)


class _TwinHost:
    def __init__(self, ports: Ports, capacity: int) -> None:
        self._ports, self._capacity = ports, capacity
        self._twins: dict[str, _HostedTwin] = {}
        self._placing = asyncio.Lock()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        try:
            yield
        finally:
            await asyncio.gather(*map(self._remove, list(self._twins)))

    async def create(self, request: TwinRequest, _caller: Caller) -> TwinRef:
        async with self._placing:
            while request.name not in self._twins:
                placed, unchanged = await _PLACEMENTS.watch(self._ports.store, request.name)
                is_theirs = placed and placed.agent != self._ports.replica
                if placed and is_theirs and now_ms() - placed.seen_at < _PLACEMENT_MS:
                    return TwinRef(name=request.name, agent=placed.agent)
                if sum(not twin.task.done() for twin in self._twins.values()) >= self._capacity:
                    raise UnavailableError(f"this agent has {self._capacity} twins already")
                with suppress(ConflictError):
                    await self._ports.commit(unchanged, _PLACEMENTS.put(request.name, self._here()))
                    self._twins[request.name] = _HostedTwin(self._ports, request)
            return self._find(request.name).info.ref

    async def status(self, question: TwinQuestion, _caller: Caller) -> TwinInfo:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._find(question.name).built.wait(), question.hold)
        return self._find(question.name).info

    async def remove(self, question: TwinQuestion, _caller: Caller) -> Nothing:
        await self._remove(question.name)
        return Nothing()

    async def forward(self, call: twins.LabCall, caller: Caller) -> twins.LabAnswer:
        """The twin's own agent judges the caller's role. A twin that is gone has no agent."""
        try:
            bus = self._find(call.name).bus.as_role(caller.role)
        except NotFoundError as error:
            raise NoAnswerError(str(error)) from None
        answer = await bus.request(call.call, call.question.encode(), call.timeout)
        return twins.LabAnswer(answer=answer.decode())

    async def sweep(self) -> None:
        for name in [name for name, twin in self._twins.items() if twin.has_expired]:
            await self._remove(name)
        async with self._placing:
            with suppress(UnavailableError):
                if self._twins:
                    await self._ports.commit(
                        *(_PLACEMENTS.put(n, self._here()) for n in self._twins)
                    )
                    await self._forget_orphans()

    async def _forget_orphans(self) -> None:
        async for name, placed in _PLACEMENTS.items(self._ports.store):
            if now_ms() - placed.seen_at > 1000 * limits.LIFETIME_SECONDS:
                await self._ports.commit(_PLACEMENTS.delete(name))

    def _here(self) -> _Placement:
        return _Placement(agent=self._ports.replica, seen_at=now_ms())

    def _find(self, name: str) -> _HostedTwin:
        if (twin := self._twins.get(name)) is None:
            raise NotFoundError(f"the twin {name} has been removed, or has expired")
        twin.asked_at = time.monotonic()
        return twin

    async def _remove(self, name: str) -> None:
        async with self._placing:
            if (twin := self._twins.pop(name, None)) is None:
                return
            with suppress(UnavailableError):
                await self._ports.commit(_PLACEMENTS.delete(name))
        await cancel([twin.task])
