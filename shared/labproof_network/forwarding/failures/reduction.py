"""Shrinks a graph to the vertices that matter, keeping what every single failure does to them."""

from collections.abc import Container, Iterable, Iterator, Mapping

from .parts import PartSet


def reduced(
    edges: Iterable[tuple[int, int, PartSet]], needs: Mapping[int, PartSet], kept: Container[int]
) -> Iterator[tuple[int, int, PartSet]]:
    """Drops dead ends, and merges edges that are in series or in parallel.

    A series needs all that its members need. Parallel edges need only what they have in common.
    """
    near: dict[int, dict[int, PartSet]] = {vertex: {} for vertex in needs}

    def connect(a: int, b: int, parts: PartSet) -> None:
        if a != b:
            near[a][b] = near[b][a] = near[a].get(b, -1) & parts

    for edge in edges:
        connect(*edge)
    pending = list(near)
    while pending:
        vertex = pending.pop()
        if vertex in kept or vertex not in near or len(near[vertex]) > 2:
            continue
        own = near.pop(vertex)
        for other in own:
            del near[other][vertex]
        if len(own) == 2:
            (a, one), (b, two) = own.items()
            connect(a, b, one | two | needs[vertex])
        pending.extend(own)
    return ((a, b, parts) for a in near for b, parts in near[a].items() if a < b)
