"""How grave a change to some flows is."""

from collections.abc import Iterator
from enum import IntEnum

from labproof_network.forwarding.dataplane.anycast import from_drained_copies
from labproof_network.forwarding.dataplane.comparison import FlowChange
from labproof_network.forwarding.dataplane.endpoints import UNICAST
from labproof_network.forwarding.dataplane.headers import (
    CLIENT_PORTS,
    Match,
    protocol_ranges,
)
from labproof_network.forwarding.dataplane.packets import DST, SRC, PacketSet
from labproof_network.forwarding.dataplane.ranges import points, size
from labproof_network.inventory import Device


class Harm(IntEnum):
    """The least first. A cause is reported by the greatest harm that it does."""

    NARROWED_FOR_ROUTERS = 0
    STOPPED_FOR_ROUTERS = 1
    STOPPED_FOR_SOME_OUTSIDE = 2
    NARROWED = 3
    STOPPED = 4


def harms(
    changed: FlowChange, *, by_filter: bool, by_nat: bool
) -> Iterator[tuple[Harm, FlowChange]]:
    """Splits stopped flows by the harm that their loss does.

    A server that two firewalls publish loses only a firewall's address when that one is drained.
    It is another matter if the change edits what is published, `by_nat`. A copy of an anycast
    subnet is drained as a router is.
    """
    comparison, nothing = changed.comparison, changed.flows.space.nothing
    services = _services(changed)
    routers = with_routers(changed) - services
    if not (by_filter or by_nat):
        published = changed.flows.where(DST, comparison.pairing.router_addresses)
        routers |= comparison.served_otherwise(changed.only(published)) if published else nothing
    drained = from_drained_copies(changed)
    routers |= drained
    if by_filter:
        silent = changed.only(comparison.severed(changed, by_address=True))
        gone = comparison.severed(changed) | services | _outside(silent, is_most=True)
        some = nothing
    else:
        gone, some = changed.flows, _outside(changed.without(routers | services), is_most=False)
        some -= comparison.severed(changed.only(some)) if some else nothing
    # A published port of a firewall takes the place of the firewall's own, which is no loss.
    own = routers if changed.drop else drained
    parts = {
        Harm.STOPPED: gone - routers - some,
        Harm.NARROWED: changed.flows - gone - routers,
        Harm.STOPPED_FOR_SOME_OUTSIDE: some,
        Harm.STOPPED_FOR_ROUTERS: own & gone,
        Harm.NARROWED_FOR_ROUTERS: own - gone,
    }
    yield from ((harm, changed.only(flows)) for harm, flows in parts.items() if flows)


def with_routers(changed: FlowChange) -> PacketSet:
    """Those that a router or firewall sends or receives itself."""
    return from_routers(changed) | changed.bound_for(changed.comparison.pairing.router_addresses)


def from_routers(changed: FlowChange) -> PacketSet:
    return changed.flows.where(SRC, changed.comparison.router_sources)


def _outside(changed: FlowChange, *, is_most: bool) -> PacketSet:
    """Those to or from the outside, if they are with most of it, or else if they are not."""
    comparison, space = changed.comparison, changed.flows.space
    outside, half = comparison.planes[0].endpoints.outside, size(UNICAST[comparison.family]) // 2
    if not (changed.flows and outside in comparison.pairing.successors):
        return space.nothing
    inward = changed.flows.where(SRC, outside.addresses)
    parts = (changed.bound_for(outside.addresses), DST), (inward, SRC)
    return space.union(
        each for each, field in parts if (size(each.values(field)) > half) == is_most
    )


def _services(changed: FlowChange) -> PacketSet:
    """Those that a client sends to a service which the head declares."""
    comparison, space = changed.comparison, changed.flows.space
    pairing, found = comparison.pairing, []
    for old in comparison.receivers(changed):
        device = pairing.successors[old].node
        for service in device.spec.services if isinstance(device, Device) else ():
            if old.kind == "subnet" or (
                service.address and service.address.version != comparison.family
            ):
                continue
            bound = service.address and int(service.address)
            addresses = points([pairing.formerly.get(bound, bound)]) if bound else old.addresses
            kind = Match(None, None, protocol_ranges(service.protocol), None, CLIENT_PORTS)
            found.append(
                changed.bound_for(addresses) & space.box(kind) & comparison.to_port(service.port)
            )
    return space.union(found)
