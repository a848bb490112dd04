"""One device's console, copied from its agent for as long as a run lasts."""

import asyncio
from contextlib import suppress

from labproof.errors import LabproofError
from labproof.formats.console_logs import Gap
from labproof.lab import Lease
from labproof.lab.calls import ConsoleOutput
from labproof.tasks import Bell

_HOLD_SECONDS, _PAUSE_SECONDS, _RETRY_SECONDS = 2.0, 0.02, 1.0
_CATCH_UP_SECONDS, _LAST_READ_SECONDS = 2.0, 10.0
# What the last step set off may still be on the wire.
_QUIET_SECONDS, _LINGER_SECONDS = 0.2, 2.0
_RECENT_BYTES = 1024 * 1024
_MOST_GAPS = 100


class ConsoleRecorder:
    def __init__(self, device: str, lease: Lease, limit: int) -> None:
        self._device, self._lease, self._limit = device, lease, limit
        self._capture: str | None = None
        self._next = self._shift = self._step_start = 0
        """`_next` is an offset of the agent's, and `_shift` turns one into an offset of `data`."""
        self._gaps: dict[int, str] = {}
        self.data = bytearray()
        self.recent = bytearray()
        """The end of what the current step has printed, even once `data` is full."""
        self.grown = Bell()
        self.steps: dict[str, tuple[int, int]] = {}
        self.masked = False

    @property
    def gaps(self) -> list[Gap]:
        return [Gap(offset=offset, reason=why) for offset, why in sorted(self._gaps.items())]

    async def follow(self) -> None:
        """The agent keeps only the latest output, so it is fetched as it comes."""
        while True:
            try:
                piece = await self._read(_HOLD_SECONDS)
                await asyncio.sleep(0 if self._next < piece.end else _PAUSE_SECONDS)
            except LabproofError:  # What this loses shows in the next read that works.
                await asyncio.sleep(_RETRY_SECONDS)

    async def catch_up(self) -> None:
        with suppress(LabproofError, TimeoutError):
            async with asyncio.timeout(_CATCH_UP_SECONDS):
                await self._read_to_the_end()

    def end_step(self, step: str | None) -> None:
        if step:
            self.steps[step] = self._step_start, len(self.data)
        self._step_start = len(self.data)
        self.recent.clear()

    async def finish(self) -> None:
        """Read until the console is quiet, or has had its time."""
        clock = asyncio.get_running_loop().time
        deadline = clock() + _LINGER_SECONDS
        try:
            async with asyncio.timeout(_LAST_READ_SECONDS):
                piece = await self._read_to_the_end()
                while clock() < deadline:
                    before = piece.end
                    await asyncio.sleep(_QUIET_SECONDS)
                    piece = await self._read_to_the_end()
                    if piece.end == before and not piece.held_back:
                        break
        except (LabproofError, TimeoutError) as error:
            self.note_gap(f"its end could not be read: {str(error) or 'the agent does not answer'}")

    def note_gap(self, reason: str, offset: int | None = None) -> None:
        offset = len(self.data) if offset is None else min(max(0, offset), len(self.data))
        if len(self._gaps) < _MOST_GAPS:
            self._gaps.setdefault(offset, reason)

    async def _read_to_the_end(self) -> ConsoleOutput:
        first = piece = await self._read(0)
        while self._next < min(first.end, piece.end):
            piece = await self._read(0)
        return piece

    async def _read(self, hold: float) -> ConsoleOutput:
        """Two reads may be under way at once, so each adds only what is new by then."""
        piece = await self._lease.read_console(self._device, self._next, hold)
        restarted = self._capture not in (None, piece.capture)
        self._capture = piece.capture
        if restarted:
            self.note_gap("the landscape agent restarted")
            self._next, self._shift = 0, len(self.data)
            return await self._read(0)
        if (lost := piece.offset - self._next) > 0:
            self.note_gap(f"{lost:,} bytes were dropped before they were read")
            self._next, self._shift = piece.offset, self._shift - lost
        self._add(piece.data[self._next - piece.offset :])
        self.masked |= piece.masked
        if piece.outages is None:
            self.note_gap("the landscape agent is too old to tell of gaps; upgrade it", 0)
        for offset, cause in (piece.outages or {}).items():
            if offset <= self._next + piece.held_back:
                self.note_gap(cause, offset + self._shift)
        if piece.problem and self._next >= piece.end:
            self.note_gap(piece.problem)
        return piece

    def _add(self, data: bytes) -> None:
        self._next += len(data)
        room = self._limit - len(self.data)
        self.data += data[:room]
        if len(data) > room:
            self.note_gap(f"only its first {self._limit:,} bytes are kept")
        self.recent += data
        del self.recent[:-_RECENT_BYTES]
        self.grown.ring()
