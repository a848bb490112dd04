"""Asks a Linux device, with `ip` and `ping`. Routes and rules are in `linux_routing`."""

import json
import re
import shlex

from labproof.platforms import LINUX
from labproof_gate.checks import expectations as expect
from labproof_gate.checks import linux_routing
from labproof_gate.checks.iproute import checked, ip, none, posix, query, some
from labproof_gate.checks.renderer import Query, Renderer
from labproof_network.inventory import Address, Interface
from labproof_network.inventory.schema.addresses import IPAddress

_KIND = "@.linkinfo.info_kind"
_TYPES = {
    "ethernet": " && ".join(
        ['@.link_type=="ether"', *(f'{_KIND}!="{k}"' for k in ("bridge", "bond", "team", "vlan"))]
    ),
    "loopback": f'(@.link_type=="loopback" || {_KIND}=="dummy")',
    "bridge": f'({_KIND}=="bridge" || {_KIND}=="openvswitch")',
    "lag": f'({_KIND}=="bond" || {_KIND}=="team")',
}
_DAD_SECONDS = 4
"""Duplicate address detection takes up to two, with the kernel's defaults."""


def render(expectation: expect.Expectation) -> Query | None:
    if not isinstance(expectation, expect.InterfaceExpectation):
        return linux_routing.render(expectation)
    port = expectation.interface
    return _link(expectation, port) or _layer_3(expectation, port)


def _link(expectation: expect.Expectation, port: Interface) -> Query | None:
    show, named = ip(port.netns, "-j", "-d", "link"), _named(port)
    link = f"stdout $[?{named}]"
    match expectation:
        case expect.LinkState():
            has = "CONTAINS" if port.enabled else "NOT_CONTAINS"
            # With its quotes, so that UP is not found in LOWER_UP.
            up = json.dumps(json.dumps("UP"))
            return query(show, f"{link}.ifname EXISTS", f"{link}.flags {has} {up}")
        case expect.InterfaceType() if port.type in _TYPES:
            return some(show, named, _TYPES[port.type])
        case expect.Mtu(mtu=mtu):
            return query(show, f"{link}.mtu EQUALS {mtu}")
        case expect.Mac(mac=mac):
            return query(show, f"{link}.address EQUALS {json.dumps(mac)}")
        case expect.Subinterface(parent=parent, tag=tag):
            tagged = f"{link}.linkinfo.info_data.id EQUALS {tag}"
            return query(show, tagged, f'{link}.link EQUALS "{checked(parent)}"')
        case expect.Membership(master=master, present=True):
            return query(show, f'{link}.master EQUALS "{checked(master)}"')
        case expect.Membership(master=master):
            return none(show, named, f'@.master=="{checked(master)}"')
        case expect.Carrier(present=present):
            return (some if present else none)(show, named, '@.flags[?@=="LOWER_UP"]')
        case expect.InterfaceGone():
            return none(show, named)
    return None


def _layer_3(expectation: expect.Expectation, port: Interface) -> Query | None:
    show, named = ip(port.netns, "-j", "addr"), _named(port)
    match expectation:
        case expect.HasAddress(address=address):
            return _has_address(port, address)
        case expect.AddressGone(address=address, anywhere=True):
            return none(show, f'@.addr_info[?@.local=="{address.ip}"]')
        case expect.AddressGone(address=address):
            exact = f'@.local=="{address.ip}" && @.prefixlen=={address.prefix_length}'
            return none(show, named, f"@.addr_info[?{exact}]")
        case expect.PortUnused():
            in_use = '(@.master || @.addr_info[?@.scope=="global"])'
            return none(show, named, '@.flags[?@=="UP"]', in_use)
        case expect.Forwarding(version=version, on=on):
            entry = f'stdout $[?@.interface=="{checked(port.name)}"]'
            show = ip(port.netns, "-j", f"-{version}", "netconf")
            return query(show, f"{entry}.forwarding EQUALS {json.dumps(on)}")
        case expect.GatewayAnswers(gateway=gateway):
            return query(_ping(port, gateway), "exit_code EQUALS 0")
    return None


def _has_address(port: Interface, address: Address) -> Query:
    show, listed = ip(port.netns, "-j", "addr"), f"stdout $[?{_named(port)}].addr_info"
    entry = f'{listed}[?@.local=="{address.ip}"]'
    assertions = [
        f'{listed}[*].local MATCHES "^{re.escape(str(address.ip))}$"',
        f'{entry}.prefixlen MATCHES "^{address.prefix_length}$"',
    ]
    if address.ip.version == 4:
        return query(show, *assertions)
    # An address that was just added looks sound until the detection has ended.
    which = ("dev", port.name, "to", f"{address.ip}/128", "tentative", "-dadfailed")
    pending = ip(port.netns, "-6", "addr", "show", *which)
    wait = f'test -z "$({pending})" || sleep {_DAD_SECONDS}'
    usable = [f"{entry} NOT_CONTAINS {flag}" for flag in ("dadfailed", "tentative")]
    return query(posix(f"{wait}; {show}"), *assertions, *usable)


def _ping(port: Interface, gateway: IPAddress) -> str:
    inside = ["ip", "netns", "exec", checked(port.netns)] if port.netns else []
    through = ["-I", checked(port.name)] if gateway.is_link_local or port.vrf else []
    return shlex.join([*inside, "ping", "-c", "1", "-w", "5", *through, str(gateway)])


def _named(port: Interface) -> str:
    return f'@.ifname=="{checked(port.name)}"'


RENDERER = Renderer(LINUX, render)
