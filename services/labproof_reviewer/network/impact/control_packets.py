"""LP011 for an access list that comes to drop what keeps a link working, such as OSPF's hellos.

The model and the twin let these packets pass, or have none, so no flow shows the loss.
"""

import re
from collections.abc import Iterator
from ipaddress import ip_address
from itertools import permutations
from typing import NamedTuple

from labproof_network.forwarding.dataplane.headers import port_ranges
from labproof_network.forwarding.dataplane.ranges import overlaps
from labproof_network.forwarding.network import Network
from labproof_network.forwarding.routing.undeclared import ip_config
from labproof_network.inventory import Device, Port
from labproof_network.inventory.schema.access_lists import PROTOCOL_NUMBERS, AccessEntry, Wildcard

from ..findings import Problem
from .change import NetworkChange

_RELAY = re.compile(r"interface (\S+) > ip helper-address")
_LINK_LOCAL = int(ip_address("fe80::1"))


class _Packet(NamedTuple):
    name: str
    protocol: str
    destinations: tuple[str, ...]
    """It is enough that one of them passes, as they are for different versions of a protocol."""
    ports: tuple[int, int] = (0, 0)
    icmp_type: int | None = None


_DHCP = _Packet("DHCP requests", "udp", ("255.255.255.255",), (68, 67))
_DISCOVERY = _Packet("neighbour discovery", "icmpv6", ("ff02::1:ff00:1",), icmp_type=135)
_HELLOS = {
    ("ospf", 4): _Packet("OSPF's hellos", "ospf", ("224.0.0.5",)),
    ("ospf", 6): _Packet("OSPF's hellos", "ospf", ("ff02::5",)),
    ("vrrp", 4): _Packet("VRRP's advertisements", "vrrp", ("224.0.0.18",)),
    ("vrrp", 6): _Packet("VRRP's advertisements", "vrrp", ("ff02::12",)),
    ("hsrp", 4): _Packet("HSRP's hellos", "udp", ("224.0.0.2", "224.0.0.102"), (1985, 1985)),
    ("hsrp", 6): _Packet("HSRP's hellos", "udp", ("ff02::66",), (2029, 2029)),
}


def dropped_control_packets(change: NetworkChange) -> Iterator[Problem]:
    if not (any(each.spec.access_lists for each in change.head.devices) and change.may_alter_flows):
        return
    earlier = {(change.port_after(port), packet) for port, packet in _dropped(change.before)}
    for port, packet in dict.fromkeys(_dropped(change.after)):
        if (port, packet) not in earlier:
            message = (
                f"the inbound access list of {change.port_name(port)} drops {packet.name}; "
                "what stops working without them is not analysed"
            )
            path, subject = ("spec", "access_lists"), f"{packet.name} on {port.name}"
            yield Problem(port.owner, path, message, subject, is_beyond_inventory=True)


def _dropped(network: Network) -> Iterator[tuple[Port, _Packet]]:
    for port, packet, source in _expected(network):
        family = ip_address(packet.destinations[0]).version
        config, device = ip_config(port, family), port.owner
        if not (config and config.access_list_in and isinstance(device, Device)):
            continue
        [entries] = (a.entries for a in device.spec.access_lists if a.name == config.access_list_in)
        # IOS permits neighbour discovery after a list's last entry.
        default = "permit" if packet is _DISCOVERY else "deny"
        actions = (
            next((e.action for e in entries if _matches(e, packet, source, to)), default)
            for to in packet.destinations
        )
        if "permit" not in actions:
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
                yield port, _HELLOS[virtual.protocol, ip.version], _source(other, ip.version)
    for device in network.inventory.devices:
        if configuration := device.spec.configuration:
            relays = {
                found[1] for found in map(_RELAY.match, configuration.not_understood) if found
            }
            yield from ((port, _DHCP, 0) for port in device.ports.values() if port.name in relays)
            yield from ((port, _DISCOVERY, _LINK_LOCAL) for port in device.ports.values())


def _source(port: Port, family: int) -> int:
    own = (each.value for each in port.interface.addresses if each.ip.version == 4)
    return next(own, 0) if family == 4 else _LINK_LOCAL


def _matches(entry: AccessEntry, packet: _Packet, source: int, destination: str) -> bool:
    to, protocol = ip_address(destination), PROTOCOL_NUMBERS[packet.protocol]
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
