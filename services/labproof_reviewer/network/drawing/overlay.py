"""Lays the head's graph over the base's, and marks what differs."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from fnmatch import fnmatchcase

from labproof_network.changeset import Change, Changeset
from labproof_network.inventory import Element, Inventory
from labproof_reviewer.network.drawing.graph import Edge, Graph, Node
from labproof_reviewer.network.drawing.layers import view_of

_Changes = Mapping[Element, Sequence[Change]]


def overlay(
    base: Inventory,
    head: Inventory,
    changeset: Changeset,
    layer: str,
    targets: Sequence[str] = (),
    within: Set[str] | None = None,
) -> Graph:
    """Only the elements named in `within` are drawn, and only what `targets` select is marked."""
    before, graph = (
        view_of(base, layer, changeset.renames, within),
        view_of(head, layer, {}, within),
    )
    changes: dict[Element, list[Change]] = defaultdict(list)
    for change in changeset.select(targets).changes:
        changes[change.element].append(change)
    for node in graph.nodes.values():
        if node.id not in before.nodes:
            node.mark = "added"
        elif node.element in changes:
            _mark_changes(node, (node.element,), changes)
    for edge in graph.edges.values():
        _mark_edge(edge, before.edges.get(edge.id), changes)
    for name in [name for name in before.nodes if name not in graph.nodes]:
        graph.nodes[name] = before.nodes[name]
        graph.nodes[name].mark = "removed"
    for name in [name for name in before.edges if name not in graph.edges]:
        graph.edges[name] = before.edges[name]
        graph.edges[name].mark = "removed"
    if targets:
        _unmark_others(graph, changes, targets)
    return graph


def _mark_edge(edge: Edge, was: Edge | None, changes: _Changes) -> None:
    if was is None:
        edge.mark = "added"
        return
    _mark_changes(edge, edge.elements, changes)
    if edge.ends != was.ends and set(edge.ends) != set(was.ends):
        edge.mark = "changed"
        edge.moved_from = was.ends if set(edge.nodes) != set(was.nodes) else None
    elif edge.label != was.label:
        edge.mark = "changed"


def _mark_changes(part: Node | Edge, elements: Iterable[Element], changes: _Changes) -> None:
    for element in elements:
        for change in changes.get(element, ()):
            part.mark = "changed"
            part.fields += tuple(field.path for field in change.fields)
            if change.action == "rename" and change.previous:
                part.renamed_from = change.previous.name


def _unmark_others(graph: Graph, changes: _Changes, targets: Sequence[str]) -> None:
    for node in graph.nodes.values():
        if node.element not in changes and not any(fnmatchcase(node.id, t) for t in targets):
            node.mark = "unchanged"
    for edge in graph.edges.values():
        owners = edge.elements or [graph.nodes[name].element for name in edge.nodes]
        if not any(owner in changes for owner in owners):
            edge.mark, edge.moved_from = "unchanged", None
