"""Who could reach something before the change, still exists, and cannot reach it now."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple, TypeVar

from labproof_network.forwarding.layer3 import IpInterface, RoutingDomain, Segment
from labproof_network.forwarding.next_hops import NextHop, holds, learns_routes
from labproof_network.inventory import Node
from labproof_network.inventory.schema.addresses import IPAddress

from .change import NetworkChange
from .islands import Islands

T = TypeVar("T")
Target = Literal["gateway", "subnet", "network"]
Pairs = list[tuple[IpInterface, IpInterface]]


class Outage(NamedTuple):
    """`host` is the head's. `was` is the base's address that had the `target` in reach."""

    host: Node
    was: IpInterface
    target: Target
    detail: str = ""


class LostNextHop(NamedTuple):
    """`host` still sends to `ip`, which the base's `holder` no longer has."""

    host: Node
    ip: IPAddress
    holder: IpInterface
    is_default: bool


class OutageFinder:
    """Each host's most telling outage comes first: its gateway, its subnet, then all the rest."""

    def __init__(self, change: NetworkChange) -> None:
        self._change = change
        self._successors = change.successors
        self._now = change.after.layer3.of_host
        self._routed_prefixes = {s.prefix for s in change.before.layer3.segments if s.has_router}
        self._unheld_before = {
            hop.ip for hops in change.before.next_hops.values() for hop in hops if not hop.holder
        }
        self.lost_hops: list[LostNextHop] = []
        self.outages = [
            *self._declared_gateways(),
            *self._implied_gateways(),
            *self._subnets(),
            *self._routing_domains(),
            *self._last_links(),
        ]
        self.outages.extend(self._uplinks({outage.was for outage in self.outages}))
        self.hosts = {outage.host for outage in self.outages} | {
            each.host for each in self.lost_hops
        }

    def _declared_gateways(self) -> Iterator[Outage]:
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
                    if mistyped := self._mistyped(old, hops):
                        yield Outage(host, old.source, "gateway", str(mistyped))
                elif old.ip in unanswered and self._is_given_up(old.ip, old.holder):
                    self.lost_hops.append(LostNextHop(host, old.ip, old.holder, old.is_default))
                elif old.is_default and (lost := self._lost_default(old, host, hops)):
                    yield Outage(host, old.source, "gateway", str(lost))

    def _mistyped(self, old: NextHop, hops: list[NextHop]) -> IPAddress | None:
        """In place of a virtual gateway, an address of its subnet that only the head uses."""
        source = self._successors.get(old.source)
        if not (old.is_default and source and source.address and old.ip in source.address.network):
            return None
        defaults = [h for h in hops if h.is_default and h.source.instance == source.instance]
        is_meant = any(hop.holder or hop.ip in self._unheld_before for hop in defaults)
        is_virtual = not source.forwards and any(each.has_router for each in old.source.segments)
        return defaults[0].ip if defaults and is_virtual and not is_meant else None

    def _is_given_up(self, ip: IPAddress, holder: IpInterface) -> bool:
        successor = self._change.node_after(holder.host)
        return successor is None or not any(
            holds(each, ip) for each in self._now.get(successor, ())
        )

    def _lost_default(self, old: NextHop, host: Node, hops: list[NextHop]) -> IPAddress | None:
        """The gateway that the host is left without, if it has no other."""
        source = self._successors.get(old.source)
        if source is None or learns_routes(host):
            return None
        own = [hop for hop in hops if hop.source.instance == source.instance]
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

    def _implied_gateways(self) -> Iterator[Outage]:
        """Whoever names no gateway is taken to use the router on its subnet."""
        without_next_hop = {(lost_hop.host, lost_hop.ip.version) for lost_hop in self.lost_hops}
        for segment in self._change.before.layer3.segments:
            if not segment.has_router:
                continue
            gateway = str(next(each.ip for each in segment.members if each.is_router) or "")
            for old, new in self._survivors(segment.members):
                if old.is_router or new.forwards or (new.host, new.family) in without_next_hop:
                    continue
                if not self._sees_router(new):
                    yield Outage(new.host, old, "gateway", gateway)

    def _subnets(self) -> Iterator[Outage]:
        for segment in self._change.before.layer3.segments:
            if segment.prefix is None:
                continue
            pairs = [pair for pair in self._survivors(segment.members) if _is_on(pair[1], segment)]
            parts = _split(pairs, lambda ip_interface: ip_interface.segments)
            if parts is None:
                continue
            ranks = {each: self._rank(part, each.has_router) for each, part in parts.items()}
            main = max(ranks, key=ranks.__getitem__, default=None)
            if main and main.has_router and self._was_stranded(segment):
                continue
            for old, new in pairs:
                if self._routes_round(new) or (main and not _is_on(new, main)):
                    continue
                if not any(main in ip_interface.segments for ip_interface in self._siblings(new)):
                    yield Outage(new.host, old, "subnet", str(segment.prefix))

    def _routing_domains(self) -> Iterator[Outage]:
        members: defaultdict[RoutingDomain, Pairs] = defaultdict(list)
        for pair in self._successors.items():
            for routing_domain in pair[0].routing_domains:
                members[routing_domain].append(pair)
        routed = {
            p.routing_domains[0] for p in self._change.after.layer3.ip_interfaces if p.is_router
        }
        for routing_domain, pairs in members.items():
            parts = _split(pairs, lambda ip_interface: ip_interface.routing_domains)
            if parts is None:
                continue
            ranks = {each: self._rank(part, each in routed) for each, part in parts.items()}
            main = max(ranks, key=ranks.__getitem__, default=None)
            if (
                main in routed
                and isinstance(routing_domain, Segment)
                and self._was_stranded(routing_domain)
            ):
                continue
            inside = {(new.host, new.netns) for _, new in parts[main]} if main else set()
            for old, new in pairs:
                if (new.host, new.netns) in inside:
                    continue
                if not any(
                    main in ip_interface.routing_domains for ip_interface in self._siblings(new)
                ):
                    yield Outage(new.host, old, "network")

    def _last_links(self) -> Iterator[Outage]:
        """Catches a host that is unplugged although it had nobody else on its subnet."""
        for old_host, ip_interfaces in self._change.before.layer3.of_host.items():
            host = self._change.node_after(old_host)
            if host not in self._now or any(each.routing_domains for each in self._now[host]):
                continue
            for old in ip_interfaces:
                was_switched = any(attachment.relay.owner for attachment in old.attachments)
                if was_switched and not all(map(self._was_stranded, old.segments)):
                    yield Outage(host, old, "network")

    def _uplinks(self, reported: set[IpInterface]) -> Iterator[Outage]:
        """A subnet whose router nobody declares is taken to get out through its uplink."""
        islands = Islands(self._change)
        for segment in self._change.before.layer3.segments:
            if segment.has_router or self._was_stranded(segment):
                continue
            if reported.isdisjoint(segment.members):
                for old in islands.isolated(segment):
                    yield Outage(self._successors[old].host, old, "network")

    def _survivors(self, ip_interfaces: list[IpInterface]) -> Pairs:
        return [(old, self._successors[old]) for old in ip_interfaces if old in self._successors]

    def _siblings(self, ip_interface: IpInterface) -> Iterator[IpInterface]:
        for each in self._now[ip_interface.host]:
            if each.family == ip_interface.family and each.netns == ip_interface.netns:
                yield each

    def _routes_round(self, ip_interface: IpInterface) -> bool:
        """A router can do without one subnet, but the underlay does not replace its last tunnel."""
        if ip_interface.port.interface.type != "tunnel":
            return ip_interface.is_router
        tunnels = (
            each for each in self._siblings(ip_interface) if each.port.interface.type == "tunnel"
        )
        return ip_interface.is_router and any(each.attachments for each in tunnels)

    def _sees_router(self, ip_interface: IpInterface) -> bool:
        return any(each.has_router for own in self._siblings(ip_interface) for each in own.segments)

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
        return old.ip == new.ip
    is_served = new.holder is not None and new.holder.forwards
    return is_served and old.is_default == new.is_default and old.ip == new.ip


def _has_moved(pair: tuple[IpInterface, IpInterface]) -> bool:
    old, new = (
        (each.address, [attachment.relay.vlan for attachment in each.attachments]) for each in pair
    )
    return old != new


def _is_on(ip_interface: IpInterface, segment: Segment) -> bool:
    """Whether the address is still meant for that subnet, in whatever domain it now is."""
    address, prefix = ip_interface.address, segment.prefix
    return address is not None and prefix is not None and address.network.overlaps(prefix)


def _split(pairs: Pairs, belongs_to: Callable[[IpInterface], list[T]]) -> dict[T, Pairs] | None:
    """Where those who were together are now, or None if they still are together."""
    now = [belongs_to(new) for _, new in pairs]
    if len(now) < 2 or (now[0] and now.count(now[0]) == len(now)):
        return None
    parts = defaultdict(list)
    for pair, memberships in zip(pairs, now, strict=True):
        for each in memberships:
            parts[each].append(pair)
    return parts
