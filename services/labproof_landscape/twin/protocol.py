"""What a supervisor is asked. Each request has a connection of its own; closing it cancels."""

import asyncio
import socket
from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct, json

from labproof_landscape.twin.blueprint import Blueprint

MAX_MESSAGE_BYTES = 256 * 1024 * 1024
ICMP, TCP, UDP, GRE, ESP = 1, 6, 17, 47, 50


class Build(Struct, tag=True):
    blueprint: Blueprint
    report: str
    """Kept for whoever attaches later."""


class Describe(Struct, tag=True):
    """Answered with the `Build`."""


class Status(Struct, tag=True):
    """Answered with a `State`."""


class Converge(Struct, tag=True):
    """Answered with a `Convergence`."""

    timeout: float


class Switch(Struct, tag=True):
    kind: Literal["power", "cable"]
    name: str
    on: bool


class Execute(Struct, tag=True):
    """Comes with three descriptors for the command's streams. Answered with its exit code."""

    stack: str
    argv: list[str]


class Probe(Struct):
    stack: str
    source: str | None
    destination: str
    protocol: int
    port: int = 0
    source_port: int | None = None
    size: int = 0
    needs_reply: bool = True


class SendProbes(Struct, tag=True):
    """Answered with the paths of each probe."""

    probes: list[Probe]
    borrowed: list[tuple[str, str]] = []
    """Stand-ins, and the addresses that they hold meanwhile."""


class Stop(Struct, tag=True):
    pass


Request = Build | Describe | Status | Converge | Switch | Execute | SendProbes | Stop


class State(Struct):
    powered_off: list[str]
    cut: list[str]
    tunnel_ends_down: list[str]
    seconds_left: int


class Convergence(Struct):
    problems: list[str]
    """Empty if routing has converged."""
    daemons: dict[str, str] = {}
    """What the daemons of the stacks with a problem say."""


class Hop(Struct, frozen=True):
    stack: str
    ingress: str | None = None
    egress: str | None = None


class Path(Struct, frozen=True):
    hops: tuple[Hop, ...]
    reply_hops: tuple[Hop, ...]
    arrived: bool
    works: bool
    reason: str
    listening: bool | None = None


class Answer(Struct):
    value: Any = None
    error: str | None = None


async def ready(descriptor: int) -> None:
    """Wait until it can be read."""
    loop, event = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(descriptor, event.set)
    try:
        await event.wait()
    finally:
        loop.remove_reader(descriptor)


def send_descriptors(connection: socket.socket, descriptors: Sequence[int]) -> None:
    socket.send_fds(connection, [b"."], descriptors)


async def receive_descriptors(connection: socket.socket) -> list[int] | None:
    """None once the other side has gone."""
    await ready(connection.fileno())
    data, descriptors, _, _ = socket.recv_fds(connection, 1, 3)
    return descriptors if data else None


async def send(writer: asyncio.StreamWriter, message: Struct) -> None:
    writer.write(json.encode(message) + b"\n")
    await writer.drain()
