"""One address family of a network's data plane: ask it about one flow, or about all of them."""

from collections.abc import Iterable, Iterator
from functools import cached_property, partial

from labproof_network.inventory import Port, Prefix
from labproof_network.inventory.schema.addresses import IPAddress
from labproof_network.topology import Topology
from labproof_network.topology.layer2 import Layer2

from ..routing import Routing, RoutingInstance, Via
from .endpoints import PRIVATE, UNICAST, Endpoint, Endpoints
from .forwarder import Forwarder
from .headers import Match, Packet, ip_of
from .host_groups import HostGroup, source_addresses
from .nat import named_destinations
from .packets import PacketSet, PacketSpace
from .ranges import Ranges, meet, merged, overlaps, points, subtract
from .steps import Arrival, Drop, Visit
from .tracing import Hop, Path, Trace, Tracer
from .walk import Reach, walk
from .wires import Wires

_Start = tuple[Visit, Match]


class DataPlane:
    def __init__(
        self, topology: Topology, layer2: Layer2, routing: Routing, family: int, hiding: set[str]
    ) -> None:
        self.topology, self.routing, self.family = topology, routing, family
        self.wires = Wires(topology, layer2, routing, family, hiding)
        self._exact = Forwarder(self.wires, family, is_grouped=False)
        self._grouped = Forwarder(self.wires, family, is_grouped=True)

    @property
    def endpoints(self) -> Endpoints:
        return self.wires.endpoints

    def trace(self, start: RoutingInstance | Port, packet: Packet) -> Trace:
        """From a device, or from an unlisted machine or the outside behind a router's port."""
        if isinstance(start, Port):
            visit = Visit(self.routing.instance(start, self.family), start)
            if not self.routing.links.is_up(start, self.family):
                hop = Hop(visit.instance, start, packet, packet)
                drop = Drop("link down", visit.instance, visit.view, None, start)
                return Trace(packet, (Path((hop,), drop),), ())
        else:
            visit = Visit(start, is_own=True)
        return Tracer(self._exact, self.routing, visit, packet).trace()

    def trace_from(self, source: Endpoint, packet: Packet) -> Trace:
        """The outside tries each of its ways in, and takes one that works."""
        if source.kind == "subnet":
            return self.trace(source.holdings[0][0], packet)
        if source.instance:
            return self.trace(source.instance, packet)
        traces = [self.trace(via.port, packet) for via in self.ways_in(packet)]
        return max(traces, key=lambda each: (each.works, len(each.paths[0].hops)))

    def ways_in(self, packet: Packet) -> list[Via]:
        """The exits by which the outside could send a packet in, or all if there is none."""
        source, destination = int(packet.source), int(packet.destination)
        fitting = [
            via
            for via, beyond in self.endpoints.exits.items()
            if overlaps(beyond, source, source)
            and overlaps(self._reached_through(via), destination, destination)
        ]
        return fitting or list(self.endpoints.exits)

    def source_for(self, sender: Endpoint, destination: IPAddress) -> IPAddress:
        """The address that a device sends from when no program has chosen one."""
        value, choices = int(destination), self.source_choices(sender)
        chosen = (own for own, to in choices if to is None or overlaps(to, value, value))
        return ip_of(self.family, next(chosen, sender.holdings[0][1].value))

    def source_choices(self, sender: Endpoint) -> list[tuple[int, Ranges | None]]:
        """Each address with the destinations that it is used for: those routed by its interface."""
        own = source_addresses(sender)
        if len(own) < 2 or sender.instance is None:
            return [(value, None) for value in own]
        lookups, atoms = self.wires.lookups, dict[int, int]()
        for route, each in lookups.routes(self.routing.table(sender.instance)):
            via = route.vias[0] if route.vias else None
            chosen = via and self.wires.address_of(via)
            if route.protocol == "connected":
                inside = (
                    a for _, a in sender.holdings if self.routing.prefixes.bit(a.network) & each
                )
                chosen = next((address.value for address in inside), chosen)
            if chosen and chosen in own and chosen != own[0]:
                atoms[chosen] = atoms.get(chosen, 0) | each
        others = [(value, lookups.ranges(each)) for value, each in atoms.items()]
        rest = subtract(UNICAST[self.family], merged(r for _, to in others for r in to))
        return [(own[0], rest), *others]

    def sends_as_host(self, device: Endpoint) -> bool:
        """A router sends from its loopbacks only, as the subnets of its links are often unrouted.

        In a network of nothing but routers, theirs are the only flows, and all of them count.
        """
        return device.kind == "host" or self._has_only_routers

    def is_unsaid(self, instance: RoutingInstance) -> bool:
        """Whether the device surely has more routes than the inventory gives it.

        A silent router with only public addresses is a provider's, and needs no others.
        """
        device = self.endpoints.devices.get(instance)
        is_router = device is not None and device.kind == "router"
        is_provider = device and is_router and not meet(device.addresses, PRIVATE[self.family])
        return self.routing.is_silent(instance) and not is_provider

    @cached_property
    def has_unsaid_router(self) -> bool:
        return any(map(self.is_unsaid, self._routers))

    def lacks_gateway(self, instance: RoutingInstance) -> bool:
        """Whether a host that has no route truly has none, as the routers' routes are all there.

        A lone router needs no routes. Some inventories list routers' routes and few hosts'
        gateways, so a host of its subnet, or half of all hosts, must name one.
        """
        device = self.endpoints.devices.get(instance)
        if device is None or device.kind != "host":
            return False
        if self.has_unsaid_router and len(self._routers) > 1:
            return False
        return any(address.network in self._subnets_with_gateways for _, address in device.holdings)

    @cached_property
    def _routers(self) -> list[RoutingInstance]:
        return [key for key, each in self.endpoints.devices.items() if each.kind == "router"]

    @cached_property
    def _subnets_with_gateways(self) -> set[Prefix]:
        hosts = {key: each for key, each in self.endpoints.devices.items() if each.kind == "host"}
        routed = [each for key, each in hosts.items() if not self.routing.is_silent(key)]
        telling = hosts.values() if 2 * len(routed) >= len(hosts) else routed
        return {address.network for each in telling for _, address in each.holdings}

    def realm(self, endpoint: Endpoint) -> int | None:
        """The outside is in no realm."""
        return self.wires.host_groups.realms.get(endpoint)

    def reach(self, flows: PacketSet, realm: int) -> Reach:
        """What becomes of those of `flows` that the endpoints of a realm send."""
        return self._walk(flows, self._starts.get(realm, ()), realm)

    def reach_from(
        self, flows: PacketSet, senders: Iterable[tuple[Endpoint, int | None]], realm: int
    ) -> Reach:
        """As `reach`, for some devices of the realm. Each may be bound to one of its addresses."""
        groups = self.wires.host_groups.of
        starts = [
            (Visit(groups[sender.instance].instance, is_own=True), Match(to, points([own])))
            for sender, bound in senders
            if sender.instance
            for own, to in ([(bound, None)] if bound else self.source_choices(sender))
        ]
        return self._walk(flows, starts, realm)

    def reach_from_outside(self, flows: PacketSet) -> list[Reach]:
        """One for each exit."""
        return [
            self._walk(flows, [(self._entering(via.port), self._from_outside(via))], None)
            for via in self.endpoints.exits
            if self.routing.links.is_up(via.port, self.family)
        ]

    def _from_outside(self, via: Via) -> Match:
        return Match(self._reached_through(via), self.endpoints.exits[via])

    def _reached_through(self, via: Via) -> Ranges:
        """The outside sends in only what is for a declared subnet, or for a published address."""
        return subtract(
            self.wires.known_outside(via), merged((*self._elsewhere, *self._transit_subnets(via)))
        )

    @cached_property
    def _elsewhere(self) -> Ranges:
        published = named_destinations(self.topology, self.family)
        return subtract(self.endpoints.outside.addresses, published)

    def _transit_subnets(self, via: Via) -> Ranges:
        """The subnets of the other exits, which the outside reaches by those."""

        def subnets(port: Port) -> Ranges:
            own = (a.network for a in port.interface.addresses if a.ip.version == self.family)
            return merged((each.first, each.last) for each in own)

        every = merged(each for other in self.endpoints.exits for each in subnets(other.port))
        return subtract(every, subnets(via.port))

    def _walk(self, flows: PacketSet, starts: Iterable[_Start], realm: int | None) -> Reach:
        space: PacketSpace = flows.space
        sets = ((visit, flows & space.box(match)) for visit, match in starts)
        return walk(self._grouped, space, sets, partial(self._is_home, realm))

    def _is_home(self, realm: int | None, arrival: Arrival) -> bool:
        if arrival.at == "device":
            receiver = self.endpoints.devices.get(arrival.instance)
            return receiver is not None and realm is not None and self.realm(receiver) == realm
        if arrival.at == "outside" or arrival.via is None:
            return realm is None
        return realm in self._subnet_realms[arrival.via.port]

    @cached_property
    def _subnet_realms(self) -> dict[Port, set[int | None]]:
        realms: dict[Port, set[int | None]] = {}
        for subnet in self.endpoints.subnets:
            realms.setdefault(subnet.holdings[0][0], set()).add(self.realm(subnet))
        return realms

    @cached_property
    def _starts(self) -> dict[int | None, list[_Start]]:
        starts: dict[int | None, list[_Start]] = {}
        for group in self.wires.host_groups.all:
            starts.setdefault(self.realm(group.members[0]), []).extend(self._sent_by(group))
        for subnet in self.endpoints.subnets:
            if self.routing.links.is_up(port := subnet.holdings[0][0], self.family):
                start = self._entering(port), Match(src=subnet.addresses)
                starts.setdefault(self.realm(subnet), []).append(start)
        return starts

    def _sent_by(self, group: HostGroup) -> Iterator[_Start]:
        visit, first = Visit(group.instance, is_own=True), group.members[0]
        if len(group.members) > 1:
            yield visit, Match(src=group.addresses)
        elif self.sends_as_host(first):
            yield from ((visit, Match(to, points([own]))) for own, to in self.source_choices(first))
        else:
            loopbacks = (a for port, a in first.holdings if port.interface.type == "loopback")
            yield visit, Match(src=points(a.value for a in loopbacks if not a.is_anycast))

    @cached_property
    def _has_only_routers(self) -> bool:
        return all(endpoint.kind == "router" for endpoint in self.endpoints)

    def _entering(self, port: Port) -> Visit:
        mtu = self.wires.mtus.access(port).mtu
        return Visit(self.routing.instance(port, self.family), port, mtu=mtu)
