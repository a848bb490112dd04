"""A graph made of parts that can fail, and what each failure parts from the main piece."""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Sequence

from labproof_network.inventory import Element

from .parts import Cuts, PartIndex, Parts, PartSet, common_cuts
from .search import Edge, WeightedComponents, each_failure

Way = tuple[int, Parts]
"""A vertex by which something outside the graph enters it, and what the link to there needs."""

DEAD = -1

# Three counts share one integer, so that the weights of vertices simply add up.
_FIELD = 32
HOST, ROUTING_SWITCH, ROUTER = 1, 1 << _FIELD, 1 << 2 * _FIELD


class FailureGraph:
    """The main piece has a router, else a switch that routes; among equals it is the largest."""

    def __init__(self) -> None:
        self.parts = PartIndex()
        self._numbers: dict[Hashable, int] = {}
        self._weights: list[int] = []
        self._needs: list[PartSet] = []
        self._edges: list[Edge] = []
        self._feeds: list[Edge] = []
        self._islands: list[int] = []
        self._island_weights: list[int] = []
        self._cuts: list[PartSet] = []
        self._pieces: dict[int, dict[PartSet, int]] = {}

    def __contains__(self, key: Hashable) -> bool:
        return key in self._numbers

    def vertex(self, key: Hashable, needs: Parts, weight: int = 0) -> int:
        """Numbers the vertex on first sight, and adds to its weight."""
        number = self._numbers.setdefault(key, len(self._numbers))
        if number == len(self._weights):
            self._weights.append(0)
            self._needs.append(self.parts.set_of(needs))
        self._weights[number] += weight
        return number

    def connect(self, a: int, b: int, *, needs: PartSet) -> None:
        self._edges.append(Edge(a, b, self._needs[a] | self._needs[b] | needs))

    def feed(self, router: int, vertex: int, *, needs: PartSet) -> None:
        """A one-way edge: the router serves the vertex's LAN, and cannot be reached through it."""
        self._feeds.append(Edge(router, vertex, self._needs[vertex] | needs))

    def fail_each_part(self, watched: Iterable[int] = ()) -> None:
        """For the `watched` vertices it also notes which piece each failure leaves them in."""
        components = WeightedComponents(self._weights)
        mark = components.add(self._edges)
        self._islands = [components.find(vertex) for vertex in range(len(self._weights))]
        self._island_weights = list(components.weight)
        components.undo(mark)
        fed = self._fed_islands(components)
        self._cuts = list(self._needs)
        self._pieces = {vertex: {} for vertex in watched}
        if self._pieces:
            self._pieces.update((feed.a, {}) for feed in self._feeds)
        for part, lost in each_failure(components, self._edges):
            self._record(part, lost, components)
        if fed:
            self._spread_feeds(fed)

    def cuts_of(self, ways: Sequence[Way]) -> tuple[int, Cuts]:
        """The island and the cuts of something outside the graph that has these ways into it."""
        if len(ways) > 1:
            ways = self._best(ways)
        cuts = [Cuts(self.parts, self._cuts[vertex], needs) for vertex, needs in ways]
        return self._islands[ways[0][0]], common_cuts(cuts)

    def piece_of(self, ways: Sequence[Way], part: Element) -> int:
        """Where a part that cuts something off leaves it. The ways' vertices must be watched."""
        bit = self.parts.bit(part)
        alive = (vertex for vertex, needs in self._best(ways) if part not in needs)
        return max((self._pieces[vertex].get(bit, DEAD) for vertex in alive), default=DEAD)

    def cuts_at(self, key: Hashable) -> Cuts:
        return Cuts(self.parts, self._cuts[self._numbers[key]] if key in self._numbers else 0)

    def _best(self, ways: Sequence[Way]) -> list[Way]:
        """A second link is no redundancy when it leads to a switch that has no uplink."""
        best = max((self._standing(vertex) for vertex, _ in ways), default=0)
        return [way for way in ways if self._standing(way[0]) == best]

    def _standing(self, vertex: int) -> int:
        weight = self._island_weights[self._islands[vertex]]
        return ROUTER if weight >= ROUTER else min(weight, ROUTING_SWITCH)

    def _record(self, part: PartSet, lost: list[Edge], components: WeightedComponents) -> None:
        alive: defaultdict[int, set[int]] = defaultdict(set)
        for edge in lost:
            for vertex in (edge.a, edge.b):
                if not part & self._needs[vertex]:
                    alive[self._islands[vertex]].add(components.find(vertex))
        for island, roots in alive.items():
            main = next(iter(roots))
            if len(roots) > 1:
                main = max(roots, key=lambda root: (_rank(components.weight[root]), -root))
            # Without its last router, the main piece is cut off too.
            if not components.weight[main] < ROUTING_SWITCH <= self._island_weights[island]:
                roots.remove(main)
            for root in roots:
                for vertex in components.members(root):
                    self._cuts[vertex] |= part
                    if vertex in self._pieces:
                        self._pieces[vertex][part] = root

    def _fed_islands(self, components: WeightedComponents) -> dict[int, list[Edge]]:
        """The feeds of each LAN that come from its main island.

        Its hosts are shared out among them, to weigh in a split.
        """
        fed: defaultdict[int, list[Edge]] = defaultdict(list)
        for feed in self._feeds:
            if self._islands[feed.a] != self._islands[feed.b]:
                fed[self._islands[feed.b]].append(feed)
        for island, feeds in fed.items():
            islands = (self._islands[feed.a] for feed in feeds)
            main = max(islands, key=lambda each: _rank(self._island_weights[each]))
            feeds[:] = [feed for feed in feeds if self._islands[feed.a] == main]
            hosts = self._island_weights[island] % ROUTING_SWITCH
            for number, feed in enumerate(feeds):
                components.weight[feed.a] += (hosts + number) // len(feeds)
        return fed

    def _spread_feeds(self, fed: dict[int, list[Edge]]) -> None:
        """A vertex of a fed LAN is cut off by the parts that close every way from every feed."""
        near: defaultdict[int, list[tuple[int, PartSet]]] = defaultdict(list)
        for a, b, needs in self._edges:
            if self._islands[a] in fed:
                near[a].append((b, needs))
                near[b].append((a, needs))
        for feeds in fed.values():
            cuts: dict[int, PartSet] = {}
            ways = deque((vertex, self._cuts[router] | needs) for router, vertex, needs in feeds)
            while ways:
                vertex, way = ways.popleft()
                known = cuts.get(vertex, -1)
                if known & way != known:
                    cuts[vertex] = known & way
                    ways.extend((far, cuts[vertex] | needs) for far, needs in near[vertex])
            for vertex, found in cuts.items():
                self._cuts[vertex], self._islands[vertex] = found, self._islands[feeds[0].a]
                if vertex in self._pieces:
                    self._pieces[vertex] = self._pieces[feeds[0].a]


def _rank(weight: int) -> tuple[bool, bool, int]:
    routers, rest = divmod(weight, ROUTER)
    switches, hosts = divmod(rest, ROUTING_SWITCH)
    return routers > 0, switches > 0 and not routers, routers + switches + hosts
