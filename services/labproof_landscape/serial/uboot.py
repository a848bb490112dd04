"""U-Boot: stopping its countdown, and commands with exit codes."""

import asyncio
import itertools
import re
import secrets
import shlex

from labproof.errors import InputError
from labproof_landscape.errors import DeviceError, LinkLostError
from labproof_landscape.serial.console import LOOK_BACK, Console
from labproof_landscape.serial.keyboard import ENTER, INTERRUPT, Keyboard
from labproof_landscape.serial.login import LOGIN_PROMPT, Login
from labproof_landscape.serial.noise import find, without_noise
from labproof_landscape.serial.settings import ConsoleSettings

_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""")
_COMMENT = re.compile(r"(^|[\s;&|])#")
_SETTLE_SECONDS = 0.03
_NUDGE_SECONDS, _BOOT_QUIET_SECONDS = 0.5, 5.0
# Output can end as a prompt does, so a prompt with no exit code before it must stand this long.
_STRAY_PROMPT_SECONDS = 1.0
_RESTART_HINT = "for one that boots or resets, use send and expect, or a reboot step"


class UBootCommand:
    """One line between two markers. They are split by quotes, so their echo never matches."""

    def __init__(self, line: str) -> None:
        try:
            shlex.split(line)
        except ValueError as error:
            raise InputError(f"U-Boot cannot take {line!r}: {str(error).lower()}") from None
        if not line.isprintable() or _COMMENT.search(_QUOTED.sub("_", line)):
            raise InputError(
                f"U-Boot cannot take {line!r}: a comment or a control character would hide "
                "its exit code"
            )
        tag = secrets.token_hex(3).encode()
        self.typed = b"echo '<'%s;%s;echo %s'>'$?" % (tag, line.rstrip().encode(), tag)
        self.begin = re.compile(b"<" + tag + rb"\r*\n")
        self.end = re.compile(tag + rb">(\d+)\r*\n")
        self.start: int | None = None
        """Where its output starts in the console, once it has begun."""
        self.stop: int | None = None
        self.exit_code: int | None = None

    @classmethod
    def each_of(cls, script: str) -> list["UBootCommand"]:
        lines = [line.strip().replace("\t", " ") for line in script.splitlines() if line.strip()]
        if not lines:
            raise InputError("the U-Boot command is empty")
        return [cls(line) for line in lines]


class UBoot:
    def __init__(
        self, console: Console, keyboard: Keyboard, login: Login, settings: ConsoleSettings
    ) -> None:
        self._console, self._keyboard, self._login = console, keyboard, login
        self._prompt, self._autoboot = settings.uboot_prompt, settings.autoboot
        self._interrupt = settings.interrupt
        self._idle_at = -1
        """The console's end when U-Boot last stood at its prompt."""

    async def reach_prompt(self) -> None:
        """Stop the countdown if there is one, and make sure that the prompt is U-Boot's."""
        if self._login.since < self._idle_at == self._console.end:
            return
        await self._wait_for_prompt()
        self._login.booting = False
        # Linux's prompt looks the same, and has commands of the same names.
        await self.run(probe := UBootCommand("version"))
        if b"U-Boot" not in self._console.raw(probe.start or 0, probe.stop):
            self._idle_at = -1
            raise DeviceError(f"{self._console} is at a prompt that is not U-Boot's; reset it")

    async def run(self, command: UBootCommand) -> None:
        """Fills in the command as it goes. Cancelling this sends Ctrl-C."""
        console = self._console
        await self._keyboard.enter(command.typed)
        at = console.end
        try:
            _, command.start = await self._find(command.begin, at)
            command.stop, after = await self._find(command.end, command.start)
        except asyncio.CancelledError:
            if not console.problem:
                console.write(INTERRUPT)
            raise
        marker = without_noise(console.raw(command.stop, after))
        command.exit_code = int(marker.rpartition(b">")[2])
        while not self._at_prompt(after) and await console.news(_NUDGE_SECONDS):
            pass
        self._idle_at = console.end

    async def _wait_for_prompt(self) -> None:
        console, since, stopping = self._console, self._login.since, False
        # Enter makes U-Boot repeat its last command, so it comes last, for a login prompt's sake.
        nudges = itertools.cycle((INTERRUPT, INTERRUPT, ENTER))
        while True:
            await self._login.connected()
            last = self._last_line(since)
            if find(self._autoboot, last) and not stopping:
                console.write(self._interrupt)
                stopping = True
            elif find(LOGIN_PROMPT, last):
                raise DeviceError(f"{console} asks for a login, so it is past U-Boot; reset it")
            elif self._at_prompt(since):
                await asyncio.sleep(_SETTLE_SECONDS)
                if self._at_prompt(since):
                    return
            elif not await console.news(
                _BOOT_QUIET_SECONDS if self._login.booting else _NUDGE_SECONDS
            ):
                await self._login.connected()
                console.write(next(nudges))
                stopping = False

    async def _find(self, marker: re.Pattern[bytes], start: int) -> tuple[int, int]:
        console, at = self._console, start
        while True:
            at = max(at, console.first)
            if span := find(marker, console.raw(at)):
                return at + span[0], at + span[1]
            at = max(at, console.end - LOOK_BACK)
            if await console.news(_STRAY_PROMPT_SECONDS):
                if console.problem:
                    raise LinkLostError(f"{console.problem}; {_RESTART_HINT}")
            elif self._at_prompt(start):
                console.write(INTERRUPT)
                said = without_noise(console.masked(max(start, console.end - 120), console.end))
                raise DeviceError(
                    f"U-Boot on {console} gave no exit code, and printed "
                    f"{said.decode(errors='replace').strip()!r}; check the command's syntax, and "
                    f"that U-Boot has the hush shell; {_RESTART_HINT}"
                )

    def _at_prompt(self, since: int) -> bool:
        return bool(find(self._prompt, self._last_line(since)))

    def _last_line(self, since: int) -> bytes:
        """The last that is not blank, with its line end if it has one."""
        tail = self._console.raw(max(since, self._console.end - LOOK_BACK))
        return tail[tail.rstrip().rfind(b"\n") + 1 :]
