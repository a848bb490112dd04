"""Runs every routing process until no table changes."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import Protocol

from labproof_network.inventory import Inventory, Node, Port, Prefix, Tunnel
from labproof_network.inventory.schema.addresses import IPAddress
from labproof_network.topology import Topology
from labproof_network.topology.layer2 import Layer2

from ..layer3 import RoutingInstance
from ..next_hops import learns_routes
from ..tunnels import TunnelEndpoint
from .bgp.neighbors import Session
from .bgp.process import BgpProcess
from .links import Carriers, LinkState
from .ospf.adjacencies import FailedAdjacency
from .ospf.process import OspfProcess
from .policy.patterns import Patterns
from .policy.route_maps import RouteMaps
from .prefixes import PrefixIndex
from .process import Probe, RoutingProcess
from .silence import Silence
from .static import (
    MAIN,
    RecursiveRoutes,
    connected_routes,
    gateway_routes,
    recursive_routes,
    routes_of,
    static_routes,
)
from .tables import Group, Origin, Table
from .undeclared import UndeclaredAddresses, ip_config
from .underlay import Underlay

_MAX_ROUNDS = 60
# What still changes in these last rounds is what a failure to converge is blamed on.
_ROUNDS_BLAMED = 10


class Transport(Protocol):
    """What routing needs from the data plane."""

    def works(self, routing: "Routing", probe: Probe) -> bool:
        """Whether the request and its reply both arrive, over the tables as they stand."""

    def passes_ospf(self, port: Port, family: int) -> bool: ...


class Routing:
    """The routing tables of one network. That of a plain host is built when it is first asked for.

    `round` changes whenever a table does. `unsettled` is empty if routing converged. Otherwise it
    names what kept changing or could not be evaluated, and the tables prove nothing.
    """

    def __init__(
        self,
        topology: Topology,
        layer2: Layer2,
        tunnel_endpoints: Sequence[TunnelEndpoint],
        transport: Transport,
        base: "Routing | None" = None,
    ) -> None:
        self.base = base
        self._topology = topology
        self._layer2 = layer2
        self._transport = transport
        self._carriers: Carriers = Carriers(topology, layer2, base._carriers if base else None)
        self._undeclared: UndeclaredAddresses = UndeclaredAddresses(
            topology, base._undeclared if base else None
        )
        self._silence: Silence = Silence(
            topology, self._undeclared, base._silence if base else None
        )
        self._underlay: Underlay = Underlay(tunnel_endpoints, base._underlay if base else None)
        self._tables: dict[tuple[RoutingInstance, str], Table] = {}
        self._link_locals: dict[IPAddress, Port] = {}
        self._own_routes: dict[RoutingInstance, list[Group]] = {}
        self.prefixes: PrefixIndex = PrefixIndex(
            _prefixes(topology.inventory), base.prefixes if base else None
        )
        self.links = self._link_state()
        self.round = 0
        devices = topology.inventory.devices
        self._patterns = Patterns()
        speakers = filter(learns_routes, devices)
        maps = {each: RouteMaps(each.spec, self.prefixes, self._patterns) for each in speakers}
        self.ospf = OspfProcess(maps)
        self.bgp = BgpProcess(maps)
        with_routes = (self.instances(device) for device in devices if device.spec.routes)
        self._processes: dict[str, RoutingProcess] = {
            "routing.ospf": self.ospf,
            "routes": RecursiveRoutes(chain.from_iterable(with_routes)),
            "routing.bgp": self.bgp,
        }
        self.unsettled: list[Origin] = self._converge()
        self.unsettled += self.slow_patterns

    @cached_property
    def hosts(self) -> Collection[Node]:
        """Everything that has a routing table: devices, and adapters that are plugged into none."""
        return dict.fromkeys(chassis.host for chassis in self._layer2.hosts)

    @cached_property
    def routers(self) -> list[RoutingInstance]:
        """The instances that forward, or whose device runs a routing protocol."""
        return [each for host in filter(_is_router, self.hosts) for each in self.instances(host)]

    @property
    def slow_patterns(self) -> list[Origin]:
        """The list entries whose regular expression took too long, and was taken not to match."""
        abandoned = self._patterns.abandoned
        return [
            Origin(device, ("spec", key, number, "entries", place, "regex"))
            for device in (self._topology.inventory.devices if abandoned else ())
            for key in ("as_path_lists", "community_lists")
            for number, each in enumerate(getattr(device.spec, key))
            for place, entry in enumerate(each.entries)
            if entry.regex in abandoned
        ]

    @property
    def sessions(self) -> list[Session]:
        """Each end of each BGP session, up or down."""
        return self.bgp.sessions

    @property
    def adjacencies_down(self) -> list[FailedAdjacency]:
        return self.ospf.failed

    @property
    def tunnels_down(self) -> dict[Port, Tunnel]:
        """The ends that cabling allows, but whose outer traffic is not delivered."""
        return self._underlay.down

    @property
    def outer(self) -> dict[Port, Probe]:
        """The outer packet of each tunnel end that is up over a declared network."""
        return self._underlay.outer

    def instance(self, port: Port, family: int) -> RoutingInstance:
        return self.links.instance(port, family)

    def instances(self, host: Node) -> list[RoutingInstance]:
        """One for each netns, VRF and family in which the device has an interface or a route."""
        chassis = self._layer2.chassis[host]
        found = {
            self.instance(port, family): None
            for port in chassis.ports
            for family in (4, 6)
            if ip_config(port, family)
        }
        found.update(dict.fromkeys(self.bgp.instances.get(chassis.host, ())))
        vrfs = {vrf.name for vrf in getattr(host.spec, "vrfs", ())}
        for route in routes_of(chassis.host):
            vrf = route.table if route.table in vrfs else route.vrf
            found[RoutingInstance(chassis.host, None, vrf, route.prefix.version)] = None
        return list(found)

    def table(self, instance: RoutingInstance, name: str = MAIN) -> Table:
        """`name` is as in a policy rule: `main`, one of `route_tables`, or a VRF."""
        if (table := self._tables.get((instance, name))) is None:
            table = self._tables[instance, name] = self._build(instance, name)
        return table

    def is_silent(self, instance: RoutingInstance) -> bool:
        """Whether the inventory leaves unsaid how the device reaches beyond its neighbours."""
        return self._silence.is_silent(instance.host, instance.family)

    def works(self, probe: Probe) -> bool:
        return self._transport.works(self, probe)

    def passes_ospf(self, port: Port, family: int) -> bool:
        return self._transport.passes_ospf(port, family)

    def _build(self, instance: RoutingInstance, name: str) -> Table:
        if name == MAIN:
            learned = (process.routes(instance) for process in self._processes.values())
            return Table(self.prefixes, chain(self._own(instance), *learned))
        if any(vrf.name == name for vrf in getattr(instance.host.spec, "vrfs", ())):
            return self.table(instance._replace(vrf=name))
        routes = static_routes(self, instance, name), recursive_routes(self, instance, name)
        return Table(self.prefixes, chain(*routes))

    def _own(self, instance: RoutingInstance) -> list[Group]:
        if instance not in self._own_routes:
            self._own_routes[instance] = [
                *connected_routes(self, instance),
                *gateway_routes(self, instance, self._layer2.chassis[instance.host].ports),
                *static_routes(self, instance, MAIN),
            ]
        return self._own_routes[instance]

    def _link_state(self) -> LinkState:
        down = self._underlay.down
        return LinkState(
            self._topology, self._layer2, self._carriers, self._undeclared, down, self._link_locals
        )

    def _converge(self) -> list[Origin]:
        blamed: dict[Origin, None] = {}
        for rounds_left in reversed(range(_MAX_ROUNDS)):
            changed = list(self._run_processes()) or self._run_tunnels()
            if not changed:
                return self.bgp.unsettled
            if rounds_left < _ROUNDS_BLAMED:
                blamed.update(dict.fromkeys(changed))
        return list(blamed)

    def _run_processes(self) -> Iterator[Origin]:
        for field, process in self._processes.items():
            if instances := process.update(self):
                self._forget(set(instances))
                yield from (Origin(each.host, ("spec", *field.split("."))) for each in instances)

    def _run_tunnels(self) -> list[Origin]:
        flipped = sorted(self._underlay.update(self), key=lambda port: port.label)
        if flipped:
            self.links = self._link_state()
            self._own_routes.clear()
            self._forget({instance for instance, _ in self._tables})
        return [Origin(port.owner, port.path) for port in flipped]

    def _forget(self, instances: set[RoutingInstance]) -> None:
        self.round += 1
        kept = (entry for entry in self._tables.items() if entry[0][1] == MAIN)
        self._tables = {key: table for key, table in kept if key[0] not in instances}


def _is_router(host: Node) -> bool:
    configs = (ip for p in host.ports.values() for ip in (p.interface.ipv4, p.interface.ipv6))
    return any(config and config.forwarding for config in configs) or learns_routes(host)


def _prefixes(inventory: Inventory) -> Iterable[Prefix]:
    yield from (prefix for _, prefix in Topology.of(inventory).subnets)
    for device in inventory.devices:
        yield from (route.prefix for route in device.spec.routes)
        for _, routing, _ in device.spec.routing_instances:
            if bgp := routing.bgp:
                yield from (network.prefix for network in bgp.networks or ())
                yield from (aggregate.prefix for aggregate in bgp.aggregates)
