"""The trunks' part of the failure graph, without a vertex for every VLAN of every switch."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator

from labproof_network.inventory import Node
from labproof_network.topology.chassis import Relay
from labproof_network.topology.layer2 import Layer2
from labproof_network.topology.links import DataLink
from labproof_network.topology.trunks import BridgeId, VlanClass, set_bits

from .parts import PartSet
from .reduction import reduced

Vertex = tuple[Hashable, Node | None]
"""A relay, or a bridge and a VLAN that have none, with the device that it is in."""


def trunk_edges(
    layer2: Layer2,
    device_needs: Callable[[Node | None], PartSet],
    link_needs: Callable[[DataLink], PartSet],
) -> Iterator[tuple[Vertex, Vertex, PartSet]]:
    relays: defaultdict[int, dict[BridgeId, Relay]] = defaultdict(dict)
    for relay in layer2.trunked_relays():
        relays[relay.vlan][relay.owner, relay.bridge] = relay
    for vlans in layer2.trunks.classes:
        skeleton = _Skeleton(vlans, device_needs, link_needs)
        for vlan in set_bits(vlans.tags):
            own = relays.get(vlan, {})
            for a, b, parts in skeleton.between(own) if len(own) > 1 else ():
                yield (own.get(a, (a, vlan)), a[0]), (own.get(b, (b, vlan)), b[0]), parts


class _Skeleton:
    """The graph of one class of VLANs. Those that end on the same bridges share its reduction."""

    def __init__(
        self,
        vlans: VlanClass,
        device_needs: Callable[[Node | None], PartSet],
        link_needs: Callable[[DataLink], PartSet],
    ) -> None:
        self._bridges = list({end: None for each in vlans.trunks for end in (each.a, each.b)})
        self._numbers = {bridge: number for number, bridge in enumerate(self._bridges)}
        self._needs = {n: device_needs(owner) for (owner, _), n in self._numbers.items()}
        self._edges = [
            (self._numbers[each.a], self._numbers[each.b], link_needs(each.link))
            for each in vlans.trunks
        ]
        self._known: dict[frozenset[int], list[tuple[BridgeId, BridgeId, PartSet]]] = {}

    def between(self, bridges: Iterable[BridgeId]) -> list[tuple[BridgeId, BridgeId, PartSet]]:
        kept = frozenset(self._numbers[bridge] for bridge in bridges)
        if kept not in self._known:
            self._known[kept] = [
                (self._bridges[a], self._bridges[b], needs)
                for a, b, needs in reduced(self._edges, self._needs, kept)
            ]
        return self._known[kept]
