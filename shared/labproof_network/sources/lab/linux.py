"""A Linux machine, from `ip -j`, /proc and FRR's running configuration."""

import re
from collections.abc import Callable
from ipaddress import ip_address, ip_network

import msgspec
from msgspec import Struct

from ..configs.device import read_configuration
from ..drafts import Draft, Stated, as_name
from ..specs import Values, add_address, interface_named, port_name, tag_on
from .captures import Aspect, Capture, Neighbour, Observation, Veth

COMMANDS = {
    "interfaces": "ip -j -d address show",
    "ipv4 routes": "ip -j -4 route show",
    "ipv6 routes": "ip -j -6 route show",
    "forwarding": "grep . /proc/sys/net/ipv[46]/conf/*/forwarding",
    "hostname": "uname -n",
    "kernel": "cat /proc/sys/kernel/random/boot_id",
    "neighbours": "lldpctl -f json0",
    "configuration": "vtysh -c 'show running-config'",
}
_TYPES = {"bond": "lag", "bridge": "bridge"}
_CONFIGURED = ("boot", "static", "dhcp")
_FROM_THE_KERNEL = ("interfaces", "forwarding")
_DEFAULTS = {"ipv4": "0.0.0.0/0", "ipv6": "::/0"}


class _Address(Struct):
    local: str
    prefixlen: int
    temporary: bool = False
    dynamic: bool = False


class _LinkData(Struct):
    id: int | str | None = None
    vlan_filtering: int = 0


class _LinkInfo(Struct, frozen=True):
    info_kind: str = ""
    info_data: _LinkData | None = None


class _Link(Struct):
    ifindex: int
    ifname: str
    flags: list[str]
    mtu: int
    link_type: str = ""
    address: str = ""
    link: str | None = None
    link_index: int | None = None
    master: str | None = None
    linkinfo: _LinkInfo = _LinkInfo()
    addr_info: list[_Address] = []


class _Hop(Struct):
    gateway: str | None = None
    dev: str | None = None
    via: object = None


class _Route(_Hop, kw_only=True):
    dst: str
    type: str = "unicast"
    protocol: str = "boot"
    metric: int | None = None
    nexthops: list[_Hop] = []


class _Value(Struct):
    value: str = ""


class _Named(Struct):
    id: list[_Value] = []
    name: list[_Value] = []
    descr: list[_Value] = []


class _Heard(Struct):
    name: str
    chassis: list[_Named] = []
    port: list[_Named] = []


def read_linux(capture: Capture) -> Observation:
    """Raises ValueError if the interfaces cannot be read, as nothing else stands without them."""
    outputs, listed = capture.outputs, list[str]()
    links = msgspec.json.decode(outputs["interfaces"], type=list[_Link])
    spec: Values = {"routes": [], "vrfs": [], "configuration": {"not_understood": []}}
    seen = Observation(capture, hostname=outputs.get("hostname", "").strip())
    seen.unseen = dict.fromkeys(("switching", "filters"), "this is not read on Linux")

    def read(aspect: Aspect, key: str, reader: Callable[[str], None]) -> None:
        try:
            if key not in outputs:
                raise ValueError(capture.failures[key])
            reader(outputs[key])
        except ValueError as error:
            seen.unseen[aspect] = f"{COMMANDS[key]}: {error}"

    read("routing", "configuration", lambda text: _add_frr(spec, capture.device, text))
    _add_interfaces(spec, links, listed)
    read("routes", "ipv4 routes", lambda text: _add_routes(spec, "ipv4", text, listed))
    read("routes", "ipv6 routes", lambda text: _add_routes(spec, "ipv6", text, listed))
    read("forwarding", "forwarding", lambda text: _add_forwarding(spec, text))
    if not spec["interfaces"]:
        spec["interfaces"].append({"name": "lo", "type": "loopback"})
    spec["configuration"]["not_understood"] += listed
    kind = "router" if any(spec.get("forwarding", {}).values()) else "server"
    if capture.role in ("switch", "router", "firewall", "computer", "server"):
        kind = capture.role
    seen.draft = Draft(as_name(capture.device), kind, {"name": as_name(capture.device)}, spec)
    for link in links if (kernel := outputs.get("kernel", "").strip()) else ():
        if link.linkinfo.info_kind == "veth" and link.link_index:
            seen.veths[port_name(link.ifname)] = Veth(kernel, link.ifindex, link.link_index)
    return seen


def lldpd_neighbours(text: str) -> list[Neighbour]:
    """lldpd names a port by its MAC unless told otherwise, and then describes it by its name."""
    report = msgspec.json.decode(text, type=dict[str, list[dict[str, list[_Heard]]]])
    return [
        Neighbour(
            port_name(heard.name),
            next((name.value for chassis in heard.chassis for name in chassis.name), ""),
            tuple(each.value for port in heard.port for each in (*port.id, *port.descr)),
        )
        for part in report.get("lldp", ())
        for heard in part.get("interface", ())
    ]


