"""Sets of packets, as interval decision diagrams over five header fields.

A set splits one field into intervals, and holds for each the set of the later fields. Equal sets
of one `PacketSpace` are the same object, so comparing is free and results can be remembered.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence

from labproof.errors import LabproofError

from .ranges import Range, Ranges

DST, SRC, PROTOCOL, DST_PORT, SRC_PORT = FIELDS = range(5)
_LEAF = len(FIELDS)


MAX_INTERVALS = 20_000_000


class TooComplexError(LabproofError):
    """The question is beyond a limit of the model, and has no answer. The message says which."""


class PacketSet:
    """`parts[i]` holds for the values of `field` from `cuts[i]` up to the next cut."""

    __slots__ = ("cuts", "field", "parts", "space")

    def __init__(
        self, space: "PacketSpace", field: int, cuts: Sequence[int], parts: "Sequence[PacketSet]"
    ) -> None:
        self.space = space
        self.field = field
        self.cuts = cuts
        self.parts = parts

    def __bool__(self) -> bool:
        return self is not self.space.nothing

    def __and__(self, other: "PacketSet") -> "PacketSet":
        return self.space.both(self, other)

    def __or__(self, other: "PacketSet") -> "PacketSet":
        return self.space.either(self, other)

    def __sub__(self, other: "PacketSet") -> "PacketSet":
        return self.space.without(self, other)

    def __contains__(self, header: Sequence[int]) -> bool:
        node = self
        while node.field != _LEAF:
            node = node.parts[bisect_right(node.cuts, header[node.field]) - 1]
        return bool(node)

    def where(self, field: int, ranges: Ranges) -> "PacketSet":
        return self & self.space.of(field, ranges)

    def keep(self, *fields: int) -> "PacketSet":
        """Every packet that agrees with a member in these fields."""
        return self.space.projected(self, fields)

    def values(self, field: int) -> Ranges:
        """What the members have in a field. The set must bound that field."""
        node = self.keep(field)
        return tuple(
            (first, beyond - 1)
            for first, beyond, part in zip(node.cuts, node.cuts[1:], node.parts, strict=False)
            if part
        )

    def lowest(self) -> list[int]:
        """The fields of the first member."""
        header, node = [0] * _LEAF, self
        while node.field != _LEAF:
            index = next(index for index, part in enumerate(node.parts) if part)
            header[node.field], node = node.cuts[index], node.parts[index]
        return header

    def gather(self, field: int, moves: Sequence[tuple[Range, Ranges]]) -> "PacketSet":
        """Each move's range takes what the set has anywhere in that move's other ranges.

        The moves are sorted, and their first ranges are disjoint.
        """
        space, done = self.space, dict[PacketSet, PacketSet]()

        def moved(node: PacketSet) -> PacketSet:
            if node.field > field:
                return node
            if node not in done and node.field < field:
                done[node] = space.node(node.field, node.cuts, [moved(p) for p in node.parts])
            elif node not in done:
                pieces, start = list[tuple[int, PacketSet]](), 0
                for (first, last), sources in moves:
                    pieces += node.pieces(start, first - 1) if start < first else ()
                    found = (part for each in sources for _, part in node.pieces(*each))
                    pieces.append((first, space.union(found)))
                    start = last + 1
                pieces += node.pieces(start, max(start, node.cuts[-1]))
                done[node] = space.node(field, *zip(*pieces, strict=True))
            return done[node]

        return moved(self) if moves else self

    def pieces(self, first: int, last: int) -> Iterator[tuple[int, "PacketSet"]]:
        low, high = bisect_right(self.cuts, first), bisect_right(self.cuts, last)
        return zip((first, *self.cuts[low:high]), self.parts[low - 1 : high], strict=True)


_Operation = Callable[[PacketSet, PacketSet], PacketSet]
_Memo = dict[tuple[PacketSet, PacketSet], PacketSet]


class PacketSpace:
    """Makes sets, and remembers every result. Only sets of one space can be combined."""

    def __init__(self) -> None:
        self.nothing = PacketSet(self, _LEAF, (), ())
        self.everything = PacketSet(self, _LEAF, (), ())
        self._nodes: dict[object, PacketSet] = {}
        self._fields: dict[tuple[int, Ranges], PacketSet] = {}
        self._boxes: dict[tuple[Ranges | None, ...], PacketSet] = {}
        self._projections: dict[tuple[PacketSet, tuple[int, ...]], PacketSet] = {}
        self._both: _Memo = {}
        self._either: _Memo = {}
        self._without: _Memo = {}
        self._size = 0

    def release(self) -> None:
        """Forgets what it has worked out. Sets refer to their space, which delays their freeing."""
        for memo in (self._fields, self._projections, self._both, self._either, self._without):
            memo.clear()
        self._boxes.clear()
        self._nodes.clear()

    def of(self, field: int, ranges: Ranges) -> PacketSet:
        if (field, ranges) not in self._fields:
            self._fields[field, ranges] = self._limited(field, ranges, self.everything)
        return self._fields[field, ranges]

    def box(self, fields: Sequence[Ranges | None]) -> PacketSet:
        """The packets within some ranges in every field. None takes any value."""
        if (box := self._boxes.get(key := tuple(fields))) is None:
            box = self.everything
            for field in reversed(range(len(fields))):
                if (ranges := fields[field]) is not None:
                    box = self._limited(field, ranges, box)
            self._boxes[key] = box
        return box

    def union(self, sets: Iterable[PacketSet]) -> PacketSet:
        """Joins in pairs, so that no set is copied more than log n times."""
        level = list(dict.fromkeys(sets))
        while len(level) > 1:
            odd = level[-1:] * (len(level) % 2)
            level = [*map(self.either, level[::2], level[1::2]), *odd]
        return level[0] if level else self.nothing

    def both(self, a: PacketSet, b: PacketSet) -> PacketSet:
        if a is b or a is self.nothing or b is self.everything:
            return a
        if b is self.nothing or a is self.everything:
            return b
        if len(b.cuts) < len(a.cuts):
            a, b = b, a
        if (found := self._both.get((a, b))) is None:
            found = self._both[a, b] = self._combine(self.both, a, b, self.nothing)
        return found

    def either(self, a: PacketSet, b: PacketSet) -> PacketSet:
        if a is b or a is self.everything or b is self.nothing:
            return a
        if b is self.everything or a is self.nothing:
            return b
        if len(b.cuts) < len(a.cuts):
            a, b = b, a
        if (found := self._either.get((a, b))) is None:
            found = self._either[a, b] = self._combine(self.either, a, b, self.everything)
        return found

    def without(self, a: PacketSet, b: PacketSet) -> PacketSet:
        if a is self.nothing or b is self.nothing:
            return a
        if a is b or b is self.everything:
            return self.nothing
        if (found := self._without.get((a, b))) is None:
            found = self._without[a, b] = self._combine(self.without, a, b, self.nothing)
        return found

    def projected(self, node: PacketSet, fields: tuple[int, ...]) -> PacketSet:
        if node.field > max(fields):
            return self.everything if node else node
        if (found := self._projections.get((node, fields))) is None:
            parts = {part: self.projected(part, fields) for part in dict.fromkeys(node.parts)}
            if node.field in fields:
                found = self.node(node.field, node.cuts, [parts[part] for part in node.parts])
            else:
                found = self.union(parts.values())
            self._projections[node, fields] = found
        return found

    def node(self, field: int, cuts: Sequence[int], parts: Sequence[PacketSet]) -> PacketSet:
        """The one set of that shape. Neighbouring intervals that hold the same are joined."""
        kept_cuts, kept_parts, last = [], [], None
        for cut, part in zip(cuts, parts, strict=True):
            if part is not last:
                kept_cuts.append(cut)
                kept_parts.append(last := part)
        if len(kept_parts) == 1:
            return kept_parts[0]
        shape = field, tuple(kept_cuts), tuple(kept_parts)
        if (found := self._nodes.get(shape)) is None:
            self._size += len(kept_cuts)
            if self._size > MAX_INTERVALS:
                raise TooComplexError(
                    f"the model's sets of packets need over {MAX_INTERVALS:,} intervals"
                )
            found = self._nodes[shape] = PacketSet(self, *shape)
        return found

    def _limited(self, field: int, ranges: Ranges, inner: PacketSet) -> PacketSet:
        pieces = {0: self.nothing}
        for first, last in ranges:
            pieces[first], pieces[last + 1] = inner, self.nothing
        return self.node(field, list(pieces), list(pieces.values()))

    def _combine(
        self, operation: _Operation, a: PacketSet, b: PacketSet, decisive: PacketSet
    ) -> PacketSet:
        """Where `a` is `decisive`, so is the result, and `b` need not be looked at."""
        if a.field < b.field:
            results = {part: operation(part, b) for part in set(a.parts)}
            return self.node(a.field, a.cuts, [results[part] for part in a.parts])
        if b.field < a.field:
            results = {part: operation(a, part) for part in set(b.parts)}
            return self.node(b.field, b.cuts, [results[part] for part in b.parts])
        cuts, parts = list[int](), list[PacketSet]()
        other_cuts, other_parts, last = b.cuts, b.parts, len(a.cuts) - 1
        for index, part in enumerate(a.parts):
            cuts.append(first := a.cuts[index])
            if part is decisive:
                parts.append(part)
                continue
            low = bisect_right(other_cuts, first)
            high = bisect_left(other_cuts, a.cuts[index + 1]) if index < last else len(other_cuts)
            if low == high:
                parts.append(operation(part, other_parts[low - 1]))
            else:
                cuts += other_cuts[low:high]
                parts += [operation(part, other) for other in other_parts[low - 1 : high]]
        return self.node(a.field, cuts, parts)
