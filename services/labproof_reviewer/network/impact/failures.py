"""Who is cut off when one device, link or PDU fails, for every one of them at once."""

from collections import defaultdict
from collections.abc import Container, Hashable, Iterable, Sequence
from functools import cached_property

from labproof_network.inventory import Element, Inventory, Node, Pdu, Port, Run, Tunnel

from .chassis import Link, Relay, Tap
from .fragility import (
    DEAD,
    HOST,
    ROUTER,
    ROUTING_SWITCH,
    Cuts,
    Fragility,
    common_cuts,
)
from .graph import Groups
from .next_hops import learns_routes
from .routing import Presence, Routing
from .tunnels import Leg, largest_party

Parts = tuple[Element, ...]

_WEIGHTS = {"router": ROUTER, "firewall": ROUTER, "switch": ROUTING_SWITCH}


class Foothold:
    """A host's hold on one broadcast domain, by however many links, or a router's on all of its.

    Only one that traffic passes through has a `weight`.
    """

    __slots__ = ("cut_by", "host", "island", "taps", "weight")

    def __init__(self, host: Node, taps: list[Tap], weight: int | None) -> None:
        self.host = host
        self.taps = taps
        self.weight = weight
        self.island = DEAD
        self.cut_by: Cuts[Element] = {}


class Failures:
    """A part is a device, a PDU, a tunnel, or a run of cable, for which one cable stands.

    A server that forwards is a way round a failure only if it is among `gateways`, the devices
    that others send to: most forward only for their own containers.
    """

    def __init__(
        self, inventory: Inventory, routing: Routing, legs: Sequence[Leg], gateways: Container[Node]
    ) -> None:
        self._pdus = pdus_of(inventory)
        self.foothold_of = _footholds(routing, gateways)
        self.footholds = list(dict.fromkeys(self.foothold_of.values()))
        self._spans = routing.wiring.spans
        self._leg_needs: dict[tuple[Tunnel, Port], Parts] = {}
        self._graph = self._search()
        if legs:
            self._leg_needs = self._underlay_needs(legs)
            self._graph = self._search()

    @cached_property
    def parts_that_cut(self) -> set[Element]:
        return {part for foothold in self.footholds for part in foothold.cut_by}

    def cuts_at(self, relay: Relay) -> Cuts[Element]:
        return self._graph.cuts_at(relay)

    def needs(self, node: Node | None) -> Parts:
        """The parts without which a device is off: itself, and its PDU if it has only one."""
        if node is None:
            return ()
        pdus = self._pdus.get(node)
        return (node, *pdus) if pdus and len(pdus) == 1 else (node,)

    def _search(self) -> Fragility[Element]:
        graph: Fragility[Element] = Fragility()
        for a, b, link, _ in self._spans:
            if self._is_laid(link):
                ends = (graph.vertex(relay, self.needs(relay.owner)) for relay in (a, b))
                graph.connect(*ends, needs=self._link_needs(link))
        entries = [self._enter(graph, foothold) for foothold in self.footholds]
        graph.fail_each_part()
        for foothold, ways in zip(self.footholds, entries, strict=True):
            if ways:
                foothold.island, cuts = graph.cuts_of(ways)
                foothold.cut_by = cuts | dict.fromkeys(self.needs(foothold.host), DEAD)
                del foothold.cut_by[foothold.host]
        return graph

    def _enter(self, graph: Fragility[Element], foothold: Foothold) -> list[tuple[int, Parts]]:
        """Only what forwards becomes a vertex: hosts, the bulk of a network, are not searched."""
        is_leaf = foothold.weight is None
        ways = [
            (graph.vertex(relay, self.needs(relay.owner), HOST * is_leaf), self._link_needs(link))
            for relay, link, _ in foothold.taps
            if self._is_laid(link)
        ]
        if foothold.weight is None:
            return ways
        own = graph.vertex(foothold, self.needs(foothold.host), foothold.weight)
        for vertex, needs in ways:
            graph.connect(own, vertex, needs=needs)
        return [(own, ())]

    def _is_laid(self, link: Link | None) -> bool:
        """The first search leaves the tunnels out, to learn what each of them rests on."""
        return link is None or link.tunnel is None or bool(self._leg_needs)

    def _link_needs(self, link: Link | None) -> Parts:
        if link and link.run:
            return (part_for(link.run),)
        return self._leg_needs[link.tunnel, link.a] if link and link.tunnel else ()

    def _underlay_needs(self, legs: Sequence[Leg]) -> dict[tuple[Tunnel, Port], Parts]:
        cuts: defaultdict[Tunnel, dict[Port, Cuts[Element]]] = defaultdict(dict)
        for leg in legs:
            if leg.underlay:
                footholds = (self.foothold_of[presence] for presence in leg.underlay)
                cuts[leg.tunnel][leg.port] = common_cuts([each.cut_by for each in footholds])
        parting = {tunnel: _parting_failures(ends) for tunnel, ends in cuts.items()}
        needs: dict[tuple[Tunnel, Port], Parts] = {}
        for tunnel, port, outer, underlay in legs:
            inherited = needs[outer.tunnel, outer.port] if outer else ()
            needs[tunnel, port] = (tunnel, *inherited, *(parting[tunnel][port] if underlay else ()))
        return needs


def pdus_of(inventory: Inventory) -> dict[Node, set[Pdu]]:
    return {
        device: {feed.source for feed in feeds if isinstance(feed.source, Pdu)}
        for device, feeds in inventory.feeds.items()
    }


def part_for(run: Run) -> Element:
    cables = run.cables
    return cables[0] if len(cables) == 1 else min(cables, key=lambda cable: cable.name)


def _parting_failures(ends: dict[Port, Cuts[Element]]) -> dict[Port, list[Element]]:
    """For each end of a tunnel, the parts whose failure parts it from the others."""
    parting: dict[Port, list[Element]] = {port: [] for port in ends}
    for part in {part: None for cuts in ends.values() for part in cuts}:
        sides = {
            port: cuts.get(part)
            for port, cuts in ends.items()
            if cuts.get(part) != DEAD and part is not port.owner
        }
        for port in ends.keys() - largest_party(sides):
            parting[port].append(part)
    return parting


def _footholds(routing: Routing, gateways: Container[Node]) -> dict[Presence, Foothold]:
    footholds: dict[Presence, Foothold] = {}
    for host, presences in routing.of_host.items():
        live = [presence for presence in presences if presence.taps]
        if len(live) == 1 and len(live[0].taps) == 1 and not live[0].forwards:
            footholds[live[0]] = Foothold(host, live[0].taps, None)
            continue
        is_transit = host in gateways or any(presence.is_router for presence in live)
        weight = _WEIGHTS.get(host.kind, HOST) if is_transit else None
        for group in _groups(live, routing, is_transit=is_transit):
            taps = list({tap: None for presence in group for tap in routing.useful_taps(presence)})
            forwards = any(presence.forwards for presence in group)
            footholds.update(
                dict.fromkeys(group, Foothold(host, taps, weight if forwards else None))
            )
    return footholds


def _groups(
    presences: list[Presence], routing: Routing, *, is_transit: bool
) -> Iterable[list[Presence]]:
    """Presences stand or fall together when they share a domain, or a table that routes."""
    together: Groups[Hashable] = Groups()
    for presence in presences:
        table = (presence.netns, presence.port.interface.vrf)
        for domain in routing.domains(presence):
            together.join(presence, (table, domain))
        if (is_transit and presence.forwards) or learns_routes(presence.host):
            together.join(presence, table)
    groups = defaultdict(list)
    for presence in presences:
        groups[together.find(presence)].append(presence)
    return groups.values()
