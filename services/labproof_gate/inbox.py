"""One gate's queue of events, and the background producers that fill it."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping

from labproof.errors import UnavailableError
from labproof.tasks import cancel
from labproof_gate.state import Event

log = logging.getLogger(__name__)

Producer = Callable[[], Awaitable[None]]
"""It adds events, and is started again when the bus or the store was away."""

_RETRY_SECONDS = 0.5


class EventInbox:
    def __init__(self) -> None:
        self._running: dict[str, asyncio.Task[None]] = {}
        self._queue: asyncio.Queue[Event | Exception] = asyncio.Queue()

    async def run_only(self, wanted: Mapping[str, Producer]) -> None:
        """Run just these producers, by name. One that has ended is not started again."""
        await cancel([self._running.pop(name) for name in self._running.keys() - wanted.keys()])
        for name in wanted.keys() - self._running.keys():
            self._running[name] = asyncio.create_task(self._run(wanted[name]))

    def add(self, event: Event) -> None:
        self._queue.put_nowait(event)

    async def next(self) -> Event:
        if isinstance(event := await self._queue.get(), Exception):
            raise event
        return event

    async def _run(self, producer: Producer) -> None:
        while True:
            try:
                return await producer()
            except UnavailableError as error:
                log.warning("trying again: %s", error)
            except Exception as error:
                return self._queue.put_nowait(error)
            await asyncio.sleep(_RETRY_SECONDS)
