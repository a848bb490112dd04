"""Which bridges and NICs the wires join, and which wires a spanning tree leaves forwarding."""

from collections import defaultdict
from collections.abc import Iterable

from labproof_landscape.twin.blueprint import Blueprint, Node


class Segments:
    """`wires` are the numbers of those that are up.

    Linux runs no spanning tree in a namespace before 6.5, and takes seconds over it after. A bond
    keeps one wire into each segment, and never joins two.
    """

    def __init__(self, blueprint: Blueprint, wires: Iterable[int]) -> None:
        self.bridges = {(s.name, name) for s in blueprint.stacks.values() for name in s.bridges}
        self.forwarding: set[int] = set()
        self._roots: dict[Node, Node] = {}
        self._segments: dict[Node, list[Node]] = defaultdict(list)
        self._members: dict[Node, list[Node]] = defaultdict(list)
        ends = {n: (blueprint.wires[n].a.node, blueprint.wires[n].b.node) for n in sorted(wires)}
        for number, (a, b) in ends.items():
            if self.bridges >= {a, b} and self._root(a) != self._root(b):
                self._roots[self._root(b)] = self._root(a)
                self.forwarding.add(number)
        for number, (a, b) in ends.items():
            if nics := [node for node in (a, b) if node not in self.bridges]:
                bridges = [node for node in (a, b) if node in self.bridges]
                segment = self._root(bridges[0]) if bridges else (repr(min(a, b)), repr(max(a, b)))
                if segment not in self._segments[nics[0]]:
                    self.forwarding.add(number)
                    for nic in nics:
                        self._segments[nic].append(segment)
                        self._members[segment].append(nic)

    def of(self, nic: Node) -> list[Node]:
        """A segment is named by one of its bridges, if it has any."""
        return self._segments.get(nic, [])

    def neighbours(self, nic: Node) -> list[Node]:
        """The NICs that hear this one, itself among them."""
        return list(dict.fromkeys(n for segment in self.of(nic) for n in self._members[segment]))

    def _root(self, node: Node) -> Node:
        root = node
        while root in self._roots:
            root = self._roots[root]
        if root != node:
            self._roots[node] = root
        return root
