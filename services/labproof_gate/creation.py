"""From a request to a stored gate, which cancels the older gate of the same pull request."""

import secrets
from collections.abc import Sequence
from contextlib import suppress

from labproof.errors import InputError, NotFoundError
from labproof.events.gate import GateRequested, task_id
from labproof.formats.plan import Procedure
from labproof.ids import now_ms
from labproof.ports import Blobs, Change, Store
from labproof.runtime import Job
from labproof_gate.records import ANCHORS, GATES, STOPS, Anchor, Latest, latest_of, load
from labproof_gate.state import Gate, superseded_by
from labproof_gate.tasks import ReviewTask

DEFAULT_TITLE = "labproof"


def gate_id_of(job: Job[GateRequested]) -> str:
    return job.payload.gate_id or job.id


async def find_existing(job: Job[GateRequested]) -> tuple[Gate, Anchor] | None:
    """The gate as an earlier attempt at this job left it."""
    store, gate_id = job.ports.store, gate_id_of(job)
    anchor, gate = await ANCHORS.get(store, gate_id), await load(store, gate_id)
    if gate and not (anchor and anchor.job == job.id):
        raise InputError(f"the gate id {gate_id} has been used; choose a new one")
    return (gate, anchor) if gate and anchor else None


def new_gate(job: Job[GateRequested]) -> Gate:
    request, gate_id, now = job.payload, gate_id_of(job), now_ms()
    review = ReviewTask(
        id=task_id(gate_id, "review"),
        name=request.options.path_prefix.rstrip("/") or "inventory",
        status="running",
        started_at=now,
    )
    return Gate(
        gate_id=gate_id,
        title=request.options.title or DEFAULT_TITLE,
        change=request.change,
        correlation_id=job.event.correlation_id,
        requested_at=now,
        deadline=now + round(request.timeout * 1000),
        timeout=request.timeout,
        dry_run=request.dry_run,
        twin=request.twin,
        policy=request.options.policy,
        weakened=request.weakened,
        more_weakened=request.more_weakened,
        unread=request.unread,
        more_unread=request.more_unread if request.unread else 0,
        origin=request.origin,
        requested_by=job.requested_by,
        dashboard=request.dashboard,
        tasks=(review,),
    )


async def new_anchor(job: Job[GateRequested]) -> Anchor:
    extent = await job.ports.bus.extent()
    return Anchor(job=job.id, stream=extent.stream, after=extent.last, secret=secrets.token_hex(16))


async def uploads_of(request: GateRequested, blobs: Blobs) -> list[str]:
    """All that the request names by digest. What is missing is reported by whoever needs it."""
    found: set[str] = set()
    for tree in (request.base, request.head):
        if tree and tree.manifest:
            with suppress(InputError, NotFoundError):
                found |= {tree.manifest, *(await tree.digests(blobs)).values()}
    for plan in filter(None, (request.apply, *request.plans, *request.twin_plans, request.restore)):
        with suppress(InputError, NotFoundError):
            [data] = await blobs.get_blobs([plan.digest])
            found |= {plan.digest, *Procedure.decode(data, plan.path).file_digests()}
    return sorted(found)


async def changes_to_create(
    store: Store, gate: Gate, anchor: Anchor, uploads: Sequence[str]
) -> Sequence[Change]:
    """The anchor keeps the uploads, which a full store would otherwise drop from under the gate."""
    changes: list[Change] = [GATES.absent(gate.gate_id), ANCHORS.put(gate.gate_id, anchor, uploads)]
    if gate.change and not gate.dry_run:
        table, key = latest_of(gate)
        older, unchanged = await table.watch(store, key)
        changes += [unchanged, table.put(key, Latest(gate_id=gate.gate_id))]
        if older and (found := await GATES.get(store, older.gate_id)) and not found.verdict:
            changes.append(STOPS.put(older.gate_id, superseded_by(gate.gate_id)))
    return changes
