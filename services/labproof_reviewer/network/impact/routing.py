"""Layer 3: who has an address in which broadcast domain, and which subnets routers join."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from labproof_network.inventory import Address, Node, Port, Prefix
from labproof_network.inventory.schema.addresses import IPAddress
from labproof_network.inventory.schema.interfaces import IPv4

from .chassis import Chassis, Relay, Tap
from .graph import Groups
from .wiring import Wiring

_HOST_KINDS = ("computer", "server", "adapter")


class Stack(NamedTuple):
    """One routing table: packets are forwarded within it and never out of it."""

    host: Node
    netns: str | None
    vrf: str | None
    family: int


class Segment:
    """A subnet in one broadcast domain. Without a prefix, the interfaces that have no address."""

    __slots__ = ("domain", "has_router", "members", "prefix")

    def __init__(self, domain: Relay, prefix: Prefix | None) -> None:
        self.domain = domain
        self.prefix = prefix
        self.members: list[Presence] = []
        self.has_router = False


Realm = Segment | Stack
"""Stands for all the segments and stacks that routing joins to it."""


class Presence:
    """One address on one interface, or an interface that takes whatever address it is given."""

    __slots__ = ("address", "family", "forwards", "host", "port", "realms", "segments", "taps")

    def __init__(
        self,
        chassis: Chassis,
        port: Port,
        family: int,
        address: Address | None,
        *,
        forwards: bool = False,
        enabled: bool = True,
    ) -> None:
        self.host = chassis.host
        self.port = port
        self.family = family
        self.address = address
        self.forwards = forwards
        self.taps: list[Tap] = chassis.taps(port) if enabled else []
        self.segments: list[Segment] = []
        self.realms: list[Realm] = []

    @property
    def ip(self) -> IPAddress | None:
        return self.address.ip if self.address else None

    @property
    def netns(self) -> str | None:
        return self.port.interface.netns

    @property
    def stack(self) -> Stack:
        return Stack(self.host, self.port.interface.netns, self.port.interface.vrf, self.family)

    @property
    def is_router(self) -> bool:
        """A server that forwards for its containers is still a host to the network."""
        return self.forwards and self.host.kind not in _HOST_KINDS


class Routing:
    """Two presences reach each other when they share a realm."""

    def __init__(self, wiring: Wiring) -> None:
        self.wiring = wiring
        self.of_host = {chassis.host: _presences(chassis) for chassis in wiring.hosts}
        self.presences = [each for presences in self.of_host.values() for each in presences]
        self.segments: list[Segment] = []
        self.converge()

    def converge(self) -> None:
        """Works the segments and realms out afresh, as it must once tunnels have come up."""
        self.segments = []
        on_link: defaultdict[tuple[Relay, int], list[Presence]] = defaultdict(list)
        for presence in self.presences:
            presence.segments, presence.realms = [], []
            for domain in self.domains(presence):
                on_link[domain, presence.family].append(presence)
        for (domain, _), presences in on_link.items():
            self.segments.extend(_segments(domain, presences))
        self._join_realms()

    def release(self) -> None:
        """Ends its use. Segments and presences refer to each other, which delays their freeing."""
        for segment in self.segments:
            segment.members.clear()

    def domains(self, presence: Presence) -> list[Relay]:
        find, taps = self.wiring.domains.find, presence.taps
        if len(taps) == 1:
            return [find(taps[0].relay)]
        return list(dict.fromkeys(find(tap.relay) for tap in taps))

    def useful_taps(self, presence: Presence) -> list[Tap]:
        """Those that lead to somebody else on the subnet. A leg in the wrong VLAN does not."""
        peopled = {segment.domain for segment in presence.segments if len(segment.members) > 1}
        return [tap for tap in presence.taps if self.wiring.domains.find(tap.relay) in peopled]

    def _join_realms(self) -> None:
        realms: Groups[Realm] = Groups()
        forwarding = [presence for presence in self.presences if presence.forwards]
        for presence in forwarding:
            for segment in presence.segments:
                realms.join(presence.stack, segment)
                segment.has_router |= presence.is_router
        for presence in forwarding:
            presence.realms.append(realms.find(presence.stack))
        for segment in self.segments:
            realm = realms.find(segment)
            for member in segment.members:
                if realm not in member.realms:
                    member.realms.append(realm)


def _segments(domain: Relay, presences: list[Presence]) -> Iterable[Segment]:
    """Groups one family's presences in one domain so that neighbours share a segment.

    Two addresses are neighbours when each lies in the other's prefix. So an address joins its own
    prefix and every narrower one that holds it, and widening a mask parts nobody.
    """
    segments: dict[tuple[int, int], Segment] = {}
    for presence in presences:
        if presence.address:
            prefix = presence.address.network
            if (prefix.first, prefix.length) not in segments:
                segments[prefix.first, prefix.length] = Segment(domain, prefix)
    lengths = {length for _, length in segments}
    everywhere = list(segments.values()) or [Segment(domain, None)]
    has_choice = len(everywhere) > 1
    for presence in presences:
        joined = (
            _holding(presence.address, segments, lengths)
            if presence.address and has_choice
            else everywhere
        )
        for segment in joined:
            segment.members.append(presence)
            presence.segments.append(segment)
    return everywhere


def _holding(
    address: Address, segments: dict[tuple[int, int], Segment], lengths: set[int]
) -> Iterator[Segment]:
    for length in lengths:
        if length >= address.prefix_length:
            host_bits = address.ip.max_prefixlen - length
            if segment := segments.get((address.value >> host_bits << host_bits, length)):
                yield segment


def _presences(chassis: Chassis) -> list[Presence]:
    presences = [
        Presence(chassis, port, version, address, forwards=bool(ip.forwarding), enabled=ip.enabled)
        for port in chassis.ports
        if port.interface.type != "loopback"
        for version, ip in _families(port)
        for address in ip.addresses
        if address.is_routable
    ]
    if chassis.host.kind not in _HOST_KINDS:
        presences.extend(_unnumbered(chassis, presences))
    elif not presences and chassis.host.kind != "adapter":
        presences.extend(Presence(chassis, port, 4, None) for port in _outermost(chassis))
    return presences


def _families(port: Port) -> Iterator[tuple[int, IPv4]]:
    """IPv6 that is switched off beside IPv4 is withdrawn on purpose, not broken."""
    ipv4, ipv6 = port.interface.ipv4, port.interface.ipv6
    if ipv4:
        yield 4, ipv4
    if ipv6 and (ipv6.enabled or not ipv4):
        yield 6, ipv6


def _unnumbered(chassis: Chassis, numbered: list[Presence]) -> list[Presence]:
    """A router forwards over a port that has no address: it is unnumbered, or on DHCP."""
    forwarding = chassis.host.spec.forwarding
    families = sorted({presence.family for presence in numbered if presence.forwards})
    if not numbered and forwarding and forwarding.ipv4:
        families = [4]
    addressed = {presence.port for presence in numbered}

    def is_routed(port: Port) -> bool:
        interface = port.interface
        is_layer_2 = interface.type == "bridge" or interface.vlan or port in chassis.children
        return port not in addressed and not (addressed and is_layer_2)

    ports = list(filter(is_routed, _outermost(chassis))) if families else []
    return [Presence(chassis, p, each, None, forwards=True) for p in ports for each in families]


def _outermost(chassis: Chassis) -> Iterator[Port]:
    """The interfaces that could hold an address: those that no bridge or LAG has taken."""
    for port in chassis.ports:
        is_taken = port in chassis.masters or chassis.is_bridged(port)
        if not is_taken and port.interface.type != "loopback":
            yield port
