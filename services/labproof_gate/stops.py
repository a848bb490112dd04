"""Notices the stops that users and newer pushes record, for all the gates of a replica."""

import asyncio
from collections.abc import Callable

from labproof.ports import Store
from labproof_gate.records import STOPS
from labproof_gate.state import Stopped

_POLL_SECONDS = 0.2


class StopWatcher:
    def __init__(self, store: Store) -> None:
        self._store, self._polling = store, asyncio.Lock()
        self._gate_ids: dict[Callable[[Stopped], None], str] = {}

    async def watch(self, gate_id: str, report: Callable[[Stopped], None]) -> None:
        """Report the gate's stop again and again, until cancelled. One watcher polls for all."""
        self._gate_ids[report] = gate_id
        try:
            async with self._polling:
                while True:
                    await self._poll()
                    await asyncio.sleep(_POLL_SECONDS)
        finally:
            del self._gate_ids[report]

    async def _poll(self) -> None:
        stops = {gate_id: stop async for gate_id, stop in STOPS.items(self._store)}
        for report, gate_id in self._gate_ids.items():
            if stop := stops.get(gate_id):
                report(Stopped(stop))
