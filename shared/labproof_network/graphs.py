"""Linear, non-recursive searches of plain graphs."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from itertools import islice
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)

_MAX_LOOPS = 1000


class Components(Generic[K]):
    """Connected components, by union-find. A vertex that was never joined is one of its own."""

    def __init__(self, edges: Iterable[tuple[K, K]] = ()) -> None:
        self._parent: dict[K, K] = {}
        self._size: dict[K, int] = {}
        for a, b in edges:
            self.join(a, b)

    def find(self, vertex: K) -> K:
        """The root of the vertex's component, which stands for all of its members."""
        parent = self._parent
        while vertex in parent:
            vertex = parent[vertex]
        return vertex

    def join(self, a: K, b: K) -> None:
        """The larger component keeps its root, so paths stay short. In a tie, that of `a` does."""
        root, child = self.find(a), self.find(b)
        if root == child:
            return
        root_size, child_size = self._size.get(root, 1), self._size.get(child, 1)
        if root_size < child_size:
            root, child = child, root
        self._size[root] = root_size + child_size
        self._attach(child, root)

    def _attach(self, child: K, root: K) -> None:
        self._parent[child] = root


def distances(pairs: Iterable[tuple[K, K]], roots: Collection[K]) -> dict[K, int]:
    """How many edges each vertex lies from the first of `roots` that reaches it."""
    neighbours: defaultdict[K, list[K]] = defaultdict(list)
    for a, b in pairs:
        neighbours[a].append(b)
        neighbours[b].append(a)
    distance: dict[K, int] = {}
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
