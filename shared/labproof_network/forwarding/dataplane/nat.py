"""Address translation, and the connections that let a reply find its way back through it."""

from collections.abc import Iterator
from typing import NamedTuple

from labproof_network.inventory import Device, Node, Prefix
from labproof_network.inventory.schema.firewall import LOCAL_ZONE, NatRule
from labproof_network.topology import Topology

from ..routing import Origin
from .headers import WITH_PORTS, Match, View, port_ranges, protocol_ranges, span
from .packets import PROTOCOL, PacketSet
from .ranges import Range, Ranges, meet, merged, points

SOURCE_TYPES = ("snat", "masquerade")


class Connection(NamedTuple):
    """A request as a device that tracks connections received it, and as it sent it on."""

    host: Node
    received: View
    sent: View
    standby: frozenset[Node] = frozenset()
    """The other holders of the virtual address by which the request came."""


class Translation(NamedTuple):
    origin: Origin
    rule: NatRule
    view: View


Translated = Iterator[tuple[PacketSet, Translation | None]]


class Translations:
    """The NAT rules of one device for one address family. The first that matches applies."""

    def __init__(self, device: Device, family: int) -> None:
        rules = enumerate(device.spec.firewall.nat if device.spec.firewall else ())
        self.rules = [
            (Origin(device, ("spec", "firewall", "nat", index)), rule, nat_match(rule))
            for index, rule in rules
            if applies_to(rule, family)
        ]

    def of_destination(
        self, packets: PacketSet, view: View, zone: str | None, own: Ranges, address: int | None
    ) -> Translated:
        """Before routing. `address` is that of the interface, which a redirect sends to."""
        for origin, rule, match in self.rules:
            target = int(rule.to_address) if rule.to_address else address
            if rule.type in SOURCE_TYPES or rule.src_zone not in (None, zone) or target is None:
                continue
            hit = packets & view.select(packets.space, match)
            hit = view.bound_for(hit, own) if rule.dst_zone == LOCAL_ZONE else hit
            if not hit:
                continue
            packets -= hit
            # What was bound for that address already goes on as a flow that was not translated.
            direct = view.bound_for(hit, points([target]))
            for part, seen in ((direct, view), (hit - direct, view._replace(dst=target))):
                yield from _with_port(part, Translation(origin, rule, seen), "dst_port")
        if packets:
            yield packets, None

    def of_source(
        self,
        packets: PacketSet,
        view: View,
        zones: tuple[str | None, str | None],
        address: int | None,
    ) -> Translated:
        """After the filter. `address` is that of the interface, which masquerading hides behind."""
        for origin, rule, match in self.rules:
            target = int(rule.to_address) if rule.to_address else address
            fits = rule.src_zone in (None, zones[0]) and rule.dst_zone in (None, zones[1])
            if rule.type not in SOURCE_TYPES or not fits or target is None:
                continue
            if hit := packets & view.select(packets.space, match):
                packets -= hit
                translation = Translation(origin, rule, view._replace(src=target))
                yield from _with_port(hit, translation, "src_port")
        if packets:
            yield packets, None


def _with_port(packets: PacketSet, translation: Translation, field: str) -> Translated:
    port, view = translation.rule.to_port, translation.view
    if port and (ported := packets.where(PROTOCOL, WITH_PORTS)):
        packets -= ported
        seen = view._replace(dst_port=port) if field == "dst_port" else view._replace(src_port=port)
        yield ported, translation._replace(view=seen)
    if packets:
        yield packets, translation


def nat_match(rule: NatRule) -> Match:
    protocol = protocol_ranges(rule.protocol)
    return Match(span(rule.dst), span(rule.src), protocol, port_ranges(rule.dst_ports))


def applies_to(rule: NatRule, family: int) -> bool:
    stated = {each.version for each in (rule.src, rule.dst, rule.to_address) if each}
    named = {rule.family, {"icmp": "ipv4", "icmpv6": "ipv6"}.get(rule.protocol or "")}
    return stated <= {family} and named <= {None, f"ipv{family}"}


def hides_sources(device: Node) -> bool:
    firewall = getattr(device.spec, "firewall", None)
    return bool(firewall and any(rule.type in SOURCE_TYPES for rule in firewall.nat))


def nat_rules(topology: Topology, family: int) -> Iterator[tuple[Device, NatRule]]:
    for device in topology.inventory.devices:
        if firewall := device.spec.firewall:
            yield from ((device, rule) for rule in firewall.nat if applies_to(rule, family))


def results_of(device: Device, rule: NatRule) -> Ranges:
    """The addresses that a rule can write into a packet."""
    if rule.to_address:
        return points([int(rule.to_address)])
    return points(a.value for interface in device.spec.interfaces for a in interface.addresses)


def named_destinations(topology: Topology, family: int) -> Ranges:
    """The addresses that destination NAT rules name, which no interface need hold."""
    rules = (rule for _, rule in nat_rules(topology, family) if rule.type not in SOURCE_TYPES)
    return merged((r.dst.first, r.dst.last) for r in rules if r.dst and r.dst.length)


def translated_destinations(topology: Topology, family: int, targets: Ranges) -> list[Range]:
    """The addresses that a flow can be sent to, for destination NAT to bring it to `targets`."""
    everywhere = Prefix(family, 0, 0)
    return [
        ((rule.dst or everywhere).first, (rule.dst or everywhere).last)
        for device, rule in nat_rules(topology, family)
        if rule.type not in SOURCE_TYPES and meet(results_of(device, rule), targets)
    ]
