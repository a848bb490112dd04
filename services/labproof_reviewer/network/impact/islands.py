"""Subnets with no declared router, which can lose their uplink without splitting."""

from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from labproof_network.forwarding.layer3 import IpInterface, Segment
from labproof_network.graphs import Components
from labproof_network.inventory import Node
from labproof_network.topology.chassis import Relay
from labproof_network.topology.trunks import BridgeId, VlanClass

from .change import NetworkChange

Island = Node | Relay
"""Stands for all the switches that links join to it, in whichever VLAN."""


class _Rank(NamedTuple):
    """Switches that serve nobody are spares, however many they are."""

    has_router: bool
    serves_hosts: bool
    switches: int
    hosts: int


class Islands:
    def __init__(self, change: NetworkChange) -> None:
        self._change = change

    def isolated(self, segment: Segment) -> list[IpInterface]:
        """Those of a base's segment whose switches are parted from a greater part of its domain."""
        if not (parts := self._parts_of.get(segment.domain)):
            return []
        main = max(map(self._rank, parts))
        return [old for old in segment.members if self._is_below(old, main)]

    def _is_below(self, old: IpInterface, main: _Rank) -> bool:
        new = self._change.successors.get(old)
        if new is None or new.is_router:
            return False
        siblings = self._change.after.layer3.of_host[new.host]
        ranks = [
            self._rank(self._of(attachment.relay))
            for each in siblings
            for attachment in each.attachments
        ]
        best = max(ranks, default=main)
        return best < main and not best.has_router

    def _rank(self, island: Island) -> _Rank:
        hosts = self._hosts.get(island, {})
        serves = any(host.kind != "switch" for host in hosts)
        return _Rank(any(hosts.values()), serves, len(self._switches[island]), len(hosts))

    def _of(self, relay: Relay) -> Island:
        return self._islands.find(relay.owner or relay)

    @cached_property
    def _islands(self) -> Components[Island]:
        islands: Components[Island] = Components()
        for a, b, _, _ in self._change.after.layer2.vlan_links:
            islands.join(a.owner or a, b.owner or b)
        for (near, _), (far, _), _, _ in self._change.after.layer2.trunks.all:
            if near and far:
                islands.join(near, far)
        return islands

    @cached_property
    def _parts_of(self) -> dict[Relay, set[Island]]:
        """Each broadcast domain of the base whose switches are now on several islands."""
        layer2, parts = self._change.before.layer2, defaultdict(set)
        for a, b, _, _ in layer2.vlan_links:
            for owner in filter(None, (a.owner, b.owner)):
                if successor := self._change.node_after(owner):
                    parts[layer2.domains.find(a)].add(self._islands.find(successor))
        trunked = {vlans: self._parts_of_class(vlans) for vlans in layer2.trunks.classes}
        for relay in layer2.trunked_relays():
            if vlans := layer2.trunks.class_of(relay.vlan):
                root = vlans.bridges.find((relay.owner, relay.bridge))
                parts[layer2.domains.find(relay)] |= trunked[vlans][root]
        return {domain: islands for domain, islands in parts.items() if len(islands) > 1}

    def _parts_of_class(self, vlans: VlanClass) -> defaultdict[BridgeId, set[Island]]:
        parts = defaultdict(set)
        for bridge in (end for trunk in vlans.trunks for end in (trunk.a, trunk.b)):
            if bridge[0] and (successor := self._change.node_after(bridge[0])):
                parts[vlans.bridges.find(bridge)].add(self._islands.find(successor))
        return parts

    @cached_property
    def _switches(self) -> defaultdict[Island, list[Node]]:
        switches = defaultdict(list)
        for chassis in self._change.after.layer2.hosts:
            if chassis.bridges:
                switches[self._islands.find(chassis.host)].append(chassis.host)
        return switches

    @cached_property
    def _hosts(self) -> dict[Island, dict[Node, bool]]:
        """Who is on each island, and whether it routes."""
        hosts: defaultdict[Island, dict[Node, bool]] = defaultdict(dict)
        for ip_interface in self._change.after.layer3.ip_interfaces:
            for attachment in ip_interface.attachments:
                present = hosts[self._of(attachment.relay)]
                present[ip_interface.host] = ip_interface.is_router or present.get(
                    ip_interface.host, False
                )
        return hosts
