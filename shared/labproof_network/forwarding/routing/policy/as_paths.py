"""The AS paths of many prefixes at once.

In a fabric every prefix has a path of its own, but choosing a route needs only the path's length
and whether it holds one AS. So prefixes travel together, and their paths share one tree.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from weakref import WeakValueDictionary

from ..prefixes import PrefixSet

AsPath = tuple[int, ...]
Tails = tuple[tuple["AsPaths", PrefixSet], ...]

EVERY_PREFIX: PrefixSet = -1


class AsPaths:
    """Each prefix's path is `head`, and then its path in whichever of `tails` has the prefix.

    Make one with `of`, which gives equal trees one identity.
    """

    def __init__(self, head: AsPath, tails: Tails) -> None:
        self.head = head
        self.tails = tails

    @staticmethod
    def of(head: AsPath, tails: Iterable[tuple["AsPaths", PrefixSet]] = ()) -> "AsPaths":
        key = head, tuple(tail for tail in tails if tail[0].head or tail[0].tails)
        if (known := _KNOWN.get(key)) is None:
            known = _KNOWN[key] = AsPaths(*key)
        return known

    def after(self, head: AsPath) -> "AsPaths":
        return AsPaths.of(head, [(self, EVERY_PREFIX)]) if head else self

    def through(self, asn: int) -> PrefixSet:
        """The prefixes whose path holds the AS."""
        return EVERY_PREFIX if asn in self.head else self._through.get(asn, 0)

    def spelled_out(self, prefixes: PrefixSet) -> dict[AsPath, PrefixSet]:
        paths: defaultdict[AsPath, PrefixSet] = defaultdict(int)
        pending: list[tuple[AsPath, AsPaths, PrefixSet]] = [((), self, prefixes)]
        while pending:
            start, tree, left = pending.pop()
            for tail, among in tree.tails:
                if left & among:
                    pending.append((start + tree.head, tail, left & among))
                    left &= ~among
            if left:
                paths[start + tree.head] |= left
        return paths

    @cached_property
    def _through(self) -> dict[int, PrefixSet]:
        through: dict[int, PrefixSet] = {}
        for tail, among in self.tails:
            for asn, prefixes in (*tail._through.items(), *((a, among) for a in tail.head)):
                if prefixes & among:
                    through[asn] = through.get(asn, 0) | prefixes & among
        return through


_KNOWN: WeakValueDictionary[tuple[AsPath, Tails], AsPaths] = WeakValueDictionary()
NO_PATH = AsPaths.of(())
