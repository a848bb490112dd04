"""The connected components of a graph under every single failure, from one search."""

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

from labproof_network.graphs import Components
from labproof_network.topology.trunks import set_bits

from .parts import PartSet


class Edge(NamedTuple):
    """Joins two numbered vertices for as long as none of the parts that it needs fails."""

    a: int
    b: int
    needs: PartSet


class WeightedComponents(Components[int]):
    """Components of numbered vertices that know their weight, and whose joins can be undone."""

    def __init__(self, weights: Sequence[int]) -> None:
        super().__init__()
        self.weight = list(weights)
        self._children: list[list[int]] = [[] for _ in weights]

    def members(self, root: int) -> list[int]:
        found = [root]
        for vertex in found:
            found.extend(self._children[vertex])
        return found

    def add(self, edges: Iterable[Edge]) -> int:
        """Joins the ends of each edge, and returns the mark that `undo` takes."""
        mark = len(self._parent)
        for a, b, _ in edges:
            self.join(a, b)
        return mark

    def undo(self, mark: int) -> None:
        while len(self._parent) > mark:
            child, root = self._parent.popitem()
            self._size[root] -= self._size.get(child, 1)
            self.weight[root] -= self.weight[child]
            self._children[root].pop()

    def _attach(self, child: int, root: int) -> None:
        self._parent[child] = root
        self.weight[root] += self.weight[child]
        self._children[root].append(child)


def each_failure(
    components: WeightedComponents, edges: Sequence[Edge]
) -> Iterator[tuple[int, list[Edge]]]:
    """Yields each part with the edges that need it, while `components` holds all the other edges.

    A switch is one vertex a VLAN and a PDU feeds many switches, so a failure is a set of edges
    and articulation points would not find it. Halving the parts, and joining at each level what
    the half does not touch, costs O(edges * log(parts)) joins in all.
    """
    components.add(edge for edge in edges if not edge.needs)
    fallible = [edge for edge in edges if edge.needs]
    parts = list(set_bits(reduce(or_, (edge.needs for edge in fallible), 0)))
    if parts:
        yield from _halve(components, parts, fallible)


def _halve(
    components: WeightedComponents, parts: list[int], edges: list[Edge]
) -> Iterator[tuple[int, list[Edge]]]:
    if len(parts) == 1:
        yield 1 << parts[0], edges
        return
    middle = len(parts) // 2
    for half in (parts[:middle], parts[middle:]):
        failing = (2 << half[-1]) - (1 << half[0])
        spared: list[Edge] = []
        pending: list[Edge] = []
        for edge in edges:
            (pending if edge.needs & failing else spared).append(edge)
        mark = components.add(spared)
        yield from _halve(components, half, pending)
        components.undo(mark)
