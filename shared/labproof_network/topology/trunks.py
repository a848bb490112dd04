"""Trunks between bridges, with the VLANs that cross the same trunks treated as one."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from labproof_network.graphs import Components
from labproof_network.inventory import Node

from .chassis import Relay
from .links import DataLink

BridgeId = tuple[Node | None, str]


class Trunk(NamedTuple):
    """`tags` has a bit for each VLAN that both ends take tagged."""

    a: BridgeId
    b: BridgeId
    link: DataLink
    tags: int


class VlanClass:
    """The VLANs, as bits of `tags`, that are carried by exactly these trunks."""

    def __init__(self, tags: int, trunks: list[Trunk]) -> None:
        self.tags = tags
        self.trunks = trunks
        self.bridges: Components[BridgeId] = Components((each.a, each.b) for each in trunks)


class Trunks:
    """A VLAN needs no relay in a switch that it only passes through.

    The relays that do exist are joined by their `anchor`.
    """

    def __init__(self, trunks: Iterable[Trunk]) -> None:
        self.all = [trunk for trunk in trunks if trunk.tags]
        self.classes = list(_classes(self.all))
        self._class_of = {vlan: each for each in self.classes for vlan in set_bits(each.tags)}
        self._anchors: dict[tuple[BridgeId, int], Relay] = {}

    def class_of(self, vlan: int) -> VlanClass | None:
        return self._class_of.get(vlan)

    def anchor(self, relay: Relay) -> Relay:
        """One relay that stands for all that trunks join to this one: the first asked about."""
        vlans = self._class_of.get(relay.vlan)
        if vlans is None or relay.owner is None:
            return relay
        root = vlans.bridges.find((relay.owner, relay.bridge))
        return self._anchors.setdefault((root, relay.vlan), relay)


def set_bits(mask: int) -> Iterator[int]:
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


def _classes(trunks: list[Trunk]) -> Iterator[VlanClass]:
    alike = defaultdict(list)
    for trunk in trunks:
        alike[trunk.tags].append(trunk)
    lists = list(alike)
    listed_in = defaultdict(list)
    for number, tags in enumerate(lists):
        for vlan in set_bits(tags):
            listed_in[vlan].append(number)
    classes: defaultdict[tuple[int, ...], int] = defaultdict(int)
    for vlan, numbers in listed_in.items():
        classes[tuple(numbers)] |= 1 << vlan
    for among, tags in classes.items():
        yield VlanClass(tags, [trunk for number in among for trunk in alike[lists[number]]])
