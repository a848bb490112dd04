"""The difference in flows between two networks."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from labproof_network.inventory import Element, Node

from .comparison import Comparison, FlowChange
from .endpoints import UNICAST, Endpoint
from .headers import Match, every_flow
from .packets import DST, SRC, PacketSet, PacketSpace
from .pairing import NodeAfter, Pairing
from .plane import DataPlane
from .ranges import merged, overlaps, subtract
from .scope import scope_of

MANY_ROUTERS = 64
_FEW_ADDRESSES = 16


class FlowDifference:
    """What a change does to the flows of one family. `example_of` picks one flow of each.

    The head's network must have been built on the base's. Given the base's `edited` elements,
    only the flows that those edits can reach are followed. `is_partial` says that some of those
    are not, as there are too many routers. Raises `TooComplexError`.
    """

    def __init__(
        self,
        space: PacketSpace,
        planes: tuple[DataPlane, DataPlane],
        node_after: NodeAfter,
        edited: Iterable[Element] | None = None,
    ) -> None:
        self._planes, self._node_after = planes, node_after
        self._scope = self._everything = space.nothing
        self.is_partial = False
        before, after = planes
        if not (before.endpoints.devices and after.endpoints.devices):
            return
        everything = every_flow(space) & space.box(Match(UNICAST[before.family]))
        scope = everything if edited is None else scope_of(space, planes, node_after, edited)
        for costly in _costly_flows(space, before):
            reached = scope & costly & everything
            if not (reached and _has_few_receivers(reached, before)):
                everything -= costly
                self.is_partial |= bool(reached)
        self._scope, self._everything = everything & scope, everything

    def __iter__(self) -> Iterator[FlowChange]:
        if not self._scope:
            return
        before, after = self._planes
        pairing = Pairing(before, after, self._node_after)
        groups: defaultdict[object, list[Endpoint]] = defaultdict(list)
        for old, new in pairing.successors.items():
            groups[before.realm(old), after.realm(new)].append(old)
        for senders in groups.values():
            comparison = Comparison(self._planes, pairing, senders, self._scope, self._everything)
            yield from comparison.stopped()
            yield from comparison.opened()
            yield from comparison.shrunk()


def flow_changes(
    space: PacketSpace,
    planes: tuple[DataPlane, DataPlane],
    node_after: NodeAfter,
    edited: Iterable[Element] | None = None,
) -> Iterator[FlowChange]:
    """The changes of a `FlowDifference`, for a caller that wants examples and claims no proof."""
    yield from FlowDifference(space, planes, node_after, edited)


def _has_few_receivers(flows: PacketSet, plane: DataPlane) -> bool:
    holders = (plane.endpoints.holders(*bounds) for bounds in flows.values(DST))
    return sum(map(len, holders)) <= _FEW_ADDRESSES


def _costly_flows(space: PacketSpace, plane: DataPlane) -> list[PacketSet]:
    """Among many routers, what they send themselves and what is sent to the links between them.

    Those flows grow with the square of the links, and losing them is never more than a warning.
    Those of a router with a filter or a service are not among them.
    """
    routers = [each for each in plane.endpoints.devices.values() if each.kind == "router"]
    if len(routers) <= MANY_ROUTERS:
        return []
    plain = {each for each in routers if each.node and _only_routes(each.node)}
    needed = merged(
        ranges
        for each in (*plane.endpoints.devices.values(), *plane.endpoints.subnets)
        if each not in plain
        for ranges in each.addresses
    )
    links = {
        a.network for each in plain for p, a in each.holdings if p.interface.type != "loopback"
    }
    between = merged((p.first, p.last) for p in links if not overlaps(needed, p.first, p.last))
    own = subtract(merged(ranges for each in plain for ranges in each.addresses), needed)
    to_links = space.of(DST, between)
    return [to_links, space.of(SRC, own if needed else ()) - to_links]


def _only_routes(router: Node) -> bool:
    return not any(getattr(router.spec, k, None) for k in ("firewall", "access_lists", "services"))
