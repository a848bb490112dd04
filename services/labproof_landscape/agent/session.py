"""One device, kept in step with the leases that hold it."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence

from labproof.calls import CHUNK_BYTES
from labproof.ids import new_id
from labproof.lab import Fence, calls
from labproof_landscape.device import LandscapeDevice

_log = logging.getLogger(__name__)


class DeviceSession:
    def __init__(self, device: LandscapeDevice, fences: Callable[[], Sequence[Fence]]) -> None:
        self.device, self._fences = device, fences
        self.working: dict[asyncio.Task[Exception | None], Fence] = {}
        self._synced: Sequence[Fence] = []
        self._console_starts: dict[str, tuple[int, float]] = {}
        """The console's offset, and the time, at which each lease began."""
        self._capture = new_id()
        self._lock = asyncio.Lock()

    @property
    def needs_sync(self) -> bool:
        return self._synced != self._fences()

    async def sync(self) -> None:
        """Stop the work of every stale fence, before a new holder may begin."""
        async with self._lock:
            while (fences := self._fences()) != self._synced:
                stale = [task for task, fence in self.working.items() if fence not in fences]
                await stop(stale, "its lease has ended or was taken over")
                await self._follow({fence.name for fence in fences})
                self._synced = fences

    async def read_console(self, question: calls.ReadConsole) -> calls.ConsoleOutput:
        console = self.device.serial.console
        start, began = self._console_starts.get(question.fence.name, (console.end, 0))
        at, end = max(start + question.offset, console.first), console.settled_end()
        if at >= end and question.hold:
            await console.news(min(question.hold, 0.25) if end < console.end else question.hold)
            at, end = max(at, console.first), console.settled_end()
        data = console.masked(at, min(end, at + CHUNK_BYTES))
        return calls.ConsoleOutput(
            data=data,
            offset=at - start,
            end=max(0, end - start),
            capture=self._capture,
            problem=console.problem,
            outages={o.offset - start: o.cause for o in console.outages if o.time >= began},
            masked=data != console.raw(at, at + len(data)),
            held_back=console.end - end,
        )

    async def _follow(self, leases: set[str]) -> None:
        began = leases - set(self._console_starts)
        offset = self.device.serial.console.end if "serial" in self.device.extensions else 0
        now = offset, time.monotonic()
        self._console_starts = {name: self._console_starts.get(name, now) for name in leases}
        for name, extension in self.device.hooked().items():
            try:
                if began:
                    await extension.lease_began()
                elif not leases:
                    await extension.lease_ended()
            except Exception:
                _log.exception("%s of %s failed to follow its lease", name, self.device.name)


async def stop(tasks: Sequence[asyncio.Task[Exception | None]], reason: str) -> None:
    """Cancel each only once, since a second time would cut short the killing of its command."""
    for task in tasks:
        if not task.cancelling():
            task.cancel(f"the action was stopped: {reason}")
    if tasks:
        await asyncio.wait(tasks)
