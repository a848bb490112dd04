"""What the store keeps of gates."""

from labproof.errors import NotFoundError
from labproof.events.gate import Stop
from labproof.gates import Overview
from labproof.messages import Message
from labproof.ports import Change, Put, Store
from labproof.tables import Table
from labproof_gate.state import Gate

KEEP_MS = 90 * 24 * 3600 * 1000


class Origin(Message):
    """What stays the same for as long as a gate lasts."""

    job: str
    stream: str
    after: int
    """Every answer to the gate's requests comes after this event of that stream."""
    secret: str
    """Makes the keys of its requests, so that nobody else can send one in their place."""


class Latest(Message):
    gate_id: str


GATES = Table("gates", Gate)
ORIGINS = Table("gates.origins", Origin)
OVERVIEWS = Table("gates.overviews", Overview)
"""By the time of the request, for listing."""
STOPS = Table("gates.stops", Stop)
"""Orders to stop. Anyone may write one; only the gate's own job writes the gate."""
LATEST = Table("gates.latest", Latest)
"""The newest gate of each pull request."""


def changes_to_save(gate: Gate) -> list[Put]:
    blobs = [digest for task in gate.tasks for digest in (task.plan, task.result) if digest]
    blobs += gate.documents.model_dump().values() if gate.documents else ()
    position = f"{gate.requested_at:015d}/{gate.gate_id}"
    return [GATES.put(gate.gate_id, gate, blobs), OVERVIEWS.put(position, gate.overview)]


async def find(store: Store, gate_id: str) -> Gate:
    if (gate := await GATES.get(store, gate_id)) is None:
        raise NotFoundError(f"no gate has the id {gate_id!r}")
    return gate


async def forget_old(store: Store, now: int) -> None:
    async for position, gate in OVERVIEWS.items(store):
        if gate.requested_at > now - KEEP_MS:
            return
        changes: list[Change] = [OVERVIEWS.delete(position)]
        changes += [table.delete(gate.gate_id) for table in (GATES, ORIGINS, STOPS)]
        if gate.change:
            latest, unchanged = await LATEST.watch(store, gate.change)
            if latest and latest.gate_id == gate.gate_id:
                changes += [unchanged, LATEST.delete(gate.change)]
        await store.commit(*changes)
