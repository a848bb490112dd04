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
from labproof_landscape.serial.noise import find, without_noise
from labproof_landscape.serial.ports import Port
from labproof_landscape.serial.reader import Reader, Wanted
from labproof_landscape.serial.settings import ConsoleSettings
from labproof_landscape.serial.uboot import UBoot, UBootCommand

_CONTINUATION = re.compile(rb"> ")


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
        self._start = 0
        self._in_use = False
        self._reader = Reader(self.console, self._login)
        self.cli: CommandRunner | None = None
        """A switch's command line, at which commands are typed."""

    async def log(self) -> bytes:
        """All that has been captured in this lease, with secrets masked."""
        return self.console.masked(self._start, self.console.end)

    async def write(self, data: str | bytes, *, timeout: float = 60) -> None:
        """Send the bytes as they are. The next `expect` reads on from here."""
        async with self._within(timeout, "sending"), self._typing:
            reader, sent = self._reader, data.encode() if isinstance(data, str) else data
            reader.skip()
            reader.echo = Echo(sent, reader.cursor)
            reader.echo = replace(reader.echo, expected=await self._keyboard.send(sent))

    async def expect(
        self, wanted: Wanted, *, timeout: float = 60, into: Result | None = None
    ) -> bytes:
        """Read on from the last match, write or power-on, up to the text or the pattern.

        The echo of a line that was written is neither matched nor returned.
        """
        text = wanted.pattern if isinstance(wanted, re.Pattern) else wanted
        reader = self._reader
        start, end = reader.cursor, None
        try:
            async with self._within(timeout, f"waiting for {text!r}"):
                await reader.read_until(wanted)
                end = reader.cursor
        finally:
            seen = reader.without_echo(start, end or self.console.end)
            if into:
                reader.record(into, start, end or self.console.end, seen)
        return seen

    async def login(self, *, credential: str | None = None, timeout: float = 60) -> None:
        """Get to a shell's prompt, logging in if the console asks for it."""
        async with self._within(timeout, "waiting for a login or shell prompt"), self._typing:
            await self._login.reach_shell(credential)
            self._reader.skip()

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
                    self._reader.skip()
                    if line.start is not None:
                        end = self.console.end if line.stop is None else line.stop
                        output = re.sub(rb"\r+\n", b"\n", self.console.masked(line.start, end))
                        self._reader.record(result, line.start, end, output)
                if line.exit_code:
                    break
        result.exit_code = line.exit_code
        return result

    @action
    async def stop_autoboot(self, *, timeout: float = 60) -> None:
        """Get to U-Boot's prompt."""
        async with self._within(timeout, "waiting for U-Boot"), self._typing:
            await self._uboot.reach_prompt()
            self._reader.skip()

    @action
    async def send_break(self, *, timeout: float = 60) -> None:
        """Hold the line low for a moment. The next `expect` reads on from here."""
        async with self._within(timeout, "sending a break"), self._typing:
            self._reader.skip()
            await self.console.send_break()

    async def enter(
        self, line: str, *, uboot: bool, credential: str | None, timeout: float
    ) -> None:
        """Type a command from which the shell will not return, such as `reboot`."""
        async with self._within(timeout, "waiting for a prompt"), self._typing:
            await (self._uboot.reach_prompt() if uboot else self._login.reach_shell(credential))
            await self._keyboard.enter(line.encode())
            self._reader.skip()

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
        self._login.since, self._login.booting = start + span[0], True
        self._reader.skip(self._login.since)

    async def lease_began(self) -> None:
        self._start = self.console.end
        self._reader.skip()
        await self._open()

    async def lease_ended(self) -> None:
        await self.close()

    async def powering(self, on: bool) -> None:
        await self._open()
        self._login.since, self._login.booting = self.console.end, on
        self._reader.skip()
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

    async def _run(self, frame: Frame, result: Result) -> None:
        typed_at, self._reader.echo = self.console.end, Echo()
        *continued, last = frame.lines()
        for line in continued:
            await self._keyboard.enter(line)
            await self._reader.find(_CONTINUATION, self.console.end)
        await self._keyboard.enter(last)
        _, start = await self._reader.find(frame.begin, typed_at)
        frame.began, end = True, None
        try:
            end, self._reader.cursor = await self._reader.find(frame.end, start)
            ending = without_noise(self.console.raw(end, self._reader.cursor) + b"\n")
            result.exit_code = int(re.findall(rb">(\d+)", ending)[0])
        finally:
            output, kernel = frame.split(self.console.masked(start, end or self.console.end))
            self._reader.record(result, start, end or self.console.end, output)
            result.out.lose(max(0, self.console.first - start))
            result.err.add(kernel)
