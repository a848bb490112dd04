"""Reading on in a console's output from a cursor, past the echo of what was written."""

import re

from labproof_landscape.results import Result
from labproof_landscape.serial.console import LOOK_BACK, Console
from labproof_landscape.serial.echo import Echo
from labproof_landscape.serial.login import Login
from labproof_landscape.serial.noise import Pattern, find, timed_pattern

Wanted = str | bytes | re.Pattern[str] | re.Pattern[bytes]


class Reader:
    def __init__(self, console: Console, login: Login) -> None:
        self._console, self._login = console, login
        self.cursor = 0
        self.echo = Echo()

    def skip(self, to: int | None = None) -> None:
        """Pass over what has been printed so far, or up to an offset."""
        self.cursor, self.echo = self._console.end if to is None else to, Echo()

    async def read_until(self, wanted: Wanted) -> None:
        self.cursor = await self._find_answer(_for_bytes(wanted), self.cursor)

    async def find(self, pattern: Pattern, start: int) -> tuple[int, int]:
        while True:
            start = max(start, self._console.first)
            if span := find(pattern, self._console.raw(start)):
                return start + span[0], start + span[1]
            start = max(start, self._console.end - LOOK_BACK)
            await self._console.news()
            await self._login.connected()

    async def _find_answer(self, pattern: Pattern, start: int) -> int:
        """The end of the first match that is not in the echo of the last write."""
        echo = self.echo
        while echo.could_match(pattern) and echo.at >= self._console.first:
            if span := echo.find_answer(pattern, self._console.raw(echo.at), start - echo.at):
                return echo.at + span[1]
            await self._console.news()
            await self._login.connected()
        return (await self.find(pattern, start))[1]

    def without_echo(self, start: int, end: int) -> bytes:
        pieces, at = [], max(self.echo.at, self._console.first)
        for first, last in self.echo.spans(self._console.raw(at)) if self.echo.sent else ():
            pieces.append(self._console.masked(start, min(at + first, end)))
            start = max(start, at + last)
        return b"".join([*pieces, self._console.masked(start, end)])

    def record(self, result: Result, start: int, end: int, output: bytes) -> None:
        had_secret = self._console.masked(start, end) != self._console.raw(start, end)
        result.out.add_masked(output, had_secret=had_secret)
        result.out.incomplete |= self._console.has_gap(start)
        result.from_console = True


def _for_bytes(wanted: Wanted) -> Pattern:
    if isinstance(wanted, re.Pattern):
        return timed_pattern(wanted)
    return re.compile(re.escape(wanted.encode() if isinstance(wanted, str) else wanted))
