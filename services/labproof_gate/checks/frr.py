"""Asks FRR, at vtysh, with the commands that print JSON."""

from labproof.platforms.registry import FRR
from labproof_gate.checks import expectations as expect
from labproof_gate.checks.expectations import RoutePattern
from labproof_gate.checks.iproute import checked
from labproof_gate.checks.renderer import Query, Renderer
from labproof_network.inventory import Interface

_INTERFACES = "show interface vrf all json"
_HAS_JSON = ("vtysh can print interfaces as JSON", Query(_INTERFACES, ["stdout $.*.mtu EXISTS"]))
_STATIC = '(@.protocol=="static" || @.protocol=="kernel")'
_TYPES = {
    "ethernet": '@.type=="Ethernet" && !search(@.interfaceType, "(?i)^(bridge|bond|vlan)$")',
    "loopback": '@.type=="Loopback"',
    "bridge": '@.interfaceType=="Bridge"',
    "lag": '@.interfaceType=="bond"',
}


def render(expectation: expect.Expectation) -> Query | None:
    match expectation:
        case expect.InterfaceExpectation(interface=port) if not port.netns:
            return _link(expectation, port) or _layer_3(expectation, port)
        case expect.BgpSession():
            return _session(expectation)
        case expect.HasRoute(route=route) if route.is_plain:
            return _route(route, f"{_STATIC} && @.installed==true", _hop(route))
        case expect.RouteGone(route=route) if route.is_plain:
            found = f'$["{route.prefix}"][?{_STATIC} && @.nexthops[?{_hop(route)}]]'
            return _query(f"{_show_routes(route)} json", _nothing(found))
        case expect.LearnedRoute(protocol=protocol, hops=hops) if hops[0].is_plain:
            learned = f'search(@.protocol, "^{protocol}") && @.installed==true'
            return _route(hops[0], learned, " || ".join(map(_learned_hop, hops)))
    return None


def _query(command: str, *assertions: str) -> Query:
    return Query(command, assertions, [_HAS_JSON])


def _nothing(path: str) -> str:
    """Selects every entry if the path selects none, so it cannot hold on other output."""
    return f"stdout $[?!{path}] EXISTS"


def _link(expectation: expect.Expectation, port: Interface) -> Query | None:
    entry = f'$["{checked(port.name)}"]'
    # An interface that is only in FRR's configuration is listed too.
    real = f"{entry}.pseudoInterface!=true && {entry}.mtu"
    match expectation:
        case expect.LinkState():
            state = (
                f'stdout {entry}.administrativeStatus EQUALS "{"up" if port.enabled else "down"}"'
            )
            return _query(_INTERFACES, state, f"stdout $[?{real}] EXISTS")
        case expect.InterfaceType() if port.type in _TYPES:
            return _query(_INTERFACES, f"stdout $[?{_TYPES[port.type].replace('@', entry)}] EXISTS")
        case expect.Mtu(mtu=mtu):
            return _query(_INTERFACES, f"stdout {entry}.mtu EQUALS {mtu}")
        case expect.Mac(mac=mac):
            return _query(_INTERFACES, f'stdout {entry}.hardwareAddress EQUALS "{mac}"')
        case expect.Subinterface(parent=parent, tag=tag):
            on_parent = f'stdout {entry}.parentInterface EQUALS "{checked(parent)}"'
            return _query(_INTERFACES, f"stdout {entry}.vlanId EQUALS {tag}", on_parent)
        case expect.Membership(master=vrf, present=True) if vrf == port.vrf:
            return _query(_INTERFACES, f'stdout {entry}.vrfName EQUALS "{checked(vrf)}"')
        case expect.Carrier(present=present):
            state = "up" if present else "down"
            return _query(_INTERFACES, f'stdout {entry}.operationalStatus EQUALS "{state}"')
        case expect.InterfaceGone():
            return _query(_INTERFACES, _nothing(f"({real})"))
    return None


