"""How a speaker reaches the next hop of a route that it has received."""

from typing import NamedTuple

from labproof_network.inventory import Prefix
from labproof_network.inventory.schema.addresses import IPAddress

from ...layer3 import RoutingInstance
from ..links import UNDECLARED_NEIGHBOR, LinkState
from ..prefixes import PrefixIndex, PrefixSet
from ..process import RoutingState
from ..static import toward
from ..tables import Route, Via
from ..undeclared import ip_config
from .neighbors import Session


class Resolution(NamedTuple):
    """`circular` are the prefixes that are unusable, as they would carry their own next hop.

    `match` is the route that leads to the next hop. If it is BGP's, `fallback` is the one that
    would lead there without it.
    """

    vias: tuple[Via, ...]
    metric: int
    circular: PrefixSet
    match: tuple[Prefix, Route]
    fallback: tuple[Prefix, Route] | None

    def unusable(self, session: Session, is_client: bool, index: PrefixIndex) -> PrefixSet:
        """An iBGP route is harmless behind an IGP's for the same prefix, and is passed on.

        FRR refuses it all the same if the prefix is the next hop itself, except from a client.
        """
        prefix, route = self.match
        is_behind = route.protocol != "bgp" and route.distance < session.speaker.bgp.ibgp_distance
        if session.is_internal and is_behind and (prefix.host_bits or is_client):
            return self.circular & ~index.bit(prefix)
        return self.circular


def resolved(state: RoutingState, instance: RoutingInstance, ip: IPAddress) -> Resolution | None:
    table = state.table(instance)
    match = table.lookup(ip)
    if match is None or (match[1].protocol == "connected" and state.links.owner(instance, ip)):
        return None
    length, route = match[0].length, match[1]
    # An equal prefix is harmless only if BGP cannot displace the route that resolves the next hop.
    shortest = length + (route.protocol in ("connected", "static"))
    covering = state.prefixes.covering(ip)
    circular = (p for p in covering if p.length >= shortest or not p.host_bits)
    fallback = table.lookup(ip, ~state.prefixes.bit(match[0])) if route.protocol == "bgp" else None
    return Resolution(
        toward(route, ip), route.metric, state.prefixes.set_of(circular), match, fallback
    )


def sender_address(session: Session, family: int, links: LinkState) -> IPAddress | None:
    """The next hop of a route whose sender names itself, in the route's family if it has one."""
    address, port = session.neighbor.address, session.peer_port
    if address and address.version == family:
        return address
    if port is None:
        return address or UNDECLARED_NEIGHBOR
    config = ip_config(port, family)
    if address and config and config.addresses:
        return max(config.addresses, key=lambda each: each.is_routable).ip
    return links.link_local(port) if session.is_direct else None
