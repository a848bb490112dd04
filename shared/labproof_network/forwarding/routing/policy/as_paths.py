"""The AS paths of many prefixes at once.

In a fabric every prefix has a path of its own, but choosing a route needs only the path's length
and whether it holds one AS. So prefixes travel together, and their paths share one tree.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from weakref import WeakValueDictionary

from ..prefixes import PrefixSet

AsPath = tuple[int, ...]
Tails = tuple[tuple["AsPaths", PrefixSet], ...]

EVERY_PREFIX: PrefixSet = -1
_HASH_BITS = 1021
# A wider fork, as a spine's, is better shared whole than narrowed for each who hears it.
_NARROW_FORK = 8


class AsPaths:
    """Each prefix's path is `head`, and then its path in whichever of `tails` has the prefix.

    Make one with `of`, which gives equal trees one identity.
    """

    def __init__(self, head: AsPath, tails: Tails) -> None:
        self.head = head
        self.tails = tails
        # A bit for each AS anywhere in the tree, so that most searches end at once.
        self._hashes: int = sum({1 << asn % _HASH_BITS for asn in head})
        for tail, _ in tails:
            self._hashes |= tail._hashes

    @staticmethod
    def of(head: AsPath, tails: Iterable[tuple["AsPaths", PrefixSet]] = ()) -> "AsPaths":
        key = head, tuple(tail for tail in tails if tail[0].head or tail[0].tails)
        if (known := _KNOWN.get(key)) is None:
            known = _KNOWN[key] = AsPaths(*key)
        return known

    def after(self, head: AsPath) -> "AsPaths":
        return AsPaths.of(head, [(self, EVERY_PREFIX)]) if head else self

    def narrowed(self, prefixes: PrefixSet) -> "AsPaths":
        """Without the branches of the first fork that none of these prefixes takes.

        The tree then stays the same when only those branches change, and so sets off no update.
        """
        fork = (
            self.tails[0][0] if len(self.tails) == 1 and self.tails[0][1] == EVERY_PREFIX else self
        )
        if fork.head or not 0 < len(fork.tails) <= _NARROW_FORK:
            return self
        taken = [(tail, among & prefixes) for tail, among in fork.tails if among & prefixes]
        if len(taken) == 1 and taken[0][1] == prefixes:
            return taken[0][0].after(self.head)
        return AsPaths.of((), taken).after(self.head)

    def through(self, asn: int) -> PrefixSet:
        """The prefixes whose path holds the AS."""
        if not self._hashes >> asn % _HASH_BITS & 1:
            return 0
        for tree, among in self._trunk():
            if asn in tree.head:
                return among
        return tree._through.get(asn, 0) & among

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

    def _trunk(self) -> Iterator[tuple["AsPaths", PrefixSet]]:
        """The tree down to where it forks or ends, and the prefixes that go so far."""
        tree, among = self, EVERY_PREFIX
        yield tree, among
        while len(tree.tails) == 1:
            tree, among = tree.tails[0][0], among & tree.tails[0][1]
            yield tree, among

    @cached_property
    def _through(self) -> dict[int, PrefixSet]:
        """At a fork, the prefixes that pass through each AS below it."""
        through: dict[int, PrefixSet] = {}
        pending = list(self.tails)
        while pending:
            tree, among = pending.pop()
            for asn in tree.head:
                through[asn] = through.get(asn, 0) | among
            pending.extend((tail, each & among) for tail, each in tree.tails if each & among)
        return through


_KNOWN: WeakValueDictionary[tuple[AsPath, Tails], AsPaths] = WeakValueDictionary()
NO_PATH = AsPaths.of(())
