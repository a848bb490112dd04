"""What a service is made of, and what its handlers are given."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from labproof.callers import Caller
from labproof.calls import A, Call, Q
from labproof.events import Envelope, Payload
from labproof.ids import new_id
from labproof.ports import Announce, Bus, Change, Claim, Store

P = TypeVar("P", bound=Payload)

Effect = Change | Payload | Envelope
"""A change to the store, or an event to announce with it."""


@dataclass(frozen=True)
class Ports:
    """One replica's view of the world."""

    service: str
    bus: Bus
    store: Store
    replica: str = field(default_factory=new_id)

    async def commit(self, *effects: Effect, cause: Envelope | None = None) -> None:
        """Write state and announce events as one act, whether or not the bus is up."""
        await self.store.commit(*(self._as_change(effect, cause) for effect in effects))

    def envelope(self, payload: Payload, cause: Envelope | None = None, **fields: Any) -> Envelope:
        producer = f"{self.service}/{self.replica}"
        return Envelope.of(payload, cause=cause, producer_id=producer, **fields)

    def _as_change(self, effect: Effect, cause: Envelope | None) -> Change:
        if isinstance(effect, Payload):
            effect = self.envelope(effect, cause)
        return Announce(self.service, effect) if isinstance(effect, Envelope) else effect


class HandOver(Exception):
    """The replica is stopping; another goes on from the job's last commit."""


@dataclass
class Job(Generic[P]):
    """An accepted event, claimed by this replica.

    A handler may be started again for the same job, here or elsewhere, until `finish` commits.
    """

    id: str
    event: Envelope
    payload: P
    ports: Ports
    claim: Claim
    resumed: bool
    """An earlier attempt may have done part of the work."""
    stopping: asyncio.Event
    closing: Sequence[Change]
    waiting: Callable[[], AbstractContextManager[None]]
    """Inside `with job.waiting()` a job gives up its turn, which what it waits for may need."""
    requested_by: str | None = None
    """The name of the token that signed the event, checked when the job was accepted."""
    finished: bool = False

    async def commit(self, *effects: Effect) -> None:
        """Commit under the claim. Events answer the job's own, and carry its correlation id."""
        await self.ports.commit(self.claim, *effects, cause=self.event)

    async def finish(self, *effects: Effect) -> None:
        """Commit, and in the same act mark the job done."""
        await self.commit(*effects, *self.closing)
        self.finished = True

    def checkpoint(self) -> None:
        """Call this where a long job can be left without harm."""
        if self.stopping.is_set():
            raise HandOver


@dataclass(frozen=True)
class Worker(Generic[P]):
    """Runs `handle` for each event of a kind, on one replica.

    An `InputError` or `DeniedError` rejects the event. Any other failure is tried again, and in
    the end dead-lettered.
    """

    kind: type[P]
    handle: Callable[[Job[P]], Awaitable[None]]
    concurrency: int = 1


@dataclass(frozen=True)
class Endpoint(Generic[Q, A]):
    """Answers a call. `handle` is given the question and who asks it."""

    call: Call[Q, A]
    handle: Callable[[Q, Caller], Awaitable[A]]


@dataclass(frozen=True)
class Every:
    """Runs `act` at the start and then with a pause between runs. A failure is logged."""

    seconds: float
    act: Callable[[], Awaitable[object]]


@dataclass(frozen=True)
class Lifespan:
    """Is entered before the replica takes any work, and left once it has drained."""

    context: AbstractAsyncContextManager[object]


Part = Worker[Any] | Endpoint[Any, Any] | Every | Lifespan
