"""Asks Junos. An interface is a physical one, such as ge-0/0/0, or a unit, such as ge-0/0/0.10."""

from labproof.platforms.registry import JUNOS
from labproof_gate.checks import expectations as expect
from labproof_gate.checks.expectations import RoutePattern
from labproof_gate.checks.iproute import checked
from labproof_gate.checks.renderer import Query, Renderer
from labproof_gate.checks.show import NOTHING, Show, as_number, word
from labproof_network.inventory import Address, Interface

_INTERFACES = Show("show interfaces", "^(?:Physical interface:| +Logical interface) ")
_VLANS = Show("show vlans", rf"\bTag +Interfaces|{NOTHING}")
_NOT_RUNNING = rf"not running|{NOTHING}"
# A physical interface's MTU counts the Ethernet header, and a VLAN tag if it takes them.
_HEADER, _TAG = 14, 4


def render(expectation: expect.Expectation) -> Query | None:
    match expectation:
        case expect.InterfaceExpectation(interface=port) if not port.netns:
            of_its_kind = _unit if "." in port.name else _physical
            return of_its_kind(expectation, port) or _layer_3(expectation, port)
        case expect.Vlan(id=id, present=present):
            return (_VLANS.has if present else _VLANS.lacks)(rf"^\S.* {id}(?: |$)")
        case expect.HasRoute(route=route, is_gateway=False) if route.is_plain:
            return _routes(route).has(r"\*\[Static/", _hop(route))
        case expect.RouteGone(route=route, is_gateway=False) if route.is_plain:
            return _routes(route).lacks(_hop(route))
        case expect.BgpSession():
            return _session(expectation)
    return None


def _physical(expectation: expect.Expectation, port: Interface) -> Query | None:
    show = _INTERFACES.of(checked(port.name))
    match expectation:
        case expect.LinkState():
            state = "Enabled" if port.enabled else "Administratively down"
            return show.has(rf"^Physical interface: \S+, {state},")
        case expect.InterfaceType() if port.type == "ethernet" and not port.name.startswith("ae"):
            return show.has("Link-level type: (?:Flexible-)?Ethernet")
        case expect.Mtu(mtu=mtu):
            tagged = rf"{mtu + _HEADER + _TAG}\b(?=[\s\S]*VLAN-Tag)"
            return show.has(rf"Link-level type: .*MTU: (?:{mtu + _HEADER}\b|{tagged})")
        case expect.Mac(mac=mac):
            return show.has(f"Current address: {word(mac)}")
        case expect.Carrier(present=present):
            return show.has(f"Physical link is {'Up' if present else 'Down'}")
    return None


def _unit(expectation: expect.Expectation, port: Interface) -> Query | None:
    show = _INTERFACES.of(checked(port.name))
    flags = r"Logical interface .*\n(?: +Description: .*\n)? +Flags: "
    match expectation:
        case expect.LinkState():
            return show.has(flags + ("(?!.*Disabled)" if port.enabled else ".*Disabled"))
        case expect.Mtu(mtu=mtu):
            return show.has(rf"Protocol inet6?, MTU: {mtu}\b")
        case expect.Subinterface(parent=parent, tag=tag) if port.name.startswith(f"{parent}."):
            return show.has(rf"VLAN-Tag \[ 0x\w+\.{tag} \]")
    return None


def _layer_3(expectation: expect.Expectation, port: Interface) -> Query | None:
    name = checked(port.name)
    unit = word(name if "." in name else f"{name}.0")
    instance = f" instance {checked(port.vrf)}" if port.vrf else ""
    match expectation:
        case expect.HasAddress(address=address):
            return _INTERFACES.of(name).has(_address(address))
        case expect.AddressGone(address=address, anywhere=True):
            return _INTERFACES.lacks(f"Local: {word(address.ip)}")
        case expect.AddressGone(address=address):
            return _INTERFACES.of(name).lacks(_address(address))
        case expect.InterfaceGone():
            return _INTERFACES.lacks(f"interface:? {word(name)}")
        case expect.RunsOspf(version=4, area=area):
            show = Show(f"show ospf interface{instance}", f"^Interface +State +Area|{_NOT_RUNNING}")
            return show.has(rf"^{unit} +\S+ +{word(area)}")
        case expect.OspfNeighbor(version=4, address=address, router_id=id) if address:
            show = Show(
                f"show ospf neighbor{instance}", f"^Address +Interface +State|{_NOT_RUNNING}"
            )
            state = "(?:Full|2Way)" if expectation.may_be_two_way else "Full"
            return show.has(f"^{word(address)} +{unit} +{state} +{word(id) if id else ''}")
    return None


def _address(address: Address) -> str:
    """An address that is alone in its subnet has no destination."""
    local = f"Local: {word(address.ip)}"
    if address.network.host_bits:
        return rf"Destination: \S+/{address.prefix_length},\s+{local}"
    return rf"(?<!,\s*){local}"


def _routes(route: RoutePattern) -> Show:
    table = f"{checked(route.vrf)}." if route.vrf else ""
    table += "inet.0" if route.prefix.version == 4 else "inet6.0"
    command = f"show route {route.prefix} exact protocol static table {table}"
    return Show(command, rf"^\S+: \d+ destinations|{NOTHING}")


def _hop(route: RoutePattern) -> str:
    if route.blackhole:
        return r"^\s+Discard\b"
    dev = rf"(?:{word(checked(route.dev))}|{word(f'{route.dev}.0')})" if route.dev else ""
    return rf"^[\s>]+{f'to {word(route.via)} ' if route.via else ''}via {dev}"


def _session(expected: expect.BgpSession) -> Query | None:
    neighbor, own = expected.neighbor, expected.own_asn
    if not neighbor.address or neighbor.interface or expected.state == "shut down":
        return None
    instance = checked(expected.vrf) if expected.vrf else "master"
    show = Show(f"show bgp neighbor instance {instance}", f"^Peer: |{_NOT_RUNNING}")
    peer = f"^Peer: {word(neighbor.address)}"
    if expected.state == "gone":
        return show.lacks(peer)
    presented = neighbor.local_as.asn if neighbor.local_as else own
    far, near = as_number(neighbor.remote_asn, own), as_number(presented, own)
    ends = rf"\S* +AS {far}\s+Local: \S+ +AS {near}"
    ids = [f"Local ID: {word(expected.router_id)}"] if expected.router_id else []
    return show.has(rf"{peer}{ends}\s*\n(?:(?!Peer: ).*\n)*? +Type: \w+ +State: Established", *ids)


RENDERER = Renderer(JUNOS, render)