def _add_frr(spec: Values, device: str, text: str) -> None:
    frr = read_configuration(as_name(device), text, "frr")
    if "labels" in frr.metadata:
        raise ValueError("the configuration is not understood")
    spec.update({key: value for key, value in frr.spec.items() if key not in _FROM_THE_KERNEL})


def _add_interfaces(spec: Values, links: list[_Link], listed: list[str]) -> None:
    vrfs = {link.ifname for link in links if link.linkinfo.info_kind == "vrf"}
    declared = {vrf["name"] for vrf in spec["vrfs"]}
    spec["vrfs"] += ({"name": as_name(vrf)} for vrf in sorted(vrfs) if as_name(vrf) not in declared)
    listed += (f"the kernel's routes in the VRF {vrf} are not read" for vrf in sorted(vrfs))
    links = sorted((link for link in links if link.ifname not in vrfs), key=lambda k: k.ifname)
    built = {link.ifname: _interface(link, listed) for link in links}
    for link in links:
        port, (kind, data) = built[link.ifname], msgspec.structs.astuple(link.linkinfo)
        if link.master in vrfs:
            port["vrf"] = as_name(link.master)
        elif link.master in built:
            built[link.master].setdefault("members", []).append(port["name"])
        if kind == "vlan" and link.link in built and data and data.id in range(1, 4095):
            tag_on(built[link.link], port, int(data.id))
        elif kind == "veth" and link.link in built:
            port["peer"] = port_name(link.link)
        elif data and data.vlan_filtering:
            listed.append(f"the VLANs of the bridge {port['name']} are not read")
        elif kind not in ("", "veth", "dummy", *_TYPES):
            listed.append(f"{port['name']} is a {kind} interface, which is read as a plain port")
    for link in links:
        if "members" in built[link.ifname]:
            built[link.ifname]["type"] = _TYPES.get(link.linkinfo.info_kind, "bridge")
    if "lo" in built and not ({"ipv4", "ipv6"} & built["lo"].keys()):
        del built["lo"]
    spec["interfaces"] = list(built.values())


def _interface(link: _Link, listed: list[str]) -> Values:
    port = Stated(name=port_name(link.ifname), type="ethernet", enabled="UP" in link.flags)
    if link.link_type == "loopback" or link.linkinfo.info_kind == "dummy":
        port["type"] = "loopback"
    else:
        port["mtu"] = min(link.mtu, 65535)
    # A virtual interface gets a random MAC, or borrows one.
    if link.link_type == "ether" and not (link.linkinfo.info_kind or link.master):
        port["mac"] = link.address
    for address in sorted(link.addr_info, key=lambda each: each.local):
        ip = ip_address(address.local)
        if not (ip.is_loopback or (ip.version == 6 and ip.is_link_local) or address.temporary):
            add_address(port, f"{ip}/{address.prefixlen}")
            if address.dynamic:
                listed.append(f"{port['name']} has {ip} on lease, and it is written as fixed")
    return port


def _add_routes(spec: Values, family: str, text: str, listed: list[str]) -> None:
    """Only those that someone configured. FRR's own static routes are there already."""
    known = {route["prefix"] for route in spec["routes"] if "vrf" not in route}
    for route in msgspec.json.decode(text or "[]", type=list[_Route]):
        prefix = str(ip_network(_DEFAULTS[family] if route.dst == "default" else route.dst))
        if route.protocol not in _CONFIGURED or (route.protocol == "static" and prefix in known):
            continue
        for hop in route.nexthops or [route]:
            entry = Stated(prefix=prefix, metric=route.metric or None)
            if route.type in ("blackhole", "unreachable", "prohibit"):
                entry["blackhole"] = True
            elif route.type == "unicast" and not hop.via and interface_named(spec, hop.dev or ""):
                entry.update(Stated(via=hop.gateway, dev=hop.dev))
            else:
                listed.append(f"the route to {prefix}")
                continue
            spec["routes"].append(entry)


def _add_forwarding(spec: Values, text: str) -> None:
    """Linux forwards IPv4 by the interface that a packet came in on, and IPv6 for all or none."""
    found = re.findall(r"/(ipv[46])/conf/([^/]+)/forwarding:(\d)", text)
    forwards = {(family, port_name(name)): value != "0" for family, name, value in found}
    ports = {port["name"]: port for port in spec["interfaces"] if port["type"] != "loopback"}
    routes = any(forwards.get(("ipv4", name)) for name in ports)
    spec["forwarding"] = {"ipv4": routes, "ipv6": forwards.get(("ipv6", "all"), False)}
    for name, port in ports.items():
        if routes and "ipv4" in port and not forwards.get(("ipv4", name)):
            port["ipv4"]["forwarding"] = False
