"""Which ends of a tunnel are up, given the network that the tunnel runs over."""

from collections import Counter
from collections.abc import Container, Hashable, Mapping
from typing import NamedTuple

from labproof_network.inventory import Inventory, Port, Tunnel

from .chassis import parent_of
from .graph import Groups
from .routing import Presence, Routing


class Leg(NamedTuple):
    """A tunnel end that is up.

    It rests on the `outer` tunnel's end, or on the `underlay` addresses. With neither, it runs
    over a network that the inventory does not declare, such as the internet.
    """

    tunnel: Tunnel
    port: Port
    outer: "Leg | None" = None
    underlay: tuple[Presence, ...] = ()


def raise_tunnels(inventory: Inventory, routing: Routing, grounded: Container[Port]) -> list[Leg]:
    """Adds the tunnels to the wiring. Outer tunnels come first in the result."""
    chains = {tunnel: _outer_tunnels(tunnel, inventory) for tunnel in inventory.tunnels}
    legs: dict[Tunnel, list[Leg]] = {}
    for tunnel in sorted(chains, key=lambda each: len(chains[each])):
        ports = [port for port in _ports(tunnel, inventory) if _is_enabled(port)]
        if chains[tunnel]:
            outer = chains[tunnel][0]
            found = _nested_legs(tunnel, ports, _ports(outer, inventory), legs.get(outer, []))
        else:
            found = _outermost_legs(tunnel, ports, routing, grounded)
        legs[tunnel] = found if len(found) > 1 else []
    for tunnel, found in legs.items():
        routing.wiring.add_tunnel(tunnel, [leg.port for leg in found])
    return [leg for found in legs.values() for leg in found]


def largest_party(sides: Mapping[Port, Hashable]) -> set[Port]:
    """The most ends that are on one side of a partition, if that is at least two."""
    for side, count in Counter(sides.values()).most_common(1):
        if count > 1:
            return {port for port in sides if sides[port] == side}
    return set()


def _outermost_legs(
    tunnel: Tunnel, ports: list[Port], routing: Routing, grounded: Container[Port]
) -> list[Leg]:
    underlays = {port: _underlay(port, routing) for port in ports}
    groups: Groups[Hashable] = Groups()
    for port, presences in underlays.items():
        for presence in presences:
            for realm in presence.realms:
                groups.join(port, realm)
    joined = largest_party({port: groups.find(port) for port in ports})
    return [
        Leg(tunnel, port, underlay=underlays[port] if port in joined else ())
        for port in ports
        if port in joined or port not in grounded
    ]


def _nested_legs(
    tunnel: Tunnel, ports: list[Port], outer_ports: list[Port], outer_legs: list[Leg]
) -> list[Leg]:
    carriers = {leg.port.owner: leg for leg in outer_legs}
    failed = {port.owner for port in outer_ports} - carriers.keys()
    return [
        Leg(tunnel, port, carriers.get(port.owner)) for port in ports if port.owner not in failed
    ]


def _underlay(port: Port, routing: Routing) -> tuple[Presence, ...]:
    presences = routing.of_host[routing.wiring.chassis[port.owner].host]
    wired = [presence for presence in presences if presence.taps]
    parent = parent_of(port)
    if any(presence.port is parent for presence in presences):
        wired = [presence for presence in wired if presence.port is parent]
    return tuple(wired)


def _is_enabled(port: Port) -> bool:
    parent = parent_of(port)
    return port.interface.enabled and (parent is None or parent.interface.enabled)


def _ports(tunnel: Tunnel, inventory: Inventory) -> list[Port]:
    ports = (end.port for end in inventory.tunnel_ends[tunnel])
    return [port for port in ports if port and port.interface.type == "tunnel"]


def _outer_tunnels(tunnel: Tunnel, inventory: Inventory) -> list[Tunnel]:
    chain: list[Tunnel] = []
    while tunnel.spec.over:
        outer = inventory.resolve(tunnel.spec.over, tunnel.namespace)
        if not isinstance(outer, Tunnel) or outer in chain:
            break
        chain.append(outer)
        tunnel = outer
    return chain
