"""A router's OSPF routes: within its areas, between areas, and external (RFC 2328, section 16)."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import reduce
from ipaddress import IPv4Address
from itertools import chain, groupby
from operator import itemgetter, or_
from typing import NamedTuple

from labproof_network.topology.trunks import set_bits

from ..links import LinkState
from ..prefixes import PrefixIndex, PrefixSet
from ..tables import Group, Origin, Route, Via, in_order, overlay
from .adjacencies import Member, Router
from .areas import BACKBONE, Area, FirstHops
from .reaches import ByArea, Reach, cheapest, find, preferred, summarised, union, without_ties


class External(NamedTuple):
    prefixes: PrefixSet
    metric_type: int
    metric: int
    tag: int = 0


class OpenChoice(NamedTuple):
    """FRR sends these prefixes by some of `vias`. Which, depends on the order of events."""

    prefixes: PrefixSet
    vias: tuple[Via, ...]


class Calculation:
    """Works out a router's routes when they are asked for.

    A router that announces external routes is a destination too. It has a bit in `boundary`,
    above those of the prefixes, and so is summarised between areas as they are.
    """

    def __init__(
        self,
        areas: Mapping[str, Area],
        externals: Mapping[Router, list[External]],
        index: PrefixIndex,
        links: LinkState,
    ) -> None:
        self._areas = areas
        self._externals = externals
        self._index = index
        self._links = links
        self._boundary = {router: 1 << bit for bit, router in enumerate(externals, len(index))}
        self._areas_of: defaultdict[Router, list[str]] = defaultdict(list)
        for name, area in areas.items():
            for router in area.routers:
                self._areas_of[router].append(name)
        self._borders = {
            router for router, own in self._areas_of.items() if BACKBONE in own and len(own) > 1
        }
        self._summaries: dict[tuple[Router, str], dict[int, PrefixSet]] = {}
        if self._borders and next(iter(self._borders)).instance.family == 6:
            self._exchange_summaries()

    def routes(self, router: Router) -> list[Group]:
        vias, within, between = self._internal(router)
        if router.instance.family == 6 and len(within) > 1:
            within, between = without_ties(within), without_ties(between)
        internal = preferred(within, between)
        origin = Origin(router.instance.host, router.path)
        found = [(cost, hops, prefixes, 0) for cost, hops, prefixes in internal]
        found += self._external(router, internal, within)
        real, ospf = (1 << len(self._index)) - 1, router.ospf
        chosen = {
            hops: in_order(vias[bit] for bit in set_bits(hops))[: ospf.maximum_paths]
            for hops in {hops for _, hops, _, _ in found}
        }
        return [
            (Route("ospf", chosen[hops], ospf.distance, cost, origin, tag), prefixes & real)
            for cost, hops, prefixes, tag in found
            if hops and prefixes & real
        ]

    def open_choices(self, router: Router) -> list[OpenChoice]:
        """Where FRR's OSPFv3 has no single answer, and `routes` gives that of the RFC."""
        if router.instance.family != 6:
            return []
        vias, within, between = self._internal(router, all_summaries=True)
        best = {name: cheapest(reaches) for name, reaches in within.items()}
        inside = [each for reaches in best.values() for each in reaches]
        # A route whose cost changes keeps its place among those of other areas.
        unions = overlay((name, union(reaches)) for name, reaches in best.items())
        doubtful = reduce(or_, (prefixes for names, prefixes in unions if len(names) > 1), 0)
        for name in within:
            area = self._areas[name]
            for far in area.behind_merges(router):
                doubtful |= reduce(or_, area.stubs[far].values(), self._boundary.get(far, 0))
        # So does a summary among the others. And of equal ones, the last replaces the rest.
        beyond, held = chain.from_iterable(between.values()), union(inside)
        ways = [(e.hops, e.prefixes & doubtful) for e in inside]
        ways += ((each.hops, each.prefixes & ~held) for each in beyond)
        external = self._external(router, preferred(within, between), within)
        ways += self._behind_boundaries(ways, external)
        real = (1 << len(self._index)) - 1
        joined = ((reduce(or_, hops), prefixes & real) for hops, prefixes in overlay(ways))
        return [
            OpenChoice(prefixes, in_order(vias[bit] for bit in set_bits(hops)))
            for hops, prefixes in joined
            if prefixes and hops.bit_count() > 1
        ]

    def _behind_boundaries(
        self,
        ways: list[tuple[FirstHops, PrefixSet]],
        external: Iterable[tuple[int, FirstHops, PrefixSet, int]],
    ) -> list[tuple[FirstHops, PrefixSet]]:
        """An external route may take any of the `ways` to a router that announces it."""
        return [
            (chosen | hops, prefixes & each.prefixes)
            for _, chosen, prefixes, _ in external
            for boundary, announced in self._externals.items()
            for hops, reached in ways
            if reached & self._boundary[boundary]
            for each in announced
        ]

    def _internal(
        self, router: Router, *, intra_only: bool = False, all_summaries: bool = False
    ) -> tuple[list[Via], ByArea, ByArea]:
        """The first hops, what each of the router's areas holds, and what borders summarise."""
        vias: list[Via] = []
        within: ByArea = {}
        ways: dict[Router, dict[str, tuple[int, FirstHops]]] = defaultdict(dict)
        for name in self._areas_of[router]:
            area = self._areas[name]
            paths = area.shortest_paths(router, len(vias))
            vias.extend(self._via(near, far) for near, far in area.neighbors(router))
            found: defaultdict[tuple[int, FirstHops], PrefixSet] = defaultdict(int)
            for far, (cost, hops) in paths.items():
                for step, prefixes in area.stubs[far].items():
                    found[cost + step, hops] |= prefixes
                if far in self._boundary:
                    found[cost, hops] |= self._boundary[far]
            within[name] = [Reach(*key, prefixes) for key, prefixes in found.items()]
            for border in () if intra_only else self._borders.intersection(paths) - {router}:
                ways[border][name] = paths[border]
        between: ByArea = {name: [] for name in within}
        for border, by_area in ways.items():
            for name in by_area if all_summaries else self._believed(router, by_area):
                (cost, hops), summary = by_area[name], self._summary(border, name).items()
                between[name].extend(Reach(cost + step, hops, each) for step, each in summary)
        return vias, within, between

    def _believed(self, router: Router, ways: dict[str, tuple[int, FirstHops]]) -> list[str]:
        """The areas whose summaries count, of those in which one border is reached.

        FRR's OSPFv3 has no preference for the backbone: it takes the area with the cheapest way.
        """
        if router.instance.family == 6:
            return [min(ways, key=lambda name: (ways[name][0], IPv4Address(name)))]
        return [name for name in ways if name == BACKBONE or not self._is_on_backbone(router)]

    def _is_on_backbone(self, router: Router) -> bool:
        """Such a border believes only the backbone's summaries (RFC 3509, FRR's default)."""
        return router in self._borders and self._areas[BACKBONE].has_neighbors(router)

    def _summary(self, border: Router, area: str) -> dict[int, PrefixSet]:
        if (border, area) not in self._summaries:
            intra_only = area == BACKBONE or not self._is_on_backbone(border)
            _, within, between = self._internal(border, intra_only=intra_only)
            self._summaries[border, area] = summarised(within, between, area)
        return self._summaries[border, area]

    def _exchange_summaries(self) -> None:
        """In OSPFv3 a border passes on what other borders summarise, in every direction."""
        borders = [router for router in self._areas_of if router in self._borders]
        self._summaries = {(each, area): {} for each in borders for area in self._areas_of[each]}
        for _ in range(len(self._summaries)):
            was = dict(self._summaries)
            for border in borders:
                _, within, between = self._internal(border)
                for area in within:
                    self._summaries[border, area] = summarised(within, between, area)
            if was == self._summaries:
                break

    def _external(
        self, router: Router, internal: list[Reach], within: ByArea
    ) -> Iterator[tuple[int, FirstHops, PrefixSet, int]]:
        """Type 1 adds the way there to its metric. Type 2 uses that only to break a tie.

        In IPv4 a way inside an area other than the backbone comes before a cheaper one (16.4.1).
        """
        offers = []
        names = within.keys() - {BACKBONE} if router.instance.family == 4 else set()
        areas = [cheapest(within[name]) for name in sorted(names, key=IPv4Address, reverse=True)]
        for boundary, externals in self._externals.items():
            bit = self._boundary[boundary]
            inside = [way for reaches in areas if (way := find(reaches, bit))]
            way = min(inside, key=itemgetter(0)) if inside else find(internal, bit)
            for each in externals if way and boundary is not router else ():
                assert way
                added, compared = (each.metric, 0) if each.metric_type == 1 else (0, each.metric)
                rank = each.metric_type, compared, not inside, way.cost + added
                offers.append((rank, (way.hops, each.tag), each.prefixes))
        free = ~union(internal)
        for rank, equal in groupby(sorted(offers, key=itemgetter(0)), key=itemgetter(0)):
            for ways, prefixes in overlay([(label, each & free) for _, label, each in equal]):
                metric = rank[3] if rank[0] == 1 else rank[1]
                yield metric, reduce(or_, (hops for hops, _ in ways)), prefixes, ways[0][1]
                free &= ~prefixes

    def _via(self, near: Member, far: Member) -> Via:
        """IPv6 uses link-local next hops. The neighbour's own address says more to a reader."""
        subnets = [each.network for each in near.interface.addresses]
        addresses = far.interface.addresses
        shared = (
            a.ip for a in addresses if a.network in subnets and far.subnet in (None, a.network)
        )
        is_ipv4 = far.interface.router.instance.family == 4
        port = far.interface.port
        ip = next(shared, None) or (addresses[0].ip if is_ipv4 else self._links.link_local(port))
        return Via(near.interface.port, ip)
