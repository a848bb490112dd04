"""Rebooting a device, and seeing it go down and come back."""

import asyncio
import re
import time
from contextlib import suppress

from labproof.lab import Reboot
from labproof.tasks import cancel, first
from labproof_landscape.capabilities import CommandRunner
from labproof_landscape.device import LandscapeDevice
from labproof_landscape.errors import DeviceError, DeviceTimeoutError, LinkLostError, UntrustedError
from labproof_landscape.results import Result

# A container shares its host's boot id, so the start time of the first process counts too.
_READ_BOOT = "cat /proc/sys/kernel/random/boot_id; cat /proc/1/stat"
_BOOT_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_INIT_STARTED = re.compile(r"(?m)^1 \(.*\)(?: \S+){19} (\d+) ")
_READ_SECONDS = 5
_RETRY_SECONDS = 0.25
_KILLED = 128


class DeviceReboot:
    """Writes what it sees to `result` as it goes, one line for each event."""

    def __init__(self, device: LandscapeDevice, action: Reboot, result: Result) -> None:
        self._device, self._action, self._result = device, action, result
        self._until = action.until or ("ssh" if "ssh" in device.extensions else "console")
        self._by_power = action.command is None
        self._is_typed = not self._by_power and (
            action.shell == "uboot" or device.extension_for("commands") == "serial"
        )
        # The action's own deadline comes first, and says how far the reboot got.
        self._timeout = action.timeout + _READ_SECONDS
        self._began = time.monotonic()
        self._lacking = "did not answer before the reboot, which was not ordered"

    async def run(self) -> None:
        self._device.extension("ssh" if self._until == "ssh" else "serial")
        try:
            async with asyncio.timeout(self._action.timeout):
                await (self._over_ssh() if self._until == "ssh" else self._on_console())
        except TimeoutError:
            raise DeviceTimeoutError(
                f"after {self._action.timeout:g} s, {self._device.name} {self._lacking}"
            ) from None

    async def _over_ssh(self) -> None:
        ssh, credential = self._device.ssh, self._action.credential
        if not (self._by_power or self._is_typed):
            await ssh.wait_until_reachable(timeout=self._timeout, credential=credential)
        before = None if self._is_typed else await self._boot_of(ssh)
        self._lacking = "was not seen to go down"
        order = asyncio.create_task(self._order())
        try:
            await first(self._ssh_gone(), self._boot_gone(before), _failure_of(order))
            if self._by_power or self._is_typed:
                await order
            # With its link cut first, stopping the command cannot kill the shutdown.
            await ssh.powering(False)
        finally:
            await cancel([order])
        while True:
            await ssh.wait_until_reachable(timeout=self._timeout, credential=credential)
            if await self._has_booted(ssh, before):
                return self._saw("came back: SSH takes a login")
            await asyncio.sleep(_RETRY_SECONDS)

    async def _ssh_gone(self) -> None:
        while True:
            try:
                await self._device.ssh.wait_until_down(
                    timeout=self._timeout, credential=self._action.credential
                )
                return self._saw("went down: SSH stopped answering")
            except UntrustedError:
                raise
            except DeviceError:  # A system that is shutting down refuses logins.
                await asyncio.sleep(_RETRY_SECONDS)

    async def _boot_gone(self, before: str | None) -> None:
        """A virtual machine can be back between two tries to log in."""
        while not before or await self._boot_of(self._device.ssh) in (None, before):
            await asyncio.sleep(_RETRY_SECONDS * 2)
        self._saw("went down: its boot has ended")

    async def _on_console(self) -> None:
        device, action, serial = self._device, self._action, self._device.serial
        before = None
        if self._until == "console" and not (self._by_power or action.shell == "uboot"):
            runner = device.capability("commands")
            if runner is serial:
                await serial.login(credential=action.credential, timeout=self._timeout)
            before = await self._boot_of(runner)
        order = asyncio.create_task(self._order())
        try:
            if self._is_typed:  # What is echoed and printed until then is no banner.
                await order
            self._lacking = "was not seen to go down: its console printed no boot banner"
            # Watched while the order is under way: a countdown may be shorter than a slow outlet.
            await first(self._console_returns(), _failure_of(order))
            if self._by_power:
                await order
            if "ssh" in device.extensions:
                await device.ssh.powering(False)
                await device.ssh.powering(True)
        finally:
            await cancel([order])
        if await self._has_booted(serial, before):
            return self._saw(
                f"came back: {'U-Boot' if self._until == 'uboot' else 'a shell'} is up"
            )
        raise DeviceError(f"{device.name} {self._lacking}")

    async def _console_returns(self) -> None:
        serial = self._device.serial
        await serial.wait_for_boot(power_on_after=self._began if self._by_power else None)
        self._saw("went down: the console shows a new boot")
        if self._until == "uboot":
            await serial.stop_autoboot(timeout=self._timeout)
            return
        await serial.login(credential=self._action.credential, timeout=self._timeout)
        # A boot that fails ends at the boot loader's prompt, which looks like a shell's.
        if not serial.cli and (await serial.run_cmd("true", timeout=self._timeout)).exit_code:
            raise DeviceError(f"{self._device.name} stopped at a prompt that is no Unix shell's")

    async def _order(self) -> None:
        device, action = self._device, self._action
        if action.command is None:
            await device.capability("power").cycle(timeout=self._timeout)
        elif self._is_typed:
            await device.serial.enter(
                action.command,
                uboot=action.shell == "uboot",
                credential=action.credential,
                timeout=self._timeout,
            )
        else:
            await self._run_command(action.command)

    async def _run_command(self, command: str) -> None:
        device, action = self._device, self._action
        with suppress(LinkLostError):
            done = await device.capability("commands").run_cmd(
                command, timeout=self._timeout, credential=action.credential
            )
            # A shutdown may kill the very command that began it.
            if done.exit_code and done.exit_code < _KILLED:
                said = " ".join((done.stderr or done.stdout)[:200].decode(errors="replace").split())
                raise DeviceError(f"{command!r} exited {done.exit_code} on {device.name}: {said}")

    async def _has_booted(self, runner: CommandRunner, before: str | None) -> bool:
        """Where the device tells one boot from another, an outage alone is no reboot."""
        if before is None:
            return True
        if (after := await self._boot_of(runner)) in (None, before):
            self._lacking = "answers again, but " + (
                "has not booted: its boot id is the same" if after else "does not tell its boot id"
            )
            return False
        self._saw("booted: the boot id changed")
        return True

    async def _boot_of(self, runner: CommandRunner) -> str | None:
        try:
            read = await runner.run_cmd(
                _READ_BOOT, timeout=_READ_SECONDS, credential=self._action.credential
            )
        except DeviceError:
            return None
        boot_id = _BOOT_ID.search(read.text)
        return boot_id and f"{boot_id[0]} {_INIT_STARTED.findall(read.text)}"

    def _saw(self, event: str) -> None:
        self._lacking = "went down, but did not come back"
        self._result.out.add(f"{time.monotonic() - self._began:.1f} s: {event}\n".encode())


async def _failure_of(order: asyncio.Task[None]) -> None:
    """Raises what the order raises. That it was taken proves nothing, so then this waits on."""
    await asyncio.shield(order)
    await asyncio.Event().wait()
