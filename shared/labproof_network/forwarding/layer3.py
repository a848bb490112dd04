"""Layer 3: who has an address in which broadcast domain, and which subnets routers join."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from labproof_network.graphs import Components
from labproof_network.inventory import Address, Node, Port, Prefix
from labproof_network.inventory.schema.addresses import IPAddress
from labproof_network.inventory.schema.devices import HOST_KINDS
from labproof_network.inventory.schema.interfaces import IPv4
from labproof_network.topology.chassis import Attachment, Chassis, Relay
from labproof_network.topology.layer2 import Layer2


class RoutingInstance(NamedTuple):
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
        self.members: list[IpInterface] = []
        self.has_router = False


RoutingDomain = Segment | RoutingInstance
"""Stands for all the segments and routing instances that routing joins to it."""


class IpInterface:
    """One address on one interface, or an interface that takes whatever address it is given."""

    __slots__ = (
        "address",
        "attachments",
        "family",
        "forwards",
        "host",
        "port",
        "routing_domains",
        "segments",
    )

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
        self.attachments: list[Attachment] = chassis.attachments(port) if enabled else []
        self.segments: list[Segment] = []
        self.routing_domains: list[RoutingDomain] = []

    @property
    def ip(self) -> IPAddress | None:
        return self.address.ip if self.address else None

    @property
    def netns(self) -> str | None:
        return self.port.interface.netns

    @property
    def instance(self) -> RoutingInstance:
        return RoutingInstance(
            self.host, self.port.interface.netns, self.port.interface.vrf, self.family
        )

    @property
    def is_router(self) -> bool:
        """A server that forwards for its containers is still a host to the network."""
        return self.forwards and self.host.kind not in HOST_KINDS


class Layer3:
    """Two IP interfaces reach each other when they share a routing domain."""

    def __init__(self, layer2: Layer2) -> None:
        self.layer2 = layer2
        self.of_host = {chassis.host: _ip_interfaces(chassis) for chassis in layer2.hosts}
        self.ip_interfaces = [
            each for ip_interfaces in self.of_host.values() for each in ip_interfaces
        ]
        self.segments: list[Segment] = []
        self.converge()

    def converge(self) -> None:
        """Works the segments and routing domains out afresh, as when tunnels have come up."""
        self.segments = []
        on_link: defaultdict[tuple[Relay, int], list[IpInterface]] = defaultdict(list)
        for ip_interface in self.ip_interfaces:
            ip_interface.segments, ip_interface.routing_domains = [], []
            for domain in self.domains(ip_interface):
                on_link[domain, ip_interface.family].append(ip_interface)
        for (domain, _), ip_interfaces in on_link.items():
            self.segments.extend(_segments(domain, ip_interfaces))
        self._join_routing_domains()

    def release(self) -> None:
        """Ends its use. Segments and members refer to each other, which delays their freeing."""
        for segment in self.segments:
            segment.members.clear()

    def domains(self, ip_interface: IpInterface) -> list[Relay]:
        find, attachments = self.layer2.domains.find, ip_interface.attachments
        if len(attachments) == 1:
            return [find(attachments[0].relay)]
        return list(dict.fromkeys(find(attachment.relay) for attachment in attachments))

    def useful_attachments(self, ip_interface: IpInterface) -> list[Attachment]:
        """Those that lead to somebody else on the subnet. A link in the wrong VLAN does not."""
        shared = {segment.domain for segment in ip_interface.segments if len(segment.members) > 1}
        return [
            attachment
            for attachment in ip_interface.attachments
            if self.layer2.domains.find(attachment.relay) in shared
        ]

    def _join_routing_domains(self) -> None:
        routing_domains: Components[RoutingDomain] = Components()
        forwarding = [ip_interface for ip_interface in self.ip_interfaces if ip_interface.forwards]
        for ip_interface in forwarding:
            for segment in ip_interface.segments:
                routing_domains.join(ip_interface.instance, segment)
                segment.has_router |= ip_interface.is_router
        for ip_interface in forwarding:
            ip_interface.routing_domains.append(routing_domains.find(ip_interface.instance))
        for segment in self.segments:
            routing_domain = routing_domains.find(segment)
            for member in segment.members:
                if routing_domain not in member.routing_domains:
                    member.routing_domains.append(routing_domain)


def _segments(domain: Relay, ip_interfaces: list[IpInterface]) -> Iterable[Segment]:
    """Groups one family's IP interfaces in one domain so that neighbours share a segment.

    Two addresses are neighbours when each lies in the other's prefix. So an address joins its own
    prefix and every narrower one that holds it, and widening a mask parts nobody.
    """
    segments: dict[tuple[int, int], Segment] = {}
    for ip_interface in ip_interfaces:
        if ip_interface.address:
            prefix = ip_interface.address.network
            if (prefix.first, prefix.length) not in segments:
                segments[prefix.first, prefix.length] = Segment(domain, prefix)
    lengths = {length for _, length in segments}
    everywhere = list(segments.values()) or [Segment(domain, None)]
    has_choice = len(everywhere) > 1
    for ip_interface in ip_interfaces:
        joined = (
            _holding(ip_interface.address, segments, lengths)
            if ip_interface.address and has_choice
            else everywhere
        )
        for segment in joined:
            segment.members.append(ip_interface)
            ip_interface.segments.append(segment)
    return everywhere


def _holding(
    address: Address, segments: dict[tuple[int, int], Segment], lengths: set[int]
) -> Iterator[Segment]:
    for length in lengths:
        if length >= address.prefix_length:
            host_bits = address.ip.max_prefixlen - length
            if segment := segments.get((address.value >> host_bits << host_bits, length)):
                yield segment


def _ip_interfaces(chassis: Chassis) -> list[IpInterface]:
    ip_interfaces = [
        IpInterface(
            chassis, port, version, address, forwards=bool(ip.forwarding), enabled=ip.enabled
        )
        for port in chassis.ports
        if port.interface.type != "loopback"
        for version, ip in _families(port)
        for address in ip.addresses
        if address.is_routable
    ]
    if chassis.host.kind not in HOST_KINDS:
        ip_interfaces.extend(_unnumbered(chassis, ip_interfaces))
    elif not ip_interfaces and chassis.host.kind != "adapter":
        ip_interfaces.extend(IpInterface(chassis, port, 4, None) for port in _outermost(chassis))
    return ip_interfaces


def _families(port: Port) -> Iterator[tuple[int, IPv4]]:
    """IPv6 that is switched off beside IPv4 is withdrawn on purpose, not broken."""
    ipv4, ipv6 = port.interface.ipv4, port.interface.ipv6
    if ipv4:
        yield 4, ipv4
    if ipv6 and (ipv6.enabled or not ipv4):
        yield 6, ipv6


def _unnumbered(chassis: Chassis, numbered: list[IpInterface]) -> list[IpInterface]:
    """A router forwards over a port that has no address: it is unnumbered, or on DHCP."""
    forwarding = chassis.host.spec.forwarding
    families = sorted({ip_interface.family for ip_interface in numbered if ip_interface.forwards})
    if not numbered and forwarding and forwarding.ipv4:
        families = [4]
    addressed = {ip_interface.port for ip_interface in numbered}

    def is_routed(port: Port) -> bool:
        interface = port.interface
        is_layer_2 = interface.type == "bridge" or interface.vlan or port in chassis.children
        return port not in addressed and not (addressed and is_layer_2)

    ports = list(filter(is_routed, _outermost(chassis))) if families else []
    return [IpInterface(chassis, p, each, None, forwards=True) for p in ports for each in families]


def _outermost(chassis: Chassis) -> Iterator[Port]:
    """The interfaces that could hold an address: those that no bridge or LAG has taken."""
    for port in chassis.ports:
        is_taken = port in chassis.masters or chassis.is_bridged(port)
        if not is_taken and port.interface.type != "loopback":
            yield port
