"""One login to a command line: typing a line, and reading up to the next prompt."""

import asyncio
from dataclasses import dataclass

from labproof.platforms.command_lines import CommandLine
from labproof.ports import MAX_BLOB_BYTES
from labproof_landscape.cli.screen import Prompt, as_text, before_prompt, end_of_echo, last_prompt
from labproof_landscape.cli.terminal import Terminal
from labproof_landscape.errors import DeviceError, UnixShellError

_ENTER = b"\r"
# A bare question mark asks for help. After Ctrl-V it is a character like any other.
_LITERAL_QUESTION_MARK = b"\x16?"
_SETTLE_SECONDS = 0.3
_GREETING_SETTLE_SECONDS = 0.05
_NUDGE_SECONDS = 3


@dataclass(frozen=True)
class Reply:
    text: str
    rejected: bool
    understood: bool = True
    """False if it is neither a known error nor known to mean that the line was accepted."""


class Session:
    """Output can look like a prompt, so one with a new name counts only if Enter repeats it."""

    def __init__(self, terminal: Terminal, command_line: CommandLine, title: str) -> None:
        self.terminal, self._command_line, self._title = terminal, command_line, title
        self._seen = bytearray()
        self._hosts: set[str | None] = set()
        self.prompt = Prompt("shell", "")
        self.entered = False
        """A line has been entered, and its end has not been seen."""

    @property
    def unfinished(self) -> str:
        """What has been printed since the last line was typed."""
        return as_text(self._seen)

    async def begin(self, start_command: str | None, enable_password: str | None) -> None:
        """From the greeting to the privileged mode, with paging off."""
        await self._greeting()
        if self.prompt.wait == "shell" and start_command:
            await self.enter(start_command)
        if self.prompt.wait == "shell":
            raise UnixShellError(
                f"{self._title} starts a Unix shell; set startCli in the Landscape to the command "
                "that opens its command line, such as vtysh or cli"
            )
        await self.leave_configuration()
        if self.prompt.wait == "user":
            await self._enable(enable_password)
        for line in self._command_line.setup:
            await self.enter(line)

    async def enter(self, line: str) -> Reply:
        """Lines after the first are text that it takes with no prompt, such as a banner's."""
        first, *block = line.split("\n")
        configuring = self.prompt.wait == "configuration"
        await self._type(first, first.encode().replace(b"?", _LITERAL_QUESTION_MARK))
        if block and await self._takes_text():
            for each in block:
                await self._type(each, each.encode())
        text = await self._until_prompt(_SETTLE_SECONDS)
        self.entered = False
        rejected = self._command_line.rejects(text)
        understood = rejected or not configuring or self._command_line.accepts(first, text)
        return Reply(text, rejected, understood)

    async def leave_configuration(self) -> None:
        for line in self._command_line.leave:
            if self.prompt.wait == "configuration":
                await self.enter(line)
        if self.prompt.wait not in ("user", "privileged"):
            raise DeviceError(f"{self._title} does not leave the prompt {self.prompt.text!r}")

    async def _type(self, line: str, keys: bytes) -> None:
        """Enter is pressed only once the line has been echoed, so half a line never runs."""
        self._seen.clear()
        await self.terminal.write(keys)
        while self.prompt.wait != "password" and end_of_echo(line, self._seen) is None:
            await self._read()
        self._seen.clear()
        self.entered = True
        await self.terminal.write(_ENTER)
        while (end := self._seen.find(b"\n")) < 0:
            await self._read()
        del self._seen[: end + 1]

    async def _takes_text(self) -> bool:
        """If the prompt is back, the text would run as commands."""
        while not self.unfinished.strip():
            await self._read()
        while await self._read_within(_SETTLE_SECONDS):
            pass
        prompt = last_prompt(self._seen, self._command_line)
        if self._command_line.rejects(self.unfinished):
            return False
        if prompt and prompt.host in self._hosts:
            raise DeviceError(
                f"{self._title} shows its prompt where it should take a banner's text"
            )
        return True

    async def _greeting(self) -> None:
        self._seen.clear()
        if self.terminal.is_console or not await self._read_within(_NUDGE_SECONDS):
            await self.terminal.write(_ENTER)
        await self._until_prompt(_GREETING_SETTLE_SECONDS)

    async def _enable(self, password: str | None) -> None:
        """With no password to give, a device that wants one stays in user mode."""
        await self.enter(self._command_line.enable)
        answer = password or ""
        for _ in range(3):  # IOS asks three times, and cannot be told to stop.
            if self.prompt.wait == "password":
                await self.enter(answer)
                answer = ""
        if self.prompt.wait == "password" or (password and self.prompt.wait != "privileged"):
            raise DeviceError(f"{self._title} refuses enable; check the credential's `enable`")

    async def _until_prompt(self, settle: float) -> str:
        while True:
            prompt = last_prompt(self._seen, self._command_line)
            if prompt is None:
                await self._read()
            elif prompt.wait == "more":
                await self.terminal.write(b" ")
                await self._read_past(prompt)
            elif prompt.host in self._hosts or await self._stands(prompt, settle):
                self.prompt = prompt
                if prompt.wait in ("password", "question"):
                    return self.unfinished
                return before_prompt(self.unfinished, prompt, self._command_line)

    async def _stands(self, prompt: Prompt, settle: float) -> bool:
        if await self._read_within(settle):
            return False
        if prompt.wait in ("password", "question"):
            return True
        end = len(self._seen)
        await self.terminal.write(_ENTER)
        while not (again := last_prompt(self._seen[end:], self._command_line)):
            await self._read()
        between = before_prompt(as_text(self._seen[end:]), again, self._command_line)
        if again != prompt or between.strip():
            # It was output. The Enter brings one more prompt, which must not end the next command.
            while await self._read_within(settle):
                pass
            return False
        del self._seen[end:]
        self._hosts |= {prompt.host} - {None}
        return True

    async def _read_past(self, prompt: Prompt) -> None:
        end = len(self._seen)
        while (
            last_prompt(self._seen, self._command_line) == prompt and b"\n" not in self._seen[end:]
        ):
            await self._read()

    async def _read_within(self, seconds: float) -> bool:
        try:
            async with asyncio.timeout(seconds):
                await self._read()
        except TimeoutError:
            return False
        return True

    async def _read(self) -> None:
        self._seen += await self.terminal.read()
        if len(self._seen) > MAX_BLOB_BYTES:
            raise DeviceError(f"{self._title} printed over {MAX_BLOB_BYTES:,} bytes with no prompt")
