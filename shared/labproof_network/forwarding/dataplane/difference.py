"""The difference in flows between two networks."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from labproof_network.inventory import Element

from .comparison import Comparison, FlowChange
from .endpoints import UNICAST, Endpoint
from .headers import Match, every_flow
from .packets import PacketSpace
from .pairing import NodeAfter, Pairing
from .plane import DataPlane
from .scope import scope_of


def flow_changes(
    space: PacketSpace,
    planes: tuple[DataPlane, DataPlane],
    node_after: NodeAfter,
    edited: Iterable[Element] | None = None,
) -> Iterator[FlowChange]:
    """What a change does to the flows of one family. Ask a change's `comparison` for an example.

    The head's network must have been built on the base's. Given the base's `edited` elements,
    only the flows that those edits can reach are followed. Raises `TooComplexError`.
    """
    before, after = planes
    if not (before.endpoints.devices and after.endpoints.devices):
        return
    everything = every_flow(space) & space.box(Match(UNICAST[before.family]))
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
