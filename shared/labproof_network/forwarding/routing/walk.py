"""Follows a destination through the main tables, with no policy, filter or translation."""

from typing import Literal, NamedTuple

from labproof_network.inventory import Port
from labproof_network.inventory.schema.addresses import IPAddress

from ..layer3 import RoutingInstance
from .process import Probe, RoutingState
from .undeclared import ip_config


class Ending(NamedTuple):
    instance: RoutingInstance
    how: Literal["delivered", "no route", "outside", "dropped"]


def endings(state: RoutingState, start: RoutingInstance, ip: IPAddress) -> set[Ending]:
    """Where packets for the address end, over all equal paths. One that loops has no ending."""
    found: set[Ending] = set()
    links = state.links
    queue: list[tuple[RoutingInstance, bool]] = [(start, True)]
    seen = set(queue)
    for instance, forwards in queue:
        if links.owner(instance, ip):
            found.add(Ending(instance, "delivered"))
            continue
        match = state.table(instance).lookup(ip)
        if not (forwards and match and match[1].vias):
            found.add(Ending(instance, "no route" if forwards and not match else "dropped"))
            continue
        for via in match[1].vias:
            answer = links.answer(via.port, via.ip or ip)
            if not answer.ports:
                found.add(Ending(instance, "outside" if answer.kind == "outside" else "dropped"))
            for port in answer.ports:
                step = links.instance(port, ip.version), _forwards(port, ip.version)
                if step not in seen:
                    seen.add(step)
                    queue.append(step)
    return found


def is_routed_both_ways(state: RoutingState, probe: Probe) -> bool:
    there = endings(state, probe.instance, probe.destination)
    back = {end for far, _ in there for end in endings(state, far, probe.source)}
    return back == {Ending(probe.instance, "delivered")} and all(
        end.how == "delivered" for end in there
    )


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


def _forwards(port: Port, family: int) -> bool:
    if config := ip_config(port, family):
        return bool(config.forwarding)
    device = getattr(port.owner.spec, "forwarding", None)
    return bool(device and (device.ipv4 if family == 4 else device.ipv6))
