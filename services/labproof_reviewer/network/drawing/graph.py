"""What is drawn: nodes and edges, each marked with what the change does to it."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from labproof_reviewer.network.inventory import Element

Mark = Literal["unchanged", "added", "changed", "removed"]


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

    def lines(self) -> list[Edge]:
        """The edges to draw: one that moved to another node is also shown where it was."""
        lines = list(self.edges.values())
        for edge in self.edges.values():
            if edge.moved_from and all(end.node in self.nodes for end in edge.moved_from):
                was = Edge(f"{edge.id}#before", edge.kind, edge.moved_from, mark="removed")
                lines.append(was)
        return lines
