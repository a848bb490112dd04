"""Feeds one gate's events to `decide`, and does what the state that comes out calls for."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

from labproof import roles
from labproof.errors import ConflictError, DeniedError, InputError, NotFoundError
from labproof.events.gate import GateProgressed, GateRequested, Stop
from labproof.ids import now_ms
from labproof.runtime.parts import Effect, Job
from labproof_gate import creation
from labproof_gate.change_lock import ChangeLock
from labproof_gate.decide import decide
from labproof_gate.decisions import take_in_decisions
from labproof_gate.dispatcher import TaskDispatcher
from labproof_gate.inbox import EventInbox, Producer
from labproof_gate.inventories import InventoryLoader
from labproof_gate.labs.provider import LabProvider
from labproof_gate.preflight import require_service
from labproof_gate.records import Anchor, changes_to_advance, changes_to_close
from labproof_gate.report import announcement_of, write_documents
from labproof_gate.reserving import reserve_pending
from labproof_gate.scoping import scope
from labproof_gate.state import Event, Expired, Gate, Queued, Stopped
from labproof_gate.stops import StopWatcher
from labproof_gate.tasks import BuildTask, GateTask, LabTask
from labproof_gate.timeouts import Timeouts

_POLL_SECONDS = 0.2
_MAX_REFUSAL = 4000


async def run_gate(
    job: Job[GateRequested],
    loader: InventoryLoader,
    providers: Sequence[LabProvider],
    timeouts: Timeouts,
    stops: StopWatcher,
) -> None:
    """Start the gate, or resume it. It uses the labs in the order of `providers`."""
    gate, anchor = await creation.find_existing(job) or await _create(job, timeouts)
    await reserve_pending(job, gate, anchor)
    await GateRunner(job, gate, anchor, loader, providers, timeouts, stops).run()


async def _create(job: Job[GateRequested], timeouts: Timeouts) -> tuple[Gate, Anchor]:
    await require_service(job.ports.bus, roles.REVIEWER, timeouts.service)
    gate, anchor = creation.new_gate(job), await creation.new_anchor(job)
    effects = _effects(TaskDispatcher(job, anchor), None, gate)
    uploads = await creation.uploads_of(job.payload, job.ports.store)
    while True:
        with suppress(ConflictError):  # Another push of the same pull request got in between.
            changes = await creation.changes_to_create(job.ports.store, gate, anchor, uploads)
            await job.commit(*changes, *effects)
            return gate, anchor
        if found := await creation.find_existing(job):  # Or it has this id, which is then refused.
            return found


class GateRunner:
    def __init__(
        self,
        job: Job[GateRequested],
        gate: Gate,
        anchor: Anchor,
        loader: InventoryLoader,
        providers: Sequence[LabProvider],
        timeouts: Timeouts,
        stops: StopWatcher,
    ) -> None:
        self._job, self._gate, self._timeouts, self._stops = job, gate, timeouts, stops
        self._anchor, self._loader, self._providers = anchor, loader, providers
        self._dispatcher, self._inbox = TaskDispatcher(job, anchor), EventInbox()
        change = None if gate.dry_run else gate.change
        self._lock = ChangeLock(job.ports.store, change) if change else None

    async def run(self) -> None:
        for task in self._gate.running.values():
            self._dispatcher.expect(task)
        try:
            while self._gate.phase != "decided":
                await self._inbox.run_only(dict(self._producers()))
                await self._release_unneeded_labs()
                await self._advance(await self._inbox.next())
        finally:
            await self._inbox.run_only({})
        await self._release_unneeded_labs()
        await self._announce_verdict()

    async def _advance(self, event: Event) -> None:
        """The new state, and the requests that it makes, are committed as one."""
        if (gate := decide(self._gate, event)) != self._gate:
            if _only_waits(self._gate) and gate.running:
                await self._dispatcher.skip_past_events()
            await self._job.commit(*_effects(self._dispatcher, self._gate, gate))
            self._gate = gate

    async def _announce_verdict(self) -> None:
        store = self._job.ports.store
        while True:
            gate, questions = await take_in_decisions(store, self._gate)
            gate = gate.but(documents=await write_documents(gate, store))
            closing = changes_to_close(gate, self._anchor)
            with suppress(ConflictError):  # A person has decided meanwhile.
                return await self._job.finish(*questions, *closing, announcement_of(gate))

    def _producers(self) -> Iterator[tuple[str, Producer]]:
        gate = self._gate
        if not _only_waits(gate):
            yield "answers", partial(self._dispatcher.listen, self._inbox.add)
        yield "stops", partial(self._stops.watch, gate.gate_id, self._inbox.add)
        yield "hand-over", self._wait_for_hand_over
        yield f"deadline {gate.deadline}", self._wait_for_deadline
        if gate.phase == "scoping":
            yield "scope", self._scope
        if self._lock and (gate.phase == "scoping" or gate.lab):
            yield "change lock", self._lock.hold
        for number, provider in enumerate(self._providers):
            if provider.is_needed(gate):
                yield f"lab {number}", partial(provider.hold, gate, self._inbox.add)
        if gate.phase == "stopping":
            for task in gate.running.values():
                yield f"cancel {task.id}", partial(self._cancel, task)

    async def _wait_for_hand_over(self) -> None:
        await self._job.stopping.wait()
        self._job.checkpoint()

    async def _wait_for_deadline(self) -> None:
        while (left := self._gate.deadline - now_ms()) > 0:
            await asyncio.sleep(left / 1000)
        self._inbox.add(Expired())

    async def _scope(self) -> None:
        try:
            scoped = await scope(
                self._job, self._gate, self._loader, self._providers, self._timeouts
            )
        except (InputError, DeniedError) as error:
            self._inbox.add(Stopped(Stop(cause="refused", reason=str(error)[:_MAX_REFUSAL])))
            return
        if self._lock and any(isinstance(task, LabTask) for task in scoped.tasks):
            await self._lock.wait_until_held(partial(self._inbox.add, Queued(("an older gate",))))
        self._inbox.add(scoped)

    async def _cancel(self, task: GateTask) -> None:
        """Its end comes as an answer. Until its service has accepted it, it is not found."""
        while True:
            with suppress(NotFoundError):
                return await self._dispatcher.cancel(task)
            await asyncio.sleep(_POLL_SECONDS)

    async def _release_unneeded_labs(self) -> None:
        for provider in self._providers:
            if not provider.is_needed(self._gate):
                await provider.release()


def _only_waits(gate: Gate) -> bool:
    """It is owed no answer, so it need not read the events of the gates ahead of it."""
    return gate.phase == "queued" and not gate.running


def _effects(dispatcher: TaskDispatcher, before: Gate | None, gate: Gate) -> list[Effect]:
    """What to commit: the state, the news of it, and a request for each task that has started."""
    moved = gate.moved_since(before)
    ended = [task for task in moved.values() if task.status == "done"]
    progress = partial(GateProgressed, gate_id=gate.gate_id, change=gate.change, phase=gate.phase)
    effects: list[Effect] = [*changes_to_advance(before, gate)]
    effects += [progress(task=task) for task in ended]
    if not before or (before.phase, before.note) != (gate.phase, gate.note):
        effects.append(progress(note=gate.note))
    for task in moved.values():
        if task.status == "running":
            effects.append(progress(task=task))
            if not isinstance(task, BuildTask):  # Its lab's provider carries it out.
                effects.append(dispatcher.request(gate, task))
    return effects
