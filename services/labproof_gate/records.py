"""What the store keeps of gates."""

from collections.abc import Sequence

from labproof.errors import NotFoundError
from labproof.events.gate import Stop
from labproof.gates import Overview
from labproof.messages import Message
from labproof.ports import Change, Put, Store
from labproof.runs.holds import RUN_HOLDS, RunHold
from labproof.runtime.policy import KEEP_SECONDS
from labproof.tables import Table
from labproof_gate.state import Gate
from labproof_gate.tasks import GateTask, ProbeTask, RunTask

KEEP_MS = 90 * 24 * 3600 * 1000
_COLLECT_MS = 600 * 1000


class Origin(Message):
    """What stays the same for as long as a gate lasts."""

    job: str
    stream: str
    after: int
    """Every answer to the gate's requests comes after this event of that stream."""
    secret: str
    """Makes the keys of its requests, so that nobody else can send one in their place."""


class MovedTask(Message):
    position: int
    task: GateTask


class Latest(Message):
    gate_id: str


GATES = Table("gates", Gate, version=2)
"""Written whole when more than its tasks has changed. In version 1 there was no `TASKS`."""
TASKS = Table("gates.tasks", MovedTask)
"""Until a gate is decided, each task that has left `pending`. It overrides the gate's own copy."""
ORIGINS = Table("gates.origins", Origin)
OVERVIEWS = Table("gates.overviews", Overview)
"""By the time of the request, for listing."""
STOPS = Table("gates.stops", Stop)
"""Orders to stop. Anyone may write one; only the gate's own job writes the gate."""
LATEST = Table("gates.latest", Latest)
"""The newest gate of each pull request."""


def changes_to_save(gate: Gate) -> list[Put]:
    blobs = _blobs_of(gate.tasks)
    blobs += gate.documents.model_dump().values() if gate.documents else ()
    position = f"{gate.requested_at:015d}/{gate.gate_id}"
    hold = RUN_HOLDS.put(gate.gate_id, _hold_on_runs(gate))
    return [GATES.put(gate.gate_id, gate, blobs), OVERVIEWS.put(position, gate.overview), hold]


def _hold_on_runs(gate: Gate) -> RunHold:
    """Its client fetches the evidence after the verdict, and a PARTIAL one waits for a person."""
    margin = KEEP_SECONDS * 1000 if gate.verdict in (None, "PARTIAL") else _COLLECT_MS
    return RunHold(
        run_ids=[task.id for task in gate.tasks if isinstance(task, RunTask)],
        until=(gate.decided_at or gate.deadline) + margin,
        is_open=gate.decided_at is None,
    )


def changes_to_advance(before: Gate | None, gate: Gate) -> list[Put]:
    """Most events only end one task and start another, and must not cost the whole gate."""
    rows = [
        TASKS.put(_key(gate, at), MovedTask(position=at, task=task), _blobs_of([task]))
        for at, task in gate.moved_since(before).items()
    ]
    if before and _differ_only_in_progress(before, gate):
        return rows
    return [*rows, *changes_to_save(gate)]


def _differ_only_in_progress(before: Gate, after: Gate) -> bool:
    names = (name for name in Gate.model_fields if name != "tasks")
    pairs = ((getattr(before, name), getattr(after, name)) for name in names)
    return len(before.tasks) == len(after.tasks) and all(a is b or a == b for a, b in pairs)


def changes_to_close(gate: Gate, origin: Origin) -> list[Change]:
    """A decided gate is one record, and lets go of the files that it was asked about."""
    rows = [TASKS.delete(_key(gate, position)) for position in range(len(gate.tasks))]
    unpinned = ORIGINS.put(gate.gate_id, origin)
    return [*changes_to_save(gate), *rows, unpinned, STOPS.delete(gate.gate_id)]


async def load(store: Store, gate_id: str) -> Gate | None:
    if (gate := await GATES.get(store, gate_id)) is None:
        return None
    rows = [row async for _, row in TASKS.items(store, f"{gate_id}/")]
    # A reader that holds no claim can meet rows of tasks that were added after its gate was read.
    return gate.with_tasks({r.position: r.task for r in rows if r.position < len(gate.tasks)})


async def find(store: Store, gate_id: str) -> Gate:
    if (gate := await load(store, gate_id)) is None:
        raise NotFoundError(f"no gate has the id {gate_id!r}")
    return gate


def _key(gate: Gate, position: int) -> str:
    return f"{gate.gate_id}/{position}"


def _blobs_of(tasks: Sequence[GateTask]) -> list[str]:
    flows = [task.flows for task in tasks if isinstance(task, ProbeTask)]
    return [digest for task in tasks for digest in (task.plan, task.result) if digest] + flows


async def forget_old(store: Store, now: int) -> None:
    async for position, gate in OVERVIEWS.items(store):
        if gate.requested_at > now - KEEP_MS:
            return
        changes: list[Change] = [OVERVIEWS.delete(position)]
        changes += [table.delete(gate.gate_id) for table in (GATES, ORIGINS, STOPS)]
        changes += [TASKS.delete(key) async for key, _ in TASKS.items(store, f"{gate.gate_id}/")]
        if gate.change:
            latest, unchanged = await LATEST.watch(store, gate.change)
            if latest and latest.gate_id == gate.gate_id:
                changes += [unchanged, LATEST.delete(gate.change)]
        await store.commit(*changes)
