"""The difference in flows between two networks."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from labproof_network.inventory import Element, Node

from .comparison import Comparison, FlowChange
from .endpoints import UNICAST, Endpoint
from .headers import Match, every_flow
from .packets import DST, SRC, PacketSet, PacketSpace, merged, overlaps, subtract
from .pairing import NodeAfter, Pairing
from .plane import DataPlane
from .scope import scope_of

MANY_ROUTERS = 64


def flow_changes(
    space: PacketSpace,
    planes: tuple[DataPlane, DataPlane],
    node_after: NodeAfter,
    edited: Iterable[Element] | None = None,
) -> Iterator[FlowChange]:
    """What a change does to the flows of one family. `example_of` picks one flow of each.

    The head's network must have been built on the base's. Given the base's `edited` elements,
    only the flows that those edits can reach are followed. Raises `TooComplexError`.
    """
    before, after = planes
    if not (before.endpoints.devices and after.endpoints.devices):
        return
    everything = every_flow(space) & space.box(Match(UNICAST[before.family]))
    everything -= _left_out(space, before)
    bounds = space.everything if edited is None else scope_of(space, planes, node_after, edited)
    if not (scope := everything & bounds):
        return
    pairing = Pairing(before, after, node_after)
    groups: defaultdict[object, list[Endpoint]] = defaultdict(list)
    for old, new in pairing.successors.items():
        groups[before.realm(old), after.realm(new)].append(old)
    for senders in groups.values():
        comparison = Comparison(planes, pairing, senders, scope, everything)
        yield from comparison.stopped()
        yield from comparison.opened()
        yield from comparison.shrunk()


def _left_out(space: PacketSpace, plane: DataPlane) -> PacketSet:
    """Among many routers, what they send themselves and what is sent to the links between them.

    Those flows grow with the square of the links, and losing them is never more than a warning.
    A router with a filter or a service keeps them.
    """
    routers = [each for each in plane.endpoints.devices.values() if each.kind == "router"]
    if len(routers) <= MANY_ROUTERS:
        return space.nothing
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
    return space.of(DST, between) | space.of(SRC, own if needed else ())


def _only_routes(router: Node) -> bool:
    return not any(getattr(router.spec, k, None) for k in ("firewall", "access_lists", "services"))
