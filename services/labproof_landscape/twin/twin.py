"""A running twin, as its owner drives it."""

import asyncio
import os
import socket
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import ExitStack, asynccontextmanager, closing, suppress
from functools import cached_property
from typing import NamedTuple, TypeVar

import msgspec

from labproof.errors import InputError
from labproof.twins import Flow, FlowResult, TwinReport
from labproof_landscape.twin import limits, protocol
from labproof_landscape.twin.blueprint import STAND_IN, Blueprint
from labproof_landscape.twin.flows import Aim, Flows, find_name
from labproof_landscape.twin.launcher import Launcher
from labproof_landscape.twin.machine import TwinError
from labproof_landscape.twin.protocol import Convergence, Request

T = TypeVar("T")
Connect = Callable[[], socket.socket]
Sink = Callable[[bytes], object]

_LARGEST_PIPE_BYTES = 1024 * 1024


class UnconvergedError(TwinError):
    exit_code = 3


class Ending(NamedTuple):
    exit_code: int
    left_open: bool
    """A job that the command left behind may print more."""


class Twin:
    def __init__(self, connect: Connect, blueprint: Blueprint, report: TwinReport) -> None:
        self._connect, self.blueprint, self.report = connect, blueprint, report

    async def build(self) -> None:
        build = protocol.Build(self.blueprint, self.report.model_dump_json())
        try:
            async with asyncio.timeout(limits.BUILD_SECONDS):
                await ask(self._connect, build, type(None))
        except TimeoutError:
            raise TwinError(f"the twin was not built in {limits.BUILD_SECONDS} s") from None

    async def converge(self, timeout: float = limits.CONVERGENCE_SECONDS) -> Convergence:
        return await ask(self._connect, protocol.Converge(timeout), Convergence)

    async def settle(self, timeout: float = limits.CONVERGENCE_SECONDS) -> None:
        """Raises `UnconvergedError`, with what the daemons say, unless routing converges."""
        if (result := await self.converge(timeout)).problems:
            states = (f"\n\n{name}\n{text}".rstrip() for name, text in result.daemons.items())
            raise UnconvergedError(not_converged(result, timeout) + "".join(states))

    async def state(self) -> protocol.State:
        return await ask(self._connect, protocol.Status(), protocol.State)

    async def probe(self, flows: Sequence[Flow]) -> list[FlowResult]:
        """A flow that the twin has no hosts for is not probed, and its result says why."""
        aims: dict[int, Aim] = {}
        results: dict[int, FlowResult] = {}
        for number, flow in enumerate(flows):
            try:
                aims[number] = self._flows.aim(flow)
            except InputError as error:
                results[number] = FlowResult(flow=flow, delivered=None, reason=str(error))
        request = protocol.SendProbes(
            [probe for aim in aims.values() for probe in aim.probes],
            sorted({each for aim in aims.values() for each in aim.borrowed}),
        )
        found = iter(await ask(self._connect, request, list[list[protocol.Path]]))
        for number, aim in aims.items():
            paths = [next(found) for _ in aim.probes]
            results[number] = self._flows.result(flows[number], aim, paths)
        return [results[number] for number in range(len(flows))]

    async def power(self, device: str, *, on: bool) -> None:
        """Routing has yet to converge when this returns, as after `cable`."""
        name = find_name(device, self.report.devices, "device")
        await ask(self._connect, protocol.Switch("power", name, on), type(None))

    async def cable(self, name: str, *, connected: bool) -> None:
        """`name` is a cable's or a tunnel's, or `device:interface` at one of its ends."""
        cables = self.blueprint.cables
        if ":" in name:
            by_port = {port: cable for cable, ports in cables.items() for port in ports}
            name = by_port[find_name(name, list(by_port), "cable at")]
        name = find_name(name, list(cables), "cable or tunnel")
        await ask(self._connect, protocol.Switch("cable", name, connected), type(None))

    async def execute(
        self, device: str, argv: Sequence[str], stdin: bytes | int, stdout: Sink, stderr: Sink
    ) -> Ending:
        """`device` may be `DEVICE@VRF`. `stdin` is the input, or a pipe's reading end."""
        built = [n for n, stack in self.blueprint.stacks.items() if stack.kind != STAND_IN]
        if device in self.blueprint.absent:
            raise InputError(f"{device} is not in the part of the network that the twin has")
        request = protocol.Execute(find_name(device, built, "device"), list(argv))
        with ExitStack() as stack:
            if isinstance(stdin, bytes):
                given = stack.enter_context(os.fdopen(os.memfd_create("stdin"), "w+b"))
                given.write(stdin)
                given.seek(0)
                stdin = given.fileno()
            pipes = [stack.enter_context(closing(_Pipe(sink))) for sink in (stdout, stderr)]
            code = await ask(self._connect, request, int, [stdin, *(p.writing for p in pipes)])
        return Ending(code, any(pipe.is_left_open for pipe in pipes))

    @cached_property
    def _flows(self) -> Flows:
        return Flows(self.blueprint)


@asynccontextmanager
async def start_twin(blueprint: Blueprint, report: TwinReport) -> AsyncIterator[Twin]:
    """A twin that lasts for the block. Its routing has yet to converge."""
    launcher = Launcher()
    try:
        twin = Twin(launcher.connect, blueprint, report)
        await twin.build()
        yield twin
    finally:
        await launcher.stop()


def not_converged(result: Convergence, timeout: float) -> str:
    return f"the twin's routing did not converge in {timeout:g} s: {'; '.join(result.problems[:5])}"


async def ask(connect: Connect, request: Request, kind: type[T], streams: Sequence[int] = ()) -> T:
    try:
        with connect() as connection:
            protocol.send_descriptors(connection, streams)
            limit = protocol.MAX_MESSAGE_BYTES
            reader, writer = await asyncio.open_unix_connection(sock=connection.dup(), limit=limit)
        try:
            await protocol.send(writer, request)
            answer = msgspec.json.decode(await reader.readuntil(), type=protocol.Answer)
        finally:
            writer.close()
    except (OSError, EOFError) as error:
        if isinstance(error, TimeoutError):
            raise
        raise TwinError("the twin has stopped") from None
    if answer.error is not None:
        raise TwinError(answer.error)
    return msgspec.convert(answer.value, kind)


class _Pipe:
    def __init__(self, sink: Sink) -> None:
        self._sink, (self._reading, self.writing) = sink, os.pipe()
        self.is_left_open = True
        os.set_blocking(self._reading, False)
        os.fchmod(self.writing, 0o666)  # So that /dev/stdout opens in a twin that root started.
        asyncio.get_running_loop().add_reader(self._reading, self._pump)

    def close(self) -> None:
        asyncio.get_running_loop().remove_reader(self._reading)
        os.close(self.writing)
        self._pump()
        self._pump()
        os.close(self._reading)

    def _pump(self) -> None:
        with suppress(BlockingIOError):
            data = os.read(self._reading, _LARGEST_PIPE_BYTES)
            self.is_left_open = bool(data)
            self._sink(data)
