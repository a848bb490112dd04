"""Each replica's heartbeat, and the status that is made of them."""

import asyncio
import os
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

from labproof import __version__, admin
from labproof.admin import Cursor, CursorStatus, Replica, Status
from labproof.callers import Caller
from labproof.errors import UnavailableError
from labproof.ids import now_ms
from labproof.messages import Nothing
from labproof.ports import WORK_PREFIX, Extent
from labproof.runtime.cursor_calls import CURSORS
from labproof.runtime.ledger import DEAD_LETTERS
from labproof.runtime.parts import Endpoint, Every, Lifespan, Part, Ports
from labproof.tables import Table

REPLICAS = Table(f"{WORK_PREFIX}replicas", Replica)
_BEAT_SECONDS = 3
_SILENCE_MS = 4 * _BEAT_SECONDS * 1000


def parts(ports: Ports, count_jobs: Callable[[], int], monitor: str | None) -> list[Part]:
    store, key, started_at = ports.store, f"{ports.service}/{ports.replica}", now_ms()

    async def beat() -> None:
        replica = Replica(
            service=ports.service,
            id=ports.replica,
            host=socket.gethostname(),
            pid=os.getpid(),
            version=__version__,
            started_at=started_at,
            seen_at=now_ms(),
            jobs=count_jobs(),
            monitor=monitor,
        )
        await store.commit(REPLICAS.put(key, replica))

    @asynccontextmanager
    async def present() -> AsyncIterator[None]:
        await beat()
        yield
        with suppress(UnavailableError, TimeoutError):
            async with asyncio.timeout(1):
                await store.commit(REPLICAS.delete(key))

    async def ping(question: Nothing, _caller: Caller) -> Nothing:
        return question

    async def status(_question: Nothing, _caller: Caller) -> Status:
        extent, heard_since = await ports.bus.extent(), now_ms() - _SILENCE_MS
        replicas = [one async for _, one in REPLICAS.items(store) if one.seen_at > heard_since]
        return Status(
            replicas=replicas,
            queues=await ports.bus.backlog(),
            cursors=[_with_lag(cursor, extent) async for _, cursor in CURSORS.items(store)],
            stream=extent.stream,
            first_event_id=extent.first,
            last_event_id=extent.last,
            dead_letters=await store.count(DEAD_LETTERS.name),
            store_has_room=await store.has_room(),
            store_takes_writes=any(one.id == ports.replica for one in replicas),
        )

    return [
        Lifespan(present()),
        Every(_BEAT_SECONDS, beat),
        Endpoint(admin.PING.at(ports.service), ping),
        Endpoint(admin.STATUS, status),
    ]


def _with_lag(cursor: Cursor, extent: Extent) -> CursorStatus:
    read = cursor.last_event_id if cursor.stream == extent.stream else 0
    return CursorStatus(**dict(cursor), lag=max(extent.last - read, 0))
