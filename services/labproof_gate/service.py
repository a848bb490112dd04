"""The gate as a service."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from labproof.callers import Caller
from labproof.events.gate import GateRequested, Stop
from labproof.gates import CANCEL_GATE, LIST_GATES, SHOW_GATE, Overview, WhichGate
from labproof.ids import now_ms
from labproof.runtime import Endpoint, Every, Job, Lifespan, Part, Ports, Worker
from labproof_gate.archive import Archive
from labproof_gate.decisions import DecisionWatcher
from labproof_gate.inventories import InventoryLoader
from labproof_gate.labs.landscape import LandscapeProvider
from labproof_gate.labs.provider import LabProvider
from labproof_gate.labs.twin import twin_providers
from labproof_gate.records import STOPS, find, forget_old
from labproof_gate.runner import run_gate
from labproof_gate.stops import StopWatcher
from labproof_gate.timeouts import EMBEDDED, ON_SERVERS

_TIDY_SECONDS = 3600
_DECISION_SECONDS = 1


def parts(ports: Ports, *, concurrency: int = 64, embedded: bool = False) -> list[Part]:
    """With `embedded`, no other service will appear later and nobody will take over."""
    store, timeouts = ports.store, EMBEDDED if embedded else ON_SERVERS
    loader, stops, archive = InventoryLoader(store), StopWatcher(store), Archive(store)

    async def run(job: Job[GateRequested]) -> None:
        providers: list[LabProvider] = [
            *twin_providers(job, timeouts),
            LandscapeProvider(job, timeouts),
        ]
        await run_gate(job, loader, providers, timeouts, stops)

    async def cancel_gate(question: WhichGate, caller: Caller) -> Overview:
        gate = await find(store, question.gate_id)
        caller.require_owner(gate.requested_by, f"the gate {gate.gate_id}")
        if not gate.verdict:
            reason = f"the gate was cancelled by {caller.name or f'the {caller.role}'}"
            stop = Stop(cause="cancelled", reason=reason, by=str(caller))
            await store.commit(STOPS.put(gate.gate_id, stop))
        return gate.overview

    return [
        Worker(GateRequested, run, concurrency),
        Endpoint(LIST_GATES, archive.page),
        Endpoint(SHOW_GATE, archive.show),
        Endpoint(CANCEL_GATE, cancel_gate),
        Every(_TIDY_SECONDS, lambda: forget_old(store, now_ms())),
        *_watching(DecisionWatcher(ports), embedded),
    ]


def _watching(decisions: DecisionWatcher, embedded: bool) -> list[Part]:
    """Embedded commands share a store but no bus, so no event tells one of another's decision."""
    if not embedded:
        return [Every(_DECISION_SECONDS, decisions.follow)]

    @asynccontextmanager
    async def caught_up() -> AsyncIterator[None]:
        await decisions.catch_up()
        yield

    return [Lifespan(caught_up()), Every(_DECISION_SECONDS, decisions.catch_up)]
