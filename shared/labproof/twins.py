"""Twins: what one is built from, what it reports and is probed with, and how to ask for one."""

import asyncio
import re
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, ValidationError, model_validator

from labproof import roles
from labproof.calls import Call
from labproof.errors import InputError, NoAnswerError, UnavailableError
from labproof.events import Envelope, Filter
from labproof.formats.models import explain
from labproof.lab.calls import ACTORS
from labproof.messages import Identifier, Message, Nothing, TwinRef
from labproof.ports import Extent, Gap, UserBus
from labproof.tasks import background
from labproof.trees import Tree

MAX_FLOWS = 5000
_HOLD = 2.0
_Port = Annotated[int, Field(ge=1, le=65535)]
_ENTRY = re.compile(r"\[[^\]]*\]")


class Flow(Message):
    """Each end is a device, `device:interface` or an address."""

    model_config = ConfigDict(extra="forbid")

    source: str
    destination: str
    protocol: Literal["icmp", "tcp", "udp"] = "icmp"
    port: _Port | None = Field(None, description="Default: the first such service there, or 80.")
    source_port: _Port | None = None
    one_way: bool | None = Field(None, description="Default: only UDP needs no reply.")
    size: int = Field(0, ge=0, le=65535, description="Of the IP packet, which is not fragmented.")

    @model_validator(mode="after")
    def _has_ports(self) -> Self:
        if self.protocol == "icmp" and (self.port or self.source_port):
            raise ValueError("a port needs a protocol of tcp or udp")
        return self

    @classmethod
    def parse(cls, source: str, destination: str, protocol: str | None, **fields: Any) -> Self:
        """From a user's words, where a port alone means TCP. Raises `InputError`."""
        protocol = protocol or ("tcp" if fields.get("port") else "icmp")
        ends = {"source": source, "destination": destination}
        try:
            return cls.model_validate({**ends, "protocol": protocol, **fields})
        except ValidationError as error:
            raise InputError(explain(error)) from None


class FlowHop(Message):
    """A device that routed the packet, or is an end of it. Switches are not listed."""

    device: str
    instance: str | None = Field(None, description="A VRF or netns, or a stand-in's address.")
    ingress: str | None = None
    egress: str | None = None


class FlowPath(Message):
    delivered: bool
    arrived: bool = Field(description="The request did, whatever became of the reply.")
    reason: str
    hops: list[FlowHop]
    reply_hops: list[FlowHop]
    listening: bool | None = Field(None, description="Whether a service accepted a TCP flow.")


class FlowResult(Message):
    flow: Flow
    delivered: bool | None = Field(description="On every path. None: it was not probed.")
    reason: str
    address: str | None = Field(None, description="Where it was sent.")
    paths: list[FlowPath] = Field(default_factory=list, description="Those that fail come first.")


class Note(Message):
    """Something of these elements that the twin does not have as it is declared."""

    kind: Literal["replaced", "left-out"]
    elements: list[str]
    field: str = Field(description="A path such as spec.routing_policy, or empty for all of it.")
    reason: str


class TwinReport(Message):
    devices: list[str] = Field(description="Those that are built, by qualified name.")
    routers: int
    links: list[str] = Field(description="The cables and tunnels that are built.")
    fields: list[str] = Field(description="The paths that a twin builds, without their `[...]`.")
    notes: list[Note]
    is_partial: bool = Field(description="Routers are left out, so some paths may be missing.")

    def covers(self, element: str, field: str) -> bool:
        """Whether an edit of this field, as a gate names it, would show in this twin."""
        if element not in self._built:
            return False
        if any(_is_under(field, prefix) for prefix in self._left_out.get(element, ())):
            return False
        shape = _ENTRY.sub("", field)
        return shape in self.fields or any(
            _is_under(shape, built.removesuffix(".*")) for built in self.fields if "*" in built
        )

    @cached_property
    def _built(self) -> set[str]:
        return {*self.devices, *self.links}

    @cached_property
    def _left_out(self) -> dict[str, list[str]]:
        fields: dict[str, list[str]] = {}
        for note in self.notes:
            for element in note.elements if note.kind == "left-out" else ():
                fields.setdefault(element, []).append(note.field)
        return fields


def _is_under(field: str, prefix: str) -> bool:
    return prefix in ("", field) or field.startswith((f"{prefix}.", f"{prefix}["))


