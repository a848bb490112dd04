"""Makes the ids of a gate's runs and campaigns its own, before any of them starts."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from labproof import campaigns
from labproof.errors import NotFoundError
from labproof.events.gate import GateRequested
from labproof.ids import new_id, now_ms
from labproof.ports import Put
from labproof.reservations import RESERVATIONS, Reservation
from labproof.runs.records import RUN_KEYS
from labproof.runtime import Job, Ports
from labproof_gate.cover import Need
from labproof_gate.records import ANCHORS, Anchor
from labproof_gate.state import Gate, Scoped
from labproof_gate.tasks import CampaignTask, GateTask, RunTask


async def reserve_ids(job: Job[GateRequested], gate: Gate, scoped: Scoped) -> Scoped:
    """A task whose id someone has already used gets one that nobody could foresee."""
    anchor = await ANCHORS.get(job.ports.store, gate.gate_id)
    assert anchor, "a gate is stored with its anchor"
    reserve = partial(_reservation, gate, anchor)
    tasks = [task for task in scoped.tasks if isinstance(task, RunTask | CampaignTask)]
    await job.commit(*(reserve(task.id) for task in tasks))
    if not (fresh := {task.id: new_id() for task in tasks if await _is_used(job.ports, task)}):
        return scoped
    await job.commit(*map(reserve, fresh.values()), *map(RESERVATIONS.delete, fresh))
    return replace(
        scoped,
        tasks=tuple(t.model_copy(update={"id": fresh.get(t.id, t.id)}) for t in scoped.tasks),
        needs=tuple(_with_ids(need, fresh) for need in scoped.needs),
    )


async def reserve_pending(job: Job[GateRequested], gate: Gate, anchor: Anchor) -> None:
    """For a gate that is resumed: the first release reserved nothing, and its restore must run."""
    if ids := [task.id for _, task in gate.pending() if isinstance(task, RunTask)]:
        await job.commit(*(_reservation(gate, anchor, id) for id in ids))


def _reservation(gate: Gate, anchor: Anchor, id: str) -> Put:
    owner = {"gate_id": gate.gate_id, "requested_by": gate.requested_by}
    return RESERVATIONS.put(id, Reservation(**owner, key=anchor.key_of(id), at=now_ms()))


async def _is_used(ports: Ports, task: GateTask) -> bool:
    if isinstance(task, RunTask):
        return await RUN_KEYS.get(ports.store, task.id) is not None
    try:
        await campaigns.SHOW(ports.bus, campaigns.CampaignQuestion(campaign_id=task.id))
    except NotFoundError:
        return False
    return True


def _with_ids(need: Need, fresh: Mapping[str, str]) -> Need:
    covers = (c.model_copy(update={"task": fresh.get(c.task, c.task)}) for c in need.covers)
    return need.model_copy(update={"covers": tuple(covers)})
