"""Answers requests until its input, a socket over which connections arrive, is closed."""

import asyncio
import os
import socket
import time
from collections.abc import Sequence
from contextlib import suppress

from msgspec import json

from labproof_landscape.twin import limits, protocol
from labproof_landscape.twin.machine import NeighbourTable, TwinError
from labproof_landscape.twin.protocol import Answer, Request
from labproof_landscape.twin.supervisor.network import Network
from labproof_landscape.twin.supervisor.sandbox import enter_sandbox

_DECODER = json.Decoder(Request)


class Supervisor:
    _network: Network
    _build: protocol.Build

    def __init__(self) -> None:
        self._deadline = time.monotonic() + limits.LIFETIME_SECONDS
        self._built, self._changing = asyncio.Event(), asyncio.Lock()

    async def serve(self, door: socket.socket) -> None:
        conversations = set()
        with suppress(TimeoutError, ConnectionError):
            async with asyncio.timeout(limits.LIFETIME_SECONDS):
                while descriptors := await protocol.receive_descriptors(door):
                    task = asyncio.create_task(self._converse(socket.socket(fileno=descriptors[0])))
                    conversations.add(task)
                    task.add_done_callback(conversations.discard)
        os._exit(0)

    async def _converse(self, connection: socket.socket) -> None:
        streams = await protocol.receive_descriptors(connection) or []
        limit = protocol.MAX_MESSAGE_BYTES
        reader, writer = await asyncio.open_unix_connection(sock=connection, limit=limit)
        try:
            request = _DECODER.decode(await reader.readline())
            work = asyncio.create_task(self._answer(request, streams))
            hang_up = asyncio.create_task(reader.read())
            await asyncio.wait([work, hang_up], return_when=asyncio.FIRST_COMPLETED)
            hang_up.cancel()
            # A change that stopped halfway would leave the links in a state that nobody knows.
            if isinstance(request, protocol.Execute | protocol.Converge | protocol.SendProbes):
                work.cancel()
            answer = await work
            _close(streams)
            await protocol.send(writer, answer)
        finally:
            writer.close()
            _close(streams)

    async def _answer(self, request: Request, streams: Sequence[int]) -> Answer:
        try:
            return Answer(await self._carry_out(request, streams))
        except TwinError as error:
            return Answer(error=str(error))
        except Exception as error:
            return Answer(error=f"the twin's supervisor failed: {error!r}")

    async def _carry_out(self, request: Request, streams: Sequence[int]) -> object:
        match request:
            case protocol.Stop():
                os._exit(0)
            case protocol.Build():
                await self._start(request)
                return None
        await self._built.wait()
        match request:
            case protocol.Describe():
                return self._build
            case protocol.Status():
                return self._state()
            case protocol.Execute():
                return await self._network.execute(request.stack, request.argv, streams)
        async with self._changing:
            match request:
                case protocol.Switch():
                    await self._network.switch(request)
                case protocol.Converge():
                    return await self._network.converge(request.timeout)
                case protocol.SendProbes():
                    return await self._network.probe(request)
        return None

    async def _start(self, build: protocol.Build) -> None:
        neighbours = NeighbourTable()
        self._sandbox = enter_sandbox()
        self._build, self._network = build, Network(build.blueprint, neighbours)
        await self._network.start()
        self._built.set()

    def _state(self) -> protocol.State:
        network, left = self._network, round(self._deadline - time.monotonic())
        parts = network.powered_off, network.cut, network.tunnel_ends_down
        powered_off, cut, tunnel_ends_down = map(sorted, parts)
        return protocol.State(powered_off, cut, tunnel_ends_down, left)


def _close(descriptors: list[int]) -> None:
    while descriptors:
        os.close(descriptors.pop())


if __name__ == "__main__":
    asyncio.run(Supervisor().serve(socket.socket(fileno=0)))
