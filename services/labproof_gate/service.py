"""The gate as a service."""

from labproof.callers import Caller
from labproof.events.gate import GateRequested, Stop
from labproof.gates import (
    CANCEL_GATE,
    LIST_GATES,
    SHOW_GATE,
    GateDetail,
    GatePage,
    ListGates,
    Overview,
    ShowGate,
    WhichGate,
)
from labproof.ids import now_ms
from labproof.runtime import Endpoint, Every, Job, Part, Ports, Worker
from labproof_gate.inventories import InventoryLoader
from labproof_gate.labs.landscape import LandscapeProvider
from labproof_gate.labs.provider import LabProvider
from labproof_gate.labs.twin import twin_providers
from labproof_gate.records import OVERVIEWS, STOPS, find, forget_old
from labproof_gate.runner import run_gate
from labproof_gate.stops import StopWatcher
from labproof_gate.timeouts import EMBEDDED, ON_SERVERS

_TIDY_SECONDS = 3600


def parts(ports: Ports, *, concurrency: int = 64, embedded: bool = False) -> list[Part]:
    """With `embedded`, no other service will appear later and nobody will take over."""
    store, timeouts = ports.store, EMBEDDED if embedded else ON_SERVERS
    loader, stops = InventoryLoader(store), StopWatcher(store)

    async def run(job: Job[GateRequested]) -> None:
        providers: list[LabProvider] = [
            *twin_providers(job, timeouts),
            LandscapeProvider(job, timeouts),
        ]
        await run_gate(job, loader, providers, timeouts, stops)

    async def list_gates(question: ListGates, caller: Caller) -> GatePage:
        limit = question.limit
        found = await OVERVIEWS.page(store, after=question.after, limit=limit + 1, reverse=True)
        more = found[limit - 1][0] if len(found) > limit else None
        return GatePage(gates=tuple(gate for _, gate in found[:limit]), next=more)

    async def show_gate(question: ShowGate, caller: Caller) -> GateDetail:
        gate = await find(store, question.gate_id)
        page = slice(question.offset, end := question.offset + question.limit)
        more = end if end < max(len(gate.tasks), len(gate.devices)) else None
        facts = dict(gate.overview)
        return GateDetail(**facts, tasks=gate.tasks[page], devices=gate.devices[page], next=more)

    async def cancel_gate(question: WhichGate, caller: Caller) -> Overview:
        gate = await find(store, question.gate_id)
        if not gate.verdict:
            stop = Stop(cause="cancelled", reason=f"the gate was cancelled by the {caller}")
            await store.commit(STOPS.put(gate.gate_id, stop))
        return gate.overview

    return [
        Worker(GateRequested, run, concurrency),
        Endpoint(LIST_GATES, list_gates),
        Endpoint(SHOW_GATE, show_gate),
        Endpoint(CANCEL_GATE, cancel_gate),
        Every(_TIDY_SECONDS, lambda: forget_old(store, now_ms())),
    ]
