"""The flows that a change can reach, so that no others need be followed.

Edits of rules, routes and routing protocols are bounded, and so is shutting a routed port. After
any other edit, every flow is followed.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec import structs

from labproof_network.inventory import Device, Element, Interface, Node
from labproof_network.inventory.schema.devices import DeviceSpec
from labproof_network.inventory.schema.firewall import NatRule

from ..next_hops import learns_routes
from ..routing import PrefixSet, changed_destinations
from ..routing.static import routes_of
from .headers import ANY, REPLY, REQUEST, Match
from .nat import nat_rules, results_of
from .packets import DST, DST_PORT, SRC, SRC_PORT, PacketSet, PacketSpace
from .pairing import NodeAfter
from .plane import DataPlane
from .ranges import Range, Ranges, meet, merged, points
from .rule_edits import edited_rules

# What these fields do to flows shows in the routing tables, or in the edited rules.
_BOUNDED = {
    *("routes", "routing", "route_tables", "access_lists", "services"),
    *("prefix_lists", "community_lists", "as_path_lists", "route_maps"),
    *("vendor", "model", "serial", "location", "style", "power", "configuration"),
}


def scope_of(
    space: PacketSpace,
    planes: tuple[DataPlane, DataPlane],
    node_after: NodeAfter,
    edited: Iterable[Element],
) -> PacketSet:
    """`edited` are the base's elements that differ in any way that the model reads."""
    before, after = planes
    if len(before.topology.inventory.elements) != len(after.topology.inventory.elements):
        return space.everything
    matches: list[Match] = []
    for old in edited:
        new = node_after(old) if isinstance(old, Device) else None
        if not (isinstance(old, Device) and isinstance(new, Device)) or old.name != new.name:
            return space.everything
        matches += _edited(old, new, before.family)
    if ANY in matches or _tunnels_down(before) != _tunnels_down(after):
        return space.everything
    matches += _rerouted(before, after, node_after)
    rules = list(nat_rules(before.topology, before.family))
    widened = (_before_translation(match, rules) for match in matches)
    return space.union(view.select(space, each) for each in widened for view in (REQUEST, REPLY))


def _edited(old: Device, new: Device, family: int) -> Iterator[Match]:
    was, now = old.spec, new.spec
    if old.kind != new.kind or _unbounded(was) != _unbounded(now):
        yield ANY
        return
    for a, b in zip(was.interfaces, now.interfaces, strict=True):
        if a.enabled != b.enabled:
            own = (each.network for each in a.addresses if each.ip.version == family)
            is_routed = _is_routed(a, was)
            yield Match(merged((each.first, each.last) for each in own)) if is_routed else ANY
    went, came = edited_rules(old, new)
    yield from filter(None, (each.match(family) for each in (*went, *came)))


def _unbounded(spec: DeviceSpec) -> dict[str, object]:
    fields = {key: value for key, value in structs.asdict(spec).items() if key not in _BOUNDED}
    if firewall := spec.firewall:
        fields["firewall"] = structs.asdict(firewall) | {"rules": (), "description": None}
    masks = {"enabled": True, "description": None}
    return fields | {"interfaces": [structs.asdict(each) | masks for each in spec.interfaces]}


def _is_routed(interface: Interface, spec: DeviceSpec) -> bool:
    """Whether shutting it takes away its own subnets, and parts no other devices."""
    is_stacked = any(interface.name in other.lower for other in spec.interfaces)
    is_plain = interface.type in ("ethernet", "loopback") and not interface.vlan
    routes = any(ip and ip.forwarding for ip in (interface.ipv4, interface.ipv6))
    return is_plain and routes and not is_stacked


def _tunnels_down(plane: DataPlane) -> set[str]:
    return {port.label for port in plane.routing.tunnels_down}


def _rerouted(before: DataPlane, after: DataPlane, node_after: NodeAfter) -> Iterator[Match]:
    """A device that routes differently affects what routers send it, and its own neighbours."""
    old, new = before.routing, after.routing
    # A host with no routes of its own can only lose a link or a gateway, which is an edit's subnet.
    routers = {instance.host for instance in old.routers}
    routers.update(h for h in old.hosts if any(map(_has_routes, (h, node_after(h) or h))))
    changed = changed_destinations(old, new, node_after, routers)
    changed = {key: atoms for key, atoms in changed.items() if key.family == after.family}
    if not changed:
        return
    if _exits(before) != _exits(after):
        yield Match(src=before.endpoints.outside.addresses)
    carried, lookups = _carried(before, after), after.wires.lookups
    in_transit = 0
    for instance, atoms in changed.items():
        in_transit |= atoms & carried[instance.host.name]
    yield Match(lookups.ranges(in_transit))
    nearby: defaultdict[PrefixSet, list[Range]] = defaultdict(list)
    for instance, atoms in changed.items():
        if rest := atoms & ~in_transit:
            nearby[rest] += _attached(instance.host, after.family)
    yield from (Match(lookups.ranges(atoms), merged(near)) for atoms, near in nearby.items())


def _has_routes(host: Node) -> bool:
    return bool(routes_of(host)) or learns_routes(host)


def _carried(before: DataPlane, after: DataPlane) -> defaultdict[str, PrefixSet]:
    """For each device by name, the destinations that it was sent on behalf of distant senders."""
    routing, carried = before.routing, defaultdict[str, PrefixSet](int)
    for instance in (each for each in routing.routers if each.family == before.family):
        for name in {"main", *(route.table for route in routes_of(instance.host) if route.table)}:
            for route, atoms in routing.table(instance, name).by_destination(
                after.routing.prefixes
            ):
                for port, ip in route.vias:
                    for far in routing.links.answer(port, ip).ports if ip else ():
                        carried[far.owner.name] |= atoms
                    if ip is None and (route.protocol != "connected" or name != "main"):
                        return defaultdict(lambda: -1)
    # The outside sends anything. A host with several addresses replies from any of them.
    for via in before.endpoints.exits:
        carried[via.port.owner.name] = -1
    for host in before.endpoints.devices.values():
        if host.kind == "host" and host.instance and len(host.holdings) > 1:
            for route, _ in routing.table(host.instance).groups:
                ports = (routing.links.answer(port, ip).ports for port, ip in route.vias if ip)
                carried.update((far.owner.name, -1) for each in ports for far in each)
    return carried


def _attached(host: Node, family: int) -> list[Range]:
    addresses = (a for port in host.ports.values() for a in port.interface.addresses)
    return [(a.network.first, a.network.last) for a in addresses if a.ip.version == family]


def _exits(plane: DataPlane) -> dict[object, Ranges]:
    return {(via.port.label, via.ip): beyond for via, beyond in plane.endpoints.exits.items()}


def _before_translation(match: Match, rules: list[tuple[Device, NatRule]]) -> Match:
    """Widens the fields that a translation could have written, in a request or in its reply."""
    fields = list(match)
    for device, rule in rules:
        for field in (DST, SRC):
            if (wanted := fields[field]) and meet(results_of(device, rule), wanted):
                fields[field] = None
        for field in (DST_PORT, SRC_PORT):
            if rule.to_port and (wanted := fields[field]) and meet(points([rule.to_port]), wanted):
                fields[field] = None
    return Match(*fields)
