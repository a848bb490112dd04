"""Whether, and in how many hops, one endpoint of an assertion reaches another."""

from collections import defaultdict
from collections.abc import Hashable
from functools import cached_property

from labproof_network.graphs import distances
from labproof_network.topology.chassis import Attachment, Relay, untagged_vlan
from labproof_network.topology.selection import Endpoint
from labproof_network.topology.trunks import set_bits

from .layer3 import IpInterface
from .network import Network


class Reachability:
    """`layer` is `l2`, `l3` or `any`: a path that can be switched is never a routed one.

    A `vlan` keeps the question to that VLAN, at layer 2.
    """

    def __init__(self, network: Network) -> None:
        self._layer2 = network.layer2
        self._layer3 = network.layer3
        self._attachments: dict[Endpoint, list[Attachment]] = {}
        self._searches: dict[Hashable, dict[Hashable, int]] = {}

    def exists(self, a: Endpoint, b: Endpoint, layer: str, vlan: int | None) -> bool:
        if self._shared_domains(a, b, vlan):
            return layer != "l3"
        if layer == "l2" or vlan:
            return False
        sources, targets = self._ip_interfaces_between(a, b)
        routing_domains = {
            routing_domain for source in sources for routing_domain in source.routing_domains
        }
        return any(
            routing_domain in routing_domains
            for target in targets
            for routing_domain in target.routing_domains
        )

    def hops(self, a: Endpoint, b: Endpoint, vlan: int | None) -> int:
        """The links of a switched path, or the subnets of a routed one. Searches from `b`."""
        domains = self._shared_domains(a, b, vlan)
        return self._switched_hops(a, b, domains) if domains else self._routed_hops(a, b)

    def _switched_hops(self, a: Endpoint, b: Endpoint, domains: set[Relay]) -> int:
        lengths = []
        for far in self._attachments_of(b):
            if self._layer2.domains.find(far.relay) not in domains:
                continue
            if far.relay not in self._searches:
                links = self._layer2.links_in(self._layer2.domains.find(far.relay))
                self._searches[far.relay] = distances((each[:2] for each in links), [far.relay])
            distance = self._searches[far.relay]
            for near in self._attachments_of(a):
                if near.relay in distance:
                    is_one_wire = near.relay is far.relay and near.relay.owner is None
                    ends = _length(near, a) + _length(far, b) - is_one_wire
                    lengths.append(distance[near.relay] + ends)
        return min(lengths)

    def _routed_hops(self, a: Endpoint, b: Endpoint) -> int:
        sources, targets = self._ip_interfaces_between(a, b)
        key = tuple(targets)
        if key not in self._searches:
            entries = [(key, segment) for target in targets for segment in target.segments]
            self._searches[key] = distances([*entries, *self._routed_steps], [key])
        distance = self._searches[key]
        steps = (distance[s] for source in sources for s in source.segments if s in distance)
        return (min(steps, default=-1) + 1) // 2

    @cached_property
    def _routed_steps(self) -> list[tuple[Hashable, Hashable]]:
        forwarding = (
            ip_interface for ip_interface in self._layer3.ip_interfaces if ip_interface.forwards
        )
        return [
            (ip_interface.instance, each)
            for ip_interface in forwarding
            for each in ip_interface.segments
        ]

    def _shared_domains(self, a: Endpoint, b: Endpoint, vlan: int | None) -> set[Relay]:
        find = self._layer2.domains.find
        near, far = (
            {find(attachment.relay) for attachment in self._attachments_of(end)} for end in (a, b)
        )
        if not vlan:
            return near & far
        return {each for each in near & far if vlan in (self._vlans[each] or {each.vlan or vlan})}

    @cached_property
    def _vlans(self) -> defaultdict[Relay, set[int]]:
        vlans = defaultdict(set)
        for chassis in self._layer2.hosts:
            for port in chassis.ports:
                for attachment in chassis.attachments(port) if untagged_vlan(port) else ():
                    vlans[self._layer2.domains.find(attachment.relay)].add(untagged_vlan(port))
            for bridge in chassis.bridges.values():
                for vlan in filter(None, bridge.relays):
                    vlans[self._layer2.domains.find(bridge.relays[vlan])].add(vlan)
        return vlans

    def _attachments_of(self, end: Endpoint) -> list[Attachment]:
        if end not in self._attachments:
            self._attachments[end] = list(
                filter(_carries_frames, dict.fromkeys(self._find_attachments(end)))
            )
        return self._attachments[end]

    def _find_attachments(self, end: Endpoint) -> list[Attachment]:
        chassis = self._layer2.chassis.get(end.node)
        if chassis is None:
            return []
        own_ports = chassis.ports if chassis.host is end.node else end.node.ports.values()
        attachments = []
        for port in [end.port] if end.port else own_ports:
            attachments.extend(chassis.attachments(port))
            termination = chassis.termination(port)
            if termination.bridge and not end.ip:
                vlans = set_bits(termination.bridge.vlans & termination.tags)
                attachments.extend(Attachment(termination.bridge.relay(vlan)) for vlan in vlans)
        if not end.port:
            attachments.extend(
                Attachment(b.relay(vlan))
                for b in chassis.bridges.values()
                for vlan in set_bits(b.vlans)
            )
        return attachments

    def _ip_interfaces_between(
        self, a: Endpoint, b: Endpoint
    ) -> tuple[list[IpInterface], list[IpInterface]]:
        """A path keeps to one family: that of an address given, else IPv4 if both ends have it."""
        sources, targets = self._ip_interfaces(a), self._ip_interfaces(b)
        family = min({p.family for p in sources} & {p.family for p in targets}, default=None)
        return [p for p in sources if p.family == family], [
            p for p in targets if p.family == family
        ]

    def _ip_interfaces(self, end: Endpoint) -> list[IpInterface]:
        chassis = self._layer2.chassis.get(end.node)
        ip_interfaces = self._layer3.of_host[chassis.host] if chassis else []
        if end.port and end.port.interface.type == "loopback":
            table = end.port.interface.vrf
            ip_interfaces = [each for each in ip_interfaces if each.port.interface.vrf == table]
        elif end.port:
            ip_interfaces = [each for each in ip_interfaces if each.port is end.port]
        return [each for each in ip_interfaces if not end.ip or each.family == end.ip.version]


def _carries_frames(attachment: Attachment) -> bool:
    tunnel = attachment.link.tunnel if attachment.link else None
    return tunnel is None or tunnel.spec.encapsulation.carries_frames


def _length(attachment: Attachment, end: Endpoint) -> int:
    """An adapter between a host and its cable is a hop of its own."""
    if attachment.link is None:
        return 0
    return (
        1
        if any(port and port.owner is end.node for port in (attachment.link.a, attachment.link.b))
        else 2
    )
