"""Cuts a graph down to the change and its surroundings."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice, zip_longest

from labproof_network.inventory import Inventory, Node
from labproof_reviewer.network.drawing.graph import Graph

_NEIGHBOURS_SHOWN = 4


def vicinity(names: set[str], sides: Sequence[Inventory]) -> set[str]:
    """The names of all that a summary could show, found without building a graph of everything."""
    joints = [joint for inventory in sides for joint in _joints(inventory)]
    # Once for the ends of a changed link, and once for their neighbours.
    for _ in range(2):
        names = names.union(*(joint for joint in joints if not names.isdisjoint(joint)))
    return names


def _joints(inventory: Inventory) -> Iterator[tuple[str, ...]]:
    for link in inventory.links:
        if ports := link.ports:
            yield link.cable.name, ports[0].owner.name, ports[1].owner.name
    for tunnel, ends in inventory.tunnel_ends.items():
        yield tunnel.name, *(end.owner.name for end in ends if end.owner)
    yield from ((adapter.name, host.name) for adapter, host in inventory.hosts.items())


def around_change(graph: Graph, hops: int) -> Graph:
    """Everything marked, and every node within so many hops of it."""
    neighbours = graph.neighbours()
    kept = frontier = set(_touched(graph))
    for _ in range(hops):
        frontier = {other for name in frontier for other in neighbours[name]} - kept
        if not frontier:
            break
        kept = kept | frontier
    nodes = {name: node for name, node in graph.nodes.items() if name in kept}
    edges = {name: edge for name, edge in graph.edges.items() if kept.issuperset(edge.nodes)}
    return Graph(graph.layer, nodes, edges)


def summarise(graph: Graph, max_nodes: int) -> Graph:
    """A picture small enough to take in: the change, who it cuts off, and a few neighbours."""
    touched = list(dict.fromkeys(_touched(graph)))
    cut_off = [name for name, node in graph.nodes.items() if node.cut_off]
    if not touched and not cut_off:
        return Graph(graph.layer)
    neighbours = graph.neighbours()
    cut_off = _nearest_first(cut_off, touched, neighbours)[: max_nodes // 3]
    subjects = dict.fromkeys(filter(None, chain.from_iterable(zip_longest(touched, cut_off))))
    kept = dict.fromkeys(islice(subjects, max_nodes * 3 // 4))
    context = zip_longest(*(_busiest(neighbours[name], graph) for name in kept))
    for name in filter(None, chain.from_iterable(context)):
        if len(kept) < max_nodes:
            kept[name] = None
    among = [edge for edge in graph.edges.values() if all(name in kept for name in edge.nodes)]
    edges = sorted(among, key=lambda edge: edge.mark == "unchanged")[: max_nodes * 2]
    summary = Graph(graph.layer, {n: graph.nodes[n] for n in kept}, {e.id: e for e in edges})
    summary.left_out = _notable(graph) - _notable(summary)
    return summary


def _touched(graph: Graph) -> Iterator[str]:
    for edge in graph.edges.values():
        if edge.mark != "unchanged":
            yield from (end.node for end in (*edge.ends, *(edge.moved_from or ())))
    yield from (name for name, node in graph.nodes.items() if node.mark != "unchanged")


def _nearest_first(
    names: list[str], sources: list[str], neighbours: dict[str, list[str]]
) -> list[str]:
    """So that those who are shown hang together with the change that cut them off."""
    if not names:
        return names
    order = dict.fromkeys(sources, 0)
    queue = list(sources)
    for name in queue:
        for other in neighbours[name]:
            if other not in order:
                order[other] = order[name] + 1
                queue.append(other)
    return sorted(names, key=lambda name: order.get(name, len(order)))


def _busiest(names: list[str], graph: Graph) -> list[str]:
    """An uplink says more about where a switch stands than one more of its hosts does."""

    def ports(name: str) -> int:
        element = graph.nodes[name].element
        return len(element.ports) if isinstance(element, Node) else 0

    return sorted(dict.fromkeys(names), key=ports, reverse=True)[:_NEIGHBOURS_SHOWN]


def _notable(graph: Graph) -> int:
    nodes = sum(node.mark != "unchanged" or node.cut_off for node in graph.nodes.values())
    return nodes + sum(edge.mark != "unchanged" for edge in graph.edges.values())
