"""Follows a destination through the main tables, with no policy, filter or translation."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from labproof_network.inventory import Port
from labproof_network.inventory.schema.addresses import IPAddress

from ..layer3 import RoutingInstance
from .process import RoutingState
from .undeclared import ip_config


class Ending(NamedTuple):
    """`port` is the interface by which a packet left for a next hop that no device holds."""

    instance: RoutingInstance
    how: Literal["delivered", "no route", "outside", "dropped"]
    port: Port | None = None


def endings(state: RoutingState, start: RoutingInstance, ip: IPAddress) -> set[Ending]:
    """Where packets for the address end, over all equal paths. One that loops has no ending."""
    return {ending for ending, _ in _walk(state, start, ip)}


def hop_count(state: RoutingState, start: RoutingInstance, ip: IPAddress) -> int:
    return max((hops for _, hops in _walk(state, start, ip)), default=0)


def _walk(
    state: RoutingState, start: RoutingInstance, ip: IPAddress
) -> Iterator[tuple[Ending, int]]:
    links = state.links
    queue = [(start, True, 0)]
    seen = {(start, True)}
    for instance, may_forward, hops in queue:
        if links.owner(instance, ip):
            yield Ending(instance, "delivered"), hops
            continue
        match = state.table(instance).lookup(ip)
        if not (may_forward and match and match[1].vias):
            yield Ending(instance, "no route" if may_forward and not match else "dropped"), hops
            continue
        for via in match[1].vias:
            answer = links.answer(via.port, via.ip or ip)
            if not answer.ports:
                is_outside = answer.kind == "outside"
                yield Ending(instance, "outside" if is_outside else "dropped", via.port), hops
            for port in answer.ports:
                step = links.instance(port, ip.version), forwards(port, ip.version)
                if step not in seen:
                    seen.add(step)
                    queue.append((*step, hops + 1))


def source_for(state: RoutingState, instance: RoutingInstance, ip: IPAddress) -> IPAddress | None:
    """The address that Linux sends from: one of the outgoing interface, else any."""
    match = state.table(instance).lookup(ip)
    if not (match and match[1].vias):
        return None
    port, hop = match[1].vias[0]
    own = state.links.addresses(instance)
    best = min(
        own,
        key=lambda each: (each[0] is not port, (hop or ip) not in each[1].network),
        default=None,
    )
    return best[1].ip if best else None


def forwards(port: Port, family: int) -> bool:
    if config := ip_config(port, family):
        return bool(config.forwarding)
    device = getattr(port.owner.spec, "forwarding", None)
    return bool(device and (device.ipv4 if family == 4 else device.ipv6))
