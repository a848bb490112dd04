"""Whether flows pass between the devices that an assertion names."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal

from labproof_network.topology import selection

from .endpoints import PRIVATE, Endpoint
from .headers import Match, client_flows
from .host_groups import HostGroup
from .nat import translated_destinations
from .packets import DST, SRC, PacketSet, PacketSpace
from .plane import DataPlane
from .ranges import merged, points
from .steps import Drop
from .walk import Reach, gathered, landing_of

Demand = Literal["answered", "working", "possible"]
"""`working` is on every path, `possible` on some, and `answered` wants a reply even to UDP."""

_Held = list[tuple[Endpoint, int]]


class FlowQuery:
    """One family's flows from some devices to others, followed together."""

    def __init__(
        self,
        plane: DataPlane,
        space: PacketSpace,
        ends: tuple[Sequence[selection.Endpoint], Sequence[selection.Endpoint]],
        service: tuple[str | None, int | None],
        demand: Demand,
    ) -> None:
        self._plane, self._space, self._service, self._demand = plane, space, service, demand
        self._sources, self._targets = ({end: held(plane, end) for end in side} for side in ends)

    def applies(self, a: selection.Endpoint, b: selection.Endpoint) -> bool:
        return bool(self._sources[a] and self._targets[b])

    def passes(self, a: selection.Endpoint, b: selection.Endpoint) -> bool:
        groups, realm = self._plane.wires.host_groups.of, self._plane.realm
        return any(
            (target, source) in self._received.get(key, self._space.nothing)
            for sender, source in self._sources[a]
            for receiver, target in self._targets[b]
            if receiver.instance and (key := (realm(sender), groups[receiver.instance]))
        )

    def is_unsaid(self, a: selection.Endpoint, b: selection.Endpoint) -> bool:
        """Whether a flow between them ends at a device whose routing the inventory leaves out."""
        pairs = ((to, own) for _, own in self._sources[a] for _, to in self._targets[b])
        return any(pair in self._unsaid for pair in pairs)

    @cached_property
    def _reaches(self) -> dict[int, Reach]:
        plane = self._plane
        senders: defaultdict[int, list[tuple[Endpoint, int | None]]] = defaultdict(list)
        for end, own in self._sources.items():
            for sender, address in own:
                senders[plane.realm(sender) or 0].append((sender, address if end.port else None))
        targets = points(address for own in self._targets.values() for _, address in own)
        targets = merged(
            (*targets, *translated_destinations(plane.topology, plane.family, targets))
        )
        flows = client_flows(self._space, *self._service) & self._space.box(Match(targets))
        return {
            key: plane.reach_from(flows, dict.fromkeys(each), key) for key, each in senders.items()
        }

    @cached_property
    def _received(self) -> dict[tuple[int | None, HostGroup | None], PacketSet]:
        """For each realm and group, the pairs of a receiving and a sending address."""
        return gathered(self._space, self._arrivals())

    def _arrivals(self) -> Iterator[tuple[tuple[int | None, HostGroup | None], PacketSet]]:
        groups = self._plane.wires.host_groups.of
        for realm, reach in self._reaches.items():
            for arrival, arrived in reach.arrivals.items():
                landing = landing_of(arrival)
                good = (
                    arrived
                    & (reach.possible if self._demand == "possible" else reach.working)[landing]
                )
                good &= reach.answered[landing] if self._demand == "answered" else good
                pairs = good.keep(DST, SRC)
                if landing.address is not None:
                    pairs = good.keep(SRC).where(DST, points([landing.address]))
                if arrival.at == "device":
                    yield (realm, groups.get(arrival.instance)), pairs

    @cached_property
    def _unsaid(self) -> PacketSet:
        drops = (each for reach in self._reaches.values() for each in reach.drops.items())
        return self._space.union(self._left_out(*each) for each in drops).keep(DST, SRC)

    def _left_out(self, drop: Drop, flows: PacketSet) -> PacketSet:
        """A provider's router knows no private address, but surely knows the public ones."""
        plane = self._plane
        if drop.reason not in ("no route", "strayed") or not plane.routing.is_silent(drop.instance):
            return self._space.nothing
        if drop.reason == "no route" and plane.lacks_gateway(drop.instance):
            return self._space.nothing
        private = drop.view.bound_for(flows, PRIVATE[plane.family])
        return flows if plane.is_unsaid(drop.instance) else flows - private


def held(plane: DataPlane, end: selection.Endpoint) -> _Held:
    """The addresses that a device, one of its interfaces or one address stands for."""
    chassis = plane.wires.layer2.chassis.get(end.node)
    instances = plane.routing.instances(chassis.host) if chassis else []
    return [
        (device, address.value)
        for instance in instances
        if (device := plane.endpoints.devices.get(instance))
        for port, address in device.holdings
        if end.port in (None, port) and end.ip in (None, address.ip)
    ]
