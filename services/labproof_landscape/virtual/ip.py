"""The `ip` command of a virtual device, with iproute2's field names."""

import json
from collections.abc import Iterator
from ipaddress import ip_address, ip_interface
from itertools import takewhile
from typing import Any

from labproof_landscape.virtual.network import Interface, Network
from labproof_landscape.virtual.process import Failure, Process

_EXISTS = "RTNETLINK answers: File exists"
_DEFAULT_RULES = {0: ("local", 255), 32766: ("main", 254), 32767: ("default", 253)}


async def ip(process: Process, arguments: list[str]) -> None:
    flags = [flag.lstrip("-") for flag in takewhile(lambda word: word[:1] == "-", arguments)]
    subject, *words = arguments[len(flags) :]
    subject = _completed(subject, "address", "link", "route", "rule", "netconf", "nexthop")
    verb, *words = words or ["show"]
    verb = _completed(verb, "show", "list", "set", "add", "delete", "replace")
    network = process.machine.network
    if verb not in ("show", "list"):
        change = {"address": _change_address, "link": _change_link, "route": _change_route}
        if subject not in change:
            raise Failure(f"a virtual device can only show its {subject} settings")
        return change[subject](network, verb, words)
    rows = _rows(network, subject, flags, words)
    if {"j", "json"} & set(flags):
        return process.print(json.dumps(rows, separators=(",", ":")))
    as_text = {"address": _link_text, "link": _link_text, "route": _route_text}
    return process.print(*map(as_text.get(subject, _pairs_text), rows))


def _rows(
    network: Network, subject: str, flags: list[str], words: list[str]
) -> list[dict[str, Any]]:
    family = 6 if "6" in flags else 4 if "4" in flags else None
    match subject:
        case "route":
            details = {"type": "unicast"} if "d" in flags else {}
            prefix = _after("exact", words) if "exact" in words else None
            prefix = "default" if "default" in words or (prefix or "").endswith("/0") else prefix
            routes = _routes(network, family or 4)
            return [details | route for route in routes if prefix in (None, route["dst"])]
        case "rule":
            return [
                {"priority": priority, "src": "all", "table": str(table["N" in flags])}
                for priority, table in _DEFAULT_RULES.items()
            ]
        case "netconf":  # Any virtual device passes on the pings of those whose gateway it is.
            name = "inet6" if family == 6 else "inet"
            return [
                {"family": name, "interface": i, "forwarding": True} for i in network.interfaces
            ]
        case "nexthop":
            return []
    names = [word for word in words if word != "dev"][:1] or list(network.interfaces)
    rows = [_link(network, _named(network, name), detailed="d" in flags) for name in names]
    for row in rows if subject == "address" else ():
        row["addr_info"] = list(_addresses(network.interfaces[row["ifname"]], family))
    return [] if "tentative" in words else rows


def _completed(prefix: str, *words: str) -> str:
    if word := next((word for word in words if word.startswith(prefix)), None):
        return word
    raise Failure(f'"{prefix}" is unknown on a virtual device; it has {", ".join(words)}')


def _named(network: Network, name: str) -> Interface:
    if name not in network.interfaces:
        raise Failure(f'Device "{name}" does not exist.')
    return network.interfaces[name]


def _after(keyword: str, words: list[str]) -> str:
    if keyword not in words[:-1]:
        raise Failure(f'"{keyword}" and its value are missing')
    return words[words.index(keyword) + 1]


def _link(network: Network, interface: Interface, *, detailed: bool) -> dict[str, Any]:
    running, loopback = network.is_running(interface), interface.name == "lo"
    state = "UP" if running else "LOWERLAYERDOWN" if interface.up else "DOWN"
    row: dict[str, Any] = {
        "ifindex": list(network.interfaces).index(interface.name) + 1,
        **({"link": interface.parent} if interface.parent else {}),
        "ifname": interface.name,
        "flags": [
            *(["LOOPBACK"] if loopback else ["BROADCAST", "MULTICAST"]),
            *["UP"] * interface.up,
            *["LOWER_UP"] * running,
        ],
        "mtu": interface.mtu,
        "operstate": "UNKNOWN" if loopback and running else state,
        "link_type": "loopback" if loopback else "ether",
        "address": interface.mac,
    }
    if detailed and interface.vlan:
        vlan = {"protocol": "802.1Q", "id": interface.vlan}
        row["linkinfo"] = {"info_kind": "vlan", "info_data": vlan}
    return row


