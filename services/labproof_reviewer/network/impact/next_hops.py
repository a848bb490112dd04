"""Gateways and the next hops of static routes, each with whoever answers for it."""

from collections.abc import Iterator
from typing import NamedTuple

from ..inventory import Device, Node
from ..inventory.schema.addresses import IPAddress
from .chassis import Relay
from .routing import Presence, Routing


class NextHop(NamedTuple):
    """`source` sends to `ip`. `holder` has that address, and is unset when none is in reach."""

    source: Presence
    ip: IPAddress
    is_default: bool
    holder: Presence | None = None


def next_hops(routing: Routing) -> dict[Node, list[NextHop]]:
    hops = {
        host: found
        for host, presences in routing.of_host.items()
        if (found := [*_gateways(presences), *_static_routes(host, presences)])
    }
    holders = _holders(routing) if hops else {}
    return {
        host: [hop._replace(holder=_holder(hop, routing, holders)) for hop in found]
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


def _gateways(presences: list[Presence]) -> Iterator[NextHop]:
    for presence in presences:
        interface = presence.port.interface
        config = interface.ipv4 if presence.family == 4 else interface.ipv6
        if config and config.gateway:
            yield NextHop(presence, config.gateway, is_default=True)


def _static_routes(host: Node, presences: list[Presence]) -> Iterator[NextHop]:
    for route in host.spec.routes if isinstance(host, Device) else ():
        if route.via is None:
            continue
        is_default = route.prefix.length == 0 and route.table in (None, "main")
        for presence in presences:
            if presence.family != route.via.version or route.dev not in (None, presence.port.name):
                continue
            is_on_link = presence.address and route.via in presence.address.network
            if route.dev or (is_on_link and presence.port.interface.vrf == route.vrf):
                yield NextHop(presence, route.via, is_default)


def _holders(routing: Routing) -> dict[tuple[Relay, IPAddress], list[Presence]]:
    holders: dict[tuple[Relay, IPAddress], list[Presence]] = {}
    for presence in routing.presences:
        ips = [presence.ip] if presence.ip else []
        if presence.family == 6:
            ips += [each.ip for each in presence.port.interface.addresses if each.ip.is_link_local]
        for domain in routing.domains(presence):
            for ip in ips:
                holders.setdefault((domain, ip), []).append(presence)
    return holders


def _holder(
    hop: NextHop, routing: Routing, holders: dict[tuple[Relay, IPAddress], list[Presence]]
) -> Presence | None:
    source = hop.source
    for domain in routing.domains(source):
        for holder in holders.get((domain, hop.ip), ()):
            is_neighbour = any(segment in holder.segments for segment in source.segments)
            if holder is not source and (is_neighbour or hop.ip.is_link_local):
                return holder
    return None
