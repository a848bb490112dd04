"""Interfaces, their addresses, and the addresses that routers share."""

import re
from collections.abc import Iterator
from ipaddress import ip_interface

from ...drafts import Text
from ...secrets import redact_prose
from ..grammar import GLOBAL, INTERFACE, Cursor, Mode, Section
from ..names import interface_type
from .words import address, family_of, list_name, mask_length

_RANGE = re.compile(r"([A-Za-z][A-Za-z-]*)? ?((?:\d+/)*)(\d{1,4})(?: ?- ?(\d{1,4}))?")
_MAX_RANGE = 1024
_REDUNDANCY_GROUP = Mode()

INTERFACE.value("description <rest>", "description", redact_prose)
INTERFACE.value("mtu <n>", "mtu", int)
INTERFACE.value("ip mtu <n>", "ipv4_mtu", int)
INTERFACE.value("ipv6 mtu <n>", "ipv6_mtu", int)
INTERFACE.value("mac-address <word>", "mac")
INTERFACE.flag("shutdown", "shutdown")
INTERFACE.flag("ipv6 enable", "ipv6")


@GLOBAL.command("interface (?:range (.+)|([A-Za-z-]+[0-9/]+[,-][0-9,/-]+))", "ios", "eos")
def _interface_range(at: Cursor, spaced: str | None, compact: str) -> Section:
    names = _names_in(spaced or compact)
    return Section(INTERFACE, [at.settings.interface(name, at.line) for name in names])


@GLOBAL.command(r"interface (\S+|[A-Za-z-]+ [0-9]\S*)(?: vrf <word>| point-to-point)?")
def _interface(at: Cursor, name: str, vrf: str | None) -> Section:
    interface = at.settings.interface(name, at.line)
    if vrf:
        _vrf(at._replace(scope=interface), vrf)
    # The model does not build the tunnel, so it cannot tell what an edit of one does.
    return Section(INTERFACE, [interface], interface_type(name, at.dialect) == "tunnel")


def _names_in(ranges: str) -> Iterator[str]:
    kind = None
    for part in ranges.split(","):
        if not (span := _RANGE.fullmatch(part.strip())) or not (kind := span[1] or kind):
            raise ValueError("not a range of interfaces")
        numbers = range(int(span[3]), int(span[4] or span[3]) + 1)
        if not 0 < len(numbers) <= _MAX_RANGE:
            raise ValueError("not a range of interfaces")
        yield from (f"{kind}{span[2]}{number}" for number in numbers)


@INTERFACE.command("(?:ip )?vrf (?:forwarding )?<word>", "ios", "eos")
def _vrf(at: Cursor, name: str) -> None:
    at.put("vrf", at.settings.vrf(name, at.line))
    if at.dialect != "frr" and (at.scope.get("primary") or at.scope.get("addresses")):
        at.doubt("a device would remove the addresses above it")


@INTERFACE.command("bandwidth <n>")
def _bandwidth(at: Cursor, rate: str) -> None:
    at.put("kbps", int(rate) * (1000 if at.dialect == "frr" else 1))
    system = at.settings.system
    at.doubt_if(lambda: "runs_eigrp" in system, "it sets EIGRP's metric")


@INTERFACE.command("speed <n>")
def _speed(at: Cursor, mbps: str) -> None:
    at.put("speed_kbps", int(mbps) * 1000)
    at.doubt()  # It sets OSPF's cost, but it can also take the link down.


@INTERFACE.command(r"ip address (virtual )?([0-9./]+)(?: ([0-9.]+))?( secondary)?")
def _ipv4_address(
    at: Cursor, virtual: str | None, ip: str, mask: str | None, secondary: str | None
) -> None:
    if bool(mask) == ("/" in ip):
        raise ValueError("an address has a mask or a length")
    written = ip_interface(f"{ip}/{mask_length(mask)}" if mask else ip)
    _check_address(at, "ipv4", is_virtual=bool(virtual))
    if virtual:
        at.add("anycast", Text(str(written), at.line))
    elif secondary or at.dialect == "frr":
        at.add("addresses", Text(str(written), at.line))
    else:
        at.put("primary", Text(str(written), at.line))


