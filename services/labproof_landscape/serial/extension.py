"""`device.serial`."""

import asyncio
import re
import shlex
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

from labproof.errors import InputError
from labproof.tasks import Bell
from labproof_landscape.actions import action
from labproof_landscape.capabilities import CommandRunner
from labproof_landscape.declaration.credentials import Keyring
from labproof_landscape.declaration.entries import Entry
from labproof_landscape.errors import DeviceError, DeviceTimeoutError, NoCommandLineError
from labproof_landscape.extension import Extension
from labproof_landscape.masking import Masker
from labproof_landscape.results import Result
from labproof_landscape.serial.console import LOOK_BACK, Console
from labproof_landscape.serial.echo import Echo
from labproof_landscape.serial.framing import Frame
from labproof_landscape.serial.keyboard import INTERRUPT, Keyboard
from labproof_landscape.serial.login import Login
from labproof_landscape.serial.noise import Pattern, find, timed_pattern, without_noise
from labproof_landscape.serial.ports import Port
from labproof_landscape.serial.settings import ConsoleSettings
from labproof_landscape.serial.uboot import UBoot, UBootCommand

_CONTINUATION = re.compile(rb"> ")

_Wanted = str | bytes | re.Pattern[str] | re.Pattern[bytes]


class SerialExtension(Extension, CommandRunner):
    """Output is captured from the lease's start, or else from the first use or power-on."""

    def __init__(
        self, device: str, port: Port, entry: Entry, credentials: Keyring, masker: Masker
    ) -> None:
        settings = ConsoleSettings.of(entry)
        self._device = device
        self.console = Console(device, port, masker)
        self._masker = masker
        self._keyboard = Keyboard(self.console, settings.char_delay)
        self._login = Login(self.console, self._keyboard, credentials, settings.prompt)
        self._uboot = UBoot(self.console, self._keyboard, self._login, settings)
        self._boot_banner = settings.boot_banner
        self._power_on, self._power_on_at = Bell(), 0.0
        self._typing = asyncio.Lock()
        self._start = self._cursor = 0
        self._in_use = False
        self._echo = Echo()
        self.cli: CommandRunner | None = None
        """A switch's command line, at which commands are typed."""

    async def log(self) -> bytes:
        """All that has been captured in this lease, with secrets masked."""
        return self.console.masked(self._start, self.console.end)

    async def write(self, data: str | bytes, *, timeout: float = 60) -> None:
        """Send the bytes as they are. The next `expect` reads on from here."""
        async with self._within(timeout, "sending"), self._typing:
            self._cursor = self.console.end
            self._echo = Echo(data.encode() if isinstance(data, str) else data, self._cursor)
            self._echo = replace(self._echo, expected=await self._keyboard.send(self._echo.sent))

    async def expect(
        self, wanted: _Wanted, *, timeout: float = 60, into: Result | None = None
    ) -> bytes:
        """Read on from the last match, write or power-on, up to the text or the pattern.

        The echo of a line that was written is neither matched nor returned.
        """
        text = wanted.pattern if isinstance(wanted, re.Pattern) else wanted
        pattern = _for_bytes(wanted)
        start, end = self._cursor, None
        try:
            async with self._within(timeout, f"waiting for {text!r}"):
                end = await self._find_answer(pattern, start)
        finally:
            seen = self._without_echo(start, end or self.console.end)
            if into:
                self._record(into, start, end or self.console.end, seen)
        self._cursor = end
        return seen

    async def login(self, *, credential: str | None = None, timeout: float = 60) -> None:
        """Get to a shell's prompt, logging in if the console asks for it."""
        async with self._within(timeout, "waiting for a login or shell prompt"), self._typing:
            await self._login.reach_shell(credential)
            self._cursor, self._echo = self.console.end, Echo()

    async def run_cmd(
        self,
        command: str | Sequence[str],
        *,
        timeout: float = 60,
        stdin: bytes = b"",
        credential: str | None = None,
        into: Result | None = None,
    ) -> Result:
        """Run a command in the console's shell. A timeout or a cancellation sends Ctrl-C.

        Both of its streams are in `stdout`; kernel lines that cut in are moved to `stderr`.
        """
        if stdin:
            raise InputError(f"{self._device} has only a console, where a command takes no stdin")
        if self.cli:
            with suppress(NoCommandLineError):
                return await self.cli.run_cmd(
                    command, timeout=timeout, credential=credential, into=into
                )
        frame = Frame(command if isinstance(command, str) else shlex.join(command))
        result = into or Result(self._masker)
        try:
            async with self._within(timeout, "running the command"), self._typing:
                await self._login.reach_shell(credential)
                try:
                    await self._run(frame, result)
                except asyncio.CancelledError:
                    with suppress(DeviceError):
                        self.console.write(INTERRUPT)
                    raise
        except DeviceTimeoutError as error:
            if frame.began:
                raise
            raise DeviceError(f"the command was not seen to start: {error}") from None
        return result

    @action
    async def run_uboot(
        self, command: str, *, timeout: float = 60, into: Result | None = None
    ) -> Result:
        """Stop the countdown if need be, and run each line until one exits non-zero."""
        lines, result = UBootCommand.each_of(command), into or Result(self._masker)
        began = time.monotonic()
        try:
            await self.stop_autoboot(timeout=timeout)
        except DeviceTimeoutError as error:
            raise DeviceError(f"the command was not seen to start: {error}") from None
        left = round(timeout - (time.monotonic() - began), 2)
        async with self._within(left, "running the command"), self._typing:
            await self._uboot.reach_prompt()
            for line in lines:
                try:
                    await self._uboot.run(line)
                finally:
                    self._cursor, self._echo = self.console.end, Echo()
                    if line.start is not None:
                        end = self.console.end if line.stop is None else line.stop
                        output = re.sub(rb"\r+\n", b"\n", self.console.masked(line.start, end))
                        self._record(result, line.start, end, output)
                if line.exit_code:
                    break
        result.exit_code = line.exit_code
        return result

    @action
    async def stop_autoboot(self, *, timeout: float = 60) -> None:
        """Get to U-Boot's prompt."""
        async with self._within(timeout, "waiting for U-Boot"), self._typing:
            await self._uboot.reach_prompt()
            self._cursor, self._echo = self.console.end, Echo()

    @action
    async def send_break(self, *, timeout: float = 60) -> None:
        """Hold the line low for a moment. The next `expect` reads on from here."""
        async with self._within(timeout, "sending a break"), self._typing:
            self._cursor, self._echo = self.console.end, Echo()
            await self.console.send_break()

    async def enter(
        self, line: str, *, uboot: bool, credential: str | None, timeout: float
    ) -> None:
        """Type a command from which the shell will not return, such as `reboot`."""
        async with self._within(timeout, "waiting for a prompt"), self._typing:
            await (self._uboot.reach_prompt() if uboot else self._login.reach_shell(credential))
            await self._keyboard.enter(line.encode())
            self._cursor, self._echo = self.console.end, Echo()

    async def wait_for_boot(self, *, power_on_after: float | None = None) -> None:
        """Until a boot banner that follows this call, or else a power-on after the given time."""
        await self._open()
        while power_on_after and self._power_on_at < power_on_after:
            await self._power_on.wait()
        start = self._login.since if power_on_after else self.console.end
        # The port may go and come with the board, so a lost connection is waited out.
        while not (span := find(self._boot_banner, self.console.raw(start))):
            start = max(start, self.console.end - LOOK_BACK)
            await self.console.news()
        self._cursor = self._login.since = start + span[0]
        self._login.booting, self._echo = True, Echo()

    async def lease_began(self) -> None:
        self._start = self._cursor = self.console.end
        self._echo = Echo()
        await self._open()

    async def lease_ended(self) -> None:
        await self.close()

    async def powering(self, on: bool) -> None:
        await self._open()
        self._cursor = self._login.since = self.console.end
        self._login.booting, self._echo = on, Echo()
        self.console.expect_port()
        if on:
            self._power_on_at = time.monotonic()
            self._power_on.ring()

    async def check(self) -> None:
        try:
            await self.console.open(wary=True)
            await self.console.connected(patience=0)
        finally:
            if not self._in_use:
                await self.console.close()

    async def close(self) -> None:
        self._in_use = False
        await self.console.close()

    async def _open(self) -> None:
        if not self._in_use:
            self._login.since, self._login.booting, self._in_use = self.console.end, False, True
        await self.console.open()

    @asynccontextmanager
    async def _within(self, timeout: float, doing: str) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(timeout):
                await self._open()
                await self._login.connected()
                yield
        except TimeoutError:
            if self.console.problem:
                raise DeviceError(self.console.problem) from None
            end = self.console.end
            tail = without_noise(self.console.masked(max(self._login.since, end - 200), end))[-80:]
            last = f"it last printed {tail.decode(errors='replace')!r}" if tail else "it is silent"
            raise DeviceTimeoutError(
                f"{doing} on {self.console} timed out after {timeout:g} s; {last}"
            ) from None

    async def _find(self, pattern: Pattern, start: int) -> tuple[int, int]:
        while True:
            start = max(start, self.console.first)
            if span := find(pattern, self.console.raw(start)):
                return start + span[0], start + span[1]
            start = max(start, self.console.end - LOOK_BACK)
            await self.console.news()
            await self._login.connected()

    async def _find_answer(self, pattern: Pattern, start: int) -> int:
        """The end of the first match that is not in the echo of the last write."""
        echo = self._echo
        while echo.could_match(pattern) and echo.at >= self.console.first:
            if span := echo.find_answer(pattern, self.console.raw(echo.at), start - echo.at):
                return echo.at + span[1]
            await self.console.news()
            await self._login.connected()
        return (await self._find(pattern, start))[1]

    def _without_echo(self, start: int, end: int) -> bytes:
        pieces, at = [], max(self._echo.at, self.console.first)
        for first, last in self._echo.spans(self.console.raw(at)) if self._echo.sent else ():
            pieces.append(self.console.masked(start, min(at + first, end)))
            start = max(start, at + last)
        return b"".join([*pieces, self.console.masked(start, end)])

    def _record(self, result: Result, start: int, end: int, output: bytes) -> None:
        had_secret = self.console.masked(start, end) != self.console.raw(start, end)
        result.out.add_masked(output, had_secret=had_secret)
        result.out.incomplete |= self.console.has_gap(start)
        result.from_console = True

    async def _run(self, frame: Frame, result: Result) -> None:
        typed_at, self._echo = self.console.end, Echo()
        *continued, last = frame.lines()
        for line in continued:
            await self._keyboard.enter(line)
            await self._find(_CONTINUATION, self.console.end)
        await self._keyboard.enter(last)
        _, start = await self._find(frame.begin, typed_at)
        frame.began, end = True, None
        try:
            end, self._cursor = await self._find(frame.end, start)
            ending = without_noise(self.console.raw(end, self._cursor) + b"\n")
            result.exit_code = int(re.findall(rb">(\d+)", ending)[0])
        finally:
            output, kernel = frame.split(self.console.masked(start, end or self.console.end))
            self._record(result, start, end or self.console.end, output)
            result.out.lose(max(0, self.console.first - start))
            result.err.add(kernel)


def _for_bytes(wanted: _Wanted) -> Pattern:
    if isinstance(wanted, re.Pattern):
        return timed_pattern(wanted)
    return re.compile(re.escape(wanted.encode() if isinstance(wanted, str) else wanted))
