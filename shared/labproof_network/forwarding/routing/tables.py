"""Routes, and the routing table that picks the best of them for each prefix."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Literal, NamedTuple, TypeVar

from labproof_network.inventory import Element, Port, Prefix
from labproof_network.inventory.schema.addresses import IPAddress
from labproof_network.inventory.schema.reading import KeyPath

from .prefixes import PrefixIndex, PrefixSet

T = TypeVar("T")

RouteProtocol = Literal["connected", "static", "ospf", "bgp"]

CONNECTED, STATIC, NEVER_INSTALLED = 0, 1, 255
LAST_RESORT = 256
"""The distance of the default route that an undeclared BGP neighbour is taken to offer."""

_PRECEDENCE = {"connected": 0, "static": 1, "ospf": 2, "bgp": 3}


class Origin(NamedTuple):
    """The field of the inventory that something comes from."""

    element: Element
    path: KeyPath


class Via(NamedTuple):
    """Packets leave by `port`, for `ip` or, if that is unset, straight for their destination."""

    port: Port
    ip: IPAddress | None = None


class Route(NamedTuple):
    """How some prefixes are routed. All of `vias` are used; with none, packets are discarded."""

    protocol: RouteProtocol
    vias: tuple[Via, ...]
    distance: int
    metric: int
    origin: Origin
    tag: int = 0


Group = tuple[Route, PrefixSet]


class Table:
    """The lowest distance wins a prefix, then the lowest metric. Equal routes are merged."""

    __slots__ = ("groups", "index", "prefixes")

    def __init__(self, index: PrefixIndex, candidates: Iterable[Group]) -> None:
        self.index = index
        self.groups: list[Group] = []
        self.prefixes: PrefixSet = 0
        usable = (each for each in candidates if each[0].distance != NEVER_INSTALLED)
        for _, equals in groupby(sorted(usable, key=_rank), key=_rank):
            free = ~self.prefixes
            for routes, prefixes in overlay((route, each & free) for route, each in equals):
                self.groups.append((_merged(routes), prefixes))
                self.prefixes |= prefixes

    def lookup(self, ip: IPAddress, among: PrefixSet = -1) -> tuple[Prefix, Route] | None:
        """The longest match, `among` some of the prefixes if they are given."""
        usable = self.prefixes & among
        for prefix in self.index.covering(ip):
            if bit := self.index.bit(prefix) & usable:
                return prefix, next(route for route, each in self.groups if each & bit)
        return None

    def routes(self) -> list[tuple[Prefix, Route]]:
        members = self.index.members
        found = ((prefix, route) for route, each in self.groups for prefix in members(each))
        return sorted(found, key=lambda entry: entry[0])

    def learned_by(self, protocol: RouteProtocol) -> PrefixSet:
        # The groups share no prefix, so their sum is their union.
        return sum(each for route, each in self.groups if route.protocol == protocol)

    def by_destination(self, index: PrefixIndex | None = None) -> list[Group]:
        """Each route with the atoms that it is the longest match for.

        `index` is the table's own, or one that was made from it.
        """
        index = index or self.index
        atoms = [each for _, each in self.groups]
        supernets = [
            (prefix, number)
            for number, each in enumerate(atoms)
            for prefix in index.members(each & index.supernets)
        ]
        taken = self.prefixes
        for prefix, number in sorted(supernets, key=lambda entry: -entry[0].length):
            inherited = index.within(prefix) & ~taken
            atoms[number] |= inherited
            taken |= inherited
        return [(route, each) for (route, _), each in zip(self.groups, atoms, strict=True)]


def overlay(sets: Iterable[tuple[T, PrefixSet]]) -> list[tuple[tuple[T, ...], PrefixSet]]:
    """Splits labelled sets into parts that share no prefix, each with all the labels it has."""
    parts: list[tuple[tuple[T, ...], PrefixSet]] = []
    seen = 0
    for label, prefixes in sets:
        shared = prefixes & seen
        number = len(parts)
        while shared:
            number -= 1
            labels, part = parts[number]
            if common := part & shared:
                parts[number] = (*labels, label), common
                if common != part:
                    parts.append((labels, part ^ common))
                shared ^= common
        if fresh := prefixes & ~seen:
            parts.append(((label,), fresh))
            seen |= fresh
    return parts


def in_order(vias: Iterable[Via]) -> tuple[Via, ...]:
    """Without repeats, and sorted so that equal routes compare equal."""
    distinct = {(int(via.ip or 0), via.port.name): via for via in vias}
    return tuple(distinct[key] for key in sorted(distinct))


def _rank(group: Group) -> tuple[int, int, int]:
    route = group[0]
    return route.distance, _PRECEDENCE[route.protocol], route.metric


def _merged(routes: Sequence[Route]) -> Route:
    """Linux cannot balance between a blackhole and a next hop, so the worse is assumed."""
    if len(routes) == 1:
        return routes[0]
    merged = routes[0]._replace(vias=in_order(via for route in routes for via in route.vias))
    return next((route for route in routes if not route.vias), merged)