def _check_address(at: Cursor, family: str, *, is_virtual: bool) -> None:
    """Some addresses work only together with a line elsewhere in the file."""
    settings = at.settings

    def lacks_family() -> bool:
        vrf = settings.vrfs.get(at.scope.get("vrf", ""))
        return vrf is not None and family not in vrf.get("families", [family])

    at.doubt_if(lacks_family, f"taken to work, though its VRF has no address-family {family}")
    if is_virtual:
        reason = "taken to work, though there is no ip virtual-router mac-address"
        at.doubt_if(lambda: "virtual_mac" not in settings.system, reason)


@INTERFACE.command("no ip address")
def _no_address(at: Cursor) -> None:
    at.put("primary", None)
    at.put("addresses", [each for each in at.scope.get("addresses", ()) if ":" in each])


@INTERFACE.command(r"ipv6 address (virtual )?([0-9A-Fa-f:]+)(?:/<n>(?: link-local)?| link-local)")
def _ipv6_address(at: Cursor, virtual: str | None, ip: str, length: str | None) -> None:
    written = str(ip_interface(f"{ip}/{length or 64}"))
    _check_address(at, "ipv6", is_virtual=bool(virtual))
    at.add("anycast" if virtual else "addresses", Text(written, at.line))


@INTERFACE.command("ip(?:v6)? virtual-router address <word>", "eos")
def _virtual_router(at: Cursor, ip: str) -> None:
    _check_address(at, family_of(ip), is_virtual=True)
    at.add("anycast", Text(str(ip_interface(ip)) if "/" in ip else address(ip), at.line))


@INTERFACE.command("vxlan source-interface <word>", "eos")
def _vtep(at: Cursor, name: str) -> None:
    """Both switches of an MLAG pair hold this interface's address."""
    at.settings.system["vtep"] = at.settings.interface_named(name, at.line)


@INTERFACE.command("(ip|ipv6) (?:access-group|traffic-filter) <word> (in|out)")
def _access_group(at: Cursor, keyword: str, name: str, direction: str) -> None:
    family = "ipv6" if keyword == "ipv6" else "ipv4"
    at.put(f"{family}_access_list_{direction}", list_name(keyword, name))


@INTERFACE.command("encapsulation dot1[Qq] (?:vlan )?<n>( native)?")
def _encapsulation(at: Cursor, vlan: str, native: str | None) -> None:
    if "." not in at.scope["name"] or not 1 <= int(vlan) <= 4094:
        raise ValueError("not a sub-interface's VLAN")
    at.put("tag", int(vlan))
    at.put("is_native", bool(native))


@INTERFACE.command("(standby|vrrp) (?:<n> )?(?:ip|ipv4|ipv6) ([0-9A-Fa-f.:]+)(?: secondary)?")
def _group_address(at: Cursor, keyword: str, group: str | None, ip: str) -> None:
    _virtual_address(_group(at, keyword, group, family_of(ip)), ip)


@INTERFACE.command("(standby|vrrp) (?:<n> )?priority(?:-level)? <n>")
def _group_priority(at: Cursor, keyword: str, group: str | None, priority: str) -> None:
    for family in ("ipv4", "ipv6"):
        _group(at, keyword, group, family).put("priority", int(priority))


@INTERFACE.command("vrrp <n> address-family (ipv4|ipv6)")
def _vrrp_group(at: Cursor, group: str, family: str) -> Section:
    return Section(_REDUNDANCY_GROUP, [_group(at, "vrrp", group, family).scope])


def _group(at: Cursor, keyword: str, group: str | None, family: str) -> Cursor:
    protocol = "hsrp" if keyword == "standby" else "vrrp"
    return at.within("groups", (protocol, int(group or 0), family))


@_REDUNDANCY_GROUP.command("address <word>(?: primary| secondary)?")
def _virtual_address(at: Cursor, ip: str) -> None:
    at.add("ips", Text(address(ip), at.line))


_REDUNDANCY_GROUP.value("priority <n>", "priority", int)
_REDUNDANCY_GROUP.harmless("preempt|description")
# VRRP's timers are left out: routers that disagree on them can both become the master.
INTERFACE.harmless(
    "(?:standby|vrrp)(?: [0-9]+)? (?:preempt|name|description)|standby(?: [0-9]+)? timers"
)
GLOBAL.value("ip virtual-router mac-address <word>", "virtual_mac")
