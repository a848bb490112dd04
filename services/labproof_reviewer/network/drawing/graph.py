"""What is drawn: nodes and edges, each marked with what the change does to it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from labproof_network.inventory import Element

Mark = Literal["unchanged", "added", "changed", "removed"]

_CORE_FIRST = {"pdu": 0, "group": 0, "router": 1, "firewall": 1, "switch": 2}


class End(NamedTuple):
    node: str
    interface: str | None = None


@dataclass(slots=True)
class Node:
    id: str
    name: str
    kind: str
    element: Element | None = None
    """None for what no document declares, such as a subnet."""
    mark: Mark = "unchanged"
    fields: tuple[str, ...] = ()
    renamed_from: str | None = None
    cut_off: bool = False

    @property
    def namespace(self) -> str:
        return self.element.namespace if self.element else ""


@dataclass(slots=True)
class Edge:
    id: str
    kind: str
    ends: tuple[End, End]
    elements: tuple[Element, ...] = ()
    """The documents that it stands for: several cables, for a run through patch panels."""
    label: str = ""
    mark: Mark = "unchanged"
    fields: tuple[str, ...] = ()
    renamed_from: str | None = None
    moved_from: tuple[End, End] | None = None

    @property
    def nodes(self) -> tuple[str, str]:
        return self.ends[0].node, self.ends[1].node


@dataclass
class Graph:
    layer: str
    nodes: dict[str, Node] = field(default_factory=dict)
    edges: dict[str, Edge] = field(default_factory=dict)
    left_out: int = 0
    """How many marked nodes and edges did not fit."""

    @property
    def parts(self) -> list[Node | Edge]:
        return [*self.nodes.values(), *self.edges.values()]

    def counts(self) -> Counter[Mark]:
        return Counter(part.mark for part in self.parts)

    def neighbours(self) -> dict[str, list[str]]:
        neighbours: dict[str, list[str]] = {name: [] for name in self.nodes}
        for one, other in (edge.nodes for edge in self._with_former_places()):
            neighbours[one].append(other)
            neighbours[other].append(one)
        return neighbours

    def forest(self) -> dict[str, str | None]:
        """Each node with the one that it hangs from, breadth first from the network's core."""
        neighbours = self.neighbours()

        def centrality(name: str) -> tuple[int, int]:
            return _CORE_FIRST.get(self.nodes[name].kind, len(_CORE_FIRST)), -len(neighbours[name])

        parents: dict[str, str | None] = {}
        for root in sorted(self.nodes, key=centrality):
            queue = [] if root in parents else [root]
            parents.setdefault(root, None)
            for name in queue:
                found = [other for other in dict.fromkeys(neighbours[name]) if other not in parents]
                parents.update(dict.fromkeys(found, name))
                queue += found
        return parents

    def lines(self) -> list[Edge]:
        """The edges to draw, each leading away from the core so that a layout finds the tiers."""
        order = {name: number for number, name in enumerate(self.forest())}
        return [
            replace(edge, ends=edge.ends[::-1])
            if order[edge.nodes[0]] > order[edge.nodes[1]]
            else edge
            for edge in self._with_former_places()
        ]

    def _with_former_places(self) -> Iterator[Edge]:
        """An edge that moved to another node is also shown where it was."""
        for edge in self.edges.values():
            yield edge
            if edge.moved_from and all(end.node in self.nodes for end in edge.moved_from):
                yield Edge(f"{edge.id}#before", edge.kind, edge.moved_from, mark="removed")