def _layer_3(expectation: expect.Expectation, port: Interface) -> Query | None:
    name = checked(port.name)
    match expectation:
        case expect.HasAddress(address=address):
            listed = f'$["{name}"].ipAddresses[?@.address=="{address}"]'
            return _query(_INTERFACES, f"stdout {listed} EXISTS")
        case expect.AddressGone(address=address, anywhere=True):
            anywhere = f'$.*.ipAddresses[?search(@.address, "^{address.ip}/")]'
            return _query(_INTERFACES, _nothing(anywhere))
        case expect.AddressGone(address=address):
            return _query(
                _INTERFACES, _nothing(f'$["{name}"].ipAddresses[?@.address=="{address}"]')
            )
        case expect.RunsOspf(version=4, area=area):
            show = f"show ip ospf{_in(port.vrf)} interface {name} json"
            return _query(show, f'stdout $..["{name}"].area MATCHES "^{area}( |$)"')
        case expect.RunsOspf(area=area):
            show = f"show ipv6 ospf6{_in(port.vrf)} interface {name} json"
            return _query(show, f'stdout $["{name}"].areaId EQUALS "{area}"')
        case expect.OspfNeighbor():
            return _neighbor(expectation, name)
    return None


def _neighbor(expected: expect.OspfNeighbor, name: str) -> Query:
    states = "(?i)^(Full|2-Way|Twoway)" if expected.may_be_two_way else "^Full"
    vrf, id = _in(expected.interface.vrf), expected.router_id
    if expected.version == 6:
        which = f'@.interfaceName=="{name}"' + (f' && @.neighborId=="{id}"' if id else "")
        show = f"show ipv6 ospf6{vrf} neighbor json"
        return _query(show, f'stdout $.neighbors[?{which}].state MATCHES "{states}"')
    which = f'search(@.ifaceName, "^{name}(:|$)")'
    if address := expected.address:
        which += f' && (@.address=="{address}" || @.ifaceAddress=="{address}")'
    by_id = f'["{id}"]' if id else ".*"
    state = f'$..neighbors{by_id}[?{which}]["nbrState","state"]'
    return _query(f"show ip ospf{vrf} neighbor json", f'stdout {state} MATCHES "{states}"')


def _session(expected: expect.BgpSession) -> Query:
    neighbor = expected.neighbor
    key = str(neighbor.address or checked(neighbor.interface or ""))
    show, entry = f"show bgp{_in(expected.vrf)} neighbors json", f'stdout $["{key}"]'
    if expected.state == "gone":
        return _query(show, r'stdout MATCHES "\A\s*\{"', f'stdout NOT_CONTAINS "\\"{key}\\":"')
    if expected.state == "shut down":
        return _query(show, f"{entry}.adminShutDown EQUALS true")
    own = neighbor.local_as.asn if neighbor.local_as else expected.own_asn
    id = expected.router_id
    peer = {
        "external": f"{entry}.nbrExternalLink EQUALS true",
        "internal": f"{entry}.nbrInternalLink EQUALS true",
    }.get(str(neighbor.remote_asn), f"{entry}.remoteAs EQUALS {neighbor.remote_asn}")
    near = [f"{entry}.localAs EQUALS {own}", *[f'{entry}.localRouterId EQUALS "{id}"'] * bool(id)]
    return _query(show, f'{entry}.bgpState EQUALS "Established"', peer, *near)


def _show_routes(route: RoutePattern) -> str:
    return f"show {'ip' if route.prefix.version == 4 else 'ipv6'} route{_in(route.vrf)}"


def _route(route: RoutePattern, condition: str, hop: str) -> Query:
    found = f'$["{route.prefix}"][?{condition}].nexthops[?@.active==true && ({hop})]'
    return _query(f"{_show_routes(route)} {route.prefix} json", f"stdout {found} EXISTS")


def _hop(route: RoutePattern) -> str:
    if route.blackhole:
        return "@.blackhole==true"
    via = f'@.ip=="{route.via}"' if route.via else "!@.ip"
    return via + (f' && @.interfaceName=="{checked(route.dev)}"' if route.dev else "")


def _learned_hop(hop: RoutePattern) -> str:
    return f'@.ip=="{hop.via}"' if hop.via else f'@.interfaceName=="{checked(hop.dev or "")}"'


def _in(vrf: str | None) -> str:
    return f" vrf {checked(vrf)}" if vrf else ""


RENDERER = Renderer(FRR, render)
