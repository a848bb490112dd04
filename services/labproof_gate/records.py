"""What the store keeps of gates."""

from collections.abc import Sequence

from labproof.errors import NotFoundError
from labproof.events.gate import Stop
from labproof.gates import Overview
from labproof.ids import digest_of
from labproof.messages import Message
from labproof.ports import Change, Put, Store
from labproof.reservations import RESERVATIONS
from labproof.runs.holds import QUESTIONS, RUN_HOLDS, RunHold
from labproof.runtime.policy import KEEP_SECONDS
from labproof.tables import Table
from labproof_gate.state import Gate
from labproof_gate.tasks import GateTask, ProbeTask, ReviewTask, RunTask

KEEP_MS = 90 * 24 * 3600 * 1000
_COLLECT_MS = 600 * 1000
_MAX_LISTED_DEVICES = 50


class Anchor(Message):
    """What stays the same for as long as a gate lasts."""

    job: str
    stream: str
    after: int
    """Every answer to the gate's requests comes after this event of that stream."""
    secret: str
    """Makes the keys of its requests, so that nobody else can send one in their place."""

    def key_of(self, task_id: str) -> str:
        return digest_of(f"{self.secret}/{task_id}".encode())[:32]


class MovedTask(Message):
    position: int
    task: GateTask


class Latest(Message):
    gate_id: str


class Listing(Overview):
    """A gate as the list keeps it."""

    dry_run: bool = False
    device_names: tuple[str, ...] | None = None
    """None if only the gate has them: they are too many, or the first release wrote this."""


class Indexed(Message):
    position: str = ""


GATES = Table("gates", Gate, version=2)
"""Written whole when more than its tasks has changed. In version 1 there was no `TASKS`."""
TASKS = Table("gates.tasks", MovedTask)
"""Until a gate is decided, each task that has left `pending`. It overrides the gate's own copy."""
ANCHORS = Table("gates.origins", Anchor)
"""The first release named the table."""
OVERVIEWS = Table("gates.overviews", Listing)
"""By the time of the request, for listing."""
STOPS = Table("gates.stops", Stop)
"""Orders to stop. Anyone may write one; only the gate's own job writes the gate."""
LATEST = Table("gates.latest", Latest)
"""The newest gate of each pull request, of those that were asked for without a named token."""
LATEST_NAMED = Table("gates.latest-named", Latest)
"""The same for each name, so that nobody's gate supersedes another's."""
INDEXED = Table("gates.indexed", Indexed)
"""Up to where the list has been searched for gates of the first release."""


def changes_to_save(gate: Gate) -> list[Put]:
    blobs = _blobs_of(gate.tasks)
    blobs += gate.documents.model_dump().values() if gate.documents else ()
    hold = RUN_HOLDS.put(gate.gate_id, _hold_on_runs(gate))
    return [GATES.put(gate.gate_id, gate, blobs), change_to_list(gate), hold]


def _hold_on_runs(gate: Gate) -> RunHold:
    """Its client fetches the evidence after the verdict, and a PARTIAL one waits for a person."""
    margin = KEEP_SECONDS * 1000 if gate.verdict in (None, "PARTIAL") else _COLLECT_MS
    return RunHold(
        run_ids=[task.id for task in gate.tasks if isinstance(task, RunTask)],
        until=(gate.decided_at or gate.deadline) + margin,
        is_open=gate.decided_at is None,
    )


def names_of_devices(gate: Gate) -> tuple[str, ...]:
    reviewed = gate.review.devices if isinstance(gate.review, ReviewTask) else ()
    return tuple(entry.device for entry in gate.devices) or reviewed


def change_to_list(gate: Gate) -> Put:
    found = names_of_devices(gate)
    names = found if len(found) <= _MAX_LISTED_DEVICES else None
    listing = Listing(**dict(gate.overview), dry_run=gate.dry_run, device_names=names)
    return OVERVIEWS.put(f"{gate.requested_at:015d}/{gate.gate_id}", listing)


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


def changes_to_close(gate: Gate, anchor: Anchor) -> list[Change]:
    """A decided gate is one record, and lets go of the files that it was asked about."""
    rows = [TASKS.delete(_key(gate, position)) for position in range(len(gate.tasks))]
    rows += [RESERVATIONS.delete(task.id) for task in gate.tasks]
    unpinned = ANCHORS.put(gate.gate_id, anchor)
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


def latest_of(gate: Overview) -> tuple[Table[Latest], str]:
    """Where the newest gate of its pull request is recorded."""
    if gate.requested_by:
        return LATEST_NAMED, f"{gate.requested_by}/{gate.change}"
    return LATEST, gate.change or ""


async def newer_than(store: Store, gate: Gate | Listing) -> str | None:
    """The newest gate of the same pull request, unless that is this one."""
    table, key = latest_of(gate)
    latest = await table.get(store, key) if gate.change and not gate.dry_run else None
    return latest.gate_id if latest and latest.gate_id != gate.gate_id else None


def _key(gate: Gate, position: int) -> str:
    return f"{gate.gate_id}/{position}"


def _blobs_of(tasks: Sequence[GateTask]) -> list[str]:
    flows = [task.flows for task in tasks if isinstance(task, ProbeTask)]
    decisions = [task.decisions for task in tasks if isinstance(task, RunTask)]
    others = [digest for task in tasks for digest in (task.plan, task.result)]
    return [digest for digest in (*others, *flows, *decisions) if digest]


async def forget_old(store: Store, now: int) -> None:
    async for id, reservation in RESERVATIONS.items(store):  # Of a scoping that was cut short.
        if reservation.at <= now - KEEP_SECONDS * 1000:
            await store.commit(RESERVATIONS.delete(id))
    async for run_id, question in QUESTIONS.items(store):
        if question.requested_at <= now - KEEP_MS:
            await store.commit(QUESTIONS.delete(run_id))
    async for position, gate in OVERVIEWS.items(store):
        if gate.requested_at > now - KEEP_MS:
            return
        changes: list[Change] = [OVERVIEWS.delete(position)]
        changes += [table.delete(gate.gate_id) for table in (GATES, ANCHORS, STOPS)]
        changes += [TASKS.delete(key) async for key, _ in TASKS.items(store, f"{gate.gate_id}/")]
        if gate.change:
            table, key = latest_of(gate)
            latest, unchanged = await table.watch(store, key)
            if latest and latest.gate_id == gate.gate_id:
                changes += [unchanged, table.delete(key)]
        await store.commit(*changes)
