"""The routes that a speaker puts into BGP itself."""

from collections.abc import Iterator

from labproof_network.inventory.schema.addresses import Family, IPAddress
from labproof_network.inventory.schema.protocols import Aggregate, Bgp

from ..policy.adverts import ORIGINS, Advert, Attributes, merged
from ..policy.as_paths import AsPaths
from ..policy.route_maps import RouteMaps
from ..prefixes import DEFAULT, PrefixIndex, PrefixSet
from ..tables import RouteProtocol, Table, Via
from .decision import Choice

_OWN = Attributes(weight=32768)


def originated(bgp: Bgp, table: Table, version: int, maps: RouteMaps) -> list[Advert]:
    index = table.index
    if not bgp.declares_announcements:
        return _unstated(table, version)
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
            a = advert.attributes
            weight, next_hop = a.weight or _OWN.weight, _next_hop(a.source, a.vias)
            adverts.append(advert.only(~listed).changed(weight=weight, next_hop=next_hop, vias=()))
    return merged(adverts)


def _next_hop(source: RouteProtocol, vias: tuple[Via, ...]) -> IPAddress | None:
    """That of the route itself, which iBGP passes on unless it sets itself as next hop."""
    ip = vias[0].ip if vias else None
    # The model names an OSPFv3 neighbour by its own address, but the route has a link-local one.
    if ip is None or ip.is_link_local or (ip.version == 6 and source == "ospf"):
        return None
    return ip


def _unstated(table: Table, version: int) -> list[Advert]:
    """The connected subnets, and the default route if that is static."""
    default = table.learned_by("static") & table.index.bit(DEFAULT[version])
    connected = Advert(_OWN, table.learned_by("connected")).changed(origin=ORIGINS["incomplete"])
    defaults = (
        connected._replace(prefixes=default).changed(next_hop=_next_hop(route.protocol, route.vias))
        for route, prefixes in table.groups
        if prefixes & default
    )
    return merged([each for each in (connected, *defaults) if each.prefixes])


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
