"""The routers that a twin must have for its probes to prove a change."""

from collections.abc import Iterable, Iterator
from functools import partial

from labproof_gate.inventories import InventoryChange
from labproof_gate.probes.sides import has_base, node_after
from labproof_network.forwarding.network import Network
from labproof_network.forwarding.routing import Routing
from labproof_network.forwarding.routing.changes import changed_destinations


def every_router(change: InventoryChange) -> set[str]:
    return {each.host.name for side in _sides(change) for each in side.routing.routers}


def affected_routers(change: InventoryChange) -> set[str]:
    """Those that are changed, their routing neighbours, and those whose routes change."""
    after, base = change.network.routing, change.network.base
    if not (base and has_base(change)) or after.unsettled or base.routing.unsettled:
        return every_router(change)
    changed = {side.name for each in change.devices if each.fields for side in each.sides}
    routers = dict.fromkeys(each.host for each in base.routing.routers)
    rerouted = changed_destinations(base.routing, after, partial(node_after, change), routers)
    found = changed | {each.host.name for each in rerouted}
    for side in _sides(change):
        found.update(*(group for group in _neighbours(side.routing) if changed & group))
    return found & every_router(change)


def reflectors_of(change: InventoryChange, routers: Iterable[str]) -> set[str]:
    """A client has its routes from them, although no packet passes there."""
    clients = set(routers)
    return {
        session.device.name
        for side in _sides(change)
        for session in side.routing.sessions
        if session.peer and session.peer.device.name in clients
        if any(each.route_reflector_client for each in session.families.values())
    }


def _sides(change: InventoryChange) -> list[Network]:
    base = change.network.base
    return [base, change.network] if base and has_base(change) else [change.network]


def _neighbours(routing: Routing) -> Iterator[set[str]]:
    yield from ({s.device.name, s.peer.device.name} for s in routing.sessions if s.peer)
    for members in routing.ospf.networks:
        yield {each.interface.port.owner.name for each in members}
