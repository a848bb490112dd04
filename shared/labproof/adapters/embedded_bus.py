"""A bus inside one process. It passes bytes, as NATS does, and forgets them when it ends."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from labproof import roles
from labproof.adapters.responding import check_call_size, respond, unanswered
from labproof.errors import InputError, LabproofError, error_of, kind_of
from labproof.events import Envelope, Filter
from labproof.ids import new_id, now_ms
from labproof.ports import Delivery, Extent, Gap, Responder, Sender
from labproof.tasks import Bell, cancel


class _Stored(NamedTuple):
    subject: str
    data: bytes
    at: int


@dataclass
class _Queue:
    subject: str
    scanned: int = 0
    waiting: deque[int] = field(default_factory=deque)
    taken: int = 0
    grown: Bell = field(default_factory=Bell)


@dataclass
class _Server:
    responder: Responder
    calls: set[asyncio.Task[bytes | LabproofError]] = field(default_factory=set)


@dataclass
class _Hub:
    stream: str = field(default_factory=new_id)
    messages: list[_Stored] = field(default_factory=list)
    ids_by_key: dict[str, int] = field(default_factory=dict)
    queues: dict[str, _Queue] = field(default_factory=dict)
    servers: dict[str, list[_Server]] = field(default_factory=dict)
    grown: Bell = field(default_factory=Bell)


class EmbeddedBus:
    def __init__(self, role: str = roles.OPERATOR, hub: _Hub | None = None) -> None:
        self._role, self._hub = role, hub or _Hub()

    def as_role(self, role: str) -> "EmbeddedBus":
        """Another connection to the same bus."""
        return EmbeddedBus(role, self._hub)

    async def publish(self, *events: Envelope) -> list[int]:
        encoded = [(event, event.encode()) for event in events]
        ids = [self._append(event, data) for event, data in encoded]
        self._hub.grown.ring()
        subjects = {event.subject for event in events}
        for queue in self._hub.queues.values():
            if queue.subject in subjects:
                queue.grown.ring()
        return ids

    async def extent(self) -> Extent:
        return Extent(self._hub.stream, 1, len(self._hub.messages))

    async def follow(
        self, wanted: Filter, after: int, stream: str | None = None
    ) -> AsyncGenerator[Envelope | Gap, None]:
        if gap := (await self.extent()).gap_after(after, stream):
            yield gap
            after = gap.after
        while True:
            while after == len(self._hub.messages):
                await self._hub.grown.wait()
            stored, after = self._hub.messages[after], after + 1
            with suppress(InputError):
                if wanted.matches(event := Envelope.decode(stored.data, stored.subject)):
                    yield event.delivered(after, stored.at)

    async def request(
        self, name: str, question: bytes, timeout: float, credential: str | None = None
    ) -> bytes:
        check_call_size(name, question)
        if not (servers := self._hub.servers.get(name)):
            raise unanswered(name, "no service that answers it is running")
        servers.append(server := servers.pop(0))
        sender = Sender(self._role, credential)
        # A task of its own, because on NATS a caller that gives up does not stop the responder.
        call = asyncio.create_task(respond(name, server.responder, sender, question))
        server.calls.add(call)
        call.add_done_callback(server.calls.discard)
        await asyncio.wait([call], timeout=timeout)
        if not call.done() or call.cancelled():
            raise unanswered(name, f"none came in {timeout:g} s")
        if isinstance(answer := call.result(), LabproofError):
            raise error_of(kind_of(answer), str(answer))
        return answer

    async def consume(self, queue: str, subject: str) -> AsyncGenerator[Delivery, None]:
        state = self._hub.queues.setdefault(queue, _Queue(subject))
        unacknowledged: set[int] = set()

        async def ack(sequence: int) -> None:
            state.taken -= sequence in unacknowledged
            unacknowledged.discard(sequence)

        try:
            while True:
                while not self._waiting(state):
                    await state.grown.wait()
                unacknowledged.add(sequence := state.waiting.popleft())
                state.taken += 1
                stored = self._hub.messages[sequence - 1]
                yield Delivery(sequence, stored.at, subject, stored.data, partial(ack, sequence))
        finally:
            state.taken -= len(unacknowledged)
            state.waiting.extendleft(sorted(unacknowledged, reverse=True))
            state.grown.ring()

    async def backlog(self) -> dict[str, int]:
        return {name: self._waiting(q) + q.taken for name, q in self._hub.queues.items()}

    @asynccontextmanager
    async def serve(self, name: str, responder: Responder) -> AsyncIterator[None]:
        servers = self._hub.servers.setdefault(name, [])
        servers.append(server := _Server(responder))
        try:
            yield
        finally:
            servers.remove(server)
            await cancel(server.calls)

    def _append(self, event: Envelope, data: bytes) -> int:
        hub, key = self._hub, event.idempotency_key
        if key in hub.ids_by_key:
            return hub.ids_by_key[key]
        hub.messages.append(_Stored(event.subject, data, now_ms()))
        if key:
            hub.ids_by_key[key] = len(hub.messages)
        return len(hub.messages)

    def _waiting(self, queue: _Queue) -> int:
        fresh = enumerate(self._hub.messages[queue.scanned :], queue.scanned + 1)
        queue.waiting.extend(number for number, stored in fresh if stored.subject == queue.subject)
        queue.scanned = len(self._hub.messages)
        return len(queue.waiting)
