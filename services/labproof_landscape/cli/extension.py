"""`device.cli`, which a device has if its platform has a command line."""

from collections.abc import Awaitable, Callable
from functools import partial

from labproof.platforms import ShellName, find_platform
from labproof_landscape.actions import action
from labproof_landscape.cli.channels import SshChannels
from labproof_landscape.cli.console import ConsoleTerminal
from labproof_landscape.cli.driver import CliDriver
from labproof_landscape.cli.terminal import Terminal
from labproof_landscape.declaration.fields import Declared, Word
from labproof_landscape.device import LandscapeDevice
from labproof_landscape.extension import Extension
from labproof_landscape.results import Result
from labproof_landscape.serial.extension import SerialExtension
from labproof_landscape.ssh.extension import SshExtension


class _Settings(Declared):
    shell: ShellName = "none"
    terminal: bool | None = None
    start_cli: Word | None = None


class CliExtension(Extension):
    """Configures the device, over SSH if it has that. No session outlasts a lease."""

    def __init__(self, drivers: list[CliDriver]) -> None:
        self._drivers = drivers

    @action
    async def configure(
        self,
        lines: str | list[str],
        *,
        timeout: float = 60,
        credential: str | None = None,
        into: Result | None = None,
    ) -> Result:
        """Push lines, up to the first that is rejected. `stdout` is the difference they made."""
        driver, text = self._drivers[0], lines if isinstance(lines, str) else "\n".join(lines)
        result = into or Result(driver.masker)
        return await driver.configure(text, timeout=timeout, credential=credential, into=result)

    async def lease_began(self) -> None:
        """One lease may follow another with no gap, or share the device with it."""
        for driver in self._drivers:
            if not driver.is_busy:
                driver.close()

    async def lease_ended(self) -> None:
        await self.close()

    async def powering(self, on: bool) -> None:
        await self.close()

    async def close(self) -> None:
        for driver in self._drivers:
            driver.close()


def attach_command_line(device: LandscapeDevice) -> None:
    """Have a switch's SSH and console type their commands at its command line."""
    known, extensions, masker = (
        find_platform(device.platform),
        device.extensions,
        device.site.masker,
    )
    if not (known and (command_line := known.command_line)):
        return
    settings = device.entry.parse(_Settings)
    if settings.shell != "none":
        return
    drivers = []

    def driver(title: str, opener: Callable[[str | None], Awaitable[Terminal]]) -> CliDriver:
        drivers.append(
            CliDriver(title, command_line, opener, device.credentials, masker, settings.start_cli)
        )
        return drivers[-1]

    if isinstance(ssh := extensions.get("ssh"), SshExtension):
        terminal = None if settings.terminal is False else driver(device.name, ssh.open_terminal)
        must_type = terminal and (settings.terminal or settings.start_cli)
        probe = None if must_type else command_line.status_probe
        ssh.cli = SshChannels(ssh, command_line, terminal, probe)
    if isinstance(serial := extensions.get("serial"), SerialExtension):
        serial.cli = driver(str(serial.console), partial(ConsoleTerminal.open, serial))
    if drivers and "cli" not in extensions:
        device.attach_extension("cli", CliExtension(drivers))
