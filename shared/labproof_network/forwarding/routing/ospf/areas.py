"""One area's graph, and the shortest paths through it."""

from collections import defaultdict
from collections.abc import Iterator
from heapq import heappop, heappush

from ..prefixes import PrefixSet
from .adjacencies import Member, Router

BACKBONE = "0.0.0.0"

FirstHops = int
"""A bit for each of the source's neighbours that a shortest path starts with."""


class Area:
    """A LAN is a vertex of its own, so that the edges grow with its routers and not their pairs.

    LANs have negative numbers. That settles them before the routers at the same distance.
    """

    def __init__(self) -> None:
        self.stubs: dict[Router, defaultdict[int, PrefixSet]] = {}
        self.routers: list[Router] = []
        self._numbers: dict[Router, int] = {}
        self._edges: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
        self._networks: defaultdict[Router, list[tuple[Member, list[Member]]]] = defaultdict(list)

    def announce(self, router: Router, prefixes: PrefixSet, cost: int) -> None:
        if router not in self._numbers:
            self._numbers[router] = len(self.routers)
            self.routers.append(router)
            self.stubs[router] = defaultdict(int)
        self.stubs[router][cost] |= prefixes

    def connect(self, network: list[Member]) -> None:
        numbers = [self._numbers[member.interface.router] for member in network]
        lan = -1 - len(self._edges)
        for place, (member, number) in enumerate(zip(network, numbers, strict=True)):
            self._networks[member.interface.router].append((member, network))
            if len(network) == 2:
                self._edges[number].append((numbers[1 - place], member.interface.cost))
            else:
                self._edges[number].append((lan, member.interface.cost))
                self._edges[lan].append((number, 0))

    def has_neighbors(self, router: Router) -> bool:
        return router in self._networks

    def neighbors(self, router: Router) -> Iterator[tuple[Member, Member]]:
        for near, network in self._networks.get(router, ()):
            yield from ((near, far) for far in network if far is not near)

    def shortest_paths(self, source: Router, first_bit: int) -> dict[Router, tuple[int, FirstHops]]:
        """`neighbors` count from `first_bit`."""
        costs, hops = self._search(source, first_bit)
        return {self.routers[v]: (costs[v], hops[v]) for v in costs if v >= 0}

    def behind_merges(self, source: Router) -> set[Router]:
        """The routers at or behind a point where equal paths join that have joined before.

        FRR's OSPFv3 keeps all first hops only of the path that it happens to look at first.
        """
        costs, hops = self._search(source, 0)
        parents: defaultdict[int, set[int]] = defaultdict(set)
        found: set[int] = set()
        for vertex in sorted(costs, key=lambda each: (costs[each], each)):
            before = parents[vertex]
            is_merge = vertex < 0 or any(hops[each].bit_count() > 1 for each in before)
            if (len(before) > 1 and is_merge) or before & found:
                found.add(vertex)
            for far, step in self._edges[vertex]:
                if costs[vertex] + step == costs.get(far):
                    parents[far].add(vertex)
        return {self.routers[vertex] for vertex in found if vertex >= 0}

    def _search(
        self, source: Router, first_bit: int
    ) -> tuple[dict[int, int], dict[int, FirstHops]]:
        """Dijkstra's search, keeping all equal paths."""
        start = self._numbers[source]
        costs, hops = {start: 0}, {start: 0}
        # FRR reaches the routers of the source's own LAN directly, unless a detour is cheaper.
        for lan, cost in self._edges[start]:
            if lan < 0:
                costs[lan], hops[lan] = min(cost, costs.get(lan, cost)), 0
        queue: list[tuple[int, int]] = []
        steps = [
            (self._numbers[far.interface.router], near.interface.cost, 1 << bit)
            for bit, (near, far) in enumerate(self.neighbors(source), first_bit)
        ]
        while True:
            for vertex, cost, first in steps:
                known = costs.get(vertex)
                if known is None or cost < known:
                    costs[vertex], hops[vertex] = cost, first
                    heappush(queue, (cost, vertex))
                elif cost == known:
                    hops[vertex] |= first
            if not queue:
                return costs, hops
            cost, vertex = heappop(queue)
            edges = self._edges[vertex] if cost == costs[vertex] else ()
            steps = [(far, cost + step, hops[vertex]) for far, step in edges]
