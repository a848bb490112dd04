"""The flows of one group of senders, before and after a change."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Literal, NamedTuple

from .endpoints import Endpoint
from .fates import Delivery, Fates
from .headers import NEEDS_REPLY, Match, client_flows
from .nat import translated_destinations
from .packets import DST, DST_PORT, PROTOCOL, SRC, SRC_PORT, PacketSet
from .pairing import Pairing
from .plane import DataPlane
from .ranges import Range, Ranges, meet, merged, points, size
from .steps import Drop


class FlowChange(NamedTuple):
    """Flows that are `stopped`, `opened` by a filter, or whose largest packet has `shrunk`.

    `drop` is where they are lost on the side on which they fail. It is unset for those that are
    now delivered to somebody else.
    """

    kind: Literal["stopped", "opened", "shrunk"]
    comparison: "Comparison"
    flows: PacketSet
    delivery: Delivery = None
    drop: Drop | None = None
    mtus: tuple[int, int] | None = None

    def only(self, flows: PacketSet) -> "FlowChange":
        return self._replace(flows=self.flows & flows)

    def without(self, flows: PacketSet) -> "FlowChange":
        return self._replace(flows=self.flows - flows)

    def blocks(self) -> Iterator["FlowChange"]:
        """Parts in each of which every source has changed flows to every destination."""
        pairs = self.flows.keep(DST, SRC)
        if self.delivery is not None:
            yield self
            return
        alike: defaultdict[PacketSet, list[Range]] = defaultdict(list)
        for first, beyond, sources in zip(pairs.cuts, pairs.cuts[1:], pairs.parts, strict=False):
            alike[sources].append((first, beyond - 1))
        for sources, ranges in alike.items():
            if sources:
                yield self._replace(flows=self.flows.where(DST, tuple(ranges)))

    def bound_for(self, addresses: Ranges) -> PacketSet:
        """Those that are meant to be delivered to one of some addresses."""
        if self.delivery is None:
            return self.flows.where(DST, addresses)
        return self.flows if meet(points([self.delivery]), addresses) else self.flows.space.nothing


class Comparison:
    """`senders` are the base's, and share a realm on each side. All sets hold base addresses."""

    def __init__(
        self,
        planes: tuple[DataPlane, DataPlane],
        pairing: Pairing,
        senders: list[Endpoint],
        scope: PacketSet,
        every_flow: PacketSet,
    ) -> None:
        self.planes, self.pairing, self.family = planes, pairing, planes[0].family
        self._senders, self._space = senders, scope.space
        self._scope, self._every_flow = scope, every_flow
        self._translators = pairing.translators(senders)
        self._sent_from = {sender: pairing.sources(sender) for sender in senders}
        self._sources = merged(each for ranges in self._sent_from.values() for each in ranges)
        self._widened: dict[tuple[int, PacketSet], Fates] = {}
        self.before, self.after = (self._fates(side, scope) for side in (0, 1))

    def stopped(self) -> Iterator[FlowChange]:
        was, now, nothing = self.before, self.after, self._space.nothing
        two_way = self._space.of(PROTOCOL, NEEDS_REPLY)
        for delivery, possible in was.possible.items():
            lost = was.working[delivery] - now.working.get(delivery, nothing)
            lost = self._compared(lost | (possible - now.possible.get(delivery, nothing)), delivery)
            explained = []
            for drop, dropped in now.drops.items() if lost else ():
                if flows := lost & (dropped & two_way if drop.view.is_reply else dropped):
                    explained.append(flows)
                    yield FlowChange("stopped", self, flows, delivery, drop)
            if diverted := lost - self._space.union(explained):
                yield FlowChange("stopped", self, diverted, delivery)

    def opened(self) -> Iterator[FlowChange]:
        was, now, nothing = self.before, self.after, self._space.nothing
        blocked = {drop: each for drop, each in was.drops.items() if drop.reason == "filtered"}
        for delivery, arrived in now.arrived.items() if blocked else ():
            gained = now.working[delivery] - was.working.get(delivery, nothing)
            gained = self._compared(
                gained | (arrived - was.arrived.get(delivery, nothing)), delivery
            )
            for drop, dropped in blocked.items() if gained else ():
                if flows := gained & dropped:
                    yield FlowChange("opened", self, flows, delivery, drop)

    def shrunk(self) -> Iterator[FlowChange]:
        was, now = self.before, self.after
        for old, old_flows in was.mtus.items():
            for new, new_flows in now.mtus.items():
                smaller = old_flows & new_flows if new < old else self._space.nothing
                for delivery in was.working.keys() & now.working.keys() if smaller else ():
                    both = smaller & was.working[delivery] & now.working[delivery]
                    if flows := self._compared(both, delivery):
                        yield FlowChange("shrunk", self, flows, delivery, mtus=(old, new))

    def senders(self, change: FlowChange) -> list[Endpoint]:
        sources, endpoints = change.flows.values(SRC), self.planes[0].endpoints
        candidates = [each for bounds in sources for each in endpoints.holders(*bounds)]
        found = dict.fromkeys((*candidates, *self._wide_senders))
        return [each for each in found if meet(self._sent_from.get(each, ()), sources)]

    def receivers(self, change: FlowChange) -> list[Endpoint]:
        addresses = (
            change.flows.values(DST) if change.delivery is None else points([change.delivery])
        )
        endpoints, kept = self.planes[0].endpoints, self.pairing.kept
        candidates = [each for bounds in addresses for each in endpoints.holders(*bounds)]
        found = dict.fromkeys((*candidates, *self._wide))
        receivers = [each for each in found if meet(kept.get(each, ()), addresses)]
        return [each for each in receivers if self._could_receive(each, change)]

    def severed(self, change: FlowChange, *, by_address: bool = False) -> PacketSet:
        """Those of some stopped flows whose two endpoints are left with no traffic.

        Datagrams that nobody can answer do not count as traffic where there used to be replies.
        If `by_address`, each address of a subnet or of the outside is an endpoint of its own.
        """
        now, flows = self._all_between(change, 1), change.flows
        clients, nothing = client_flows(self._space, None), self._space.nothing
        is_whole = bool(flows & self.before.working.get(change.delivery, nothing))
        left = now.working if is_whole else now.possible
        two_way = {
            key: each & now.answered[key] & clients
            for key, each in left.items()
            if key in now.answered
        }
        answered = flows & self.before.answered.get(change.delivery, nothing) & clients
        silenced = answered.keep(DST, SRC) - self._pairs(two_way, change, by_address)
        return (flows - self._pairs(left, change, by_address)) | (flows & silenced)

    def served_otherwise(self, change: FlowChange) -> PacketSet:
        """Those of some translated flows whose sender still gets there by another address."""
        if change.delivery is None:
            return self._space.nothing
        working, nothing = self._all_between(change, 1).working, self._space.nothing
        direct = working.get(None, nothing).where(DST, points([change.delivery]))
        ways = direct | working.get(change.delivery, nothing)
        return change.flows & ways.keep(SRC, PROTOCOL, DST_PORT, SRC_PORT)

    def strangers(self, change: FlowChange) -> PacketSet:
        """Those of some opened flows whose two endpoints had no traffic."""
        return change.flows - self._pairs(self._all_between(change, 0).working, change)

    def to_port(self, port: int) -> PacketSet:
        """The flows that the base delivered to a port, whichever they were sent to."""
        arrived = [each for reach in self.before.reaches for each in reach.arrived.items()]
        moved = self._space.union(flows for landing, flows in arrived if landing.port)
        landed = self._space.union(flows for landing, flows in arrived if landing.port == port)
        translate = self.before.translate
        return (self._space.of(DST_PORT, points([port])) - translate(moved)) | translate(landed)

    @property
    def is_from_outside(self) -> bool:
        return self._senders[0].kind == "outside"

    @cached_property
    def router_sources(self) -> Ranges:
        routers = (each for each in self._senders if each.kind == "router")
        return merged(each for router in routers for each in router.addresses)

    def _fates(self, side: int, flows: PacketSet) -> Fates:
        plane, sender = self.planes[side], self._senders[0]
        realm = plane.realm(self.pairing.successors[sender] if side else sender)
        reaches = plane.reach_from_outside(flows) if realm is None else [plane.reach(flows, realm)]
        formerly = self.pairing.formerly if side else {}
        return Fates(self._space, reaches, self._translators[side], formerly)

    def _all_between(self, change: FlowChange, side: int) -> Fates:
        """The fates of all flows between a change's endpoints, also beyond the scope."""
        if self._scope is self._every_flow:
            return self.after if side else self.before
        sources = merged(each for sender in self.senders(change) for each in sender.addresses)
        targets = [each for receiver in self.receivers(change) for each in receiver.addresses]
        targets += translated_destinations(self.planes[side].topology, self.family, merged(targets))
        key = side, self._every_flow & self._space.box(Match(merged(targets), sources))
        if key not in self._widened:
            self._widened[key] = self._fates(*key)
        return self._widened[key]

    def _pairs(
        self, sets: dict[Delivery, PacketSet], change: FlowChange, by_address: bool = False
    ) -> PacketSet:
        """The flows, delivered as the change's are, whose endpoints have one in `sets`."""
        space = self._space
        pairs = space.union(
            each.keep(DST, SRC) if to is None else each.keep(SRC).where(DST, points([to]))
            for to, each in sets.items()
        )
        for field, wide in () if by_address else ((DST, self._wide), (SRC, self._wide_senders)):
            pairs = pairs.gather(field, _whole(self.pairing.kept[each] for each in wide))
        if change.delivery is None:
            return pairs
        return pairs.where(DST, points([change.delivery])).keep(SRC)

    def _compared(self, flows: PacketSet, delivery: Delivery) -> PacketSet:
        """Those between two endpoints that both sides have, and not from one to itself."""
        if not flows:
            return flows
        aimed_at = self.pairing.destinations if delivery is None else self.pairing.published
        change = FlowChange("stopped", self, flows.where(DST, aimed_at), delivery)
        change = change.only(self._space.of(SRC, self._sources))
        receivers = self.receivers(change) if change.flows else []
        flows = change.bound_for(merged(r for each in receivers for r in self.pairing.kept[each]))
        if not flows:
            return flows
        own = set(receivers).intersection(self.senders(change))
        pairs = flows.keep(DST, SRC)
        if delivery is None:
            own = {e for e in own if size(e.addresses) > 1 or e.addresses[0] in pairs}
        targets = (each.addresses if delivery is None else None for each in own)
        boxes = (Match(to, each.addresses) for to, each in zip(targets, own, strict=True))
        return flows - self._space.union(map(self._space.box, boxes))

    def _could_receive(self, old: Endpoint, change: FlowChange) -> bool:
        """Of devices that share an address, only the one that the flows came to."""
        plane = self.planes[0]
        holders = (plane.endpoints.holders(a.value, a.value) for _, a in old.holdings)
        if old.kind == "subnet" or old.instance is None or all(len(each) < 2 for each in holders):
            return True
        side = int(change.kind == "opened")
        fates, groups = (self.before, self.after)[side], self.planes[side].wires.host_groups.of
        own = (self.pairing.successors[old] if side else old).instance
        return any(
            fates.translate(flows) & change.flows
            for reach in fates.reaches
            for arrival, flows in reach.arrivals.items()
            if own and arrival.at == "device" and groups.get(arrival.instance) is groups[own]
        )

    @cached_property
    def _wide(self) -> list[Endpoint]:
        return [each for each in self.pairing.successors if each.kind in ("subnet", "outside")]

    @cached_property
    def _wide_senders(self) -> list[Endpoint]:
        return [each for each in self._senders if each.kind in ("subnet", "outside")]


def _whole(endpoints: Iterable[Ranges]) -> list[tuple[Range, Ranges]]:
    """Moves that give every address of an endpoint what any of them has."""
    moves: list[tuple[Range, Ranges]] = []
    for move in sorted((each, own) for own in endpoints for each in own):
        if not moves or moves[-1][0][1] < move[0][0]:
            moves.append(move)
    return moves
