"""LP011 for a new BGP session or OSPF adjacency with a router that already asks for a password.

The model and the twin have no passwords, so it comes up in both whether or not its ends agree.
"""

import re
from collections.abc import Iterator
from itertools import permutations
from typing import NamedTuple

from labproof_network.forwarding.routing import Routing
from labproof_network.inventory import Device, Node

from ..findings import Problem
from .change import NetworkChange

_PASSWORD = re.compile(
    r"router bgp .* > (?:neighbor (?P<neighbor>[0-9.]+) |neighbor \S+ )?password"
    r"|interface (?P<port>\S+) > (?:ip ospf|ipv6 ospf6?) (?:authentication|message-digest-key)"
    r"|(?:ipv6 )?router ospf.* > area \S+ authentication"
)


class _Peering(NamedTuple):
    """`where` is a BGP neighbour of the device, or its OSPF interface."""

    protocol: str
    device: Node
    where: str
    peer: Node


def new_peerings_with_passwords(change: NetworkChange) -> Iterator[Problem]:
    asking = {
        new: found
        for old in change.base.devices
        if (found := _passwords(old)) and (new := change.node_after(old))
    }
    if not (asking and change.alters_network):
        return
    earlier = {
        (each.protocol, change.node_after(each.device), each.where, change.node_after(each.peer))
        for each in _peerings(change.before.routing)
    }
    for each in dict.fromkeys(_peerings(change.after.routing)):
        places = {(each.protocol, each.where), (each.protocol, None)}
        if each not in earlier and not places.isdisjoint(asking.get(each.device, ())):
            message = (
                f"{change.name(each.peer)} becomes a neighbour of {change.name(each.device)} in "
                f"{each.protocol}, which may ask for a password; whether they agree is not analysed"
            )
            subject = f"{each.protocol} password {each.where}"
            yield Problem(each.peer, (), message, subject, [each.device], is_beyond_inventory=True)


def _passwords(device: Device) -> set[tuple[str, str | None]]:
    """By protocol and place. A place that is no IPv4 address or interface may be any."""
    lines = device.spec.configuration.not_understood if device.spec.configuration else ()
    return {
        ("BGP", found["neighbor"]) if found[0].startswith("router bgp") else ("OSPF", found["port"])
        for found in filter(None, map(_PASSWORD.match, lines))
    }


def _peerings(routing: Routing) -> Iterator[_Peering]:
    for session in routing.sessions:
        if session.peer and session.problem is None:
            yield _Peering("BGP", session.device, str(session.neighbor), session.peer.device)
    for members in routing.ospf.networks:
        for near, far in permutations((each.interface.port for each in members), 2):
            yield _Peering("OSPF", near.owner, near.name, far.owner)
