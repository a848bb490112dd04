"""A Linux machine, from `ip -j`, /proc and FRR's running configuration."""

import re
from collections.abc import Callable, Container
from ipaddress import ip_network

import msgspec
from msgspec import Struct

from labproof_network.inventory import VlanSet

from ..configs.device import read_configuration
from ..drafts import Draft, Stated, as_name
from ..specs import Values, interface_named, port_name
from .captures import Aspect, Capture, Neighbour, Observation, Veth
from .iproute import BridgePort, Link, Route
from .links import add_interfaces
from .twin import Folded, fold

COMMANDS = {
    "interfaces": "ip -j -d address show",
    "vlans": "bridge -j vlan show",
    "ipv4 routes": "ip -j -4 route show",
    "ipv6 routes": "ip -j -6 route show",
    "forwarding": "grep . /proc/sys/net/ipv[46]/conf/*/forwarding",
    "hostname": "uname -n",
    "kernel": "cat /proc/sys/kernel/random/boot_id",
    "neighbours": "lldpctl -f json0",
    "configuration": "vtysh -c 'show running-config'",
}
_CONFIGURED = ("boot", "static", "dhcp")
# By name and by number, since a machine may lack the names.
_OF_FRR = ("zebra", "bgp", "ospf", "11", "186", "188", "196")
_FROM_THE_KERNEL = ("interfaces", "forwarding")
_DEFAULTS = {"ipv4": "0.0.0.0/0", "ipv6": "::/0"}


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
    links = msgspec.json.decode(outputs["interfaces"], type=list[Link])
    machine = fold(links) if capture.is_twin else _as_it_is(links)
    spec: Values = {"routes": [], "vrfs": [], "configuration": {"not_understood": []}}
    seen = Observation(capture, hostname=outputs.get("hostname", "").strip())
    seen.unseen = dict.fromkeys(("switching", "filters"), "this is not read on Linux")

    def read(aspect: Aspect, key: str, reader: Callable[[str], None]) -> None:
        try:
            if key not in outputs:
                raise ValueError(capture.failures[key])
            reader(_renamed(outputs[key], machine.names))
        except ValueError as error:
            seen.unseen[aspect] = f"{COMMANDS[key]}: {error}"

    read("routing", "configuration", lambda text: _add_frr(spec, capture.device, text))
    add_interfaces(spec, machine.links.values(), listed)
    if any(map(_filters_vlans, links)):
        read("vlans", "vlans", lambda text: _read_vlans(machine, text))
    _add_vlans(spec, machine, seen)
    passed = ("kernel",) if "routing" in seen.unseen else ("kernel", *_OF_FRR)
    read("routes", "ipv4 routes", lambda text: _add_routes(spec, "ipv4", text, passed, listed))
    read("routes", "ipv6 routes", lambda text: _add_routes(spec, "ipv6", text, passed, listed))
    read("forwarding", "forwarding", lambda text: _add_forwarding(spec, text))
    if not spec["interfaces"]:
        spec["interfaces"].append({"name": "lo", "type": "loopback"})
    spec["configuration"]["not_understood"] += dict.fromkeys(listed)
    kind = "router" if any(spec.get("forwarding", {}).values()) else "server"
    if capture.role in ("switch", "router", "firewall", "computer", "server"):
        kind = capture.role
    elif machine.switched:
        kind = "switch"
    seen.draft = Draft(as_name(capture.device), kind, {"name": as_name(capture.device)}, spec)
    for name, link in machine.sockets.items() if outputs.get("kernel", "").strip() else ():
        if link.linkinfo.info_kind == "veth" and link.link_index:
            kernel = outputs["kernel"].strip()
            seen.veths[port_name(name)] = Veth(kernel, link.ifindex, link.link_index)
    return seen


def _as_it_is(links: list[Link]) -> Folded:
    by_name = {link.ifname: link for link in links}
    return Folded(links=by_name, sockets=by_name)


def _renamed(text: str, names: dict[str, str]) -> str:
    """A name that Linux refuses is another in a twin's routes and in its FRR."""
    return re.sub(r"[\w.-]+", lambda word: names.get(word[0], word[0]), text)


def _filters_vlans(link: Link) -> bool:
    return bool(link.linkinfo.info_data and link.linkinfo.info_data.vlan_filtering)


def _read_vlans(machine: Folded, text: str) -> None:
    """`bridge` prints VLAN 1 for the ports of a bridge that ignores tags too."""
    aware = {name for name, link in machine.links.items() if _filters_vlans(link)}
    ports = {port.ifname: port for port in msgspec.json.decode(text, type=list[BridgePort])}
    for name, link in machine.links.items():
        if name in aware or link.master in aware:
            machine.switched[name] = ports[name].membership() if name in ports else None
            if not machine.switched[name]:
                machine.blocked.add(name)


def _add_vlans(spec: Values, machine: Folded, seen: Observation) -> None:
    ids, is_twin = VlanSet.of(), seen.capture.is_twin
    for name, membership in machine.switched.items():
        if name in machine.blocked:
            seen.switched[port_name(name)] = (
                "it is down, or the twin blocks it in a loop"
                if is_twin
                else "it has none, or sends others untagged than the one that it takes untagged"
            )
        elif port := interface_named(spec, port_name(name)):
            seen.switched[port["name"]] = machine.altered.get(name, "")
            if membership:
                port["vlan"] = membership.config()
                ids |= VlanSet.of(membership.untagged, *membership.tagged)
    for name, native in machine.natives.items():
        if (port := interface_named(spec, name)) and "vlan" in port:
            port["vlan"]["native_vlan"] = native
    spec["vlans"] = [{"id": id} for id in ids]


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


def _add_routes(
    spec: Values, family: str, text: str, passed: Container[str], listed: list[str]
) -> None:
    """Only those that someone configured. FRR's own static routes are there already."""
    known = {route["prefix"] for route in spec["routes"] if "vrf" not in route}
    for route in msgspec.json.decode(text or "[]", type=list[Route]):
        prefix = str(ip_network(_DEFAULTS[family] if route.dst == "default" else route.dst))
        if route.protocol in passed or (route.protocol == "static" and prefix in known):
            continue
        if route.protocol not in _CONFIGURED:
            listed.append(f"the routes of the protocol {route.protocol} are left out")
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
    if not (found := re.findall(r"/(ipv[46])/conf/(.+)/forwarding:(\d)", text)):
        raise ValueError("it printed no setting")
    forwards = {(family, port_name(name)): value != "0" for family, name, value in found}
    ports = {port["name"]: port for port in spec["interfaces"] if port["type"] != "loopback"}
    routes = any(forwards.get(("ipv4", name)) for name in ports)
    spec["forwarding"] = {"ipv4": routes, "ipv6": forwards.get(("ipv6", "all"), False)}
    for name, port in ports.items():
        if routes and "ipv4" in port and not forwards.get(("ipv4", name)):
            port["ipv4"]["forwarding"] = False
