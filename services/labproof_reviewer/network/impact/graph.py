"""Connectivity of plain graphs, whole and under every single failure."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T", bound=Hashable)


class Groups(Generic[T]):
    """Disjoint sets. An item that was never joined is a group of its own."""

    def __init__(self) -> None:
        self._parent: dict[T, T] = {}

    def find(self, item: T) -> T:
        parent = self._parent
        root = item
        while root in parent:
            root = parent[root]
        while item in parent:
            parent[item], item = root, parent[item]
        return root

    def join(self, first: T, second: T) -> None:
        first, second = self.find(first), self.find(second)
        if first != second:
            self._parent[second] = first


class Edge(NamedTuple):
    """Joins two numbered vertices for as long as none of the numbered parts it needs fails."""

    a: int
    b: int
    needs: tuple[int, ...]


class Pieces:
    """Disjoint sets of numbered vertices that know their weight, and whose joins can be undone."""

    def __init__(self, weights: Sequence[int]) -> None:
        self.weight = list(weights)
        self._parent = list(range(len(weights)))
        self._size = [1] * len(weights)
        self._children: list[list[int]] = [[] for _ in weights]
        self._joined: list[int] = []

    def find(self, vertex: int) -> int:
        parent = self._parent
        while parent[vertex] != vertex:
            vertex = parent[vertex]
        return vertex

    def members(self, root: int) -> list[int]:
        found = [root]
        for vertex in found:
            found.extend(self._children[vertex])
        return found

    def join(self, edges: Iterable[Edge]) -> int:
        """Adds the edges, and returns the mark that `undo` takes."""
        mark = len(self._joined)
        for a, b, _ in edges:
            root, child = self.find(a), self.find(b)
            if root == child:
                continue
            if self._size[root] < self._size[child]:
                root, child = child, root
            self._parent[child] = root
            self._size[root] += self._size[child]
            self.weight[root] += self.weight[child]
            self._children[root].append(child)
            self._joined.append(child)
        return mark

    def undo(self, mark: int) -> None:
        while len(self._joined) > mark:
            child = self._joined.pop()
            root, self._parent[child] = self._parent[child], child
            self._size[root] -= self._size[child]
            self.weight[root] -= self.weight[child]
            self._children[root].pop()


def each_failure(pieces: Pieces, edges: Sequence[Edge]) -> Iterator[tuple[int, list[Edge]]]:
    """Yields each part with the edges that need it, while `pieces` holds all the other edges.

    A switch is one vertex a VLAN and a PDU feeds many switches, so a failure is a set of edges
    and articulation points would not find it. Halving the parts, and joining at each level what
    the half does not touch, costs O(edges * log(parts)) joins in all.
    """
    pieces.join(edge for edge in edges if not edge.needs)
    fallible = [edge for edge in edges if edge.needs]
    parts = sorted({part for edge in fallible for part in edge.needs})
    if parts:
        yield from _halve(pieces, parts, fallible)


def _halve(pieces: Pieces, parts: list[int], edges: list[Edge]) -> Iterator[tuple[int, list[Edge]]]:
    if len(parts) == 1:
        yield parts[0], edges
        return
    middle = len(parts) // 2
    for half in (parts[:middle], parts[middle:]):
        is_spared = set(half).isdisjoint
        spared: list[Edge] = []
        pending: list[Edge] = []
        for edge in edges:
            (spared if is_spared(edge.needs) else pending).append(edge)
        mark = pieces.join(spared)
        yield from _halve(pieces, half, pending)
        pieces.undo(mark)


def distances(pairs: Iterable[tuple[T, T]], roots: Collection[T]) -> dict[T, int]:
    """How many edges each vertex lies from the first of `roots` that reaches it."""
    neighbours: defaultdict[T, list[T]] = defaultdict(list)
    for a, b in pairs:
        neighbours[a].append(b)
        neighbours[b].append(a)
    distance: dict[T, int] = {}
    for root in roots:
        if root in distance:
            continue
        distance[root] = 0
        queue = [root]
        for vertex in queue:
            for neighbour in neighbours[vertex]:
                if neighbour not in distance:
                    distance[neighbour] = distance[vertex] + 1
                    queue.append(neighbour)
    return distance
