"""A graph made of parts that can fail, and what each failure parts from the main piece."""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Sequence
from typing import Generic, TypeVar

from .search import Edge, WeightedComponents, each_failure

Part = TypeVar("Part", bound=Hashable)

Cuts = dict[Part, int]
"""Each part whose failure cuts something off, with the piece that it is then left in."""

_Feed = tuple[int, int, Sequence[Part]]

DEAD = -1

# Three counts share one integer, so that the weights of vertices simply add up.
_FIELD = 32
HOST, ROUTING_SWITCH, ROUTER = 1, 1 << _FIELD, 1 << 2 * _FIELD


class FailureGraph(Generic[Part]):
    """The main piece has a router, else a switch that routes; among equals it is the largest."""

    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {}
        self._parts: dict[Part, int] = {}
        self._weights: list[int] = []
        self._needs: list[Sequence[Part]] = []
        self._edges: list[Edge] = []
        self._feeds: list[_Feed[Part]] = []
        self._islands: list[int] = []
        self._island_weights: list[int] = []
        self._cuts: list[Cuts[Part]] = []

    def vertex(self, key: Hashable, needs: Sequence[Part], weight: int = 0) -> int:
        """Numbers the vertex on first sight, and adds to its weight."""
        number = self._numbers.setdefault(key, len(self._numbers))
        if number == len(self._weights):
            self._weights.append(0)
            self._needs.append(needs)
        self._weights[number] += weight
        return number

    def connect(self, a: int, b: int, *, needs: Iterable[Part]) -> None:
        parts = (*self._needs[a], *self._needs[b], *needs)
        numbers = {self._parts.setdefault(part, len(self._parts)) for part in parts}
        self._edges.append(Edge(a, b, tuple(numbers)))

    def feed(self, router: int, vertex: int, *, needs: Sequence[Part]) -> None:
        """A one-way edge: the router serves the vertex's LAN, and cannot be reached through it."""
        self._feeds.append((router, vertex, needs))

    def fail_each_part(self) -> None:
        components = WeightedComponents(self._weights)
        mark = components.add(self._edges)
        self._islands = [components.find(vertex) for vertex in range(len(self._weights))]
        self._island_weights = list(components.weight)
        components.undo(mark)
        fed = self._fed_islands(components)
        self._cuts = [dict.fromkeys(needs, DEAD) for needs in self._needs]
        parts = list(self._parts)
        for number, lost in each_failure(components, self._edges):
            self._record(parts[number], lost, components)
        if fed:
            self._spread_feeds(fed, parts)

    def cuts_of(self, ways: Sequence[tuple[int, Sequence[Part]]]) -> tuple[int, Cuts[Part]]:
        """The island and the cuts of something outside the graph that has these ways into it."""
        if len(ways) > 1:
            # A second link is no redundancy when it leads to a switch that has no uplink.
            best = max(self._standing(vertex) for vertex, _ in ways)
            ways = [way for way in ways if self._standing(way[0]) == best]
        cuts = [self._cuts[vertex] | dict.fromkeys(needs, DEAD) for vertex, needs in ways]
        return self._islands[ways[0][0]], common_cuts(cuts)

    def __contains__(self, key: Hashable) -> bool:
        return key in self._numbers

    def cuts_at(self, key: Hashable) -> Cuts[Part]:
        return self._cuts[self._numbers[key]] if key in self._numbers else {}

    def _standing(self, vertex: int) -> int:
        weight = self._island_weights[self._islands[vertex]]
        return ROUTER if weight >= ROUTER else min(weight, ROUTING_SWITCH)

    def _fed_islands(self, components: WeightedComponents) -> dict[int, list[_Feed[Part]]]:
        """The feeds of each LAN. Its hosts are shared out among them, to weigh in a split."""
        fed: defaultdict[int, list[_Feed[Part]]] = defaultdict(list)
        for feed in self._feeds:
            if self._islands[feed[0]] != self._islands[feed[1]]:
                fed[self._islands[feed[1]]].append(feed)
        for island, feeds in fed.items():
            best = max(self._standing(router) for router, _, _ in feeds)
            feeds[:] = [feed for feed in feeds if self._standing(feed[0]) == best]
            for router, _, _ in feeds:
                components.weight[router] += (
                    self._island_weights[island] % ROUTING_SWITCH // len(feeds)
                )
        return fed

    def _spread_feeds(self, fed: dict[int, list[_Feed[Part]]], parts: list[Part]) -> None:
        """A vertex of a fed LAN is cut off by the parts that close every way from every feed."""
        near: defaultdict[int, list[tuple[int, Cuts[Part]]]] = defaultdict(list)
        for a, b, numbers in self._edges:
            if self._islands[a] in fed:
                needs = {parts[number]: DEAD for number in numbers}
                near[a].append((b, needs))
                near[b].append((a, needs))
        for feeds in fed.values():
            cuts: dict[int, Cuts[Part]] = {}
            ways = deque((v, self._cuts[r] | dict.fromkeys(own, DEAD)) for r, v, own in feeds)
            while ways:
                vertex, way = ways.popleft()
                way |= dict.fromkeys(self._needs[vertex], DEAD)
                known = cuts.get(vertex)
                cuts[vertex] = way if known is None else common_cuts([known, way])
                if cuts[vertex] != known:
                    ways.extend((far, cuts[vertex] | needs) for far, needs in near[vertex])
            for vertex, found in cuts.items():
                self._cuts[vertex], self._islands[vertex] = found, self._islands[feeds[0][0]]

    def _record(self, part: Part, lost: list[Edge], components: WeightedComponents) -> None:
        alive: defaultdict[int, set[int]] = defaultdict(set)
        for edge in lost:
            for vertex in (edge.a, edge.b):
                if part not in self._needs[vertex]:
                    alive[self._islands[vertex]].add(components.find(vertex))
        for island, roots in alive.items():
            main = max(roots, key=lambda root: (_rank(components.weight[root]), -root))
            lost_last_router = (
                components.weight[main] < ROUTING_SWITCH <= self._island_weights[island]
            )
            for root in roots if lost_last_router else roots - {main}:
                for vertex in components.members(root):
                    self._cuts[vertex][part] = root


def common_cuts(cuts: list[Cuts[Part]]) -> Cuts[Part]:
    """The parts that close every one of several ways in."""
    first, *others = cuts
    for other in others:
        first = {part: max(piece, other[part]) for part, piece in first.items() if part in other}
    return first


def _rank(weight: int) -> tuple[bool, bool, int]:
    routers, rest = divmod(weight, ROUTER)
    switches, hosts = divmod(rest, ROUTING_SWITCH)
    return routers > 0, switches > 0 and not routers, routers + switches + hosts
