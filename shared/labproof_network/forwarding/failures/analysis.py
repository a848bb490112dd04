"""Who is cut off when one device, link or PDU fails, for every one of them at once."""

from collections import defaultdict
from collections.abc import Container, Sequence
from functools import cached_property

from labproof_network.inventory import Element, Node, Port, Run, Tunnel
from labproof_network.topology import Topology
from labproof_network.topology.chassis import Relay
from labproof_network.topology.links import DataLink

from ..layer3 import Layer3
from ..tunnels import TunnelEndpoint, largest_side
from .graph import DEAD, HOST, FailureGraph, Way
from .parts import Cuts, Parts, PartSet, common_cuts
from .routed_links import RoutedLinks
from .trunk_edges import trunk_edges
from .uplinks import UplinkGroup, group_uplinks

_Pieces = dict[Element, int]
"""Each part whose failure cuts something off, with the piece that it is then left in."""


class FailureAnalysis:
    """A part is a device, a PDU, a tunnel, or a run of cable, for which one cable stands.

    A server that forwards is a way round a failure only if it is among `gateways`, the devices
    that others send to: most forward only for their own containers.
    """

    def __init__(
        self,
        topology: Topology,
        layer3: Layer3,
        tunnel_endpoints: Sequence[TunnelEndpoint],
        gateways: Container[Node],
        routed_links: RoutedLinks,
    ) -> None:
        self._pdus = topology.pdus
        self.uplink_group_of = group_uplinks(layer3, gateways, routed_links.idle)
        self.uplink_groups = list(dict.fromkeys(self.uplink_group_of.values()))
        self._layer2 = layer3.layer2
        self._feeds = [
            (uplink_group, attachment)
            for ip_interface, uplink_group in self.uplink_group_of.items()
            if ip_interface.port in routed_links.gateways and uplink_group.weight is not None
            for attachment in layer3.useful_attachments(ip_interface)
        ]
        self._endpoint_needs: dict[tuple[Tunnel, Port], Parts] = {}
        self._ways: dict[UplinkGroup, list[Way]] = {}
        ends = {self.uplink_group_of[each] for end in tunnel_endpoints for each in end.underlay}
        self._graph = self._search(ends)
        if tunnel_endpoints:
            self._endpoint_needs = self._underlay_needs(tunnel_endpoints)
            self._graph = self._search(set())

    @cached_property
    def parts_that_cut(self) -> set[Element]:
        parts, shared = self._graph.parts, 0
        own: set[Element] = set()
        for each in self.uplink_groups:
            if each.cuts:
                shared |= each.cuts.shared & ~parts.bit(each.host)
                own.update(part for part in each.cuts.own if part is not each.host)
        return own.union(parts.members(shared))

    @property
    def is_current(self) -> bool:
        """False once a relay has been made that `cuts_at` knows nothing of."""
        return all(relay in self._graph for relay in self._layer2.trunked_relays())

    def cuts_at(self, relay: Relay) -> Cuts:
        return self._graph.cuts_at(relay)

    def needs(self, node: Node | None) -> Parts:
        """The parts without which a device is off: itself, and its PDU if it has only one."""
        if node is None:
            return ()
        pdus = self._pdus.get(node)
        return (node, *pdus) if pdus and len(pdus) == 1 else (node,)

    def _search(self, watched: set[UplinkGroup]) -> FailureGraph:
        graph = FailureGraph()
        self._lay_links(graph)
        entries = {each: self._enter(graph, each) for each in self.uplink_groups}
        for router, (relay, link, _) in self._feeds:
            if self._is_laid(link):
                lan = graph.vertex(relay, self.needs(relay.owner))
                needs = graph.parts.set_of(self._link_needs(link))
                graph.feed(graph.vertex(router, ()), lan, needs=needs)
        self._ways = {each: entries[each] for each in watched}
        graph.fail_each_part(vertex for ways in self._ways.values() for vertex, _ in ways)
        for each, ways in entries.items():
            if ways:
                each.island, (parts, shared, own) = graph.cuts_of(ways)
                each.cuts = Cuts(parts, shared, (*own, *self.needs(each.host)))
        return graph

    def _lay_links(self, graph: FailureGraph) -> None:
        def device_needs(node: Node | None) -> PartSet:
            return graph.parts.set_of(self.needs(node))

        def link_needs(link: DataLink) -> PartSet:
            return graph.parts.set_of(self._link_needs(link))

        for a, b, link, _ in self._layer2.vlan_links:
            if self._is_laid(link):
                ends = (graph.vertex(relay, self.needs(relay.owner)) for relay in (a, b))
                graph.connect(*ends, needs=link_needs(link))
        for relay in self._layer2.trunked_relays():
            graph.vertex(relay, self.needs(relay.owner))
        for near, far, needs in trunk_edges(self._layer2, device_needs, link_needs):
            ends = (graph.vertex(key, self.needs(owner)) for key, owner in (near, far))
            graph.connect(*ends, needs=needs)

    def _enter(self, graph: FailureGraph, uplink_group: UplinkGroup) -> list[Way]:
        """Only what forwards becomes a vertex: hosts, the bulk of a network, are not searched."""
        is_leaf = uplink_group.weight is None
        ways = [
            (graph.vertex(relay, self.needs(relay.owner), HOST * is_leaf), self._link_needs(link))
            for relay, link, _ in uplink_group.attachments
            if self._is_laid(link)
        ]
        if uplink_group.weight is None:
            return ways
        own = graph.vertex(uplink_group, self.needs(uplink_group.host), uplink_group.weight)
        for vertex, needs in ways:
            graph.connect(own, vertex, needs=graph.parts.set_of(needs))
        return [(own, ())]

    def _is_laid(self, link: DataLink | None) -> bool:
        """The first search leaves the tunnels out, to learn what each of them rests on."""
        return link is None or link.tunnel is None or bool(self._endpoint_needs)

    def _link_needs(self, link: DataLink | None) -> Parts:
        if link and link.run:
            return (part_for(link.run),)
        return self._endpoint_needs[link.tunnel, link.a] if link and link.tunnel else ()

    def _underlay_needs(
        self, tunnel_endpoints: Sequence[TunnelEndpoint]
    ) -> dict[tuple[Tunnel, Port], Parts]:
        cuts: defaultdict[Tunnel, dict[Port, _Pieces]] = defaultdict(dict)
        for endpoint in tunnel_endpoints:
            if endpoint.underlay:
                uplink_groups = [self.uplink_group_of[each] for each in endpoint.underlay]
                cuts[endpoint.tunnel][endpoint.port] = self._pieces(uplink_groups)
        parting = {tunnel: _parting_failures(ends) for tunnel, ends in cuts.items()}
        needs: dict[tuple[Tunnel, Port], Parts] = {}
        for tunnel, port, outer, underlay in tunnel_endpoints:
            inherited = needs[outer.tunnel, outer.port] if outer else ()
            needs[tunnel, port] = (tunnel, *inherited, *(parting[tunnel][port] if underlay else ()))
        return needs

    def _pieces(self, uplink_groups: list[UplinkGroup]) -> _Pieces:
        """For a device with several ways out, where the parts that close them all leave it."""
        graph, host = self._graph, uplink_groups[0].host
        cuts = common_cuts([each.cuts or Cuts(graph.parts) for each in uplink_groups])
        return {
            part: DEAD
            if part in self.needs(host)
            else max(graph.piece_of(self._ways[each], part) for each in uplink_groups)
            for part in cuts.members()
            if part is not host
        }


def part_for(run: Run) -> Element:
    cables = run.cables
    return cables[0] if len(cables) == 1 else min(cables, key=lambda cable: cable.name)


def _parting_failures(ends: dict[Port, _Pieces]) -> dict[Port, list[Element]]:
    """For each end of a tunnel, the parts whose failure parts it from the others."""
    parting: dict[Port, list[Element]] = {port: [] for port in ends}
    for part in {part: None for cuts in ends.values() for part in cuts}:
        sides = {
            port: cuts.get(part)
            for port, cuts in ends.items()
            if cuts.get(part) != DEAD and part is not port.owner
        }
        for port in ends.keys() - largest_side(sides):
            parting[port].append(part)
    return parting
