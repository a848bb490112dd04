"""Sets of prefixes as the bits of an integer, so that prefixes routed alike are handled as one."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property

from labproof_network.inventory import Prefix
from labproof_network.inventory.schema.addresses import IPAddress
from labproof_network.topology.trunks import set_bits

PrefixSet = int

DEFAULT = {4: Prefix(4, 0, 0), 6: Prefix(6, 0, 0)}
ADDRESS_BITS = {4: 32, 6: 128}


class PrefixIndex:
    """Gives each prefix a bit. An index made from a `base` keeps the base's bits.

    The same bit stands for the prefix's *atom*: its addresses that are in no longer prefix of the
    index. Every table routes all the addresses of an atom alike.
    """

    def __init__(self, prefixes: Iterable[Prefix], base: "PrefixIndex | None" = None) -> None:
        self._prefixes = list(dict.fromkeys([*(base or DEFAULT.values()), *prefixes]))
        self._numbers = {prefix: number for number, prefix in enumerate(self._prefixes)}
        self._within: dict[Prefix, PrefixSet] = {}
        self._covering: dict[tuple[int, int], list[Prefix]] = {}

    def __len__(self) -> int:
        return len(self._prefixes)

    def __iter__(self) -> Iterator[Prefix]:
        return iter(self._prefixes)

    def __getitem__(self, number: int) -> Prefix:
        return self._prefixes[number]

    def bit(self, prefix: Prefix) -> PrefixSet:
        return 1 << self._numbers[prefix]

    def set_of(self, prefixes: Iterable[Prefix]) -> PrefixSet:
        found = 0
        for prefix in prefixes:
            found |= 1 << self._numbers[prefix]
        return found

    def members(self, prefixes: PrefixSet) -> list[Prefix]:
        return [self._prefixes[number] for number in set_bits(prefixes)]

    def within(self, prefix: Prefix) -> PrefixSet:
        """The prefixes that lie inside this one, itself included. It need not be in the index."""
        if prefix not in self._within:
            end = Prefix(prefix.version, prefix.last, ADDRESS_BITS[prefix.version])
            inside = slice(bisect_left(self._sorted, prefix), bisect_right(self._sorted, end))
            self._within[prefix] = self.set_of(self._sorted[inside])
        return self._within[prefix]

    def of_lengths(self, lengths: range) -> PrefixSet:
        return sum(each for length, each in self._by_length.items() if length in lengths)

    def covering(self, ip: IPAddress) -> list[Prefix]:
        """The prefixes that hold the address, longest first."""
        key = version, value = ip.version, int(ip)
        if key not in self._covering:
            bits = ADDRESS_BITS[version]
            around = (
                Prefix(version, value >> bits - n << bits - n, n) for n in self._lengths[version]
            )
            self._covering[key] = [prefix for prefix in around if prefix in self._numbers]
        return self._covering[key]

    def atom(self, ip: IPAddress) -> PrefixSet:
        return self.bit(self.covering(ip)[0])

    def ranges(self, atoms: PrefixSet) -> list[tuple[int, int, int]]:
        """The addresses of some atoms, as sorted ranges: version, first and last."""
        found = []
        for prefix in self.members(atoms):
            first = prefix.first
            for child in self._children.get(prefix, ()):
                if first < child.first:
                    found.append((prefix.version, first, child.first - 1))
                first = child.last + 1
            if first <= prefix.last:
                found.append((prefix.version, first, prefix.last))
        return sorted(found)

    @cached_property
    def supernets(self) -> PrefixSet:
        """The prefixes that hold others."""
        return self.set_of(self._children)

    @cached_property
    def _sorted(self) -> list[Prefix]:
        return sorted(self._prefixes)

    @cached_property
    def _by_length(self) -> dict[int, PrefixSet]:
        by_length: dict[int, PrefixSet] = {}
        for number, prefix in enumerate(self._prefixes):
            by_length[prefix.length] = by_length.get(prefix.length, 0) | 1 << number
        return by_length

    @cached_property
    def _lengths(self) -> dict[int, list[int]]:
        return {
            version: sorted({p.length for p in self if p.version == version}, reverse=True)
            for version in ADDRESS_BITS
        }

    @cached_property
    def _children(self) -> dict[Prefix, list[Prefix]]:
        children: dict[Prefix, list[Prefix]] = {}
        around: list[Prefix] = []
        for prefix in self._sorted:
            while around and not around[-1].overlaps(prefix):
                around.pop()
            if around:
                children.setdefault(around[-1], []).append(prefix)
            around.append(prefix)
        return children
