"""Who could reach something before the change, still exists, and cannot reach it now."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple, TypeVar

from labproof_network.inventory import Node
from labproof_network.inventory.schema.addresses import IPAddress

from .change import Change
from .islands import Islands
from .next_hops import NextHop, holds, learns_routes
from .routing import Presence, Realm, Segment

T = TypeVar("T")
Target = Literal["gateway", "subnet", "network"]
Pairs = list[tuple[Presence, Presence]]


class Loss(NamedTuple):
    """`host` is the head's. `was` is the base's address that had the `target` in reach."""

    host: Node
    was: Presence
    target: Target
    detail: str = ""


class Orphan(NamedTuple):
    """`host` still sends to `ip`, which the base's `holder` no longer has."""

    host: Node
    ip: IPAddress
    holder: Presence
    is_default: bool


class Losses:
    """Each host's most telling loss comes first: its gateway, its subnet, then all the rest."""

    def __init__(self, change: Change) -> None:
        self._change = change
        self._successors = change.successors
        self._now = change.after.routing.of_host
        self._routed_prefixes = {s.prefix for s in change.before.routing.segments if s.has_router}
        self._unheld_before = {
            hop.ip for hops in change.before.next_hops.values() for hop in hops if not hop.holder
        }
        self.orphans: list[Orphan] = []
        self.losses = [
            *self._declared_gateways(),
            *self._implied_gateways(),
            *self._subnets(),
            *self._realms(),
            *self._last_links(),
        ]
        self.losses.extend(self._uplinks({loss.was for loss in self.losses}))
        self.hosts = {loss.host for loss in self.losses} | {each.host for each in self.orphans}

    def _declared_gateways(self) -> Iterator[Loss]:
        for old_host, old_hops in self._change.before.next_hops.items():
            host = self._change.node_after(old_host)
            if host is None:
                continue
            hops = self._change.after.next_hops.get(host, [])
            if len(hops) == len(old_hops) and all(map(_is_as_before, old_hops, hops)):
                continue
            unanswered = {hop.ip for hop in hops} - {hop.ip for hop in hops if hop.holder}
            for old in old_hops:
                if old.holder is None:
                    continue
                if old.ip in unanswered and self._is_given_up(old.ip, old.holder):
                    self.orphans.append(Orphan(host, old.ip, old.holder, old.is_default))
                elif old.is_default and (lost := self._lost_default(old, host, hops)):
                    yield Loss(host, old.source, "gateway", str(lost))

    def _is_given_up(self, ip: IPAddress, holder: Presence) -> bool:
        heir = self._change.node_after(holder.host)
        return heir is None or not any(holds(each, ip) for each in self._now.get(heir, ()))

    def _lost_default(self, old: NextHop, host: Node, hops: list[NextHop]) -> IPAddress | None:
        """The gateway that the host is left without, if it has no other."""
        source = self._successors.get(old.source)
        if source is None or learns_routes(host):
            return None
        own = [hop for hop in hops if hop.source.stack == source.stack]
        defaults = [hop for hop in own if hop.is_default]
        if not defaults:
            return old.ip if not own and source.ip == old.source.ip else None
        return None if any(self._works(hop, old) for hop in defaults) else defaults[0].ip

    def _works(self, hop: NextHop, old: NextHop) -> bool:
        if hop.holder:
            return hop.holder.forwards or not (old.holder and old.holder.forwards)
        # A gateway that others already use and no device declares is a virtual address.
        is_virtual = hop.ip in self._unheld_before or hop.ip.is_link_local
        return hop.ip != old.ip and is_virtual

    def _implied_gateways(self) -> Iterator[Loss]:
        """Whoever names no gateway is taken to use the router on its subnet."""
        orphaned = {(orphan.host, orphan.ip.version) for orphan in self.orphans}
        for segment in self._change.before.routing.segments:
            if not segment.has_router:
                continue
            gateway = str(next(each.ip for each in segment.members if each.is_router) or "")
            for old, new in self._survivors(segment.members):
                if old.is_router or new.forwards or (new.host, new.family) in orphaned:
                    continue
                if not self._sees_router(new):
                    yield Loss(new.host, old, "gateway", gateway)

    def _subnets(self) -> Iterator[Loss]:
        for segment in self._change.before.routing.segments:
            if segment.prefix is None:
                continue
            pairs = [pair for pair in self._survivors(segment.members) if _is_on(pair[1], segment)]
            parts = _split(pairs, lambda presence: presence.segments)
            if parts is None:
                continue
            ranks = {each: self._rank(part, each.has_router) for each, part in parts.items()}
            main = max(ranks, key=ranks.__getitem__, default=None)
            if main and main.has_router and self._was_stranded(segment):
                continue
            for old, new in pairs:
                if self._routes_round(new) or (main and not _is_on(new, main)):
                    continue
                if not any(main in presence.segments for presence in self._siblings(new)):
                    yield Loss(new.host, old, "subnet", str(segment.prefix))

    def _realms(self) -> Iterator[Loss]:
        members: defaultdict[Realm, Pairs] = defaultdict(list)
        for pair in self._successors.items():
            for realm in pair[0].realms:
                members[realm].append(pair)
        routed = {p.realms[0] for p in self._change.after.routing.presences if p.is_router}
        for realm, pairs in members.items():
            parts = _split(pairs, lambda presence: presence.realms)
            if parts is None:
                continue
            ranks = {each: self._rank(part, each in routed) for each, part in parts.items()}
            main = max(ranks, key=ranks.__getitem__, default=None)
            if main in routed and isinstance(realm, Segment) and self._was_stranded(realm):
                continue
            inside = {(new.host, new.netns) for _, new in parts[main]} if main else set()
            for old, new in pairs:
                if (new.host, new.netns) in inside:
                    continue
                if not any(main in presence.realms for presence in self._siblings(new)):
                    yield Loss(new.host, old, "network")

    def _last_links(self) -> Iterator[Loss]:
        """Catches a host that is unplugged although it had nobody else on its subnet."""
        for old_host, presences in self._change.before.routing.of_host.items():
            host = self._change.node_after(old_host)
            if host not in self._now or any(each.realms for each in self._now[host]):
                continue
            for old in presences:
                was_switched = any(tap.relay.owner for tap in old.taps)
                if was_switched and not all(map(self._was_stranded, old.segments)):
                    yield Loss(host, old, "network")

    def _uplinks(self, reported: set[Presence]) -> Iterator[Loss]:
        """A subnet whose router nobody declares is taken to get out through its uplink."""
        islands = Islands(self._change)
        for segment in self._change.before.routing.segments:
            if segment.has_router or self._was_stranded(segment):
                continue
            if reported.isdisjoint(segment.members):
                for old in islands.marooned(segment):
                    yield Loss(self._successors[old].host, old, "network")

    def _survivors(self, presences: list[Presence]) -> Pairs:
        return [(old, self._successors[old]) for old in presences if old in self._successors]

    def _siblings(self, presence: Presence) -> Iterator[Presence]:
        for each in self._now[presence.host]:
            if each.family == presence.family and each.netns == presence.netns:
                yield each

    def _routes_round(self, presence: Presence) -> bool:
        """A router can do without one subnet, but the underlay does not replace its last tunnel."""
        if presence.port.interface.type != "tunnel":
            return presence.is_router
        tunnels = (
            each for each in self._siblings(presence) if each.port.interface.type == "tunnel"
        )
        return presence.is_router and any(each.taps for each in tunnels)

    def _sees_router(self, presence: Presence) -> bool:
        return any(each.has_router for own in self._siblings(presence) for each in own.segments)

    def _was_stranded(self, segment: Segment) -> bool:
        """Its subnet had a router, but elsewhere: these hosts were cut off already."""
        is_routed = segment.prefix is not None and segment.prefix in self._routed_prefixes
        return is_routed and not segment.has_router

    def _rank(self, pairs: Pairs, has_router: bool) -> tuple[int, ...]:
        """Which of the parts of something that has split is still the network."""
        return (
            any(new.is_router and new.host.kind != "switch" for _, new in pairs),
            has_router,
            any(new.host.kind == "switch" and self._sees_router(new) for _, new in pairs),
            len({new.host for _, new in pairs}),
            -sum(map(_has_moved, pairs)),
            len(pairs),
            any(new.forwards for _, new in pairs),
        )


def _is_as_before(old: NextHop, new: NextHop) -> bool:
    if old.holder is None:
        return True
    is_served = new.holder is not None and new.holder.forwards
    return is_served and old.is_default == new.is_default and old.ip == new.ip


def _has_moved(pair: tuple[Presence, Presence]) -> bool:
    old, new = ((each.address, [tap.relay.vlan for tap in each.taps]) for each in pair)
    return old != new


def _is_on(presence: Presence, segment: Segment) -> bool:
    """Whether the address is still meant for that subnet, in whatever domain it now is."""
    address, prefix = presence.address, segment.prefix
    return address is not None and prefix is not None and address.network.overlaps(prefix)


def _split(pairs: Pairs, belongs_to: Callable[[Presence], list[T]]) -> dict[T, Pairs] | None:
    """Where those who were together are now, or None if they still are together."""
    now = [belongs_to(new) for _, new in pairs]
    if len(now) < 2 or (now[0] and now.count(now[0]) == len(now)):
        return None
    parts = defaultdict(list)
    for pair, memberships in zip(pairs, now, strict=True):
        for each in memberships:
            parts[each].append(pair)
    return parts
