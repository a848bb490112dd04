"""Static routes, and a switch's default gateway."""

from collections import defaultdict
from ipaddress import IPv4Network, IPv6Network, ip_address

from ...drafts import Stated
from ..settings import Settings
from .interfaces import Interfaces, addresses_of


def routes_of(settings: Settings, interfaces: Interfaces) -> list[Stated]:
    """All three vendors look up a next hop that is on none of their own links."""
    routes, system = list(settings.routes), settings.system
    if "gateway" in system and not interfaces.forwarding["ipv4"]:
        routes.append(Stated(system.line_of("gateway"), prefix="0.0.0.0/0", via=system["gateway"]))
    subnets: defaultdict[str | None, set[IPv4Network | IPv6Network]] = defaultdict(set)
    for interface in interfaces.built if routes else ():
        own = (*addresses_of(interface, "ipv4"), *addresses_of(interface, "ipv6"))
        subnets[interface.get("vrf")].update(address.network for address in own)
    distinct = {}
    for route in routes:
        if "via" in route and "dev" not in route:
            via = ip_address(route["via"])
            if not any(via in subnet for subnet in subnets[route.get("vrf")]):
                route["recursive"] = True
        distinct[tuple(route.get(key) for key in ("vrf", "prefix", "via", "dev"))] = route
    return list(distinct.values())
