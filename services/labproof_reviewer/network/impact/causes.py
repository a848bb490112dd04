"""Traces each outage to the edits that lie between the host and what it lost."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from labproof_network.forwarding.layer3 import IpInterface, RoutingInstance
from labproof_network.graphs import Components, distances
from labproof_network.inventory import Tunnel
from labproof_network.topology.chassis import Relay
from labproof_network.topology.links import DataLink

from .change import NetworkChange
from .edits import Edit, EditFinder
from .outages import Outage
from .trunk_edits import base_links

Vertex = Relay | IpInterface | RoutingInstance


class _Step(NamedTuple):
    a: Vertex
    b: Vertex
    edits: list[Edit]


class Causes:
    """Takes the base's graph of one family apart at every step that the change has broken.

    The edits to blame are on the border of a host's fragment and lead towards the fragment that
    is still the network. So a host retired in the same change, a dead end, is never blamed.
    """

    def __init__(
        self, change: NetworkChange, edits: EditFinder, family: int, outages: list[Outage]
    ) -> None:
        self._change = change
        self._finder = edits
        self._ip_interfaces = [p for p in change.before.layer3.ip_interfaces if p.family == family]
        self._fragments: Components[Vertex] = Components()
        broken = []
        for step in self._steps():
            if step.edits:
                broken.append(step)
            else:
                self._fragments.join(step.a, step.b)
        self._everywhere = [edit for step in broken for edit in step.edits]
        self._in_domain = self._by_domain(broken)
        roots = self._unharmed_fragments(outages)
        direct = self._by_fragment([step for step in broken if not step.edits[0].tunnel], roots)
        self._towards_network = {
            fragment: direct.get(fragment) or self._below_tunnels(edits, direct)
            for fragment, edits in (self._by_fragment(broken, roots) | direct).items()
        }

    def of(self, outage: Outage) -> list[Edit]:
        was = outage.was
        border = self._towards_network.get(self._fragments.find(was))
        own = self._finder.of_gateway(was) if outage.target == "gateway" else []
        nearby = (self._in_domain[domain] for domain in self._change.before.layer3.domains(was))
        return border or own or next(filter(None, nearby), self._everywhere)

    def _steps(self) -> Iterator[_Step]:
        intact, others = base_links(self._change)
        for relay in self._change.before.layer2.trunked_relays():
            yield _Step(intact.anchor(relay), relay, [])
        for a, b, link, tag in others:
            domain = self._domain_now(a)
            is_whole = domain is not None and domain is self._domain_now(b)
            yield _Step(a, b, [] if is_whole else self._finder.of_link(link, tag))
        for old in self._ip_interfaces:
            own = self._finder.of_ip_interface(old)
            for attachment in old.attachments:
                yield _Step(old, attachment.relay, own + self._attachment_edits(old, *attachment))
            if old.forwards:
                yield _Step(old, old.instance, self._finder.of_forwarding(old))

    def _attachment_edits(
        self, old: IpInterface, relay: Relay, link: DataLink | None, tag: int
    ) -> list[Edit]:
        new = self._change.successors.get(old)
        edits = self._finder.of_link(link, tag) if link and new else []
        if edits and new and self._domain_now(relay) in self._change.after.layer3.domains(new):
            return []
        return edits

    def _domain_now(self, relay: Relay) -> Relay | None:
        successor = self._change.relay_after(relay)
        return self._change.after.layer2.domains.find(successor) if successor else None

    def _by_domain(self, broken: list[_Step]) -> defaultdict[Relay, list[Edit]]:
        before = self._change.before
        edits = defaultdict(list)
        for step in broken:
            if isinstance(step.b, Relay):
                edits[before.layer2.domains.find(step.b)].extend(step.edits)
            elif isinstance(step.a, IpInterface):
                for domain in before.layer3.domains(step.a):
                    edits[domain].extend(step.edits)
        return edits

    def _by_fragment(self, broken: list[_Step], roots: list[Vertex]) -> dict[Vertex, list[Edit]]:
        find = self._fragments.find
        borders = [(find(step.a), find(step.b)) for step in broken]
        distance = distances(borders, roots)
        edits = defaultdict(list)
        for step, (a, b) in zip(broken, borders, strict=True):
            if distance.get(a, 0) != distance.get(b, 0):
                edits[max(a, b, key=distance.__getitem__)].extend(step.edits)
        return edits

    def _below_tunnels(self, edits: list[Edit], direct: dict[Vertex, list[Edit]]) -> list[Edit]:
        """Blames what broke a tunnel's underlay in place of the tunnel, where that is known."""
        found = []
        for edit in edits:
            underlay = self._underlays.get(edit.tunnel, ())
            below = [each for p in underlay for each in direct.get(self._fragments.find(p), ())]
            found.extend(below or [edit])
        return found

    @cached_property
    def _underlays(self) -> dict[Tunnel | None, list[IpInterface]]:
        underlays: defaultdict[Tunnel | None, list[IpInterface]] = defaultdict(list)
        for endpoint in self._change.before.tunnel_endpoints:
            outermost = endpoint
            while outermost.outer:
                outermost = outermost.outer
            underlays[endpoint.tunnel].extend(outermost.underlay)
        return underlays

    def _unharmed_fragments(self, outages: list[Outage]) -> list[Vertex]:
        """Those with a router first, then the most populous."""
        harmed = {outage.was for outage in outages}
        population: Counter[Vertex] = Counter()
        routed = set()
        for old in self._ip_interfaces:
            if old in self._change.successors and old not in harmed:
                fragment = self._fragments.find(old)
                population[fragment] += 1
                if old.is_router and fragment == self._fragments.find(old.instance):
                    routed.add(fragment)
        return sorted(population, key=lambda each: (each not in routed, -population[each]))
