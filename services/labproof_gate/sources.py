"""Background tasks that feed one queue of events, started and stopped as they are wanted."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping

from labproof.errors import UnavailableError
from labproof.tasks import cancel
from labproof_gate.state import Event

log = logging.getLogger(__name__)

Source = Callable[[], Awaitable[None]]
"""It adds events, and is started again when the bus or the store was away."""

_RETRY_SECONDS = 0.5


class Sources:
    def __init__(self) -> None:
        self._pumps: dict[str, asyncio.Task[None]] = {}
        self._inbox: asyncio.Queue[Event | Exception] = asyncio.Queue()

    async def keep(self, wanted: Mapping[str, Source]) -> None:
        """Have just these sources, by name. One that has ended is not started again."""
        await cancel([self._pumps.pop(name) for name in self._pumps.keys() - wanted.keys()])
        for name in wanted.keys() - self._pumps.keys():
            self._pumps[name] = asyncio.create_task(self._pump(wanted[name]))

    def add(self, event: Event) -> None:
        self._inbox.put_nowait(event)

    async def next(self) -> Event:
        if isinstance(event := await self._inbox.get(), Exception):
            raise event
        return event

    async def _pump(self, source: Source) -> None:
        while True:
            try:
                return await source()
            except UnavailableError as error:
                log.warning("trying again: %s", error)
            except Exception as error:
                return self._inbox.put_nowait(error)
            await asyncio.sleep(_RETRY_SECONDS)
