"""The routes that a speaker puts into BGP itself."""

from collections.abc import Iterator

from labproof_network.inventory.schema.addresses import Family
from labproof_network.inventory.schema.protocols import Aggregate, Bgp

from ..policy.adverts import ORIGINS, Advert, Attributes, merged
from ..policy.as_paths import AsPaths
from ..policy.route_maps import RouteMaps
from ..prefixes import DEFAULT, PrefixIndex, PrefixSet
from ..tables import Table
from .decision import Choice

_OWN = Attributes(weight=32768)


def originated(bgp: Bgp, table: Table, version: int, maps: RouteMaps) -> list[Advert]:
    index = table.index
    if not bgp.declares_announcements:
        default = table.learned_by("static") & index.bit(DEFAULT[version])
        prefixes = table.learned_by("connected") | default
        return [Advert(_OWN, prefixes).changed(origin=ORIGINS["incomplete"])] if prefixes else []
    present = table.prefixes & ~table.learned_by("bgp") if bgp.network_import_check else -1
    adverts = [
        advert
        for network in bgp.networks or ()
        if network.prefix.version == version and index.bit(network.prefix) & present
        for advert in maps.apply(network.route_map, Advert(_OWN, index.bit(network.prefix)))
    ]
    listed = sum(advert.prefixes for advert in adverts)
    family: Family = "ipv4" if version == 4 else "ipv6"
    for advert in maps.redistributed(table, bgp.redistribute, family, None):
        if advert.prefixes & ~listed:
            weight = advert.attributes.weight or _OWN.weight
            adverts.append(advert.only(~listed).changed(weight=weight, vias=()))
    return merged(adverts)


def aggregated(
    bgp: Bgp, choices: list[Choice], index: PrefixIndex
) -> Iterator[tuple[Aggregate, Advert, PrefixSet]]:
    """Each aggregate that has a longer route to stand for, with the prefixes inside it."""
    for aggregate in bgp.aggregates:
        bit = index.bit(aggregate.prefix)
        inside = index.within(aggregate.prefix) & ~bit
        parts = [
            c.paths[0].advert.only(c.prefixes & inside) for c in choices if c.prefixes & inside
        ]
        if not parts:
            continue
        advert = Advert(_OWN, bit).changed(origin=max(part.attributes.origin for part in parts))
        if aggregate.as_set:
            paths = (path for part in parts for path in part.paths.spelled_out(part.prefixes))
            members = tuple(sorted({asn for path in paths for asn in path}))
            communities = frozenset[str]().union(*(part.attributes.communities for part in parts))
            advert = advert.changed(path_length=min(len(members), 1), communities=communities)
            advert = advert._replace(paths=AsPaths.of(members))
        yield aggregate, advert, inside
