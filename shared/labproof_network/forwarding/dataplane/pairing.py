"""Which endpoints and addresses of the base live on in the head, and as what."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import chain

from labproof_network.inventory import Node
from labproof_network.topology import Holding

from .endpoints import Endpoint
from .nat import named_destinations
from .packets import DST, SRC, PacketSet
from .plane import DataPlane
from .ranges import Range, Ranges, intersect, merged, points, subtract

NodeAfter = Callable[[Node], Node | None]
_Moves = list[tuple[Range, Ranges]]


class Pairing:
    """Flows are compared under the base's addresses, so a renumbered host is the same host.

    An endpoint or an address that is on one side only was added or retired, and is not compared.
    """

    def __init__(self, before: DataPlane, after: DataPlane, node_after: NodeAfter) -> None:
        self._before, self._after = before, after
        self.successors: dict[Endpoint, Endpoint] = {}
        self.kept: dict[Endpoint, Ranges] = {}
        self.renumbered: dict[int, int] = {}
        on_device: defaultdict[object, list[Endpoint]] = defaultdict(list)
        for new in after.endpoints.devices.values():
            on_device[new.node].append(new)
        for instance, old in before.endpoints.devices.items():
            self._pair_device(old, on_device.get(node_after(instance.host), []))
        subnets: defaultdict[object, list[Endpoint]] = defaultdict(list)
        for new in after.endpoints.subnets:
            subnets[new.prefix].append(new)
        for old in before.endpoints.subnets:
            self._pair_subnet(old, subnets.get(old.prefix, []), node_after)
        if before.endpoints.exits:
            self._pair(outside := before.endpoints.outside, after.endpoints.outside)
            routed = merged(each for ranges in before.endpoints.exits.values() for each in ranges)
            self.kept[outside] = intersect(self.kept[outside], routed)

    @cached_property
    def router_addresses(self) -> Ranges:
        """Those that routers hold and no host does."""
        routers, hosts = (
            merged(each for old in self.kept if old.kind == kind for each in old.addresses)
            for kind in ("router", "host")
        )
        return subtract(routers, hosts)

    @cached_property
    def formerly(self) -> dict[int, int]:
        return {new: old for old, new in self.renumbered.items()}

    @cached_property
    def destinations(self) -> Ranges:
        return merged(each for ranges in self.kept.values() for each in ranges)

    @cached_property
    def published(self) -> Ranges:
        """The addresses that a flow is sent to in earnest, if destination NAT is to deliver it."""
        named = (
            named_destinations(each.topology, each.family) for each in (self._before, self._after)
        )
        return merged(chain(self.destinations, self.router_addresses, *named))

    def sources(self, old: Endpoint) -> Ranges:
        """The addresses that the endpoint sends from, if it sends on both sides."""
        new = self.successors[old]
        if new.kind == "router" and not self._after.sends_as_host(new):
            loopbacks = (a.value for port, a in old.holdings if port.interface.type == "loopback")
            return intersect(points(loopbacks), self.kept[old])
        return old.addresses if old.kind == "host" else self.kept[old]

    def translators(
        self, senders: Iterable[Endpoint]
    ) -> tuple[Callable[[PacketSet], PacketSet], Callable[[PacketSet], PacketSet]]:
        """What puts the base's flows, and the head's, under addresses that can be compared.

        A host that now sends from another of its addresses counts as sending from all of them.
        """
        was: _Moves = []
        now: _Moves = []
        for old in senders:
            new = self.successors[old]
            if old.kind == "host" and self._sends_otherwise(old, new):
                was += ((each, old.addresses) for each in old.addresses)
                now += ((each, new.addresses) for each in old.addresses)
            elif old.kind == "router":
                now += _moves({a.value: self.renumbered.get(a.value) for _, a in old.holdings})
        was.sort()
        now.sort()
        moved = _moves(dict(self.renumbered))
        return (
            lambda flows: flows.gather(SRC, was),
            lambda flows: flows.gather(SRC, now).gather(DST, moved),
        )

    def _sends_otherwise(self, old: Endpoint, new: Endpoint) -> bool:
        if len(old.holdings) == len(new.holdings) == 1:
            return old.addresses != new.addresses
        return self._before.source_choices(old) != self._after.source_choices(new)

    def _pair_device(self, old: Endpoint, candidates: list[Endpoint]) -> None:
        if len(candidates) == 1 and old.kind == "host" and candidates[0].addresses == old.addresses:
            self.successors[old], self.kept[old] = candidates[0], old.addresses
            return
        offered = [(new, holding) for new in candidates for holding in new.holdings]
        unchanged = {holding[1].value for holding in old.holdings}
        index: dict[object, tuple[Endpoint, Holding]] = {}
        for new, (port, address) in offered:
            keys = [(port.name, address.value), address.value]
            for key in keys if address.value in unchanged else [port.name]:
                index.setdefault(key, (new, (port, address)))
        only = offered[0] if len(offered) == len(old.holdings) == 1 else None
        kept = []
        for port, address in old.holdings:
            value = address.value
            found = (
                index.get((port.name, value)) or index.get(value) or index.get(port.name) or only
            )
            if found is None:
                continue
            new, (new_port, new_address) = found
            self.successors.setdefault(old, new)
            # A router's address goes with its link, and nobody misses it.
            if old.kind == "host" or self._after.routing.links.is_up(new_port, self._after.family):
                kept.append(value)
            if new_address.value != value:
                self.renumbered[value] = new_address.value
        if old in self.successors:
            self.kept[old] = points(kept)

    def _pair_subnet(
        self, old: Endpoint, candidates: list[Endpoint], node_after: NodeAfter
    ) -> None:
        """Of several copies of a subnet, each stays with its router."""
        port = old.holdings[0][0]
        same = [each for each in candidates if each.node is node_after(port.owner)]
        copies = sum(
            each.prefix == old.prefix for each in self._before.endpoints.subnets if not same
        )
        if found := same or (candidates if copies == 1 else []):
            self._pair(old, min(found, key=lambda each: each.holdings[0][0].name != port.name))

    def _pair(self, old: Endpoint, new: Endpoint) -> None:
        self.successors[old], self.kept[old] = new, intersect(old.addresses, new.addresses)


def _moves(renumbered: dict[int, int | None]) -> _Moves:
    pairs = sorted((old, new) for old, new in renumbered.items() if new is not None)
    return [((old, old), ((new, new),)) for old, new in pairs]
