"""From what a configuration says, and its vendor's defaults, to a device's spec."""

from ...drafts import Stated
from ..settings import Settings
from .bgp import add_ospf_subnets, bgp_of
from .interfaces import Interfaces
from .lists import add_lists
from .ospf import ospf_of
from .static import routes_of


def build_spec(settings: Settings) -> tuple[str, Stated]:
    """The device's kind, and its spec."""
    for line, reason, holds in settings.conditions:
        if holds():
            settings.doubt(line, reason)
    interfaces = Interfaces(settings)
    spec = Stated(interfaces=interfaces.built, forwarding=interfaces.forwarding)
    routes = routes_of(settings, interfaces)

    def routing(vrf: str | None) -> Stated | None:
        ospf, ospf6 = (ospf_of(settings, interfaces.built, vrf, each) for each in ("ipv4", "ipv6"))
        if (bgp := bgp_of(settings, routes, vrf)) and ospf and settings.dialect.name == "ios":
            add_ospf_subnets(bgp, ospf, interfaces.built)
        protocols = Stated(ospf=ospf, ospf6=ospf6, bgp=bgp)
        return protocols or None

    spec["vlans"] = [
        Stated(vlan.line).take(vlan, "id", "name") for _, vlan in sorted(settings.vlans.items())
    ]
    spec["vrfs"] = [
        Stated(vrf.line, routing=routing(name)).take(vrf, "name", "rd", "description")
        for name, vrf in settings.vrfs.items()
    ]
    spec["routes"] = routes
    spec.put("routing", routing(None), None)
    add_lists(settings, spec)
    return "switch" if interfaces.switch_ports else "router", spec
