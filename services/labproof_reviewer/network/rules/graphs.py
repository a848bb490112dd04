"""Linear, non-recursive graph searches."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Generic, TypeVar

MAX_PARTNERS = 16
_MAX_LOOPS = 1000

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)


def grouped(things: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups = defaultdict(list)
    for thing in things:
        groups[key(thing)].append(thing)
    return groups


def clashes(things: Iterable[T], key: Callable[[T], K]) -> Iterator[tuple[K, list[T]]]:
    """Each key that several things share, with those things."""
    first: dict[K, T] = {}
    shared: dict[K, list[T]] = {}
    for thing in things:
        if (own := key(thing)) in first:
            shared.setdefault(own, [first[own]]).append(thing)
        else:
            first[own] = thing
    return iter(shared.items())


def near_pairs(things: Sequence[T]) -> Iterator[tuple[T, T]]:
    """Every pair, up to `MAX_PARTNERS` for each thing, so that a crowd costs linear time."""
    for index, first in enumerate(things):
        yield from ((first, second) for second in things[index + 1 : index + 1 + MAX_PARTNERS])


class Islands(Generic[K]):
    """Union-find: calling it gives one and the same member for all that are joined."""

    def __init__(self, pairs: Iterable[tuple[K, K]]) -> None:
        self._parent: dict[K, K] = {}
        for a, b in pairs:
            self._parent[self(a)] = self(b)

    def __call__(self, member: K) -> K:
        parent = self._parent
        while (above := parent.get(member, member)) != member:
            parent[member] = member = parent.get(above, above)
        return member


def loops(successors: Mapping[K, Iterable[K]]) -> Iterator[list[K]]:
    """Each loop from the member where the search entered it. A tangle gives only the first few."""
    return islice(_loops(successors), _MAX_LOOPS)


def _loops(successors: Mapping[K, Iterable[K]]) -> Iterator[list[K]]:
    done: set[K] = set()
    for start in successors:
        path = {} if start in done else {start: iter(successors[start])}
        while path:
            following = next(path[next(reversed(path))], None)
            if following is None:
                done.add(path.popitem()[0])
            elif following in path:
                members = list(path)
                yield members[members.index(following) :]
            elif following not in done:
                path[following] = iter(successors.get(following, ()))


class Separators(Generic[K]):
    """Answers which vertices lie on every path between two others, from one search."""

    def __init__(self, edges: Iterable[tuple[K, K]]) -> None:
        self._neighbours: dict[K, list[K]] = defaultdict(list)
        for a, b in edges:
            self._neighbours[a].append(b)
            self._neighbours[b].append(a)
        self._order: dict[K, int] = {}
        self._low: dict[K, int] = {}
        self._parent: dict[K, K] = {}
        self._root: dict[K, K] = {}
        for root in self._neighbours:
            if root not in self._order:
                self._search(root)
        # A block is a part that no single vertex divides. It is named by its first vertex
        # below the one that it hangs from.
        self._block: dict[K, K] = {}
        for vertex, parent in self._parent.items():
            opens = self._low[vertex] >= self._order[parent]
            self._block[vertex] = vertex if opens else self._block[parent]

    def connected(self, a: K, b: K) -> bool:
        return self._root.get(a, a) == self._root.get(b, b)

    def between(self, a: K, b: K) -> Iterator[K]:
        """Lazily, for two connected vertices: each costs one step."""
        seen = {a, b}
        while a != b:
            if self._rank(a) < self._rank(b):
                a, b = b, a
            if self._block[a] == self._block.get(b):
                return
            a = self._parent[self._block[a]]
            if a not in seen:
                seen.add(a)
                yield a

    def _rank(self, vertex: K) -> int:
        return self._order[self._block[vertex]] if vertex in self._block else -1

    def _search(self, root: K) -> None:
        order, low = self._order, self._low
        order[root] = low[root] = len(order)
        stack = [(root, iter(self._neighbours[root]))]
        while stack:
            vertex, pending = stack[-1]
            if (neighbour := next(pending, None)) is None:
                stack.pop()
                if stack:
                    low[stack[-1][0]] = min(low[stack[-1][0]], low[vertex])
            elif neighbour in order:
                low[vertex] = min(low[vertex], order[neighbour])
            else:
                order[neighbour] = low[neighbour] = len(order)
                self._parent[neighbour], self._root[neighbour] = vertex, root
                stack.append((neighbour, iter(self._neighbours[neighbour])))
