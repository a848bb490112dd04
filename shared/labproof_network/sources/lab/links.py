"""A Linux machine's links as a device's interfaces."""

from collections.abc import Iterable
from ipaddress import ip_address

from ..drafts import Stated, as_name
from ..specs import Values, add_address, port_name, tag_on
from .iproute import Link

_TYPES = {"bond": "lag", "bridge": "bridge"}
_UNLIMITED_MTU = 65535


def add_interfaces(spec: Values, found: Iterable[Link], listed: list[str]) -> None:
    links = sorted(found, key=lambda link: link.ifname)
    vrfs = {link.ifname for link in links if link.linkinfo.info_kind == "vrf"}
    declared = {vrf["name"] for vrf in spec["vrfs"]}
    spec["vrfs"] += ({"name": as_name(vrf)} for vrf in sorted(vrfs) if as_name(vrf) not in declared)
    listed += (f"the kernel's routes in the VRF {vrf} are not read" for vrf in sorted(vrfs))
    links = [link for link in links if link.ifname not in vrfs]
    built = {link.ifname: _interface(link, listed) for link in links}
    for link in links:
        port = built[link.ifname]
        if link.master in vrfs:
            port["vrf"] = as_name(link.master)
        elif link.master in built:
            built[link.master].setdefault("members", []).append(port["name"])
        _stack(link, built, listed)
    for link in links:
        port, kind = built[link.ifname], link.linkinfo.info_kind
        if "members" in port:
            port["type"] = _TYPES.get(kind, "bridge")
        elif kind in _TYPES:
            listed.append(f"{port['name']} is a {kind} with no member, and is read as a plain port")
    if "lo" in built and not ({"ipv4", "ipv6"} & built["lo"].keys()):
        del built["lo"]
    spec["interfaces"] = list(built.values())


def _stack(link: Link, built: dict[str, Values], listed: list[str]) -> None:
    port, kind, data = built[link.ifname], link.linkinfo.info_kind, link.linkinfo.info_data
    tag = int(str(data.id)) if kind == "vlan" and data and data.id in range(1, 4095) else None
    if tag and link.link in built:
        tag_on(built[link.link], port, tag)
    elif tag and not (link.link or link.link_index):
        port.update(type="vlan", vlan={"mode": "access", "access_vlan": tag})
    elif kind == "veth" and link.link in built:
        port["peer"] = port_name(link.link)
    elif kind not in ("", "veth", "dummy", *_TYPES):
        listed.append(f"{port['name']} is a {kind} interface, which is read as a plain port")


def _interface(link: Link, listed: list[str]) -> Values:
    port = Stated(name=port_name(link.ifname), type="ethernet", enabled="UP" in link.flags)
    if port["name"] != link.ifname:
        listed.append(f"the interface {link.ifname!r} is called {port['name']}")
    if link.link_type == "loopback" or link.linkinfo.info_kind == "dummy":
        port["type"] = "loopback"
    elif link.mtu < _UNLIMITED_MTU:
        port["mtu"] = link.mtu
    # A virtual interface gets a random MAC, or borrows one.
    if link.link_type == "ether" and not (link.linkinfo.info_kind or link.master):
        port["mac"] = link.address
    for address in sorted(link.addr_info, key=lambda each: each.local):
        ip = ip_address(address.local)
        if not (ip.is_loopback or (ip.version == 6 and ip.is_link_local) or address.temporary):
            add_address(port, f"{ip}/{address.prefixlen}")
            if address.dynamic:
                listed.append(f"{port['name']} has {ip} on lease, and it is written as fixed")
            if address.address:
                listed.append(f"{port['name']} has the peer {address.address}, which is left out")
    return port
