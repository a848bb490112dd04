"""Gateways and the next hops of static routes, each with whoever answers for it."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from labproof_network.inventory import Device, Node, Prefix
from labproof_network.inventory.schema.addresses import IPAddress

from .routing import Presence, Routing, Segment


class NextHop(NamedTuple):
    """`source` sends to `ip`. `holder` has that address, and is unset when none is in reach.

    `prefix` is that of a static route in the main table or a VRF.
    """

    source: Presence
    ip: IPAddress
    is_default: bool
    holder: Presence | None
    prefix: Prefix | None


_Declared = tuple[Presence, IPAddress, bool, Prefix | None]
_Holders = dict[tuple[Segment, int], list[Presence]]


def next_hops(routing: Routing) -> dict[Node, list[NextHop]]:
    hops = {
        host: found
        for host, presences in routing.of_host.items()
        if (found := [*_gateways(presences), *_static_routes(host, presences)])
    }
    holders = _holders(routing, {int(ip) for found in hops.values() for _, ip, _, _ in found})
    return {
        host: [
            NextHop(source, ip, is_default, _holder(source, ip, holders), prefix)
            for source, ip, is_default, prefix in found
        ]
        for host, found in hops.items()
    }


def holds(presence: Presence, ip: IPAddress) -> bool:
    """Link-local addresses have no presence of their own, so they count for their interface's."""
    if ip.is_link_local:
        return any(address.ip == ip for address in presence.port.interface.addresses)
    return presence.ip == ip


def learns_routes(host: Node) -> bool:
    routing = host.spec.routing if isinstance(host, Device) else None
    return bool(routing and (routing.ospf or routing.bgp))


def _gateways(presences: list[Presence]) -> Iterator[_Declared]:
    for presence in presences:
        interface = presence.port.interface
        config = interface.ipv4 if presence.family == 4 else interface.ipv6
        if config and config.gateway:
            yield presence, config.gateway, True, None


def _static_routes(host: Node, presences: list[Presence]) -> Iterator[_Declared]:
    for route in host.spec.routes if isinstance(host, Device) else ():
        if route.via is None:
            continue
        prefix = route.prefix if route.table in (None, "main") else None
        is_default = prefix is not None and prefix.length == 0
        for presence in presences:
            if presence.family != route.via.version or route.dev not in (None, presence.port.name):
                continue
            is_on_link = presence.address and route.via in presence.address.network
            if route.dev or (is_on_link and presence.port.interface.vrf == route.vrf):
                yield presence, route.via, is_default, prefix


def _holders(routing: Routing, wanted: set[int]) -> _Holders:
    """A link-local address answers on each segment of its interface, whatever the prefix."""
    holders: _Holders = defaultdict(list)
    for presence in routing.presences if wanted else ():
        values = [presence.address.value] if presence.address else []
        if presence.family == 6:
            values += [a.value for a in presence.port.interface.addresses if not a.is_routable]
        for value in wanted.intersection(values):
            for segment in presence.segments:
                holders[segment, value].append(presence)
    return holders


def _holder(source: Presence, ip: IPAddress, holders: _Holders) -> Presence | None:
    for segment in source.segments:
        for holder in holders.get((segment, int(ip)), ()):
            if holder is not source:
                return holder
    return None
