"""Sets of the parts that can fail, as bits: along a chain, each host depends on most of them."""

from collections.abc import Iterable
from typing import NamedTuple

from labproof_network.inventory import Element
from labproof_network.topology.trunks import set_bits

Parts = tuple[Element, ...]
PartSet = int


class PartIndex:
    """Gives a device, PDU, tunnel or run of cable a bit when it is first put in a set."""

    def __init__(self) -> None:
        self._numbers: dict[Element, int] = {}
        self._parts: list[Element] = []

    def set_of(self, parts: Iterable[Element]) -> PartSet:
        found = 0
        for part in parts:
            number = self._numbers.setdefault(part, len(self._parts))
            if number == len(self._parts):
                self._parts.append(part)
            found |= 1 << number
        return found

    def bit(self, part: Element) -> PartSet:
        """Empty for a part that is in no set."""
        return 1 << self._numbers[part] if part in self._numbers else 0

    def members(self, parts: PartSet) -> list[Element]:
        return [self._parts[number] for number in set_bits(parts)]


class Cuts(NamedTuple):
    """The parts whose failure cuts something off.

    A host's `own`, such as its cable, have no bit, or the sets would grow with every host.
    """

    parts: PartIndex
    shared: PartSet = 0
    own: Parts = ()

    def members(self) -> dict[Element, None]:
        return dict.fromkeys((*self.parts.members(self.shared), *self.own))

    def has(self, part: Element) -> bool:
        return part in self.own or bool(self.parts.bit(part) & self.shared)


def common_cuts(ways: list[Cuts]) -> Cuts:
    """The parts that close every one of several ways in."""
    if len(ways) == 1:
        return ways[0]
    shared = -1
    for way in ways:
        shared &= way.shared
    own = dict.fromkeys(part for way in ways for part in way.own)
    return Cuts(ways[0].parts, shared, tuple(p for p in own if all(way.has(p) for way in ways)))
