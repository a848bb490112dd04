"""Typing on a console no faster than it can listen."""

import asyncio
from typing import NamedTuple

from labproof_landscape.errors import DeviceError
from labproof_landscape.serial.console import Console
from labproof_landscape.serial.noise import was_echoed, without_noise

ERASE_LINE, INTERRUPT, ENTER = b"\x15", b"\x03", b"\r"

_BELL = b"\a"
"""A line editor's answer to a key for which it has no room."""
_ECHO_SECONDS = 0.5


class _Pace(NamedTuple):
    burst: int
    pause: float


# A UART's buffer holds 16 bytes.
_PACES = (_Pace(16, 0), _Pace(1, 0.002), _Pace(1, 0.015), _Pace(1, 0.06))
_BLIND_SECONDS, _LEAST_BLIND_PAUSE = 0.015, 0.005


class Keyboard:
    """Starts fast, and stays slower once the console has dropped a byte."""

    def __init__(self, console: Console, least_pause: float) -> None:
        self._console, self._least_pause = console, least_pause
        self._level = 1 if least_pause else 0

    async def press(self, keys: bytes) -> None:
        """Type what may not be echoed, such as a password: a byte at a time."""
        for at in range(len(keys)):
            self._console.write(keys[at : at + 1])
            await self._console.news(_BLIND_SECONDS)
            await asyncio.sleep(max(self._pause, _LEAST_BLIND_PAUSE))

    async def send(self, keys: bytes) -> bool:
        """Press the keys as they are. False if a line was seen to get no echo before its Enter."""
        line = keys.splitlines()[0] if keys else b""
        start = self._console.end
        await self.press(line)
        echoes = True
        if line and line != keys:
            if not without_noise(self._console.raw(start)):
                await self._echoed(line[:1], start)
            echoes = bool(without_noise(self._console.raw(start)))
        await self.press(keys[len(line) :])
        return echoes

    async def enter(self, line: bytes) -> None:
        """Type a line, and press Enter only when all of it has been echoed."""
        while True:
            start = self._console.end
            if await self._type(line):
                break
            echo = self._console.raw(start)
            silent = not without_noise(echo)
            await self.press(ERASE_LINE)
            while await self._console.news(_ECHO_SECONDS / 5) and self._console.end - start < 2**16:
                pass
            if echo.endswith(_BELL):
                raise DeviceError(f"a line of {len(line)} bytes is too long for {self._console}")
            if silent and self._level:
                await self.press(line)
                break
            if self._level == len(_PACES) - 1:
                raise DeviceError(f"{self._console} drops input at any speed; check its baud rate")
            self._level += 1
        self._console.write(ENTER)

    @property
    def _pause(self) -> float:
        return max(_PACES[self._level].pause, self._least_pause)

    async def _type(self, line: bytes) -> bool:
        burst = _PACES[self._level].burst
        for at in range(0, len(line), burst):
            keys, start = line[at : at + burst], self._console.end
            self._console.write(keys)
            if not await self._echoed(keys, start):
                return False
            await asyncio.sleep(self._pause)
        return True

    async def _echoed(self, keys: bytes, start: int) -> bool:
        clock = asyncio.get_running_loop().time
        deadline = clock() + _ECHO_SECONDS * (1 + self._level)
        while not was_echoed(keys, self._console.raw(start)):
            if clock() > deadline:
                return False
            await self._console.news(deadline - clock())
        return True
