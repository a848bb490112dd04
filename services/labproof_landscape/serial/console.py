"""One connection to a console, whose output is kept for everyone who reads it."""

import asyncio
import re
import time
from contextlib import suppress
from typing import NamedTuple

from labproof.tasks import Bell
from labproof_landscape.errors import DeviceError, cause_of
from labproof_landscape.masking import Masker
from labproof_landscape.serial.ports import NetworkPort, Port, Stream

KEPT_BYTES = 4 * 1024 * 1024
PATIENCE_SECONDS = 2.0
LOOK_BACK = 16 * 1024
"""The longest text that a prompt or a pattern can match."""

# How long a concentrator gets to turn us away: briefly as a rule, since every lease waits for it.
_GREETING_SECONDS, _WARY_SECONDS = 0.1, 0.75
_LONGEST_REFUSAL = 200
_RETRY_SECONDS = (0.1, 0.2, 0.5)
# A port that comes with the power is there only a moment before the boot loader's countdown.
_EAGER_RETRY_SECONDS, _EAGER_SECONDS = 0.01, 15.0
_KEPT_OUTAGES = 100
_UNDECIDED_SECONDS = 1.0
_IN_USE = re.compile(rb"(already )?in use|port is busy", re.IGNORECASE)
_IN_USE_CAUSE = "the port is already in use; close the other program that has it open"


class Outage(NamedTuple):
    """A place in the output where the console was not connected, and when that was last so."""

    offset: int
    time: float
    cause: str


class Console:
    """Offsets count every byte ever captured. While open, it reconnects by itself."""

    def __init__(self, device: str, port: Port, masker: Masker) -> None:
        self._title, self._port, self._masker = f"the console of {device} ({port})", port, masker
        self._kept = bytearray()
        self._stream: Stream | None = None
        self._pump: asyncio.Task[None] | None = None
        self._news = asyncio.Event()
        self._heard_at = self._down_since = 0.0
        self._wary = False
        self.first = 0
        self._broken_at = -1
        self._eager_until = 0.0
        self._retry = Bell()
        self.outages: list[Outage] = []
        self.problem: str | None = None

    def __str__(self) -> str:
        return self._title

    @property
    def end(self) -> int:
        return self.first + len(self._kept)

    async def open(self, *, wary: bool = False) -> None:
        """Start to capture. Returns once the first try to connect has worked, failed or lagged."""
        if not self._pump:
            self.problem, self._down_since = None, time.monotonic()
            self._wary = wary and isinstance(self._port, NetworkPort)
            self._pump = asyncio.create_task(self._capture())
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                while self._pump and not (self._stream or self.problem):
                    await self._news.wait()
        except TimeoutError:
            self._note_outage(f"{self} was slow to connect")

    def expect_port(self) -> None:
        """The port may be about to appear, so try it often for a while."""
        self._eager_until = time.monotonic() + _EAGER_SECONDS
        self._retry.ring()

    async def close(self) -> None:
        pump, self._pump = self._pump, None
        if pump:
            pump.cancel()
            await asyncio.wait([pump])
            self._announce()

    async def connected(self, patience: float = PATIENCE_SECONDS) -> None:
        """Wait for a connection, unless there has been none for `patience` seconds."""
        while not self._stream:
            if not self._pump:
                raise DeviceError(f"{self} is closed")
            if self.problem and time.monotonic() - self._down_since > patience:
                raise DeviceError(self.problem)
            await self._news.wait()

    def write(self, data: bytes) -> None:
        self._open_stream().write(data)

    async def send_break(self) -> None:
        await self._open_stream().send_break()

    def raw(self, start: int, end: int | None = None) -> bytes:
        """Unmasked, so for matching only."""
        stop = None if end is None else max(0, end - self.first)
        return bytes(self._kept[max(0, start - self.first) : stop])

    def masked(self, start: int, end: int) -> bytes:
        start, end = max(0, start - self.first), max(0, end - self.first)
        return self._masker.mask(self._kept, start, max(start, end))

    def has_gap(self, start: int) -> bool:
        """Whether some of what was printed since `start` may be missing."""
        return start < self.first or start <= self._broken_at

    def settled_end(self) -> int:
        """The end, short of what may be the first half of a secret that is still arriving."""
        if time.monotonic() - self._heard_at > _UNDECIDED_SECONDS:
            return self.end
        return self.end - self._masker.undecided(self._kept)

    async def news(self, seconds: float | None = None) -> bool:
        """Wait for output, or for a change in the connection. False if the time ran out."""
        try:
            async with asyncio.timeout(seconds):
                return await self._news.wait()
        except TimeoutError:
            return False

    def _open_stream(self) -> Stream:
        if not self._stream:
            raise DeviceError(self.problem or f"{self} is closed")
        return self._stream

    def _note_outage(self, cause: str) -> None:
        earlier = [each for each in self.outages[1 - _KEPT_OUTAGES :] if each.offset != self.end]
        self.outages = [*earlier, Outage(self.end, time.monotonic(), cause)]

    def _announce(self) -> None:
        self._news.set()
        self._news = asyncio.Event()

    def _keep(self, data: bytes) -> None:
        self._kept += data
        self._heard_at = time.monotonic()
        if (excess := len(self._kept) - KEPT_BYTES) > 0:
            del self._kept[:excess]
            self.first += excess
        self._announce()

    async def _capture(self) -> None:
        failures = 0
        while True:
            is_absent = True
            try:
                stream = await self._port.open()
                is_absent = False
                await self._capture_until_lost(stream)
                failures, cause, is_absent = 0, "the connection was closed", True
                self.expect_port()
            except (DeviceError, OSError) as error:
                cause = cause_of(error)
            self.problem = f"{self} is not connected: {cause}"
            self._note_outage(self.problem)
            self._announce()
            if is_absent and time.monotonic() < self._eager_until:
                await asyncio.sleep(_EAGER_RETRY_SECONDS)
            else:
                await self._retry.wait(_RETRY_SECONDS[min(failures, len(_RETRY_SECONDS) - 1)])
            failures += 1

    async def _capture_until_lost(self, stream: Stream) -> None:
        start = self.end
        try:
            greeting = await _greeting(stream, _WARY_SECONDS if self._wary else _GREETING_SECONDS)
            if self.problem:
                self._note_outage(self.problem)
            self._stream, self.problem = stream, None
            self._keep(greeting)
            with suppress(ConnectionError):
                while data := await stream.read():
                    self._keep(data)
            self._wary = self.end - start < _LONGEST_REFUSAL and bool(
                _IN_USE.search(self.raw(start))
            )
            if self._wary:
                raise DeviceError(_IN_USE_CAUSE)
        finally:
            if self._stream:
                if self._pump:
                    self._broken_at = self.end
                self._stream, self._down_since = None, time.monotonic()
            stream.close()


async def _greeting(stream: Stream, seconds: float) -> bytes:
    """What comes at once. A concentrator that will not serve us says so, and hangs up."""
    greeting = b""
    try:
        async with asyncio.timeout(seconds):
            while data := await stream.read():
                greeting += data
    except TimeoutError:
        return greeting
    except ConnectionError:
        pass
    if _IN_USE.search(greeting):
        raise DeviceError(_IN_USE_CAUSE)
    said = greeting.decode(errors="replace").strip()[-200:]
    raise DeviceError("the concentrator hung up" + (f", saying {said!r}" if said else ""))
