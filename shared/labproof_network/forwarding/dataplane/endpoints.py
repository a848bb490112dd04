"""Who sends and receives: hosts, subnets of unlisted machines, routers, and the outside."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Literal

from msgspec import Struct

from labproof_network.inventory import Node, Port, Prefix
from labproof_network.inventory.schema.addresses import IPAddress
from labproof_network.inventory.schema.devices import HOST_KINDS
from labproof_network.topology import Holding, Topology

from ..next_hops import learns_routes
from ..routing import Routing, RoutingInstance, Table, Via
from ..routing.static import routes_of
from ..routing.undeclared import ip_config, next_hops_of
from .lookup import Lookups
from .ranges import Range, Ranges, intersect, merged, overlaps, points, subtract


def _ranges(*prefixes: str) -> Ranges:
    return merged((each.first, each.last) for each in map(Prefix.read, prefixes))


PRIVATE = {
    4: _ranges("10.0.0.0/8", "100.64.0.0/10", "172.16.0.0/12", "192.168.0.0/16"),
    6: _ranges("fc00::/7"),
}
UNICAST = {
    4: subtract(
        _ranges("0.0.0.0/0"), _ranges("0.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16", "224.0.0.0/3")
    ),
    6: _ranges("2000::/3", "fc00::/7"),
}


class Endpoint(Struct, eq=False):
    """`instance` is a host's or router's own, or that of a subnet's router; the outside has none.

    `holdings` are a device's addresses, or for a subnet its router's address in it.
    """

    kind: Literal["host", "subnet", "router", "outside"]
    addresses: Ranges
    instance: RoutingInstance | None = None
    holdings: list[Holding] = []

    @property
    def node(self) -> Node | None:
        return self.instance.host if self.instance else None

    @property
    def prefix(self) -> Prefix | None:
        return self.holdings[0][1].network if self.kind == "subnet" else None

    @property
    def name(self) -> str:
        """As a finding lists it."""
        return str(self.prefix or (self.node.name if self.node else "outside"))


class Endpoints:
    """Those of one address family. They go by what is declared, whether it is up or not."""

    def __init__(self, topology: Topology, routing: Routing, lookups: Lookups, family: int) -> None:
        self._topology, self._routing, self._lookups = topology, routing, lookups
        self._family = family
        holdings: defaultdict[RoutingInstance, list[Holding]] = defaultdict(list)
        for port in topology.inventory.ports:
            config = ip_config(port, family)
            # IPv6 that is switched off beside IPv4 is withdrawn on purpose, not broken.
            if config and (config.enabled or family == 4 or not port.interface.ipv4):
                for address in config.addresses:
                    if address.is_routable:
                        holdings[routing.instance(port, family)].append((port, address))
        self.devices = {
            instance: Endpoint(self._kind(instance), points(a.value for _, a in own), instance, own)
            for instance, own in holdings.items()
        }
        self._sorted = sorted(
            ((a.value, each) for each in self.devices.values() for _, a in each.holdings),
            key=lambda entry: entry[0],
        )
        self._values = [value for value, _ in self._sorted]

    def __iter__(self) -> Iterator[Endpoint]:
        yield from self.devices.values()
        yield from self.subnets
        if self.exits:
            yield self.outside

    def holders(self, first: int, last: int) -> list[Endpoint]:
        """The devices with an address in a range."""
        found = self._sorted[bisect_left(self._values, first) : bisect_right(self._values, last)]
        return [endpoint for _, endpoint in found]

    @cached_property
    def subnets(self) -> list[Endpoint]:
        """A router's subnets that hold no other device, and no next hop that nobody declares."""
        found: dict[tuple[Port, Prefix], Endpoint] = {}
        for router in (each for each in self.devices.values() if each.kind == "router"):
            for port, address in router.holdings:
                prefix = address.network
                if port.interface.type == "loopback" or not self._is_alone(router, (port, address)):
                    continue
                hops = next_hops_of(port.owner)
                if any(ip in prefix or (ip.is_link_local and self._exits_by(port)) for ip in hops):
                    continue
                virtual = points(int(each.ip) for each in port.interface.virtual_addresses)
                if spare := subtract(subtract(_usable(prefix), router.addresses), virtual):
                    subnet = Endpoint("subnet", spare, router.instance, [(port, address)])
                    found.setdefault((port, prefix), subnet)
        return list(found.values())

    @cached_property
    def outside(self) -> Endpoint:
        prefixes = {p for _, p in self._topology.subnets if p.version == self._family and p.length}
        declared = merged((prefix.first, prefix.last) for prefix in prefixes)
        return Endpoint("outside", subtract(UNICAST[self._family], declared))

    @cached_property
    def exits(self) -> dict[Via, Ranges]:
        """Each next hop that leads outside, with the addresses that are routed to it."""
        routed: defaultdict[Via, list[Range]] = defaultdict(list)
        for instance in self.devices:
            host = instance.host
            if not (routes_of(host) or learns_routes(host) or self._has_unheld_gateway(instance)):
                continue
            for name in {"main", *(route.table for route in routes_of(host) if route.table)}:
                for via, ranges in self._ways_out(self._routing.table(instance, name)):
                    routed[via] += ranges
        beyond = {
            via: intersect(merged(each), self.outside.addresses) for via, each in routed.items()
        }
        return {via: ranges for via, ranges in beyond.items() if ranges}

    def _kind(self, instance: RoutingInstance) -> Literal["host", "router"]:
        """A router of the base stays one, or its subnets would pass for retired when it stops.

        A switch that the change also renames is known by its addresses.
        """
        host = instance.host
        if _is_router(host, self._family) or host.name in self._base_routers:
            return "router"
        if host.kind == "switch" and not self._base_router_addresses.isdisjoint(_addresses(host)):
            return "router"
        return "host"

    @cached_property
    def _base_routers(self) -> dict[str, Node]:
        hosts = self._routing.base.hosts if self._routing.base else ()
        return {host.name: host for host in hosts if _is_router(host, self._family)}

    @cached_property
    def _base_router_addresses(self) -> set[IPAddress]:
        return {ip for router in self._base_routers.values() for ip in _addresses(router)}

    def _ways_out(self, table: Table) -> Iterator[tuple[Via, Ranges]]:
        """A default route to a public next hop leads to no private address."""
        private = PRIVATE[self._family]
        default = self._routing.prefixes.bit(Prefix(self._family, 0, 0))
        for route, atoms in self._lookups.routes(table):
            for via in filter(
                self.leads_outside, route.vias if route.protocol != "connected" else ()
            ):
                ranges = self._lookups.ranges(atoms)
                is_private = via.ip and overlaps(private, int(via.ip), int(via.ip))
                yield (
                    via,
                    subtract(ranges, private) if atoms & default and not is_private else ranges,
                )

    def leads_outside(self, via: Via) -> bool:
        return self._routing.links.leads_outside(via.port, via.ip)

    def _has_unheld_gateway(self, instance: RoutingInstance) -> bool:
        configs = ((port, ip_config(port, self._family)) for port in instance.host.ports.values())
        return any(
            not self.holders(int(ip), int(ip)) and self.leads_outside(Via(port, ip))
            for port, config in configs
            if config and (ip := config.gateway)
        )

    def _exits_by(self, port: Port) -> bool:
        return any(via.port is port for via in self.exits)

    def _is_alone(self, router: Endpoint, holding: Holding) -> bool:
        """Another router with the very same address serves a copy of the subnet elsewhere."""
        address, value = holding[1], holding[1].value
        return all(
            other is router or (other.kind == "router" and overlaps(other.addresses, value, value))
            for other in self.holders(address.network.first, address.network.last)
        )


def _usable(prefix: Prefix) -> Ranges:
    ends = int(prefix.host_bits > 1)
    return ((prefix.first + ends, prefix.last - ends * (prefix.version == 4)),)


def _addresses(host: Node) -> Iterator[IPAddress]:
    return (a.ip for port in host.ports.values() for a in port.interface.addresses if a.is_routable)


def _is_router(host: Node, family: int) -> bool:
    """A server that forwards for its containers is a host, and so is a switch that only bridges."""
    if host.kind in HOST_KINDS:
        return False
    configs = (ip_config(port, family) for port in host.ports.values())
    return host.kind != "switch" or any(config and config.forwarding for config in configs)
