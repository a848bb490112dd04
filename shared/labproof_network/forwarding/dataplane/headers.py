"""One packet's header, what a rule asks of a header, and how a header looks along its way."""

from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address
from typing import NamedTuple, Self

from labproof_network.inventory import Prefix
from labproof_network.inventory.schema.access_lists import PROTOCOL_NUMBERS
from labproof_network.inventory.schema.addresses import IPAddress

from .packets import DST, DST_PORT, PROTOCOL, SRC, SRC_PORT, PacketSet, PacketSpace
from .ranges import Ranges, merged, overlaps, points

# ICMPv6 is `icmp` too. A ping has its type where the destination port goes, and the type of its
# reply where the source port goes, so that swapping the ports makes the reply.
PROTOCOLS = {n: PROTOCOL_NUMBERS[n] for n in ("icmp", "tcp", "udp", "gre", "esp", "ah", "sctp")}
ICMP, TCP, UDP = PROTOCOLS["icmp"], PROTOCOLS["tcp"], PROTOCOLS["udp"]
ECHO, ECHO_REPLY = 8, 0

WITH_PORTS = points((TCP, UDP, PROTOCOLS["sctp"]))
NEEDS_REPLY = points((ICMP, TCP))
EVERY_PORT: Ranges = ((1, 65535),)
CLIENT_PORTS: Ranges = ((32768, 60999),)
"""Those that Linux gives a client."""
CLIENT_PORT = 49152

_NAMES = {number: name for name, number in PROTOCOLS.items()}


def ip_of(family: int, value: int) -> IPAddress:
    return IPv4Address(value) if family == 4 else IPv6Address(value)


def span(prefix: Prefix | None) -> Ranges | None:
    return ((prefix.first, prefix.last),) if prefix else None


def port_ranges(spans: Iterable[str]) -> Ranges | None:
    ends = (each.split("-") for each in spans)
    return merged((int(each[0]), int(each[-1])) for each in ends) or None


def protocol_ranges(protocol: str | int | None) -> Ranges | None:
    if protocol is None:
        return None
    number = PROTOCOL_NUMBERS[protocol] if isinstance(protocol, str) else protocol
    return points([ICMP if protocol == "icmpv6" else number])


class Packet(NamedTuple):
    """The first packet of a flow. `protocol` is a key of `PROTOCOLS`; ICMP is a ping."""

    source: IPAddress
    destination: IPAddress
    protocol: str = "icmp"
    port: int | None = None
    source_port: int | None = None

    @classmethod
    def of(cls, family: int, header: list[int]) -> Self:
        has_ports = overlaps(WITH_PORTS, header[PROTOCOL], header[PROTOCOL])
        ports = (header[DST_PORT], header[SRC_PORT]) if has_ports else (None, None)
        ips = ip_of(family, header[SRC]), ip_of(family, header[DST])
        return cls(*ips, _NAMES[header[PROTOCOL]], *ports)

    @property
    def header(self) -> list[int]:
        ports = [self.port, self.source_port or CLIENT_PORT] if self.port else [0, 0]
        ports = [ECHO, ECHO_REPLY] if self.protocol == "icmp" else ports
        return [int(self.destination), int(self.source), PROTOCOLS[self.protocol], *ports]

    def as_set(self, space: PacketSpace) -> PacketSet:
        return space.box([points([value]) for value in self.header])


class Match(NamedTuple):
    """The headers that a rule selects. None takes any value."""

    dst: Ranges | None = None
    src: Ranges | None = None
    protocol: Ranges | None = None
    dst_port: Ranges | None = None
    src_port: Ranges | None = None


ANY = Match()
NO_MATCH = Match(protocol=())

_AS_SENT = (DST, SRC, PROTOCOL, DST_PORT, SRC_PORT)
_SWAPPED = (SRC, DST, PROTOCOL, SRC_PORT, DST_PORT)


class View(NamedTuple):
    """How a flow's packet looks on the wire at some point.

    Sets always hold flows as their source sent them. A view says whether the packet is the reply,
    and which fields a translation has fixed. Its first five fields are those of a header.
    """

    dst: int | None = None
    src: int | None = None
    protocol: None = None
    dst_port: int | None = None
    src_port: int | None = None
    is_reply: bool = False

    @property
    def reversed(self) -> "View":
        return View(self.src, self.dst, None, self.src_port, self.dst_port, not self.is_reply)

    @property
    def fields(self) -> tuple[int, ...]:
        """For each field on the wire, the field of the flow that it carries unless it is fixed."""
        return _SWAPPED if self.is_reply else _AS_SENT

    def select(self, space: PacketSpace, match: Match) -> PacketSet:
        """The flows whose packet, seen this way, is one that `match` selects."""
        box: list[Ranges | None] = [None] * len(match)
        for ranges, fixed, field in zip(match, self, self.fields, strict=False):
            if fixed is None:
                box[field] = ranges
            elif ranges is not None and not overlaps(ranges, fixed, fixed):
                return space.nothing
        return space.box(box)

    def bound_for(self, packets: PacketSet, ranges: Ranges) -> PacketSet:
        """Those of the flows whose packet is addressed to one of `ranges`."""
        if self.dst is None:
            return packets.where(SRC if self.is_reply else DST, ranges)
        return packets if overlaps(ranges, self.dst, self.dst) else packets.space.nothing

    def values(self, packets: PacketSet, field: int) -> Ranges:
        fixed = self[field]
        return packets.values(self.fields[field]) if fixed is None else ((fixed, fixed),)

    def show(self, packet: Packet) -> Packet:
        header = packet.header
        pairs = zip(self, self.fields, strict=False)
        seen = [header[field] if fixed is None else fixed for fixed, field in pairs]
        return Packet.of(packet.source.version, seen)


REQUEST = View()
REPLY = REQUEST.reversed


def every_flow(space: PacketSpace) -> PacketSet:
    """All that a pair of addresses can exchange."""
    bare = points(PROTOCOLS[name] for name in ("gre", "esp", "ah"))
    kinds = (
        Match(None, None, WITH_PORTS, EVERY_PORT, EVERY_PORT),
        Match(None, None, points([ICMP]), points([ECHO]), points([ECHO_REPLY])),
        Match(None, None, bare, points([0]), points([0])),
    )
    return space.union(map(space.box, kinds))


def client_flows(space: PacketSpace, protocol: str | None, port: int | None = None) -> PacketSet:
    """What an ordinary client sends: pings, and TCP or UDP from a port that Linux would give it."""
    if protocol is None:
        return space.union(client_flows(space, each) for each in ("icmp", "tcp", "udp"))
    if protocol == "icmp":
        return every_flow(space).where(PROTOCOL, points([ICMP]))
    ports = points([port]) if port else EVERY_PORT
    return space.box(Match(None, None, protocol_ranges(protocol), ports, CLIENT_PORTS))


def from_clients(flows: PacketSet) -> PacketSet:
    """Those that have no source port, or one that Linux would give a client."""
    ported = flows.where(PROTOCOL, WITH_PORTS)
    return (flows - ported) | ported.where(SRC_PORT, CLIENT_PORTS)
