"""Which of the links between routers can carry other people's traffic."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator
from functools import cached_property
from typing import Literal

from labproof_network.graphs import Components
from labproof_network.inventory import Node, Port
from labproof_network.topology.chassis import Relay

from ..dataplane.ranges import Ranges, merged, overlaps
from ..layer3 import IpInterface, Layer3
from ..next_hops import learns_routes
from ..routing import PrefixSet, Routing
from ..routing.static import MAIN, gateway_routes, routes_of, static_routes
from ..routing.tables import Route, Via
from ..routing.undeclared import ip_config

Use = Literal["ospf", "bgp", "static", "tunnel", "gateway"]


class RoutedLinks:
    """Judges the ports in each broadcast domain where several routers meet.

    Traffic passes between two routers only if routing runs between them, or if the inventory leaves
    that unsaid. Their other ports there are `idle`, as on a management LAN. An idle port is among
    the `gateways` if hosts can leave their LAN by it.
    """

    def __init__(
        self, layer3: Layer3, routing: Callable[[], Routing], next_hops: Container[Node]
    ) -> None:
        self._layer3 = layer3
        self._next_hops = next_hops
        self.uses: dict[Port, Use] = {}
        self.idle: set[Port] = set()
        self.gateways: set[Port] = set()
        members: defaultdict[Relay, list[IpInterface]] = defaultdict(list)
        for segment in layer3.segments:
            members[segment.domain].extend(segment.members)
        self._routers = {domain: _routers(found) for domain, found in members.items()}
        shared = [d for d, ports in self._routers.items() if len({p.owner for p in ports}) > 1]
        if shared:
            self._routing = routing()
        for domain in shared:
            self._judge(self._routers[domain], members[domain])

    def _judge(self, routers: dict[Port, IpInterface], members: list[IpInterface]) -> None:
        silent = {port for port, each in routers.items() if self._routing.is_silent(each.instance)}
        used = {port: use for port in routers if (use := self._used.get(port))}
        self.uses.update(used)
        if silent and len(routers) == 2:
            return
        hosts = [each for each in members if each.port not in routers]
        idle = routers.keys() - used.keys() - silent
        is_stub = len(idle) == len(routers)
        is_stub = is_stub and not any(h.forwards and h.host in self._next_hops for h in hosts)
        gateways = self._gateways(hosts, routers, by_default=is_stub) & idle if idle else set()
        self.uses.update(dict.fromkeys(gateways, "gateway"))
        if is_stub and len(gateways) > 1:
            self.gateways |= gateways
            self.idle |= idle
        else:
            self.idle |= idle - gateways

    def _gateways(
        self, hosts: list[IpInterface], routers: dict[Port, IpInterface], *, by_default: bool
    ) -> set[Port]:
        """Hosts that name none may use any router. One that hides the LAN is no way back."""
        named = {
            config.gateway: host.port
            for host in hosts
            if (config := ip_config(host.port, host.family)) and config.gateway
        }
        for host in hosts:
            network = host.address.network if host.address else None
            vias = (route.via for route in routes_of(host.host) if route.via)
            named.update((via, host.port) for via in vias if network and via in network)
        found = {each for ip, port in named.items() for each in self._answering(Via(port, ip))}
        if by_default and hosts and not named:
            found = {port for port, each in routers.items() if each.is_router}
        found &= routers.keys()
        announcing = {port for port in found if self._announces(routers[port])}
        return announcing or found

    def _announces(self, router: IpInterface) -> bool:
        routing, address = self._routing, router.address
        announced = routing.ospf.originated(router.instance) | routing.bgp.originated(
            router.instance
        )
        return address is not None and bool(announced & routing.prefixes.bit(address.network))

    def _answering(self, via: Via) -> Iterator[Port]:
        """Whoever answers for a next hop, or stands by to."""
        links = self._routing.links
        if via.ip is None:
            yield from (p for d in links.domains(via.port) for p in self._routers.get(d, ()))
            return
        yield from links.answer(via.port, via.ip).ports
        yield from links.holders_near(via.port, via.ip)

    @cached_property
    def _used(self) -> dict[Port, Use]:
        routing = self._routing
        used: dict[Port, Use] = {}
        for probe in routing.outer.values():
            if port := routing.links.owner(probe.instance, probe.source):
                used[port] = "tunnel"
        used.update((port, "static") for hop in self._static_hops() for port in hop)
        for session in routing.sessions:
            peer, announced = session.peer, routing.bgp.announced
            is_live = peer and session.is_direct and session.problem is None
            if is_live and peer and session.port and announced(session) and announced(peer):
                used[session.port] = "bgp"
        for network in routing.ospf.networks:
            used.update((member.interface.port, "ospf") for member in network)
        return used

    def _static_hops(self) -> Iterator[tuple[Port, Port]]:
        """Routes that stand by count too, though a better one keeps them out of the table.

        A router that learns its routes gains nothing by a static one with no route back: not
        toward another such router, and not toward one network across a LAN of many routers, which
        is how devices reach their managers. Nor is a link that is routed one way only a way round
        those that are routed both ways.
        """
        hops: dict[tuple[Port, Port], bool] = {}
        useful: set[tuple[Port, Port]] = set()
        defaults = self._routing.prefixes.of_lengths(range(1))
        for route, prefixes in self._static_routes():
            is_default = bool(prefixes & defaults)
            is_useful = is_default or self._covers_a_subnet(prefixes)
            for via in route.vias:
                for far in self._answering(via):
                    if far.owner is not via.port.owner:
                        hops[via.port, far] = is_default or hops.get((via.port, far), False)
                        useful.update([(via.port, far)] if is_useful else ())
        one_way = self._needless_one_way(hops, useful)
        reached = {far for _, far in hops}
        for (near, far), is_default in hops.items():
            if (near, far) in one_way:
                continue
            domains = self._routing.links.domains(near)
            is_crowded = any(len(self._routers.get(domain, ())) > 2 for domain in domains)
            has_way_back = (
                near in reached or _translates(near.owner) or not learns_routes(near.owner)
            )
            if has_way_back or not (learns_routes(far.owner) or (is_crowded and not is_default)):
                yield near, far

    def _needless_one_way(
        self, hops: Iterable[tuple[Port, Port]], useful: set[tuple[Port, Port]]
    ) -> set[tuple[Port, Port]]:
        """The hops with no way back, between routers that hops with a way back join anyway.

        `useful` hops lead to some declared subnet. NAT needs no route back, and a router that
        runs a protocol may have one that is not static.
        """
        senders, receivers = {near for near, _ in useful}, {far for _, far in useful}
        two_way = {(near, far) for near, far in useful if near in receivers and far in senders}
        joined = Components((near.owner, far.owner) for near, far in two_way)
        return {
            (near, far)
            for near, far in hops
            if (near, far) not in two_way and joined.find(near.owner) is joined.find(far.owner)
            if not (_translates(near.owner) or learns_routes(far.owner))
        }

    def _covers_a_subnet(self, prefixes: PrefixSet) -> bool:
        members = self._routing.prefixes.members(prefixes)
        return any(overlaps(self._subnets[p.version], p.first, p.last) for p in members)

    @cached_property
    def _subnets(self) -> dict[int, Ranges]:
        subnets = {each.address.network for each in self._layer3.ip_interfaces if each.address}
        return {n: merged((p.first, p.last) for p in subnets if p.version == n) for n in (4, 6)}

    def _static_routes(self) -> Iterator[tuple[Route, PrefixSet]]:
        routing = self._routing
        for instance in routing.routers:
            if not (learns_routes(instance.host) or _forwards(self._layer3.of_host[instance.host])):
                continue
            tables = {route.table or MAIN for route in routes_of(instance.host)} | {MAIN}
            groups = [each for name in tables for each in static_routes(routing, instance, name)]
            groups += gateway_routes(routing, instance, instance.host.ports.values())
            yield from groups


def _translates(device: Node) -> bool:
    firewall = getattr(device.spec, "firewall", None)
    return bool(firewall and firewall.nat)


def _forwards(ip_interfaces: list[IpInterface]) -> bool:
    return any(each.is_router for each in ip_interfaces)


def _routers(members: list[IpInterface]) -> dict[Port, IpInterface]:
    """Routers' ports, and those of hosts that run a routing protocol."""
    routers: dict[Port, IpInterface] = {}
    for each in members:
        if each.is_router or learns_routes(each.host):
            known = routers.get(each.port)
            if known is None or (each.address and not known.address):
                routers[each.port] = each
    return routers