class TwinRequest(Message):
    """Asking again under the same name gives the same twin."""

    name: Identifier
    inventory: Tree
    base: Tree | None = Field(None, description="What `inventory` is a change of, if it is one.")
    focus: list[str] = Field(
        default_factory=list,
        description="Qualified names. Of a large network, only the part around them is built.",
    )
    addresses: list[str] = Field(
        default_factory=list, max_length=1000, description="Unlisted machines to probe from or to."
    )
    timeout: float = Field(120, ge=0, le=3600, description="Seconds for routing to converge.")
    ttl: float = Field(60, ge=1, le=3600, description="Seconds it outlives the last call about it.")


class TwinInfo(Message):
    ref: TwinRef
    state: Literal["building", "ready", "unconverged", "failed"]
    problem: str = ""
    daemons: dict[str, str] = Field(
        default_factory=dict, description="What the daemons of an unconverged twin say, by router."
    )
    report: TwinReport | None = None


class TwinQuestion(Message):
    name: Identifier
    hold: float = Field(0, ge=0, le=30, description="Seconds to wait while it is being built.")


class LabCall(Message):
    """One of the lab's calls, for the lab that a twin is."""

    name: Identifier
    call: str = Field(pattern=r"^lab\.[\w.-]+$", max_length=256)
    question: str
    timeout: float = Field(gt=0, le=3600)


class LabAnswer(Message):
    answer: str


_OWNERS = frozenset((roles.OPERATOR, roles.GATE))
CREATE = Call("lab.twins.create", TwinRequest, TwinRef, _OWNERS)
STATUS = Call("lab.twins.status", TwinQuestion, TwinInfo, ACTORS)
REMOVE = Call("lab.twins.remove", TwinQuestion, Nothing, _OWNERS)
FORWARD = Call("lab.twins.forward", LabCall, LabAnswer, ACTORS)


class Twins:
    """A twin that has ended raises `NotFoundError`; one whose agent has, `NoAnswerError`."""

    def __init__(self, bus: UserBus, *, patience: float = 30) -> None:
        self._bus, self._patience = bus, patience

    async def create(self, request: TwinRequest) -> TwinRef:
        """Waits for as long as every agent is full, and returns before the twin is built."""
        while True:
            try:
                return await CREATE(self._bus, request, patience=self._patience)
            except NoAnswerError as error:
                raise NoAnswerError(
                    f"no landscape-agent takes twins ({error}); "
                    "start one with labproof serve landscape-agent --twins 4"
                ) from None
            except UnavailableError:
                await asyncio.sleep(0.5)

    async def status(self, twin: TwinRef, hold: float = 0) -> TwinInfo:
        question = TwinQuestion(name=twin.name, hold=hold)
        return await STATUS.at(twin.agent)(self._bus, question, patience=self._patience)

    async def built(self, twin: TwinRef) -> TwinInfo:
        while (info := await self.status(twin, _HOLD)).state == "building":
            pass
        return info

    async def keep(self, twin: TwinRef, pause: float = 5) -> None:
        """Keep it alive until cancelled. Raises if it is lost."""
        while True:
            await self.status(twin)
            await asyncio.sleep(pause)

    async def remove(self, twin: TwinRef) -> None:
        """Never fails: a twin that nobody asks about expires."""
        with suppress(UnavailableError):
            await REMOVE.at(twin.agent)(self._bus, TwinQuestion(name=twin.name), patience=2)

    @asynccontextmanager
    async def open(self, request: TwinRequest) -> AsyncIterator[TwinInfo]:
        twin = await self.create(request)
        try:
            async with background(self.keep(twin, request.ttl / 3)):
                yield await self.built(twin)
        finally:
            await self.remove(twin)


def bus_of(bus: UserBus, twin: TwinRef | None) -> UserBus:
    """`Lab(bus_of(bus, twin))` is the twin's lab, with device names and leases of its own."""
    return _TwinBus(bus, twin) if twin else bus


class _TwinBus:
    def __init__(self, bus: UserBus, twin: TwinRef) -> None:
        self._bus, self._twin = bus, twin

    async def request(self, name: str, question: bytes, timeout: float) -> bytes:
        twin = self._twin
        call = LabCall(name=twin.name, call=name, question=question.decode(), timeout=timeout)
        reply = await FORWARD.at(twin.agent)(self._bus, call, timeout=timeout + 1, patience=0)
        return reply.answer.encode()

    async def publish(self, *events: Envelope) -> list[int]:
        return await self._bus.publish(*events)

    async def extent(self) -> Extent:
        return await self._bus.extent()

    def follow(
        self, wanted: Filter, after: int, stream: str | None = None
    ) -> AsyncGenerator[Envelope | Gap, None]:
        return self._bus.follow(wanted, after, stream)
