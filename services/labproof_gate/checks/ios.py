"""Asks IOS, IOS XE and EOS, whose show commands differ little."""

import re
from dataclasses import dataclass
from ipaddress import IPv4Address
from itertools import groupby

from labproof.platforms.registry import EOS, IOS, IOS_XE
from labproof_gate.checks import expectations as expect
from labproof_gate.checks.expectations import RoutePattern
from labproof_gate.checks.iproute import checked
from labproof_gate.checks.renderer import Query, Renderer
from labproof_gate.checks.show import NOTHING, Show, as_number, word
from labproof_network.inventory import Address, Interface
from labproof_network.inventory.schema.interfaces import VlanConfig
from labproof_network.inventory.schema.scalars import VlanSet

_STATE = r"^\S+ is .*, line protocol is "
_INTERFACES = Show("show interfaces", _STATE)
_SWITCHPORTS = Show("show interfaces", r"^\s*Administrative Mode: ")
_VLANS = Show("show vlan", r"^VLAN +Name +Status")
_IP = {4: "ip", 6: "ipv6"}
_HARDWARE = {
    "ethernet": r".*Ethernet",
    "loopback": "Loopback",
    "lag": "(?:EtherChannel|G?EChannel|Port-Channel)",
}
_EVERY_VLAN = 4094


@dataclass(frozen=True)
class Dialect:
    bgp_summary: dict[int, str]
    bgp_summary_in_vrf: dict[int, str]
    established: str
    """The rest of a neighbour's row in the summary, after its AS."""
    ospf_neighbors: str

    def render(self, expectation: expect.Expectation) -> Query | None:
        match expectation:
            case expect.OspfNeighbor(version=4, address=address) if address:
                return self._ospf_neighbor(expectation)
            case expect.InterfaceExpectation(interface=port) if not port.netns:
                return _link(expectation, port) or _layer_3(expectation, port)
            case expect.Vlan(id=id, present=True):
                return _VLANS.has(rf"^{id} .* active\b")
            case expect.Vlan(id=id):
                return _VLANS.lacks(rf"^\s*{id}\b")
            case expect.HasRoute(route=route, is_gateway=False) if route.is_plain:
                return _routes(route).has(_static_route(route))
            case expect.RouteGone(route=route, is_gateway=False) if route.is_plain:
                return _routes(route).lacks(_static_route(route))
            case expect.BgpSession():
                return self._session(expectation)
        return None

    def _ospf_neighbor(self, expected: expect.OspfNeighbor) -> Query:
        states = "(?:FULL|2 ?-?WAYS?)" if expected.may_be_two_way else "FULL"
        id = word(expected.router_id) if expected.router_id else r"\S+"
        vrf = expected.interface.vrf
        command = self.ospf_neighbors.format(vrf=checked(vrf)) if vrf else "show ip ospf neighbor"
        show = Show(command, f"^Neighbor ID |{NOTHING}")
        return show.has(rf"^{id} .* {states}\b.* {word(expected.address)}")

    def _session(self, expected: expect.BgpSession) -> Query | None:
        neighbor, vrf = expected.neighbor, expected.vrf
        if not (address := neighbor.address) or neighbor.interface:
            return None
        commands = self.bgp_summary_in_vrf if vrf else self.bgp_summary
        command = commands[address.version].format(vrf=vrf and checked(vrf))
        show = Show(command, rf"Neighbor +V +AS |^% ?BGP (?:not active|inactive)|{NOTHING}")
        row = rf"{word(address)}\s+4\s+"
        if expected.state == "gone":
            return show.lacks(row)
        if expected.state == "shut down":
            return show.has(rf"{row}.*Idle ?\(Admin\)")
        own, id = expected.own_asn, word(expected.router_id) if expected.router_id else r"\S+"
        return show.has(
            row + as_number(neighbor.remote_asn, own) + self.established,
            rf"identifier {id}, local AS number {as_number(own, own)}\s*$",
        )


def _link(expectation: expect.Expectation, port: Interface) -> Query | None:
    show = _INTERFACES.of(checked(port.name))
    match expectation:
        case expect.LinkState():
            return show.has(
                rf"^\S+ is {'(?:up|down)' if port.enabled else 'administratively down'}\b"
            )
        case expect.InterfaceType() if port.type in _HARDWARE:
            return show.has(f"Hardware is {_HARDWARE[port.type]}")
        case expect.InterfaceType() if port.is_svi:
            return show.has(r"^Vlan\d+ is ")
        case expect.Svi(vlan=vlan):
            return show.has(f"^Vlan{vlan} is ")
        case expect.Mtu(mtu=mtu):
            return show.has(rf"\bMTU {mtu} bytes")
        case expect.Mac(mac=mac):
            dotted = ".".join(re.findall("....", mac.replace(":", "")))
            return show.has(f"address is {word(dotted)}")
        case expect.Subinterface(parent=parent, tag=tag) if port.name.startswith(f"{parent}."):
            return show.has(rf"(?i)\bVlan ID +{tag}\b")
        case expect.Carrier(present=present):
            return show.has(_STATE + ("up" if present else "(?:down|notpresent|lowerlayerdown)"))
        case expect.PortVlans(vlan=vlan):
            return _SWITCHPORTS.of(port.name, " switchport").has(*_switchport(vlan))
    return None


