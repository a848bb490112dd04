"""Ids of runs and campaigns that a gate has set aside.

An id is used once, and a gate's are no secret. Whoever used one first could otherwise keep the
gate from running a plan, or its restore.
"""

from labproof.errors import InputError
from labproof.events import Envelope
from labproof.messages import Message
from labproof.ports import Expect, Store
from labproof.tables import Table


class Reservation(Message):
    gate_id: str
    requested_by: str | None
    key: str
    """The idempotency key of the one request that may use the id. Only the gate can make it."""
    at: int


RESERVATIONS = Table("gates.reservations", Reservation)


async def require_unreserved(store: Store, id: str, request: Envelope) -> Expect:
    """Refuse another's id. Gives the condition for a commit that no gate has taken it since."""
    found, unchanged = await RESERVATIONS.watch(store, id)
    if found and found.key != request.idempotency_key:
        raise InputError(f"the id {id} belongs to the gate {found.gate_id}; choose a new one")
    return unchanged


async def reserved_for(store: Store, id: str) -> str | None:
    """The name of the token that asked for the gate which has this id, if there is one."""
    found = await RESERVATIONS.get(store, id)
    return found.requested_by if found else None
