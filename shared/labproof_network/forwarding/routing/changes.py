"""Which destinations each device routes differently after a change."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable

from labproof_network.inventory import Node
from labproof_network.inventory.schema.addresses import IPAddress

from ..layer3 import RoutingInstance
from .control_plane import Routing
from .prefixes import PrefixIndex, PrefixSet
from .static import MAIN, routes_of
from .tables import Via

NodeAfter = Callable[[Node], Node | None]


def changed_destinations(
    before: Routing, after: Routing, node_after: NodeAfter, hosts: Iterable[Node] | None = None
) -> dict[RoutingInstance, PrefixSet]:
    """The atoms of `after.prefixes` whose next hops differ, for each instance of the head.

    Next hops are compared by interface, by address and by who answers. `hosts` are the base's
    devices to look at, all of them by default. `after` must have been built on `before`.
    """
    changed: dict[RoutingInstance, PrefixSet] = {}
    for old in before.hosts if hosts is None else hosts:
        new = node_after(old)
        if new is None or new not in after.hosts:
            continue
        tables = {MAIN, *(r.table for host in (old, new) for r in routes_of(host) if r.table)}
        carried_over = (each._replace(host=new) for each in before.instances(old))
        for instance in dict.fromkeys((*after.instances(new), *carried_over)):
            atoms = 0
            for name in tables:
                was = _hops(before, instance._replace(host=old), name, after.prefixes, node_after)
                now = _hops(after, instance, name, after.prefixes, lambda node: node)
                for hop in was.keys() | now.keys():
                    atoms |= was[hop] ^ now[hop]
            if atoms:
                changed[instance] = atoms
    return changed


def _hops(
    routing: Routing,
    instance: RoutingInstance,
    name: str,
    index: PrefixIndex,
    node_after: NodeAfter,
) -> defaultdict[Hashable, PrefixSet]:
    def answer(via: Via, ip: IPAddress) -> Hashable:
        kind, ports = routing.links.answer(via.port, ip)
        return int(ip), kind, frozenset((node_after(port.owner), port.name) for port in ports)

    hops: defaultdict[Hashable, PrefixSet] = defaultdict(int)
    for route, atoms in routing.table(instance, name).by_destination(index):
        for via in route.vias:
            hops[via.port.name, via.ip and answer(via, via.ip)] |= atoms
        if not route.vias:
            hops[None] |= atoms
    return hops
