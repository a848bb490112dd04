"""Gateways and the next hops of static routes, each with whoever answers for it."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from labproof_network.inventory import Device, Node, Prefix
from labproof_network.inventory.schema.addresses import IPAddress

from .layer3 import IpInterface, Layer3, Segment


class NextHop(NamedTuple):
    """`source` sends to `ip`. `holder` has that address, and is unset when none is in reach.

    `prefix` is that of a static route in the main table or a VRF.
    """

    source: IpInterface
    ip: IPAddress
    is_default: bool
    holder: IpInterface | None
    prefix: Prefix | None


_Declared = tuple[IpInterface, IPAddress, bool, Prefix | None]
_Holders = dict[tuple[Segment, int], list[IpInterface]]


def next_hops(layer3: Layer3) -> dict[Node, list[NextHop]]:
    hops = {
        host: found
        for host, ip_interfaces in layer3.of_host.items()
        if (found := [*_gateways(ip_interfaces), *_static_routes(host, ip_interfaces)])
    }
    holders = _holders(layer3, {int(ip) for found in hops.values() for _, ip, _, _ in found})
    return {
        host: [
            NextHop(source, ip, is_default, _holder(source, ip, holders), prefix)
            for source, ip, is_default, prefix in found
        ]
        for host, found in hops.items()
    }


def holds(ip_interface: IpInterface, ip: IPAddress) -> bool:
    """A link-local address has no `IpInterface` of its own, so it counts for those on its port."""
    if any(virtual.ip == ip for virtual in ip_interface.port.interface.virtual_addresses):
        return True
    if ip.is_link_local:
        return any(address.ip == ip for address in ip_interface.port.interface.addresses)
    return ip_interface.ip == ip


def learns_routes(host: Node) -> bool:
    if not (isinstance(host, Device) and (host.spec.routing or host.spec.vrfs)):
        return False
    return any(each.ospf or each.ospf6 or each.bgp for _, each, _ in host.spec.routing_instances)


def _gateways(ip_interfaces: list[IpInterface]) -> Iterator[_Declared]:
    for ip_interface in ip_interfaces:
        interface = ip_interface.port.interface
        config = interface.ipv4 if ip_interface.family == 4 else interface.ipv6
        if config and config.gateway:
            yield ip_interface, config.gateway, True, None


def _static_routes(host: Node, ip_interfaces: list[IpInterface]) -> Iterator[_Declared]:
    for route in host.spec.routes if isinstance(host, Device) else ():
        if route.via is None:
            continue
        prefix = route.prefix if route.table in (None, "main") else None
        is_default = prefix is not None and prefix.length == 0
        for ip_interface in ip_interfaces:
            if ip_interface.family != route.via.version or route.dev not in (
                None,
                ip_interface.port.name,
            ):
                continue
            is_on_link = ip_interface.address and route.via in ip_interface.address.network
            if route.dev or (is_on_link and ip_interface.port.interface.vrf == route.vrf):
                yield ip_interface, route.via, is_default, prefix


def _holders(layer3: Layer3, wanted: set[int]) -> _Holders:
    """A link-local address answers on each segment of its interface, whatever the prefix."""
    holders: _Holders = defaultdict(list)
    for ip_interface in layer3.ip_interfaces if wanted else ():
        values = [ip_interface.address.value] if ip_interface.address else []
        if ip_interface.family == 6:
            values += [a.value for a in ip_interface.port.interface.addresses if not a.is_routable]
        if virtual := ip_interface.port.interface.virtual_addresses:
            values += [int(each.ip) for each in virtual]
        for value in wanted.intersection(values):
            for segment in ip_interface.segments:
                holders[segment, value].append(ip_interface)
    return holders


def _holder(source: IpInterface, ip: IPAddress, holders: _Holders) -> IpInterface | None:
    for segment in source.segments:
        for holder in holders.get((segment, int(ip)), ()):
            if holder is not source:
                return holder
    return None
