"""One routing table of one device, as text and as JSON."""

from collections.abc import Collection, Iterator
from difflib import get_close_matches
from typing import Any

from labproof.errors import InputError
from labproof_network.forwarding.network import Network
from labproof_network.forwarding.routing import Route, RoutingInstance, Via
from labproof_network.inventory import Device, Inventory
from labproof_network.inventory.schema.routing import RESERVED_TABLES


class RoutesReport:
    def __init__(
        self, network: Network, name: str, vrf: str | None, netns: str | None, table: str
    ) -> None:
        device = self._device = _device(network.inventory, name)
        vrfs = [each.name for each in device.spec.vrfs]
        if vrf == "default" and vrf not in vrfs:
            vrf = None
        _require(device, "VRF", vrf, vrfs)
        _require(device, "netns", netns, [each.name for each in device.spec.netns])
        tables = [*RESERVED_TABLES, *(each.name for each in device.spec.route_tables), *vrfs]
        _require(device, "table", table, tables)
        self._routing = network.routing
        instances = (RoutingInstance(device, netns, vrf, family) for family in (4, 6))
        self._instance6 = RoutingInstance(device, netns, vrf, 6)
        self._routes = [e for each in instances for e in self._routing.table(each, table).routes()]

    def as_document(self) -> list[dict[str, Any]]:
        return [
            {
                "prefix": str(prefix),
                "protocol": route.protocol,
                "via": list(dict.fromkeys(str(via.ip) for via in route.vias if via.ip)),
                "interfaces": list(dict.fromkeys(via.port.name for via in route.vias)),
                "blackhole": not route.vias,
                "distance": route.distance,
                "metric": route.metric,
            }
            for prefix, route in self._routes
        ]

    def as_text(self) -> str:
        rows = [("PREFIX", "PROTOCOL", "DISTANCE/METRIC", "NEXT HOP")]
        for prefix, route in self._routes:
            first, *others = self._next_hops(route)
            rows.append((str(prefix), route.protocol, f"{route.distance}/{route.metric}", first))
            rows.extend(("", "", "", each) for each in others)
        widths = [max(len(row[column]) for row in rows) for column in range(4)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        if not self._routes:
            lines = ["no routes"]
        if notes := [*self._neighbors_down(), *self._open_choices()]:
            lines += ["", *notes]
        return "".join(f"{line}\n" for line in lines)

    def non_convergence(self) -> str | None:
        if slow := self._routing.slow_patterns:
            return f"a regular expression of {slow[0].element.name} takes too long to match"
        names = dict.fromkeys(origin.element.name for origin in self._routing.unsettled)
        if not names:
            return None
        return f"routing does not converge: the routes of {', '.join(names)} keep changing"

    def _next_hops(self, route: Route) -> list[str]:
        return [self._next_hop(via) for via in route.vias] or ["blackhole"]

    def _next_hop(self, via: Via) -> str:
        if via.ip is None:
            return f"on {via.port.name}"
        kind, ports = self._routing.links.answer(via.port, via.ip)
        who = ", ".join(dict.fromkeys(port.owner.name for port in ports))
        note = {"held": who, "virtual": f"virtual: {who}", "nobody": "nobody answers"}
        return f"{via.ip} on {via.port.name} ({note.get(kind, kind)})"

    def _open_choices(self) -> Iterator[str]:
        learned = {prefix for prefix, route in self._routes if route.protocol == "ospf"}
        for prefixes, vias in self._routing.ospf.open_choices(self._instance6):
            ways = ", ".join(map(self._next_hop, vias))
            for prefix in sorted(learned.intersection(self._routing.prefixes.members(prefixes))):
                yield f"FRR 8 has no single answer for {prefix}: it may take any of {ways}"

    def _neighbors_down(self) -> Iterator[str]:
        routing, device = self._routing, self._device
        for session in routing.sessions:
            if session.device is device and session.problem:
                yield f"BGP neighbour {session.neighbor} is down: {session.problem}"
        failed = (each for each in routing.adjacencies_down if each.device is device)
        yield from dict.fromkeys(f"No OSPF adjacency on {e.port.name}: {e.problem}" for e in failed)
        for port, tunnel in routing.tunnels_down.items():
            if port.owner is device:
                yield f"Tunnel {tunnel.name} is down: its outer traffic is not delivered"


def _device(inventory: Inventory, name: str) -> Device:
    found = inventory.resolve(name, "")
    if isinstance(found, Device):
        return found
    if found:
        raise InputError(f"{found} is not a device, so it has no routing table")
    if same := [each.name for each in inventory.devices if each.metadata.name == name]:
        raise InputError(f"several devices are named '{name}'; give one of {', '.join(same)}")
    close = get_close_matches(name, [each.metadata.name for each in inventory.devices], n=1)
    hint = f"; did you mean '{close[0]}'?" if close else ""
    raise InputError(f"no device is named '{name}'{hint}")


def _require(device: Device, what: str, name: str | None, known: Collection[str]) -> None:
    if name is not None and name not in known:
        raise InputError(
            f"{device.name} has no {what} '{name}'; it has {', '.join(known) or 'none'}"
        )