def _addresses(interface: Interface, family: int | None) -> Iterator[dict[str, Any]]:
    for address in interface.parsed:
        if family in (None, address.version):
            yield {
                "family": "inet" if address.version == 4 else "inet6",
                "local": str(address.ip),
                "prefixlen": address.network.prefixlen,
                "scope": "host" if address.ip.is_loopback else "global",
            }


def _routes(network: Network, family: int) -> Iterator[dict[str, Any]]:
    gateway = ip_address(network.gateway) if network.gateway else None
    if gateway and gateway.version == family and (uplink := network.link_to(gateway)):
        yield {"dst": "default", "gateway": str(gateway), "dev": uplink.name, "flags": []}
    for interface in filter(network.is_running, network.interfaces.values()):
        for address in interface.parsed:
            if address.version == family and not address.ip.is_loopback:
                subnet = {"dst": str(address.network), "dev": interface.name, "protocol": "kernel"}
                yield {**subnet, "scope": "link", "prefsrc": str(address.ip), "flags": []}


def _link_text(row: dict[str, Any]) -> str:
    lines = [
        f"{row['ifindex']}: {row['ifname']}: <{','.join(row['flags'])}> mtu {row['mtu']} "
        f"state {row['operstate']}",
        f"link/{row['link_type']} {row['address']}",
        *(
            "{family} {local}/{prefixlen} scope {scope}".format(**a)
            for a in row.get("addr_info", ())
        ),
    ]
    return "\n    ".join(lines)


def _route_text(row: dict[str, Any]) -> str:
    if "gateway" in row:
        return "default via {gateway} dev {dev}".format(**row)
    return "{dst} dev {dev} proto kernel scope link src {prefsrc}".format(**row)


def _pairs_text(row: dict[str, Any]) -> str:
    return " ".join(f"{key} {value}" for key, value in row.items())


def _change_link(network: Network, verb: str, words: list[str]) -> None:
    if verb == "add":
        parent, vlan = _named(network, _after("link", words)), int(_after("id", words))
        name = _after("name", words) if "name" in words else words[words.index("type") - 1]
        if name in network.interfaces:
            raise Failure(_EXISTS, 2)
        network.interfaces[name] = Interface(
            name, [], parent.mtu, parent.mac, False, vlan, parent.name
        )
        return
    name, *settings = (word for word in words if word != "dev")
    interface, remaining = _named(network, name), iter(settings)
    if verb == "delete":
        del network.interfaces[name]
    for setting in remaining:
        if setting in ("up", "down"):
            interface.up = setting == "up"
        elif setting == "mtu":
            interface.mtu = int(next(remaining, ""))
        elif setting == "address":
            interface.mac = next(remaining, "").lower()
        else:
            raise Failure(
                f'"{setting}" is unknown on a virtual device; it has up, down, mtu, address'
            )


def _change_address(network: Network, verb: str, words: list[str]) -> None:
    interface, address = _named(network, _after("dev", words)), ip_interface(words[0])
    present = address in interface.parsed
    if verb == "add" and present:
        raise Failure(_EXISTS, 2)
    if verb == "delete" and not present:
        raise Failure("RTNETLINK answers: Cannot assign requested address", 2)
    others = [str(other) for other in interface.parsed if other != address]
    interface.addresses = others if verb == "delete" else [*others, str(address)]


def _change_route(network: Network, verb: str, words: list[str]) -> None:
    if words[:1] != ["default"]:
        raise Failure("only the default route can be changed on a virtual device")
    if verb == "delete":
        network.gateway = None
    elif verb == "add" and network.gateway:
        raise Failure(_EXISTS, 2)
    elif not network.link_to(gateway := ip_address(_after("via", words))):
        raise Failure("Error: Nexthop has invalid gateway.", 2)
    else:
        network.gateway = str(gateway)
