"""A device as named facts, in which two ways of writing the same thing are equal."""

from collections.abc import Iterator
from typing import NamedTuple

from labproof_network.inventory.schema.devices import DeviceSpec
from labproof_network.inventory.schema.interfaces import Interface
from labproof_network.inventory.schema.routing import Route

from .captures import Aspect

PRESENT = "present"


class Fact(NamedTuple):
    aspect: Aspect
    subject: str
    value: str = PRESENT


def port_facts(port: Interface, virtual: set[str]) -> Iterator[Fact]:
    """`virtual` addresses move between routers, so holding one is no fact of a port."""
    name = port.name
    yield Fact("interfaces", f"{name} state", "enabled" if port.enabled else "disabled")
    for address in port.addresses:
        ip = address.ip
        if not (ip.is_loopback or (ip.version == 6 and ip.is_link_local) or str(ip) in virtual):
            yield Fact("interfaces", f"{name} address {ip}/{address.prefix_length}")
    for member in port.members or ():
        yield Fact("interfaces", f"{name} member {member}")
    if port.vrf:
        yield Fact("interfaces", f"{name} VRF", port.vrf)
    if port.vlan:
        yield Fact("interfaces" if port.parent else "switching", f"{name} VLANs", str(port.vlan))
    for shared in port.virtual_addresses:
        yield Fact(
            "switching", f"{name} virtual address {shared.ip}", f"priority {shared.priority}"
        )
    for family, config in (("IPv4", port.ipv4), ("IPv6", port.ipv6)):
        if config is None:
            continue
        for way, used in (("in", config.access_list_in), ("out", config.access_list_out)):
            if used:
                yield Fact("filters", f"{name} {family} access list {way}", used)


def forwarding_facts(declared: Interface, seen: Interface) -> Iterator[tuple[Fact, Fact]]:
    for family, *configs in (
        ("IPv4", declared.ipv4, seen.ipv4),
        ("IPv6", declared.ipv6, seen.ipv6),
    ):
        subject = f"{declared.name} {family} forwarding"
        facts = [Fact("forwarding", subject, "on" if c.forwarding else "off") for c in configs if c]
        if len(facts) == 2 and declared.type != "loopback":
            yield facts[0], facts[1]


def route_facts(spec: DeviceSpec) -> Iterator[Fact]:
    """A gateway is a default route. Metrics are left out, as each system has its own defaults."""
    for port in spec.interfaces:
        for config, default in ((port.ipv4, "0.0.0.0/0"), (port.ipv6, "::/0")):
            if config and config.gateway:
                yield Fact("routes", f"route {default} via {config.gateway}{_within(port.vrf)}")
    for route in spec.routes:
        table = route.vrf or (None if route.table == "main" else route.table)
        yield Fact("routes", f"route {route.prefix} {_next_hop(route)}{_within(table)}")


def routing_facts(spec: DeviceSpec) -> Iterator[Fact]:
    for vrf, routing, _ in spec.routing_instances:
        if bgp := routing.bgp:
            yield Fact("routing", f"BGP{_within(vrf)}", f"AS {bgp.asn}")
            for neighbor in bgp.neighbors:
                value = f"AS {neighbor.remote_asn}{', shut down' if neighbor.shutdown else ''}"
                yield Fact("routing", f"BGP neighbour {neighbor}{_within(vrf)}", value)
        for ospf in filter(None, (routing.ospf, routing.ospf6)):
            for port in ospf.interfaces:
                yield Fact("routing", f"OSPF on {port.name} in area {ospf.area_of(port)}")


def _next_hop(route: Route) -> str:
    return f"via {route.via}" if route.via else f"dev {route.dev}" if route.dev else "blackhole"


def _within(table: str | None) -> str:
    return f" in {table}" if table else ""
