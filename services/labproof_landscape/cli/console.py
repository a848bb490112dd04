"""A serial console as a command line's terminal."""

from contextlib import suppress
from typing import Self

from labproof_landscape.errors import DeviceError, LinkLostError
from labproof_landscape.serial.extension import SerialExtension
from labproof_landscape.serial.keyboard import INTERRUPT

# The caller has a deadline of its own.
_UNLIMITED = 7 * 86400


class ConsoleTerminal:
    is_console = True

    def __init__(self, serial: SerialExtension, credential: str | None) -> None:
        self._serial, self._credential = serial, credential
        self._at = serial.console.end

    @classmethod
    async def open(cls, serial: SerialExtension, credential: str | None) -> Self:
        terminal = cls(serial, credential)
        await terminal._log_in()
        return terminal

    async def resume(self) -> bool:
        """After anything was printed, the login may be a new one, which has paging on again."""
        return self._at == self._serial.console.end and not self._serial.console.problem

    async def read(self) -> bytes:
        console = self._serial.console
        while self._at == console.end and not console.has_gap(self._at):
            await console.news()
        if console.has_gap(self._at):
            raise LinkLostError(f"{console} lost some output during the command")
        data, self._at = console.raw(self._at), console.end
        return data

    async def write(self, keys: bytes) -> None:
        await self._serial.write(keys, timeout=_UNLIMITED)

    def close(self) -> None:
        """The console stays logged in, as it does for a Unix shell."""

    def interrupt(self) -> None:
        with suppress(DeviceError):
            self._serial.console.write(INTERRUPT)

    async def _log_in(self) -> None:
        await self._serial.login(credential=self._credential, timeout=_UNLIMITED)
        self._at = self._serial.console.end
