"""A twin as a Landscape: each device runs commands, moves files, has power and takes probes."""

import asyncio
import json
import shlex
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Annotated, Any, Literal

from pydantic import Field

from labproof.errors import InputError
from labproof.formats.yaml import load_document
from labproof.lab.models import PowerState
from labproof.platforms import LINUX
from labproof.twins import MAX_FLOWS, Flow, FlowResult
from labproof_landscape.actions import action
from labproof_landscape.capabilities import CommandRunner, FileTransfer, PowerSwitch
from labproof_landscape.declaration.entries import Entry
from labproof_landscape.device import LandscapeDevice
from labproof_landscape.errors import DeviceError, DeviceTimeoutError, MissingFileError
from labproof_landscape.extension import Extension
from labproof_landscape.landscape import Landscape
from labproof_landscape.results import Result
from labproof_landscape.twin.machine import has_program
from labproof_landscape.twin.twin import Twin

_NO_FILE = 44
_GET = f'test -e "$1" || exit {_NO_FILE}; exec cat -- "$1"'
_PUT = 'cat > "$1" && if [ "$2" ]; then chmod "$2" -- "$1"; fi'
_CONVERGENCE_SHARE = 0.8
"""Of an action's time. The rest is for asking the daemons why they did not converge."""


def landscape_of(twin: Twin) -> Landscape:
    stacks = [twin.blueprint.stacks[name] for name in twin.report.devices]
    declared = [
        {"deviceType": "twin", "platform": LINUX.name, "role": s.role or s.kind, "group": s.group}
        for s in stacks
    ]
    document, site = load_document(json.dumps(declared), "the twin"), Landscape.empty().site
    devices = []
    for stack, entry in zip(stacks, Entry(document, (), document.data).members(), strict=True):
        device = LandscapeDevice(stack.name, entry, site, {})
        device.address = "twin"
        device.attach_extension("twin", TwinExtension(twin, device))
        device.attach_extension("power", TwinPower(twin, device))
        devices.append(device)
    return Landscape(devices, site)


@asynccontextmanager
async def _within(timeout: float, what: str) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(timeout):
            yield
    except TimeoutError:
        raise DeviceTimeoutError(f"{what} timed out after {timeout:g} s") from None


