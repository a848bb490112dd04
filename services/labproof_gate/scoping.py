"""The scoping phase: gathers what `TaskSelection` needs, and has what it chooses checked."""

import asyncio
from collections.abc import Sequence

from labproof.errors import InputError, NotFoundError
from labproof.events.gate import GateRequested, PlanRef
from labproof.events.review import Devices, ReviewCompleted
from labproof.formats.plan import Plan
from labproof.ports import Blobs
from labproof.runtime import Job
from labproof_gate import preflight
from labproof_gate.inventories import InventoryLoader
from labproof_gate.labs.provider import LabProvider
from labproof_gate.probes.review import Warnings
from labproof_gate.reserving import reserve_ids
from labproof_gate.selection import TaskSelection
from labproof_gate.state import Gate, Scoped
from labproof_gate.timeouts import Timeouts


async def scope(
    job: Job[GateRequested],
    gate: Gate,
    loader: InventoryLoader,
    providers: Sequence[LabProvider],
    timeouts: Timeouts,
) -> Scoped:
    request, bus, store = job.payload, job.ports.bus, job.ports.store
    if request.twin_plans and not request.twin:
        raise InputError("a request with twin_plans needs twin")
    change = await loader.load(request, await _affected(gate, store))
    plans = filter(None, (request.apply, *request.plans, *request.twin_plans, request.restore))
    procedures = {plan.digest: await _plan(plan, store) for plan in plans}
    assert gate.review.result
    warnings = await Warnings.of_review(gate.review.result, store)
    selection = TaskSelection(gate.gate_id, request, change, procedures, warnings=warnings)
    for provider in providers:
        if not (lab := await provider.describe(gate, change, procedures)):
            continue
        runs = await asyncio.to_thread(selection.add_lab, lab)
        preflight.require_devices(lab, runs, procedures)
    await store.put_blobs([plan.encode() for plan in selection.checks.values()])
    scoped = await asyncio.to_thread(selection.as_event)
    await preflight.require_services(bus, scoped.tasks, timeouts.service)
    if not request.dry_run:
        scoped = await reserve_ids(job, gate, scoped)
        await preflight.require_approval(bus, gate.gate_id, scoped.tasks)
    return scoped


async def _affected(gate: Gate, blobs: Blobs) -> list[str]:
    """Only the review knows these, since its rules and its impact analysis name them."""
    assert gate.review.result
    [data] = await blobs.get_blobs([gate.review.result])
    [data] = await blobs.get_blobs([ReviewCompleted.model_validate_json(data).devices])
    devices = Devices.model_validate_json(data).devices
    return [device.qualified_name for device in devices if device.action == "affected"]


async def _plan(plan: PlanRef, blobs: Blobs) -> Plan:
    try:
        [data] = await blobs.get_blobs([plan.digest])
    except NotFoundError:
        raise InputError(f"the plan {plan.path} ({plan.digest}) was not uploaded") from None
    return Plan.decode(data, plan.path)
