"""One flow, hop by hop, with the route and the rules that decided each hop."""

from collections.abc import Iterator
from typing import NamedTuple

from labproof_network.inventory import Node, Port, Prefix

from ..routing import Origin, Route, Routing, RoutingInstance, Via
from .filters import Entry
from .forwarder import Forwarder
from .headers import REPLY, Packet
from .nat import Translation
from .packets import PacketSpace
from .steps import Arrival, Drop, Filtering, Routed, Sent, Step, Visit
from .walk import TIME_TO_LIVE

MAX_PATHS = 64
"""Beyond these, a path is listed only if it passes a device in a way that no listed one does."""


class Lookup(NamedTuple):
    """`policy` is the rule that chose the table, or discarded the packet."""

    prefix: Prefix | None
    route: Route | None
    table: str
    policy: Origin | None
    mark: int


class Hop(NamedTuple):
    """`packet` is as the device received it, and `sent` as it left or was delivered."""

    instance: RoutingInstance
    ingress: Port | None
    packet: Packet
    sent: Packet
    lookup: Lookup | None = None
    rules: tuple[Entry, ...] = ()
    translations: tuple[Translation, ...] = ()
    via: Via | None = None

    @property
    def device(self) -> Node:
        return self.instance.host


class Path(NamedTuple):
    hops: tuple[Hop, ...]
    end: Arrival | Drop

    @property
    def arrives(self) -> bool:
        return isinstance(self.end, Arrival)


class Trace(NamedTuple):
    """Every equal path of the request, and of the replies to those that arrive."""

    packet: Packet
    paths: tuple[Path, ...]
    replies: tuple[Path, ...]

    @property
    def arrives(self) -> bool:
        return all(path.arrives for path in self.paths)

    @property
    def is_answered(self) -> bool:
        return self.arrives and all(path.arrives for path in self.replies)

    @property
    def needs_reply(self) -> bool:
        return self.packet.protocol in ("tcp", "icmp")

    @property
    def works(self) -> bool:
        return self.is_answered if self.needs_reply else self.arrives

    @property
    def failure(self) -> Path | None:
        """The first path on which the flow fails."""
        paths = (*self.paths, *self.replies) if self.needs_reply else self.paths
        return next((path for path in paths if not path.arrives), None)

    @property
    def mtu(self) -> int | None:
        ends = (path.end for path in (*self.paths, *self.replies) if len(path.hops) > 1)
        return min((end.mtu for end in ends if isinstance(end, Arrival)), default=None)


class Tracer:
    """`start` is a device's own visit, or that of the router where a stranger's packet enters."""

    def __init__(
        self, forwarder: Forwarder, routing: Routing, start: Visit, packet: Packet
    ) -> None:
        self._forwarder, self._routing = forwarder, routing
        self._start, self._packet = start, packet
        self._space = PacketSpace()
        self._flow = packet.as_set(self._space)
        self._steps: dict[Visit, list[Step]] = {}
        self._found = 0

    def trace(self) -> Trace:
        paths = tuple(self._paths(self._start, self._start.ingress, (), ()))
        self._found = 0
        arrivals = dict.fromkeys(path.end for path in paths if isinstance(path.end, Arrival))
        replies = tuple(path for arrival in arrivals for path in self._replies(arrival))
        self._space.release()
        return Trace(self._packet, paths, replies)

    def _replies(self, arrival: Arrival) -> Iterator[Path]:
        [(_, outcome, _)] = self._forwarder.turn_back(arrival, self._flow)
        if not isinstance(outcome, Visit):
            yield Path((), outcome)
            return
        for path in self._paths(outcome, outcome.ingress, (), ()):
            yield path._replace(end=self._as_reply(path.end))

    def _as_reply(self, end: Arrival | Drop) -> Arrival | Drop:
        start = self._start
        if isinstance(end, Drop):
            # An unlisted sender is on that link, even where the model knows of nobody else there.
            is_on_link = end.reason == "unanswered" and end.next_hop is None and end.view == REPLY
            if (
                is_on_link
                and end.port
                and start.ingress
                and self._share_link(end.port, start.ingress)
            ):
                return Arrival("subnet", end.instance, Via(end.port), end.view, (), start.mtu)
            return end
        if (
            end.at == "subnet"
            and end.via
            and start.ingress
            and not self._share_link(end.via.port, start.ingress)
        ):
            return Drop("unrecognised", end.instance, end.view, None, end.via.port)
        is_home = end.at == "device" and end.instance == start.instance
        if end.view == REPLY and (is_home if start.is_own else end.at != "device"):
            return end
        return Drop("unrecognised", end.instance, end.view)

    def _share_link(self, a: Port, b: Port) -> bool:
        return a is b or self._routing.links.hears(a, b, self._packet.source.version)

    def _paths(
        self, visit: Visit, ingress: Port | None, hops: tuple[Hop, ...], seen: tuple[object, ...]
    ) -> Iterator[Path]:
        place = visit.instance, visit.ingress, visit.is_own, visit.view
        if place in seen or len(hops) > TIME_TO_LIVE:
            self._found += 1
            packet = visit.view.show(self._packet)
            last = Hop(visit.instance, ingress, packet, packet)
            yield Path((*hops, last), Drop("loop", visit.instance, visit.view))
            return
        if visit not in self._steps:
            self._steps[visit] = self._forwarder.steps(visit, self._flow)
        elif self._found >= MAX_PATHS:
            return
        for step in self._steps[visit]:
            so_far = (*hops, self._hop(visit, ingress, step))
            if isinstance(step.outcome, Visit):
                far = next(event.far for event in step.events if isinstance(event, Sent))
                yield from self._paths(step.outcome, far, so_far, (*seen, place))
            else:
                self._found += 1
                yield Path(so_far, step.outcome)

    def _hop(self, visit: Visit, ingress: Port | None, step: Step) -> Hop:
        packets = (each.view.show(self._packet) for each in (visit, step.outcome))
        hop = Hop(visit.instance, ingress, next(packets), next(packets))
        for event in step.events:
            if isinstance(event, Filtering):
                hop = hop._replace(rules=(*hop.rules, event.chain.deciding(self._flow, event.view)))
            elif isinstance(event, Translation):
                hop = hop._replace(translations=(*hop.translations, event))
            elif isinstance(event, Routed):
                hop = hop._replace(lookup=self._lookup(visit.instance, event))
            else:
                hop = hop._replace(via=event.via)
        return hop

    def _lookup(self, instance: RoutingInstance, routed: Routed) -> Lookup:
        route, table, policy = routed.decision
        destination = routed.view.show(self._packet).destination
        match = self._routing.table(instance, table).lookup(destination) if route else None
        return Lookup(match[0] if match else None, route, table, policy, routed.mark)
