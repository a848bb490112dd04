"""What a device's lists of prefixes, communities and AS paths permit."""

from collections.abc import Collection, Iterable

from labproof_network.inventory import Prefix
from labproof_network.inventory.schema.access_lists import AccessEntry, Wildcard
from labproof_network.inventory.schema.devices import DeviceSpec
from labproof_network.inventory.schema.route_maps import CommunityEntry

from ..prefixes import PrefixIndex, PrefixSet
from .adverts import Advert
from .patterns import Patterns


class Lists:
    """In every list the first entry that matches decides, and no match is a denial."""

    def __init__(self, spec: DeviceSpec, index: PrefixIndex, patterns: Patterns) -> None:
        self._patterns = patterns
        self._index = index
        self._prefix_lists = {each.name: each.entries for each in spec.prefix_lists}
        self._access_lists = {each.name: each.entries for each in spec.access_lists}
        self._community_lists = {each.name: each.entries for each in spec.community_lists}
        self._as_path_lists = {each.name: each.entries for each in spec.as_path_lists}
        self._permitted: dict[tuple[str, str], PrefixSet] = {}

    def by_prefix_list(self, name: str) -> PrefixSet:
        if ("prefix", name) not in self._permitted:
            index = self._index
            self._permitted["prefix", name] = _first_match(
                (entry.action, index.within(entry.prefix) & index.of_lengths(entry.lengths))
                for entry in self._prefix_lists[name]
            )
        return self._permitted["prefix", name]

    def by_access_list(self, name: str) -> PrefixSet:
        if ("access", name) not in self._permitted:
            index = self._index
            self._permitted["access", name] = _first_match(
                (entry.action, index.set_of(p for p in index if _names_prefix(entry, p)))
                for entry in self._access_lists[name]
            )
        return self._permitted["access", name]

    def by_as_path_list(self, name: str, advert: Advert) -> PrefixSet:
        permitted = 0
        for path, prefixes in advert.paths.spelled_out(advert.prefixes).items():
            text = " ".join(map(str, path))
            actions = (
                e.action for e in self._as_path_lists[name] if self._patterns.search(e.regex, text)
            )
            if next(actions, None) == "permit":
                permitted |= prefixes
        return permitted

    def permits_communities(self, name: str, communities: Collection[str]) -> bool:
        entries = self._community_lists[name]
        return next((e.action for e in entries if self._holds(e, communities)), None) == "permit"

    def without_communities(self, name: str, communities: frozenset[str]) -> frozenset[str]:
        """An entry that lists several communities deletes each of them alone."""

        def action(one: str) -> str | None:
            entries = self._community_lists[name]
            return next(
                (e.action for e in entries if one in e.communities or self._holds(e, [one])), None
            )

        return frozenset(each for each in communities if action(each) != "permit")

    def _holds(self, entry: CommunityEntry, communities: Collection[str]) -> bool:
        if entry.regex:
            return self._patterns.search(entry.regex, " ".join(sorted(communities, key=_numeric)))
        return all(each in communities for each in entry.communities)


def _first_match(entries: Iterable[tuple[str, PrefixSet]]) -> PrefixSet:
    permitted = decided = 0
    for action, prefixes in entries:
        if action == "permit":
            permitted |= prefixes & ~decided
        decided |= prefixes
    return permitted


def _names_prefix(entry: AccessEntry, prefix: Prefix) -> bool:
    """As on IOS, the source stands for the network's address and the destination for its mask."""

    def matches(wildcard: Wildcard | None, value: int) -> bool:
        if wildcard is None:
            return True
        return wildcard.version == prefix.version and value & ~wildcard.mask == wildcard.address

    netmask = (1 << prefix.length) - 1 << prefix.host_bits
    return matches(entry.src, prefix.first) and matches(entry.dst, netmask)


def _numeric(community: str) -> list[tuple[int, str]]:
    return [(len(part), part) for part in community.split(":")]
