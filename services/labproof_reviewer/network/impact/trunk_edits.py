"""The VLANs of the base's links that a change may have broken, without listing all the others."""

from typing import NamedTuple

from labproof_network.topology.layer2 import VlanLink
from labproof_network.topology.trunks import Trunk, Trunks

from .change import NetworkChange


class BaseLinks(NamedTuple):
    """`intact` are the VLANs that trunks still carry. `others` are all the rest, one by one."""

    intact: Trunks
    others: list[VlanLink]


def base_links(change: NetworkChange) -> BaseLinks:
    layer2 = change.before.layer2
    now = {end: each for each in change.after.layer2.trunks.all for end in each.link[:2]}
    intact, others = [], list(layer2.vlan_links)
    for trunk in layer2.trunks.all:
        successor = now.get(change.port_after(trunk.link.a))
        kept = successor.tags if successor and _is_same(change, trunk, successor) else 0
        intact.append(trunk._replace(tags=trunk.tags & kept))
        others.extend(layer2.spelled_out(trunk, trunk.tags & ~kept))
    return BaseLinks(Trunks(intact), others)


def _is_same(change: NetworkChange, old: Trunk, new: Trunk) -> bool:
    assert old.link.b
    was = {(change.port_after(old.link.a), old.a[1]), (change.port_after(old.link.b), old.b[1])}
    return was == {(new.link.a, new.a[1]), (new.link.b, new.b[1])}
