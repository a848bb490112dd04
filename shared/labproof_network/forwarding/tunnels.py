"""Which ends of a tunnel are up, given the network that the tunnel runs over."""

from collections import Counter
from collections.abc import Container, Hashable, Mapping
from typing import NamedTuple

from labproof_network.graphs import Components
from labproof_network.inventory import Inventory, Port, Tunnel
from labproof_network.topology.chassis import parent_of

from .layer3 import IpInterface, Layer3


class TunnelEndpoint(NamedTuple):
    """A tunnel end that is up.

    It rests on the `outer` tunnel's end, or on the `underlay` addresses. With neither, it runs
    over a network that the inventory does not declare, such as the internet.
    """

    tunnel: Tunnel
    port: Port
    outer: "TunnelEndpoint | None" = None
    underlay: tuple[IpInterface, ...] = ()


def bring_up_tunnels(
    inventory: Inventory, layer3: Layer3, had_underlay: Container[Port]
) -> list[TunnelEndpoint]:
    """Adds the tunnels to layer 2. Outer tunnels come first in the result."""
    chains = {tunnel: _outer_tunnels(tunnel, inventory) for tunnel in inventory.tunnels}
    tunnel_endpoints: dict[Tunnel, list[TunnelEndpoint]] = {}
    for tunnel in sorted(chains, key=lambda each: len(chains[each])):
        ports = [port for port in _ports(tunnel, inventory) if _is_enabled(port)]
        if chains[tunnel]:
            outer = chains[tunnel][0]
            found = _nested_tunnel_endpoints(
                tunnel, ports, _ports(outer, inventory), tunnel_endpoints.get(outer, [])
            )
        else:
            found = _outermost_tunnel_endpoints(tunnel, ports, layer3, had_underlay)
        tunnel_endpoints[tunnel] = found if len(found) > 1 else []
    for tunnel, found in tunnel_endpoints.items():
        layer3.layer2.add_tunnel(tunnel, [endpoint.port for endpoint in found])
    return [endpoint for found in tunnel_endpoints.values() for endpoint in found]


def largest_side(sides: Mapping[Port, Hashable]) -> set[Port]:
    """The most ends that are on one side of a partition, if that is at least two."""
    for side, count in Counter(sides.values()).most_common(1):
        if count > 1:
            return {port for port in sides if sides[port] == side}
    return set()


def _outermost_tunnel_endpoints(
    tunnel: Tunnel, ports: list[Port], layer3: Layer3, had_underlay: Container[Port]
) -> list[TunnelEndpoint]:
    underlays = {port: _underlay(port, layer3) for port in ports}
    groups: Components[Hashable] = Components()
    for port, ip_interfaces in underlays.items():
        for ip_interface in ip_interfaces:
            for routing_domain in ip_interface.routing_domains:
                groups.join(port, routing_domain)
    joined = largest_side({port: groups.find(port) for port in ports})
    return [
        TunnelEndpoint(tunnel, port, underlay=underlays[port] if port in joined else ())
        for port in ports
        if port in joined or port not in had_underlay
    ]


def _nested_tunnel_endpoints(
    tunnel: Tunnel,
    ports: list[Port],
    outer_ports: list[Port],
    outer_tunnel_endpoints: list[TunnelEndpoint],
) -> list[TunnelEndpoint]:
    carriers = {endpoint.port.owner: endpoint for endpoint in outer_tunnel_endpoints}
    failed = {port.owner for port in outer_ports} - carriers.keys()
    return [
        TunnelEndpoint(tunnel, port, carriers.get(port.owner))
        for port in ports
        if port.owner not in failed
    ]


def _underlay(port: Port, layer3: Layer3) -> tuple[IpInterface, ...]:
    ip_interfaces = layer3.of_host[layer3.layer2.chassis[port.owner].host]
    wired = [ip_interface for ip_interface in ip_interfaces if ip_interface.attachments]
    parent = parent_of(port)
    if any(ip_interface.port is parent for ip_interface in ip_interfaces):
        wired = [ip_interface for ip_interface in wired if ip_interface.port is parent]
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
