"""Getting from whatever a console shows to a shell's prompt."""

import asyncio
import math
import re

from labproof_landscape.declaration.credentials import Credential, Keyring
from labproof_landscape.errors import DeviceError
from labproof_landscape.serial.console import LOOK_BACK, PATIENCE_SECONDS, Console
from labproof_landscape.serial.keyboard import ENTER, ERASE_LINE, Keyboard
from labproof_landscape.serial.noise import Pattern, find, without_noise

LOGIN_PROMPT = re.compile(rb"(?i)(?<!last )(login|username): ?\Z")
_PASSWORD = re.compile(rb"(?i)password: ?\Z")
_SETTLE_SECONDS = 0.03
_FIRST_NUDGE_SECONDS, _NUDGE_SECONDS = 0.3, 2.0
# Longer than a boot loader's countdown ticks, since a key would stop it.
_BOOT_QUIET_SECONDS = 5.0
# A boot's progress bars and percentages end as a shell's prompt does, but do not stand.
_BOOT_SETTLE_SECONDS = 1.0


class Login:
    def __init__(
        self, console: Console, keyboard: Keyboard, credentials: Keyring, prompt: Pattern
    ) -> None:
        self._console, self._keyboard = console, keyboard
        self._credentials, self._prompt = credentials, prompt
        self.since = 0
        """A prompt before this offset is of an earlier boot or lease."""
        self.booting = False

    async def connected(self) -> None:
        # A USB console comes and goes with its device's power.
        await self._console.connected(math.inf if self.booting else PATIENCE_SECONDS)

    async def reach_shell(self, name: str | None) -> None:
        clock = asyncio.get_running_loop().time
        since, answered, nudge_at = self.since, set[str](), clock() + _FIRST_NUDGE_SECONDS
        while (asked := await self._question(since)) != "shell":
            await self.connected()
            if asked:
                since = self._console.end
                await self._answer(asked, answered, name)
                nudge_at = clock() + _NUDGE_SECONDS
                continue
            patience = _BOOT_QUIET_SECONDS if self.booting else nudge_at - clock()
            if patience <= 0 or not await self._console.news(patience):
                # While a login is under way, a key could spoil it.
                await self._keyboard.press(b"" if answered else ERASE_LINE + ENTER)
                nudge_at = clock() + _NUDGE_SECONDS
        self.booting = False

    async def _answer(self, asked: str, answered: set[str], name: str | None) -> None:
        credential = self._login_credential(name)
        if asked in answered:
            raise DeviceError(
                f"{self._console} refuses the credential {credential.identifier}; "
                "check its password"
            )
        self.booting = False
        if asked == "login":
            await self._keyboard.enter(credential.username.encode())
        else:
            await self._keyboard.press((credential.password or "").encode() + ENTER)
        # A password prompt that was left by someone else says nothing about our credential.
        if asked == "login" or answered:
            answered.add(asked)

    async def _question(self, since: int) -> str | None:
        """What the console's last words ask for, once they have stood for a moment."""
        while self.booting and self._last_prompt(since) == "shell":
            before = self._last_words(since)
            await asyncio.sleep(_BOOT_SETTLE_SECONDS)
            if self._last_words(since) == before:
                return "shell"
        if self._last_prompt(since):
            await asyncio.sleep(_SETTLE_SECONDS)
        return self._last_prompt(since)

    def _last_words(self, since: int) -> bytes:
        return without_noise(self._tail(since)).rpartition(b"\n")[2]

    def _tail(self, since: int) -> bytes:
        return self._console.raw(max(since, self._console.end - LOOK_BACK))

    def _last_prompt(self, since: int) -> str | None:
        tail = self._tail(since)
        prompts = {"login": LOGIN_PROMPT, "password": _PASSWORD, "shell": self._prompt}
        return next((name for name, prompt in prompts.items() if find(prompt, tail)), None)

    def _login_credential(self, name: str | None) -> Credential:
        """A key is of no use on a console, so by default take the first that has a password."""
        if name is None:
            with_password = (c for c in self._credentials.all() if c.password is not None)
            return next(with_password, None) or self._credentials.choose()
        return self._credentials.choose(name)
