"""Copies an embedded run's events to a real bus, for whoever is watching there."""

import asyncio
import logging
import queue
import threading
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress

from labproof.adapters.jetstream.address import Address
from labproof.adapters.jetstream.bus import outgoing
from labproof.adapters.jetstream.link import Link
from labproof.errors import LabproofError
from labproof.events import Envelope, Filter
from labproof.events.envelope import REQUEST_SUFFIX
from labproof.ports import Gap, UserBus
from labproof.tasks import background

log = logging.getLogger(__name__)

_PARTING_SECONDS = 0.6
_MAX_WAITING = 10_000


@asynccontextmanager
async def mirror(source: UserBus, url: str) -> AsyncIterator[None]:
    """A thread of its own does the sending, so that a frozen server can be left behind."""
    waiting: queue.SimpleQueue[Envelope | None] = queue.SimpleQueue()
    sender = threading.Thread(target=lambda: asyncio.run(_send(url, waiting)), daemon=True)
    sender.start()

    async def collect() -> None:
        async with aclosing(source.follow(Filter(), 0)) as events:
            async for event in events:
                # A request would be carried out a second time over there.
                if isinstance(event, Gap) or event.event_type.endswith(REQUEST_SUFFIX):
                    continue
                if waiting.qsize() < _MAX_WAITING:
                    waiting.put(event)

    try:
        async with background(collect()):
            yield
            await asyncio.sleep(0)
    finally:
        waiting.put(None)
        sender.join(_PARTING_SECONDS)


async def _send(url: str, waiting: "queue.SimpleQueue[Envelope | None]") -> None:
    try:
        link = Link(Address.parse(url))
        await link.open()
    except LabproofError as error:
        log.info("events are not copied to the bus: %s", error)
        return
    while event := await _next(waiting):
        marks = {"event_id": None, "parent_event_id": None, "metadata": {"embedded": True}}
        with suppress(LabproofError):
            await link.send(outgoing(event.model_copy(update=marks)))
    await link.settle()
    await link.close()


async def _next(waiting: "queue.SimpleQueue[Envelope | None]") -> Envelope | None:
    # Polled, because the interpreter would wait at exit for a worker thread blocked in `get`.
    while waiting.empty():
        await asyncio.sleep(0.01)
    return waiting.get()
