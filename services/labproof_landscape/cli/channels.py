"""Which kind of SSH channel takes a switch's commands."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from labproof.platforms.command_lines import CommandLine, StatusProbe
from labproof_landscape.capabilities import CommandRunner
from labproof_landscape.cli.driver import REJECTED, CliDriver
from labproof_landscape.errors import (
    DeviceError,
    NoCommandLineError,
    UnixShellError,
    UnreachableError,
    UntrustedError,
)
from labproof_landscape.results import Result
from labproof_landscape.ssh.extension import SshExtension

Channel = Literal["terminal", "exec", "unix"]
"""`exec` reaches the command line, and `unix` is an exec channel that reaches a Unix shell."""

_NOT_FOUND = 127


@dataclass
class SshChannels(CommandRunner):
    """Each credential has its own channel, since each user has their own login shell."""

    ssh: SshExtension
    command_line: CommandLine
    terminal: CliDriver | None
    probe: StatusProbe | None
    """With one, exec channels come first."""
    _channels: dict[str | None, Channel] = field(default_factory=dict)

    async def run_cmd(
        self,
        command: str | Sequence[str],
        *,
        timeout: float = 60,
        stdin: bytes = b"",
        credential: str | None = None,
        into: Result | None = None,
    ) -> Result:
        channel = await self._channel(credential, timeout)
        if self.terminal and channel == "terminal" and not stdin:
            try:
                return await self.terminal.run_cmd(
                    command, timeout=timeout, credential=credential, into=into
                )
            except NoCommandLineError as error:
                channel = "unix" if isinstance(error, UnixShellError) else "exec"
                self._channels[credential] = channel
        result = await self.ssh.run_on_exec_channel(
            command, timeout=timeout, stdin=stdin, credential=credential, into=into
        )
        if channel != "unix" and (result.exit_code or self.command_line.rejects(result.text)):
            result.exit_code, result.from_console = result.exit_code or REJECTED, True
        return result

    async def _channel(self, credential: str | None, timeout: float) -> Channel:
        if self.probe and credential not in self._channels:
            try:
                self._channels[credential] = await self._try(self.probe, credential, timeout)
            except (UnreachableError, UntrustedError):
                raise
            except DeviceError:  # It may pass, so the next command asks again.
                pass
        return self._channels.get(credential, "terminal" if self.terminal else "exec")

    async def _try(self, probe: StatusProbe, credential: str | None, timeout: float) -> Channel:
        """A server with a forced command takes an exec channel, runs nothing, and exits 0."""
        result = await self.ssh.run_on_exec_channel(
            probe.command, timeout=timeout, credential=credential
        )
        if result.exit_code == _NOT_FOUND:
            return "unix"
        ran = result.exit_code == 0 and re.search(probe.answer, result.text, re.MULTILINE)
        return "exec" if ran or not self.terminal else "terminal"
