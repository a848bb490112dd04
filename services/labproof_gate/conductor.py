"""Feeds one gate's events to `decide`, and does what the state that comes out calls for."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from labproof import roles
from labproof.errors import ConflictError, DeniedError, InputError, NotFoundError
from labproof.events.gate import GateDecided, GateProgressed, GateRequested, Stop, Task
from labproof.ids import now_ms
from labproof.lab import Fence, Lab, LeaseInfo, LeaseRequest, Want
from labproof.runtime.parts import Effect, Job
from labproof_gate import opening
from labproof_gate.decide import decide
from labproof_gate.errands import Errands
from labproof_gate.records import STOPS, Origin, saving
from labproof_gate.report import write_documents
from labproof_gate.sources import Source, Sources
from labproof_gate.state import ON_THE_LAB, Event, Expired, Gate, Leased, LeaseLost, Queued, Stopped
from labproof_gate.survey import Survey
from labproof_gate.turn import Turn

_POLL_SECONDS = 0.2
_MAX_WANTS = 1000
_MAX_REFUSAL = 4000


@dataclass(frozen=True)
class Patience:
    service: float
    """Seconds to wait for a service that does not answer, before taking it to be missing."""
    lease: float
    """Seconds for which the devices stay held after the gate service dies."""


async def conduct(job: Job[GateRequested], patience: Patience) -> None:
    gate, origin = await opening.begun(job) or await _found(job, patience)
    await _Conductor(job, gate, origin, patience).run()


async def _found(job: Job[GateRequested], patience: Patience) -> tuple[Gate, Origin]:
    await opening.require(job.ports.bus, roles.REVIEWER, patience.service)
    gate, origin = opening.new_gate(job), await opening.new_origin(job)
    effects = _effects(Errands(job, origin), None, gate)
    while True:
        with suppress(ConflictError):  # Another push of the same pull request got in between.
            await job.commit(*await opening.founding(job.ports.store, gate, origin), *effects)
            return gate, origin
        if found := await opening.begun(job):  # Or it has this id, which is then refused.
            return found


class _Conductor:
    def __init__(
        self, job: Job[GateRequested], gate: Gate, origin: Origin, patience: Patience
    ) -> None:
        self._job, self._gate, self._patience = job, gate, patience
        self._errands, self._sources = Errands(job, origin), Sources()
        self._lab = Lab(job.ports.bus, patience=patience.service)
        self._fence: Fence | None = None
        change = None if gate.dry_run else gate.change
        self._turn = Turn(job.ports.store, change) if change else None

    async def run(self) -> None:
        for task in self._gate.having("running"):
            self._errands.expect(task)
        try:
            while self._gate.phase != "decided":
                await self._sources.keep(dict(self._wanted_sources()))
                await self._release_if_done()
                await self._advance(await self._sources.next())
        finally:
            await self._sources.keep({})
        await self._release_if_done()
        await self._announce_verdict()

    async def _advance(self, event: Event) -> None:
        """The new state, and the requests that it makes, are committed as one."""
        if (gate := decide(self._gate, event)) != self._gate:
            await self._job.commit(*_effects(self._errands, self._gate, gate))
            self._gate = gate

    async def _announce_verdict(self) -> None:
        documents = await write_documents(self._gate, self._job.ports.store)
        gate = self._gate.but(documents=documents)
        facts = gate.model_dump(include={"gate_id", "change", "verdict", "reason", "stop"})
        decided = GateDecided(**facts, **documents.model_dump())
        await self._job.finish(*saving(gate), STOPS.delete(gate.gate_id), decided)

    def _wanted_sources(self) -> Iterator[tuple[str, Source]]:
        gate = self._gate
        yield "answers", partial(self._errands.listen, self._sources.add)
        yield "orders", self._orders
        yield f"deadline {gate.deadline}", self._deadline
        if gate.phase == "scoping":
            yield "scope", self._scope
        if self._turn and (gate.phase == "scoping" or gate.needs_lab):
            yield "turn", self._turn.hold
        if gate.needs_lease:
            yield "lease", self._hold_lease
        if gate.phase == "stopping":
            for task in gate.having("running"):
                yield f"cancel {task.id}", partial(self._cancel, task)

    async def _orders(self) -> None:
        """Those of a user or a newer push, and the replica's own order to hand over."""
        while True:
            self._job.checkpoint()
            if stop := await STOPS.get(self._job.ports.store, self._gate.gate_id):
                self._sources.add(Stopped(stop))
            await asyncio.sleep(_POLL_SECONDS)

    async def _deadline(self) -> None:
        while (left := self._gate.deadline - now_ms()) > 0:
            await asyncio.sleep(left / 1000)
        self._sources.add(Expired())

    async def _scope(self) -> None:
        survey = Survey(self._job.ports, self._job.payload, self._patience.service)
        try:
            scoped = await survey.scope(self._gate)
        except (InputError, DeniedError) as error:
            self._sources.add(Stopped(Stop(cause="refused", reason=str(error)[:_MAX_REFUSAL])))
            return
        if self._turn and any(task.kind in ON_THE_LAB for task in scoped.tasks):
            await self._turn.comes(partial(self._sources.add, Queued(("an older gate",))))
        self._sources.add(scoped)

    async def _cancel(self, task: Task) -> None:
        """Its end comes as an answer. Until its service has accepted it, it is not found."""
        while True:
            with suppress(NotFoundError):
                return await self._errands.cancel(task)
            await asyncio.sleep(_POLL_SECONDS)

    async def _hold_lease(self) -> None:
        gate, epoch = self._gate, self._job.claim.epoch
        wants = [Want(name=name) for name in gate.wanted]
        request = LeaseRequest(
            name=gate.lease_name,
            epoch=epoch,
            holder=f"gate {gate.gate_id}",
            wants=wants if len(wants) <= _MAX_WANTS else [Want(count="all")],
            ttl=self._patience.lease,
        )
        self._fence = Fence(name=request.name, epoch=epoch)
        try:
            lease = await self._lab.acquire(request, on_queued=self._queued)
            try:
                self._sources.add(Leased(lease.info.granted_at))
                self._sources.add(LeaseLost(await lease.lost()))
            finally:
                lease.abandon()  # A successor may be about to take it over.
        except (InputError, DeniedError) as error:
            self._sources.add(LeaseLost(str(error)))

    def _queued(self, lease: LeaseInfo) -> None:
        self._sources.add(Queued(tuple(lease.behind)))

    async def _release_if_done(self) -> None:
        if self._fence and not self._gate.needs_lease:
            await self._lab.release(self._fence)
            self._fence = None


def _effects(errands: Errands, before: Gate | None, gate: Gate) -> list[Effect]:
    """What to commit: the state, the news of it, and a request for each task that has started."""
    statuses = {task.id: task.status for task in before.tasks} if before else {}
    moved = [t for t in gate.having("running", "done") if t.status != statuses.get(t.id)]
    ended = [task for task in moved if task.status == "done"]
    news = partial(GateProgressed, gate_id=gate.gate_id, change=gate.change, phase=gate.phase)
    effects: list[Effect] = [*saving(gate), *(news(task=task) for task in ended)]
    if not before or (before.phase, before.note) != (gate.phase, gate.note):
        effects.append(news(note=gate.note))
    for task in moved:
        if task.status == "running":
            effects += [news(task=task), errands.request(gate, task)]
    return effects
