"""Whether, and in how many hops, one endpoint of an assertion reaches another."""

from collections import defaultdict
from collections.abc import Hashable
from functools import cached_property

from .chassis import Relay, Tap, untagged_vlan
from .graph import distances
from .network import Network
from .routing import Presence
from .selection import Endpoint


class Reach:
    """`layer` is `l2`, `l3` or `any`: a path that can be switched is never a routed one.

    A `vlan` keeps the question to that VLAN, at layer 2.
    """

    def __init__(self, network: Network) -> None:
        self._wiring = network.wiring
        self._routing = network.routing
        self._taps: dict[Endpoint, list[Tap]] = {}
        self._searches: dict[Hashable, dict[Hashable, int]] = {}

    def exists(self, a: Endpoint, b: Endpoint, layer: str, vlan: int | None) -> bool:
        if self._shared_domains(a, b, vlan):
            return layer != "l3"
        if layer == "l2" or vlan:
            return False
        sources, targets = self._presences_between(a, b)
        realms = {realm for source in sources for realm in source.realms}
        return any(realm in realms for target in targets for realm in target.realms)

    def hops(self, a: Endpoint, b: Endpoint, vlan: int | None) -> int:
        """The links of a switched path, or the subnets of a routed one. Searches from `b`."""
        domains = self._shared_domains(a, b, vlan)
        return self._switched_hops(a, b, domains) if domains else self._routed_hops(a, b)

    def _switched_hops(self, a: Endpoint, b: Endpoint, domains: set[Relay]) -> int:
        lengths = []
        for far in self._taps_of(b):
            if self._wiring.domains.find(far.relay) not in domains:
                continue
            if far.relay not in self._searches:
                spans = ((span.a, span.b) for span in self._wiring.spans)
                self._searches[far.relay] = distances(spans, [far.relay])
            distance = self._searches[far.relay]
            for near in self._taps_of(a):
                if near.relay in distance:
                    is_one_wire = near.relay is far.relay and near.relay.owner is None
                    ends = _length(near, a) + _length(far, b) - is_one_wire
                    lengths.append(distance[near.relay] + ends)
        return min(lengths)

    def _routed_hops(self, a: Endpoint, b: Endpoint) -> int:
        sources, targets = self._presences_between(a, b)
        key = tuple(targets)
        if key not in self._searches:
            entries = [(key, segment) for target in targets for segment in target.segments]
            self._searches[key] = distances([*entries, *self._routed_steps], [key])
        distance = self._searches[key]
        steps = (distance[s] for source in sources for s in source.segments if s in distance)
        return (min(steps, default=-1) + 1) // 2

    @cached_property
    def _routed_steps(self) -> list[tuple[Hashable, Hashable]]:
        forwarding = (presence for presence in self._routing.presences if presence.forwards)
        return [(presence.stack, each) for presence in forwarding for each in presence.segments]

    def _shared_domains(self, a: Endpoint, b: Endpoint, vlan: int | None) -> set[Relay]:
        find = self._wiring.domains.find
        near, far = ({find(tap.relay) for tap in self._taps_of(end)} for end in (a, b))
        if not vlan:
            return near & far
        return {each for each in near & far if vlan in self._vlans[each] or not self._vlans[each]}

    @cached_property
    def _vlans(self) -> defaultdict[Relay, set[int]]:
        vlans = defaultdict(set)
        for chassis in self._wiring.hosts:
            for port in chassis.ports:
                for tap in chassis.taps(port) if untagged_vlan(port) else ():
                    vlans[self._wiring.domains.find(tap.relay)].add(untagged_vlan(port))
            for bridge in chassis.bridges.values():
                for vlan in filter(None, bridge.relays):
                    vlans[self._wiring.domains.find(bridge.relays[vlan])].add(vlan)
        return vlans

    def _taps_of(self, end: Endpoint) -> list[Tap]:
        if end not in self._taps:
            self._taps[end] = list(filter(_carries_frames, dict.fromkeys(self._find_taps(end))))
        return self._taps[end]

    def _find_taps(self, end: Endpoint) -> list[Tap]:
        chassis = self._wiring.chassis.get(end.node)
        if chassis is None:
            return []
        own_ports = chassis.ports if chassis.host is end.node else end.node.ports.values()
        taps = []
        for port in [end.port] if end.port else own_ports:
            taps.extend(chassis.taps(port))
            socket = chassis.socket(port)
            if socket.bridge and not end.ip:
                relays = socket.bridge.relays
                taps.extend(Tap(relays[vlan]) for vlan in relays if socket.tags >> vlan & 1)
        if not end.port:
            taps.extend(
                Tap(r) for bridge in chassis.bridges.values() for r in bridge.relays.values()
            )
        return taps

    def _presences_between(self, a: Endpoint, b: Endpoint) -> tuple[list[Presence], list[Presence]]:
        """A path keeps to one family: that of an address given, else IPv4 if both ends have it."""
        sources, targets = self._presences(a), self._presences(b)
        family = min({p.family for p in sources} & {p.family for p in targets}, default=None)
        return [p for p in sources if p.family == family], [
            p for p in targets if p.family == family
        ]

    def _presences(self, end: Endpoint) -> list[Presence]:
        chassis = self._wiring.chassis.get(end.node)
        presences = self._routing.of_host[chassis.host] if chassis else []
        if end.port and end.port.interface.type == "loopback":
            table = end.port.interface.vrf
            presences = [each for each in presences if each.port.interface.vrf == table]
        elif end.port:
            presences = [each for each in presences if each.port is end.port]
        return [each for each in presences if not end.ip or each.family == end.ip.version]


def _carries_frames(tap: Tap) -> bool:
    tunnel = tap.link.tunnel if tap.link else None
    return tunnel is None or tunnel.spec.encapsulation.carries_frames


def _length(tap: Tap, end: Endpoint) -> int:
    """An adapter between a host and its cable is a hop of its own."""
    if tap.link is None:
        return 0
    return 1 if any(port and port.owner is end.node for port in (tap.link.a, tap.link.b)) else 2