class TwinExtension(Extension, CommandRunner, FileTransfer):
    """`device.twin`."""

    def __init__(self, twin: Twin, device: LandscapeDevice) -> None:
        self._twin, self._name, self._masker = twin, device.name, device.site.masker

    async def check(self) -> None:
        if self._name in (await self._twin.state()).powered_off:
            raise DeviceError(f"{self._name} is powered off")

    async def run_cmd(
        self,
        command: str | Sequence[str],
        *,
        timeout: float = 60,
        stdin: bytes = b"",
        credential: str | None = None,
        into: Result | None = None,
    ) -> Result:
        if credential:
            raise InputError(f"{self._name} is in a twin, where commands need no credential")
        return await self._run(self._name, command, timeout, stdin, into)

    async def put(
        self,
        path: str,
        data: bytes,
        *,
        mode: int | None = None,
        timeout: float = 60,
        credential: str | None = None,
    ) -> None:
        command = ["sh", "-c", _PUT, "sh", path, "" if mode is None else f"{mode:o}"]
        done = await self.run_cmd(command, timeout=timeout, stdin=data, credential=credential)
        self._check_transfer(done, path)

    async def get(
        self,
        path: str,
        *,
        timeout: float = 60,
        credential: str | None = None,
        into: Result | None = None,
    ) -> bytes:
        command = ["sh", "-c", _GET, "sh", path]
        done = await self.run_cmd(command, timeout=timeout, credential=credential, into=into)
        self._check_transfer(done, path)
        return done.stdout

    @action
    async def run_in(
        self, instance: str, command: str, *, timeout: float = 60, into: Result | None = None
    ) -> Result:
        """Run a command in one of the device's VRFs, or in `netns:NAME`."""
        return await self._run(f"{self._name}@{instance}", command, timeout, b"", into)

    @action
    async def probe(
        self,
        to: str,
        protocol: Literal["icmp", "tcp", "udp"] | None = None,
        port: int | None = None,
        one_way: bool | None = None,
        size: int = 0,
    ) -> FlowResult:
        """One flow from this device. It is an error if the flow cannot be probed."""
        fields = {"port": port, "one_way": one_way, "size": size}
        flow = Flow.parse(self._name, to, protocol, **fields)
        [result] = await self._twin.probe([flow])
        if result.delivered is None:
            raise InputError(result.reason)
        return result

    @action
    async def probe_all(
        self, flows: Annotated[list[Flow], Field(min_length=1, max_length=MAX_FLOWS)]
    ) -> dict[str, Any]:
        """Flows between any hosts of the twin."""
        results = await self._twin.probe(flows)
        answers = [result.delivered for result in results]
        counts = {"delivered": True, "lost": False, "not_probed": None}
        return {**{key: answers.count(value) for key, value in counts.items()}, "results": results}

    @action
    async def cut(self, cable: str, converge: bool = True, *, timeout: float = 60) -> None:
        """`cable` is an interface of this device, or a cable's or tunnel's name."""
        await self._connect(cable, False, timeout if converge else None)

    @action
    async def restore(self, cable: str, converge: bool = True, *, timeout: float = 60) -> None:
        await self._connect(cable, True, timeout if converge else None)

    @action
    async def converge(self, *, timeout: float = 60) -> None:
        """Wait for routing, as after a command that changed it."""
        await self._twin.settle(timeout * _CONVERGENCE_SHARE)

    async def _connect(self, cable: str, connected: bool, timeout: float | None) -> None:
        port = f"{self._name}:{cable}"
        is_own = any(port in ends for ends in self._twin.blueprint.cables.values())
        await self._twin.cable(port if is_own else cable, connected=connected)
        if timeout:
            await self.converge(timeout=timeout)

    async def _run(
        self,
        stack: str,
        command: str | Sequence[str],
        timeout: float,
        stdin: bytes,
        into: Result | None,
    ) -> Result:
        result = into or Result(self._masker)
        text = command if isinstance(command, str) else shlex.join(command)
        argv = ["bash" if has_program("bash") else "sh", "-c", text]
        async with _within(timeout, f"the command on {self._name}"):
            ending = await self._twin.execute(stack, argv, stdin, result.out.add, result.err.add)
        result.exit_code, result.left_open = ending
        return result

    def _check_transfer(self, done: Result, path: str) -> None:
        if done.exit_code == _NO_FILE:
            raise MissingFileError(f"{self._name} has no file {path}")
        if done.exit_code:
            raise DeviceError(f"{self._name}: {done.stderr.decode(errors='replace').strip()}")


class TwinPower(Extension, PowerSwitch):
    """Off ends the device's processes, loses its files and drops its links."""

    def __init__(self, twin: Twin, device: LandscapeDevice) -> None:
        self._twin, self._device = twin, device

    async def on(self, *, timeout: float = 60) -> None:
        await self._switch([True], timeout)

    async def off(self, *, timeout: float = 60) -> None:
        await self._switch([False], timeout)

    async def cycle(self, *, timeout: float = 60) -> None:
        await self._switch([False, True], timeout)

    async def status(self, *, timeout: float = 10) -> PowerState:
        return "off" if self._device.name in (await self._twin.state()).powered_off else "on"

    read = status

    async def _switch(self, states: Sequence[bool], timeout: float) -> None:
        async with _within(timeout, f"switching {self._device.name}"):
            for on in states:
                await self._device.powering(on)
                await self._twin.power(self._device.name, on=on)
            await self._twin.settle(timeout * _CONVERGENCE_SHARE)
