"""The way from a host that is cut off to what it lost, and where the change breaks it.

LP001 and LP002 judge connectivity, so this is a shortest way through the base's VLANs and routers,
whatever their routing tables say.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, TypeVar

from labproof_network.forwarding.layer3 import IpInterface
from labproof_network.inventory import Node
from labproof_network.topology.chassis import UNTAGGED, Relay
from labproof_network.topology.links import DataLink

from ..paths import Hop, Leg, PathChange
from .change import NetworkChange
from .edits import Edit, EditFinder, describe
from .outages import LostNextHop, Outage

V = TypeVar("V")


class _Step(NamedTuple):
    """The crossing of a link or, with none, of an interface. `edits` are what the change did."""

    edits: list[Edit]
    link: DataLink | None = None
    tag: int = UNTAGGED


class OutagePaths:
    def __init__(self, change: NetworkChange) -> None:
        self._change = change
        self._links: dict[Relay, dict[Relay, dict[Relay, tuple[DataLink, int]]]] = {}

    def of_outage(self, outage: Outage, blamed: list[Edit]) -> PathChange | None:
        was, way = outage.was, self._way_to_loss(outage)
        steps = [step for a, b in pairwise(way) for step in self._steps(a, b)]
        steps = steps or self._way_to_uplink(was, blamed)
        if not steps:
            return None
        broken = [index for index, step in enumerate(steps) if step.edits]
        # With no step broken, the host itself no longer sends that way.
        stop = next(
            (i for i in broken if set(steps[i].edits) & set(blamed)), min(broken, default=0)
        )
        edits = steps[stop].edits
        cause = describe(edits if edits and not edits[0].tunnel else blamed)
        target = "the rest of the network" if outage.target == "network" else f"its {outage.target}"
        return self._drawn(was.host, target, steps, way[-1] if way else None, stop, cause)

    def of_lost_hop(self, lost: LostNextHop, cause: str) -> PathChange | None:
        hops = (hop for hops in self._change.before.next_hops.values() for hop in hops)
        sources = (hop.source for hop in hops if hop.holder is lost.holder)
        source = next(each for each in sources if self._change.node_after(each.host) is lost.host)
        if not (steps := self._steps(source, lost.holder)):
            return None
        is_gone = self._change.node_after(lost.holder.host) is None
        # The last two steps are the link to the holder, and the holder's own interface.
        stop = len(steps) - (2 if is_gone else 1)
        role = "gateway" if lost.is_default else "next hop"
        return self._drawn(source.host, f"its {role}", steps, lost.holder, stop, cause)

    def _drawn(
        self,
        host: Node,
        target: str,
        steps: list[_Step],
        end: IpInterface | None,
        stop: int,
        cause: str,
    ) -> PathChange:
        before, after = self._hops(host, steps), self._hops(host, steps[:stop])
        reached = self._change.port_name(end.port) if end else before[-1].device
        return PathChange(
            f"{self._change.name(host)} to {target}",
            [Leg(before, True, f"reaches {reached}" + (f" at {end.ip}" if end and end.ip else ""))],
            [Leg(after, False, f"cut off by {cause}")],
        )

    def _way_to_loss(self, outage: Outage) -> list[IpInterface]:
        was, now = outage.was, self._change.successors
        own = now.get(was)

        def is_neighbour(other: IpInterface) -> bool:
            return other.host is not was.host and not set(was.segments).isdisjoint(other.segments)

        def is_gateway(other: IpInterface) -> bool:
            return is_neighbour(other) and str(other.ip) == outage.detail

        def is_router(other: IpInterface) -> bool:
            return is_neighbour(other) and other.is_router

        def is_off_link(other: IpInterface) -> bool:
            segments = set(own.segments if own else ())
            return is_neighbour(other) and other in now and segments.isdisjoint(now[other].segments)

        def is_out_of_reach(other: IpInterface) -> bool:
            domains = set(own.routing_domains if own else ())
            is_other = other is not was and other in now
            return is_other and domains.isdisjoint(now[other].routing_domains)

        def is_lost_device(other: IpInterface) -> bool:
            return other.host is not was.host and is_out_of_reach(other)

        goals = {"gateway": [is_gateway, is_router], "subnet": [is_off_link], "network": []}
        ways = (
            _shortest([was], self._next_hops(), is_goal)
            for is_goal in (*goals[outage.target], is_lost_device, is_out_of_reach)
        )
        return next(filter(None, ways), [])

    def _next_hops(self) -> Callable[[IpInterface], Iterator[IpInterface]]:
        """For one search, in which each subnet and each router is opened once."""
        opened: set[object] = set()

        def neighbours(here: IpInterface) -> Iterator[IpInterface]:
            for segment in here.segments:
                yield from () if segment in opened else segment.members
                opened.add(segment)
            if here.forwards and here.instance not in opened:
                opened.add(here.instance)
                siblings = self._change.before.layer3.of_host[here.host]
                yield from (e for e in siblings if e.forwards and e.instance == here.instance)

        return neighbours

    def _steps(self, a: IpInterface, b: IpInterface) -> list[_Step]:
        finder = self._finder
        if a.instance == b.instance:
            return [_Step(finder.of_forwarding(a) + finder.of_forwarding(b))]
        last = {each.relay: each for each in b.attachments}
        if not (way := self._switched(a, last.__contains__)):
            return []
        steps, relay = way
        return [*steps, self._crossing(*last[relay][1:]), _Step(finder.of_ip_interface(b))]

    def _way_to_uplink(self, was: IpInterface, blamed: list[Edit]) -> list[_Step]:
        """Where nobody declares a router, the way ends just beyond the link that broke."""

        def broken(relay: Relay) -> list[_Step]:
            crossings = (self._crossing(*each) for each in self._links_of(relay).values())
            return [step for step in crossings if set(step.edits) & set(blamed)]

        if way := self._switched(was, lambda relay: bool(broken(relay))):
            steps, relay = way
            return [*steps, broken(relay)[0]]
        own_link = self._switched(was, lambda relay: True)
        return own_link[0] if own_link else []

    def _switched(
        self, start: IpInterface, is_goal: Callable[[Relay], bool]
    ) -> tuple[list[_Step], Relay] | None:
        first = {each.relay: each for each in start.attachments}
        if not (relays := _shortest(first, self._links_of, is_goal)):
            return None
        links = [first[relays[0]][1:], *(self._links_of(a)[b] for a, b in pairwise(relays))]
        own = _Step(self._finder.of_ip_interface(start))
        return [own, *(self._crossing(*each) for each in links)], relays[-1]

    def _links_of(self, relay: Relay) -> dict[Relay, tuple[DataLink, int]]:
        layer2 = self._change.before.layer2
        if (domain := layer2.domains.find(relay)) not in self._links:
            links = self._links[domain] = defaultdict(dict)
            for a, b, link, tag in layer2.links_in(domain):
                links[a][b] = links[b][a] = link, tag
        return self._links[domain][relay]

    def _crossing(self, link: DataLink | None, tag: int) -> _Step:
        return _Step(self._finder.of_link(link, tag) if link else [], link, tag)

    def _hops(self, start: Node, steps: Sequence[_Step]) -> list[Hop]:
        chassis, name = self._change.before.layer2.chassis, self._change.head_name
        here, hops = start, [Hop(name(start), [])]
        # A bare wire is crossed twice: onto it, and off it.
        for link, tag in dict.fromkeys((step.link, step.tag) for step in steps if step.link):
            ports = filter(None, (link.a, link.b))
            for port in sorted(ports, key=lambda each: chassis[each.owner].host is not here):
                if chassis[port.owner].host is here:
                    hops[-1].notes.append(f"out {port.name}" + f", VLAN {tag}" * bool(tag))
                else:
                    here = chassis[port.owner].host
                    hops.append(Hop(name(here), [f"in {port.name}"]))
        return hops

    @cached_property
    def _finder(self) -> EditFinder:
        return EditFinder(self._change)


def _shortest(
    starts: Iterable[V], neighbours: Callable[[V], Iterable[V]], is_goal: Callable[[V], bool]
) -> list[V] | None:
    """A shortest way from one of `starts` to a goal, breadth first."""
    ways = {start: [start] for start in starts}
    queue = list(ways)
    for vertex in queue:
        if is_goal(vertex):
            return ways[vertex]
        for other in neighbours(vertex):
            if other not in ways:
                ways[other] = [*ways[vertex], other]
                queue.append(other)
    return None