def _layer_3(expectation: expect.Expectation, port: Interface) -> Query | None:
    match expectation:
        case expect.HasAddress(address=address):
            return _addresses(address).of(checked(port.name)).has(_address(address))
        case expect.AddressGone(address=address, anywhere=True):
            return _addresses(address).lacks(rf"{word(address.ip)}(?:/|, subnet)")
        case expect.AddressGone(address=address):
            return _addresses(address).of(checked(port.name)).lacks(_address(address))
        case expect.InterfaceGone() if re.match(r"[A-Za-z-]{4}", port.name):
            # An abbreviated name is in no listing, whether or not the interface is there.
            stem, number = re.split(r"(?=\d)|$", port.name, maxsplit=1)
            return _INTERFACES.lacks(rf"(?i)^{stem}[a-z-]*{re.escape(number)} is (?!deleted)")
        case expect.RunsOspf(version=4, area=area):
            show = Show("show ip ospf interface", rf"\bArea |{NOTHING}").of(checked(port.name))
            return show.has(rf"\bArea (?:{word(area)}|{word(int(IPv4Address(area)))})")
    return None


def _addresses(address: Address) -> Show:
    return Show(f"show {_IP[address.ip.version]} interface", f"{_STATE}|{NOTHING}")


def _address(address: Address) -> str:
    ip, length = word(address.ip), address.prefix_length
    if address.ip.version == 4:
        return rf"address (?:is )?(?:virtual )?{ip}/{length}\b"
    return rf"{ip}, subnet is \S+/{length}\b(?!.*\[(?i:DUP|TEN))"


def _switchport(vlan: VlanConfig) -> list[str]:
    switched = r"^\s*Switchport: Enabled"
    if vlan.trunk_vlans is None:
        return [
            switched,
            "Administrative Mode: static access",
            rf"Access Mode VLAN: {vlan.access_vlan}\b",
        ]
    # The native VLAN is allowed too, unless the port is to drop untagged frames.
    allowed = rf"Trunking VLANs Enabled: {_vlan_list(vlan.carried)}\s*$(?!\s*,?\d)"
    native = [rf"Native Mode VLAN: {vlan.native_vlan}\b"] if vlan.native_vlan else []
    return [switched, "Administrative Mode: trunk", allowed, *native]


def _vlan_list(vlans: VlanSet) -> str:
    """Two in a row are a range on EOS, and not on IOS. A long list goes on on the next line."""
    ids = sorted(vlans)
    if len(ids) == _EVERY_VLAN:
        return "(?:ALL|1-4094)"
    runs = ([id for _, id in run] for _, run in groupby(enumerate(ids), lambda at: at[1] - at[0]))
    joints = {2: r"(?:-|,\s*)"}
    ranges = (f"{r[0]}{joints.get(len(r), '-')}{r[-1]}" if r[1:] else str(r[0]) for r in runs)
    return r",\s*".join(ranges) or "NONE"


def _routes(route: RoutePattern) -> Show:
    vrf = f" vrf {checked(route.vrf)}" if route.vrf else ""
    return Show(f"show {_IP[route.prefix.version]} route{vrf}", r"^\s*(?:Source )?Codes:")


def _static_route(route: RoutePattern) -> str:
    network, length = str(route.prefix).split("/")
    entry = rf"^ ?S\S* +{word(network)}"
    # Where all subnets of a classful network have one length, IOS gives it only in their heading.
    heading = rf"/{length} is subnetted.*\n(?:(?!.*subnetted).*\n)*?"
    further_hops = r"(?:.*\n\s+(?=\[|via |(?:is )?directly ))*?"
    if route.blackhole:
        hop = r".*\bNull0\b"
    else:
        hop = rf".*via {word(route.via)}" if route.via else r"(?=.*directly connected)"
        hop += rf"(?=.*{word(checked(route.dev))})" if route.dev else ""
    return rf"(?:{entry}/{length}\b|{heading}{entry}(?!/)){further_hops}{hop}"


_IOS = Dialect(
    bgp_summary={4: "show ip bgp summary", 6: "show bgp ipv6 unicast summary"},
    bgp_summary_in_vrf={n: f"show bgp vpnv{n} unicast vrf {{vrf}} summary" for n in _IP},
    established=r"(?:\s+\d+){5}\s+\S+ +\d+ *$",
    ospf_neighbors="show ip ospf neighbor",
)
_EOS = Dialect(
    bgp_summary={n: f"show {ip} bgp summary" for n, ip in _IP.items()},
    bgp_summary_in_vrf={n: f"show {ip} bgp summary vrf {{vrf}}" for n, ip in _IP.items()},
    established=r"(?:\s+\d+){4}\s+\S+ +(?:Estab\b|\d+ *$)",
    ospf_neighbors="show ip ospf neighbor vrf {vrf}",
)
RENDERERS = (Renderer(IOS, _IOS.render), Renderer(IOS_XE, _IOS.render), Renderer(EOS, _EOS.render))
