"""LP011 for an access list that comes to drop what keeps a link working, such as OSPF's hellos.

The model and the twin let these packets pass, or have none, so no flow shows the loss.
"""

from collections.abc import Iterator
from ipaddress import ip_address
from itertools import permutations, product
from typing import NamedTuple

from labproof_network.forwarding.dataplane.headers import port_ranges
from labproof_network.forwarding.dataplane.ranges import overlaps
from labproof_network.forwarding.network import Network
from labproof_network.forwarding.routing.undeclared import ip_config
from labproof_network.inventory import Device, Port
from labproof_network.inventory.schema.access_lists import PROTOCOL_NUMBERS, AccessEntry, Wildcard
from labproof_network.inventory.schema.addresses import IPAddress

from ..findings import Problem
from .change import NetworkChange

_RELAY, _HSRP_2 = "ip helper-address", "standby version 2"
_LINK_LOCAL = int(ip_address("fe80::1234:5678:9abc:def0"))
"""Stands for one that no list names, as a neighbour's own is seldom known."""


class _Packet(NamedTuple):
    name: str
    protocol: str
    destination: IPAddress
    ports: tuple[int, int] = (0, 0)
    icmp_type: int | None = None


_DHCP = _Packet("DHCP requests", "udp", ip_address("255.255.255.255"), (68, 67))
_DISCOVERY = [
    _Packet("neighbour discovery", "icmpv6", ip_address(to), icmp_type=kind)
    for to, kind in (("ff02::1:ffbc:def0", 135), (_LINK_LOCAL, 136))
]
_HELLOS = {
    ("ospf", 4): _Packet("OSPF's hellos", "ospf", ip_address("224.0.0.5")),
    ("ospf", 6): _Packet("OSPF's hellos", "ospf", ip_address("ff02::5")),
    ("vrrp", 4): _Packet("VRRP's advertisements", "vrrp", ip_address("224.0.0.18")),
    ("vrrp", 6): _Packet("VRRP's advertisements", "vrrp", ip_address("ff02::12")),
    ("hsrp", 4): _Packet("HSRP's hellos", "udp", ip_address("224.0.0.2"), (1985, 1985)),
    ("hsrp", 6): _Packet("HSRP's hellos", "udp", ip_address("ff02::66"), (2029, 2029)),
}


def dropped_control_packets(change: NetworkChange) -> Iterator[Problem]:
    if not (any(each.spec.access_lists for each in change.head.devices) and change.may_alter_flows):
        return
    dropped = dict.fromkeys(_dropped(change.after))
    before = _dropped(change.before) if dropped else ()
    earlier = {(change.port_after(port), packet) for port, packet in before}
    for port, name in dict.fromkeys((at, p.name) for at, p in dropped if (at, p) not in earlier):
        message = (
            f"the inbound access list of {change.port_name(port)} drops {name}; "
            "what stops working without them is not analysed"
        )
        path, subject = ("spec", "access_lists"), f"{name} on {port.name}"
        yield Problem(port.owner, path, message, subject, is_beyond_inventory=True)


def _dropped(network: Network) -> Iterator[tuple[Port, _Packet]]:
    for port, packet, source in _expected(network):
        config, device = ip_config(port, packet.destination.version), port.owner
        if not (config and config.access_list_in and isinstance(device, Device)):
            continue
        [entries] = (a.entries for a in device.spec.access_lists if a.name == config.access_list_in)
        # IOS permits neighbour discovery after a list's last entry.
        default = "permit" if packet in _DISCOVERY else "deny"
        if next((e.action for e in entries if _matches(e, packet, source)), default) != "permit":
            yield port, packet


def _expected(network: Network) -> Iterator[tuple[Port, _Packet, int]]:
    """Each with the port that must hear it, and its source address."""
    for members in network.routing.ospf.networks:
        for near, far in permutations((each.interface for each in members), 2):
            family = near.router.instance.family
            yield near.port, _HELLOS["ospf", family], _source(far.port, family)
    for ip, ports in network.topology.virtual_holdings.items():
        for port, other in permutations(ports, 2):
            for virtual in (each for each in port.interface.virtual_addresses if each.ip == ip):
                hello = _HELLOS[virtual.protocol, ip.version]
                if hello is _HELLOS["hsrp", 4] and _is_listed(other, _HSRP_2):
                    hello = hello._replace(destination=ip_address("224.0.0.102"))
                yield port, hello, _source(other, ip.version)
    filtering = (
        d for d in network.inventory.devices if d.spec.configuration and d.spec.access_lists
    )
    for port in (port for device in filtering for port in device.ports.values()):
        if _is_listed(port, _RELAY):
            yield port, _DHCP, 0
        on_link = (each.value for each in port.interface.addresses if each.ip.version == 6)
        yield from product([port], _DISCOVERY, [_LINK_LOCAL, *on_link])


def _is_listed(port: Port, command: str) -> bool:
    configuration = port.owner.spec.configuration if isinstance(port.owner, Device) else None
    start = f"interface {port.name} > {command}"
    return bool(configuration and any(s.startswith(start) for s in configuration.not_understood))


def _source(port: Port, family: int) -> int:
    own = (each.value for each in port.interface.addresses if each.ip.version == 4)
    return next(own, 0) if family == 4 else _LINK_LOCAL


def _matches(entry: AccessEntry, packet: _Packet, source: int) -> bool:
    to, protocol = packet.destination, PROTOCOL_NUMBERS[packet.protocol]
    spans = map(port_ranges, (entry.src_ports, entry.dst_ports))
    return (
        f"ipv{to.version}" in entry.families
        and entry.protocol in (None, packet.protocol, protocol)
        and entry.icmp_type in (None, packet.icmp_type)
        and _selects(entry.src, source)
        and _selects(entry.dst, int(to))
        and all(not s or overlaps(s, n, n) for s, n in zip(spans, packet.ports, strict=True))
    )


def _selects(addresses: Wildcard | None, ip: int) -> bool:
    return addresses is None or ip & ~addresses.mask == addresses.address
