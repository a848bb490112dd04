"""LP001 for a static route that was a router's only way to some hosts.

Everything else takes routers to know all routes. This reads the table of a router that runs no
routing protocol, and only when the change has edited that table.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from labproof_network.forwarding.layer3 import IpInterface, RoutingDomain
from labproof_network.forwarding.next_hops import NextHop, learns_routes
from labproof_network.inventory import Device, Node, Prefix

from ..findings import Problem
from .change import NetworkChange
from .wording import headcount, hosts_first, listed

_ROUTERS_NAMED = 4


class _Withdrawal(NamedTuple):
    router: Node
    prefix: Prefix
    hosts: list[Node]


class StaticRoutes:
    """`excused` are already reported as cut off."""

    def __init__(self, change: NetworkChange, excused: set[Node]) -> None:
        self._change, self._excused = change, excused

    @cached_property
    def disconnected(self) -> set[Node]:
        return {host for withdrawal in self._withdrawals for host in withdrawal.hosts}

    def problems(self) -> Iterator[Problem]:
        """One route taken from many routers, as through a template, is one cause."""
        by_prefix: defaultdict[Prefix, list[_Withdrawal]] = defaultdict(list)
        for withdrawal in self._withdrawals:
            by_prefix[withdrawal.prefix].append(withdrawal)
        for prefix, withdrawals in by_prefix.items():
            routers = hosts_first(each.router for each in withdrawals)
            hosts = hosts_first(host for each in withdrawals for host in each.hosts)
            names = listed(list(map(self._change.name, routers[:_ROUTERS_NAMED])), len(routers))
            message = (
                f"removing the only route to {prefix} from {names} cuts {headcount(hosts)} off "
                f"from whoever sends through there: {self._change.names(hosts)}"
            )
            involved = (*routers[1:], *hosts)
            yield Problem(routers[0], ("spec", "routes"), message, str(prefix), involved)

    @cached_property
    def _withdrawals(self) -> list[_Withdrawal]:
        found: list[_Withdrawal] = []
        for old, hops in self._change.before.next_hops.items():
            new = self._change.node_after(old) if old in self._change.touched else None
            if not (isinstance(old, Device) and isinstance(new, Device)) or new in self._excused:
                continue
            kept = set(map(str, new.spec.routes))
            gone = {route.prefix for route in old.spec.routes if str(route) not in kept}
            if gone and not learns_routes(new) and self._is_relied_on(new):
                found.extend(self._withdrawn([hop for hop in hops if hop.prefix in gone], new))
        return found

    def _withdrawn(self, hops: list[NextHop], router: Device) -> Iterator[_Withdrawal]:
        for hop in hops:
            source = self._change.successors.get(hop.source)
            is_routed = hop.holder is not None and hop.holder.forwards
            if not (hop.prefix and is_routed and source and source.is_router):
                continue
            ways = [way for way in self._ways(router, source) if way.overlaps(hop.prefix)]
            if any(way.length <= hop.prefix.length for way in ways):
                continue
            hosts = [
                each.host
                for each in self._hosts_in[source.routing_domains[0]]
                if each.ip and each.ip in hop.prefix and not any(each.ip in way for way in ways)
            ]
            if hosts:
                yield _Withdrawal(router, hop.prefix, hosts)

    def _ways(self, router: Device, source: IpInterface) -> Iterator[Prefix]:
        """Wherever the table that `source` is in may still lead."""
        everywhere = Prefix(source.family, 0, 0)
        for own in self._change.after.layer3.of_host[router]:
            if own.instance == source.instance and (own.address or own.attachments):
                # A port with no address may be given a default route by DHCP.
                yield own.address.network if own.address else everywhere
        hops = self._change.after.next_hops.get(router, [])
        outside = {hop.ip for hop in hops} - {hop.ip for hop in hops if _may_lead_back(hop)}
        for hop in hops:
            if hop.is_default and hop.ip not in outside and hop.source.instance == source.instance:
                yield everywhere
        for route in router.spec.routes:
            if (
                not route.blackhole
                and route.via not in outside
                and route.vrf == source.instance.vrf
            ):
                yield route.prefix

    def _is_relied_on(self, router: Node) -> bool:
        """A standby router that nobody sends to can lose a route unnoticed."""
        ip_interfaces = self._change.after.layer3.of_host[router]
        return router in self._next_hop_holders or any(
            {each.host for each in segment.members if each.is_router} == {router}
            and not all(each.is_router for each in segment.members)
            for ip_interface in ip_interfaces
            for segment in ip_interface.segments
        )

    @cached_property
    def _next_hop_holders(self) -> set[Node]:
        hops = (hop for hops in self._change.after.next_hops.values() for hop in hops)
        return {hop.holder.host for hop in hops if hop.holder}

    @cached_property
    def _hosts_in(self) -> defaultdict[RoutingDomain, list[IpInterface]]:
        """Those that keep their address. A route may go when its hosts are renumbered."""
        hosts = defaultdict(list)
        for old, new in self._change.successors.items():
            if old.ip == new.ip and not new.is_router and new.host not in self._excused:
                for routing_domain in new.routing_domains:
                    hosts[routing_domain].append(new)
        return hosts


def _may_lead_back(hop: NextHop) -> bool:
    """A next hop that nobody declares is the provider's, unless other routers could share it."""
    neighbours = (each for segment in hop.source.segments for each in segment.members)
    return bool(hop.holder) or any(
        n.is_router and n.host is not hop.source.host for n in neighbours
    )
