"""Route maps, applied to whole sets of prefixes, and the redistribution that uses them."""

from collections.abc import Iterable, Iterator
from functools import reduce
from operator import or_

from labproof_network.inventory.schema.addresses import Family
from labproof_network.inventory.schema.devices import DeviceSpec
from labproof_network.inventory.schema.protocols import Redistribution
from labproof_network.inventory.schema.route_maps import RouteMatch, RouteSet

from ..prefixes import PrefixIndex, PrefixSet
from ..tables import Table
from .adverts import ORIGINS, Advert, Attributes
from .lists import Lists
from .patterns import Patterns

_COPIED = ("local_preference", "metric", "metric_type", "weight", "next_hop", "tag")


class RouteMaps:
    def __init__(self, spec: DeviceSpec, index: PrefixIndex, patterns: Patterns) -> None:
        self.lists = Lists(spec, index, patterns)
        self._maps = {each.name: each.entries for each in spec.route_maps}

    def apply(self, name: str | None, advert: Advert) -> list[Advert]:
        """The parts of the advertisement that the map permits, as it leaves them.

        As in FRR, a route that continues past a permit is denied if it fails the last entry.
        """
        if name is None:
            return [advert]
        permitted: list[Advert] = []
        missed, continued = [advert], list[Advert]()
        for entry in self._maps[name]:
            pending, missed, continued = missed + continued, [], []
            for each in pending:
                hit = self._matching(entry.match, each)
                if hit != each.prefixes:
                    missed.append(each.only(~hit))
                if hit and entry.action == "permit":
                    changed = self._set(entry.set, each.only(hit))
                    (continued if entry.continue_ else permitted).append(changed)
        return permitted + continued

    def redistributed(
        self, table: Table, entries: Iterable[Redistribution], family: Family, metric: int | None
    ) -> Iterator[Advert]:
        """`metric` is for entries that state none. If it is unset too, a route keeps its own."""
        for entry in entries:
            stated = metric if entry.metric is None else entry.metric
            for route, prefixes in table.groups if entry.family in (None, family) else ():
                if route.protocol == entry.source:
                    attributes = Attributes(
                        origin=ORIGINS["incomplete"],
                        metric=route.metric if stated is None else stated,
                        metric_type=entry.metric_type or 2,
                        tag=route.tag,
                        source=route.protocol,
                        vias=route.vias,
                    )
                    yield from self.apply(entry.route_map, Advert(attributes, prefixes))

    def _matching(self, match: RouteMatch, advert: Advert) -> PrefixSet:
        if not self._matches_attributes(match, advert.attributes):
            return 0
        lists, prefixes = self.lists, advert.prefixes
        for permitted in (
            [lists.by_prefix_list(name) for name in match.prefix_lists],
            [lists.by_access_list(name) for name in match.access_lists],
            [lists.by_as_path_list(name, advert) for name in match.as_path_lists],
        ):
            if permitted:
                prefixes &= reduce(or_, permitted)
        return prefixes

    def _matches_attributes(self, match: RouteMatch, attributes: Attributes) -> bool:
        for key in ("source", "local_preference", "metric", "tag"):
            if getattr(match, key) not in (None, getattr(attributes, key)):
                return False
        if match.interfaces and all(v.port.name not in match.interfaces for v in attributes.vias):
            return False
        return not match.community_lists or any(
            self.lists.permits_communities(name, attributes.communities)
            for name in match.community_lists
        )

    def _set(self, changes: RouteSet, advert: Advert) -> Advert:
        values = {key: value for key in _COPIED if (value := getattr(changes, key)) is not None}
        if changes.origin:
            values["origin"] = ORIGINS[changes.origin]
        communities = advert.attributes.communities
        if changes.delete_communities:
            communities = self.lists.without_communities(changes.delete_communities, communities)
        if changes.communities is not None:
            communities = frozenset(changes.communities)
        values["communities"] = communities.union(changes.add_communities)
        return advert.changed(**values).prepended(changes.prepend)
