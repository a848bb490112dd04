"""Sets of prefixes with the cost and the first hops of a way to them, and how ways compare."""

from collections import defaultdict
from collections.abc import Iterable
from functools import reduce
from ipaddress import IPv4Address
from itertools import chain, groupby
from operator import itemgetter, or_
from typing import NamedTuple

from ..prefixes import PrefixSet
from ..tables import overlay
from .areas import FirstHops


class Reach(NamedTuple):
    cost: int
    hops: FirstHops
    prefixes: PrefixSet


ByArea = dict[str, list[Reach]]


def preferred(within: ByArea, between: ByArea) -> list[Reach]:
    best = cheapest(chain.from_iterable(within.values()))
    return best + cheapest(chain.from_iterable(between.values()), union(best))


def without_ties(areas: ByArea) -> ByArea:
    """FRR's OSPFv3 shares no traffic between areas: of equal ways, it takes the lowest area's."""
    taken: defaultdict[int, PrefixSet] = defaultdict(int)
    kept: ByArea = {}
    for name in sorted(areas, key=IPv4Address):
        kept[name] = [
            each._replace(prefixes=each.prefixes & ~taken[each.cost]) for each in areas[name]
        ]
        for each in areas[name]:
            taken[each.cost] |= each.prefixes
    return kept


def summarised(within: ByArea, between: ByArea, area: str) -> dict[int, PrefixSet]:
    """A border's best routes by their cost, without those that lead into the area."""
    inside = union(chain.from_iterable(within.values()))
    here = cheapest(within[area]) + cheapest(between[area], inside)
    summary: defaultdict[int, PrefixSet] = defaultdict(int)
    for cost, _, prefixes in preferred(within, between):
        summary[cost] |= prefixes & ~union(each for each in here if each.cost == cost)
    return summary


def cheapest(reaches: Iterable[Reach], taken: PrefixSet = 0) -> list[Reach]:
    found = []
    for cost, equal in groupby(sorted(reaches), key=itemgetter(0)):
        for ways, prefixes in overlay([(hops, each & ~taken) for _, hops, each in equal]):
            found.append(Reach(cost, reduce(or_, ways), prefixes))
            taken |= prefixes
    return found


def union(reaches: Iterable[Reach]) -> PrefixSet:
    return reduce(or_, (each.prefixes for each in reaches), 0)


def find(reaches: list[Reach], bit: PrefixSet) -> Reach | None:
    return next((each for each in reaches if each.prefixes & bit), None)
