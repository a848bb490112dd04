"""Route maps and their lists, as FRR's configuration."""

import re
from collections.abc import Iterator, Sequence
from ipaddress import IPv4Address
from itertools import product
from typing import Protocol, TypeVar

from labproof_landscape.twin.blueprint import Stack
from labproof_landscape.twin.design.draft import Draft
from labproof_landscape.twin.design.static_routes import ip_word
from labproof_network.inventory.schema.access_lists import Wildcard
from labproof_network.inventory.schema.route_maps import (
    WELL_KNOWN_COMMUNITIES,
    CommunityEntry,
    RouteMapEntry,
    RouteSet,
)


class _Named(Protocol):
    @property
    def name(self) -> str: ...


_N = TypeVar("_N", bound=_Named)


class Policies:
    """Each method writes what it is asked for once, and gives the name that FRR knows it by."""

    def __init__(self, draft: Draft, stack: Stack) -> None:
        self._draft, self._stack, self._spec = draft, stack, draft.devices[stack.name].spec
        self._names: dict[tuple[object, ...], str] = {}
        self.lines: list[str] = []

    def prefix_list(self, name: str, version: int) -> str:
        known, own = self._name("prefixes", name, version)
        if not known:
            rules = []
            for entry in _find(self._spec.prefix_lists, name).entries:
                if entry.prefix.version == version:
                    bounds = {"ge": entry.lengths[0], "le": entry.lengths[-1]}
                    words = (f" {k} {n}" for k, n in bounds.items() if n > entry.prefix.length)
                    rules.append(f"{entry.action} {entry.prefix}{''.join(words)}")
            self._list(f"{ip_word(version)} prefix-list {own}", rules or ["deny any"])
        return own

    def as_path_list(self, name: str) -> str:
        known, own = self._name("paths", name)
        if not known:
            entries = _find(self._spec.as_path_lists, name).entries
            rules = [f"{entry.action} {entry.regex}" for entry in entries]
            self._list(f"bgp as-path access-list {own}", rules or ["deny .*"])
        return own

    def route_map(self, name: str, version: int, source: str | None, *, for_bgp: bool) -> str:
        """`source` is the protocol of every route that the map will see, if that is known."""
        known, own = self._name("map", name, version, source, for_bgp)
        if known:
            return own
        lines, number = [], 0
        for entry in _find(self._spec.route_maps, name).entries:
            # FRR matches one name for each key, so several names make several entries.
            choices = list(product(*self._matches(entry, version, source, for_bgp)))
            following = number + len(choices) + 1
            for matches in choices:
                number += 1
                lines += [f"route-map {own} {entry.action} {number}", *matches]
                lines += self._sets(entry.set, version, for_bgp)
                lines += [f" on-match goto {following}"] * entry.continue_ + ["exit"]
        self.lines += lines or [f"route-map {own} deny 1", "exit"]
        return own

    def _matches(
        self, entry: RouteMapEntry, version: int, source: str | None, for_bgp: bool
    ) -> Iterator[list[str]]:
        """The alternatives for each key. An entry with a key that has none never matches."""
        match, ip = entry.match, ip_word(version)
        if match.source and source:
            yield from [[]] * (match.source != source)
        elif match.source:
            self._left_out("FRR 8 matches a route's source only where it is redistributed")
            yield []
        if match.metric == 0:
            self._left_out("FRR 8 cannot match a metric of 0")
            yield []
        if match.prefix_lists:
            names = (self.prefix_list(name, version) for name in match.prefix_lists)
            yield [f" match {ip} address prefix-list {name}" for name in names]
        if match.access_lists:
            yield [
                f" match {ip} address {self._access_list(n, version)}" for n in match.access_lists
            ]
        if match.interfaces:
            nics = (self._draft.nic_name(self._stack, name) for name in match.interfaces)
            yield [f" match interface {nic}" for nic in nics if nic]
        numbers = {"metric": match.metric or None, "tag": match.tag or None}
        yield from ([f" match {key} {n}"] for key, n in numbers.items() if n is not None)
        of_bgp = [
            [f" match community {self._community_list(name)}" for name in match.community_lists],
            [f" match as-path {self.as_path_list(name)}" for name in match.as_path_lists],
            [f" match local-preference {match.local_preference}"]
            * (match.local_preference is not None),
        ]
        if any(of_bgp) and not for_bgp:
            self._left_out("FRR's OSPF cannot match what only BGP knows of a route")
            yield []
        yield from filter(None, of_bgp)

    def _sets(self, wanted: RouteSet, version: int, for_bgp: bool) -> list[str]:
        values: dict[str, object] = {"metric": wanted.metric, "tag": wanted.tag or None}
        if not for_bgp:
            values["metric-type"] = wanted.metric_type and f"type-{wanted.metric_type}"
        else:
            hop, deleted = wanted.next_hop, wanted.delete_communities
            values |= {
                "local-preference": wanted.local_preference,
                "weight": wanted.weight,
                "origin": wanted.origin,
                "as-path prepend": " ".join(map(str, wanted.prepend)) or None,
                "comm-list": deleted and f"{self._community_list(deleted)} delete",
                "community": _set_communities(wanted),
            }
            if hop and hop.version == version:
                values["ip next-hop" if version == 4 else "ipv6 next-hop global"] = hop
        return [f" set {key} {value}" for key, value in values.items() if value is not None]

    def _community_list(self, name: str) -> str:
        known, own = self._name("communities", name)
        if not known:
            entries = _find(self._spec.community_lists, name).entries
            if entries and not any(entry.regex for entry in entries):
                rules = [f"{e.action} {' '.join(map(_community, e.communities))}" for e in entries]
                self._list(f"bgp community-list standard {own}", rules)
            else:
                rules = [f"{entry.action} {_community_regex(entry)}" for entry in entries]
                self._list(f"bgp community-list expanded {own}", rules or ["deny .*"])
        return own

    def _access_list(self, name: str, version: int) -> str:
        known, own = self._name("access", name, version)
        if not known:
            entries = _find(self._spec.access_lists, name).entries
            entries = tuple(entry for entry in entries if f"ipv{version}" in entry.families)
            if version == 4:
                rules = [f"{e.action} ip {_wildcard(e.src)} {_wildcard(e.dst)}" for e in entries]
            else:
                rules = [f"{entry.action} {entry.src or 'any'}" for entry in entries]
            self._list(f"{'ipv6 ' * (version == 6)}access-list {own}", rules or ["deny any"])
        return own

    def _name(self, *key: object) -> tuple[bool, str]:
        is_known = key in self._names
        plain = re.sub(r"[^A-Za-z0-9_-]", "_", str(key[1]))[:40]
        return is_known, self._names.setdefault(key, f"{plain}_{len(self._names) + 1}")

    def _list(self, head: str, rules: Sequence[str]) -> None:
        """FRR refuses an entry that repeats an earlier one."""
        self.lines += [f"{head} seq {n} {rule}" for n, rule in enumerate(dict.fromkeys(rules), 1)]

    def _left_out(self, reason: str) -> None:
        self._draft.left_out(self._stack.device, "spec.route_maps", reason)


def _find(lists: Sequence[_N], name: str) -> _N:
    return next(each for each in lists if each.name == name)


def _community(name: str) -> str:
    return "local-AS" if name == "local-as" else name


def _community_regex(entry: CommunityEntry) -> str:
    def number(name: str) -> list[int]:
        return list(map(int, WELL_KNOWN_COMMUNITIES.get(name, name).split(":")))

    return (
        entry.regex or f"_{'_(.*_)?'.join(map(_community, sorted(entry.communities, key=number)))}_"
    )


def _set_communities(wanted: RouteSet) -> str | None:
    listed = " ".join(map(_community, (*(wanted.communities or ()), *wanted.add_communities)))
    if wanted.communities is None:
        return f"{listed} additive" if listed else None
    return listed or "none"


def _wildcard(addresses: Wildcard | None) -> str:
    return f"{IPv4Address(addresses.address)} {IPv4Address(addresses.mask)}" if addresses else "any"
