"""The edited rules, routes and services of a device, and whether a flow uses one."""

from collections.abc import Callable, Hashable, Iterator
from functools import partial
from typing import NamedTuple

from labproof_gate.fields import entry_of, whole_entry
from labproof_gate.inventories import TouchedDevice
from labproof_gate.probes.prediction import service_at
from labproof_network.forwarding.dataplane import Hop, Path, Trace
from labproof_network.forwarding.dataplane.headers import ANY, Match, protocol_ranges, span
from labproof_network.forwarding.dataplane.nat import applies_to, nat_match
from labproof_network.forwarding.dataplane.ranges import points
from labproof_network.forwarding.dataplane.rule_edits import edited_rules, edited_translations
from labproof_network.forwarding.routing import Origin
from labproof_network.inventory import Device
from labproof_network.inventory.schema.devices import Service
from labproof_network.inventory.schema.firewall import FilterRule
from labproof_network.inventory.schema.reading import plain
from labproof_network.inventory.schema.routing import Route

_DEFAULTS = ("default_input", "default_forward", "default_output")


class Edit(NamedTuple):
    """One entry that the change takes out of the base's device, or puts into the head's.

    An entry that only moves has the same `key` on both sides, and a flow on either shows it.
    """

    device: Device
    field: str
    key: Hashable
    title: str
    match: Match | None
    """The packets that it is about. None if it is of the other address family."""
    decides: Callable[[Path, Hop], bool]
    discards: bool = False

    def is_used_by(self, trace: Trace | None) -> bool:
        paths = (*trace.paths, *trace.replies * trace.needs_reply) if trace else ()
        hops = ((path, hop) for path in paths for hop in path.hops)
        return any(self.decides(path, hop) for path, hop in hops if hop.device is self.device)


def edits_of(touched: TouchedDevice, family: int) -> Iterator[Edit]:
    old, new = touched.previous, touched.element
    if not (isinstance(new, Device) and touched.change) or touched.action in ("delete", "rename"):
        return
    assert isinstance(old, Device | None)
    found = [*_filters(old, new, family), *_translations(old, new, family), *_defaults(old, new)]
    for device, other in ((new, old), (old, new)):
        if device:
            found += (*_routes(device, family), *_services(device, other, family))
    changed = set(map(whole_entry, touched.fields))
    yield from (each for each in found if each.field in changed)


def _filters(old: Device | None, new: Device, family: int) -> Iterator[Edit]:
    for device, entries in zip((old, new), edited_rules(old, new), strict=True):
        for each in entries:
            assert device
            field, path = "spec.firewall.rules", each.origin.path
            if isinstance(each.rule, FilterRule):
                key, title = None, f"rule {each.rule.priority}"
            else:
                field, key = "spec.access_lists", device.spec.access_lists[int(path[2])].name
                title = f"entry {int(path[-1]) + 1} of access list {key}"
            match, decides = each.match(family), partial(_filters_by, each.origin)
            discards = each.rule.action in ("drop", "reject", "deny")
            yield Edit(device, field, (key, each.meaning), title, match, decides, discards)


def _defaults(old: Device | None, new: Device) -> Iterator[Edit]:
    for name in _DEFAULTS if old and old.spec.firewall and new.spec.firewall else ():
        decides = partial(_filters_by, Origin(new, ("spec", "firewall", name)))
        yield Edit(new, f"spec.firewall.{name}", name, name, ANY, decides)


def _translations(old: Device | None, new: Device, family: int) -> Iterator[Edit]:
    for device, rules in zip((old, new), edited_translations(old, new), strict=True):
        for number, rule in rules:
            assert device
            origin = Origin(device, ("spec", "firewall", "nat", number))
            match = nat_match(rule) if applies_to(rule, family) else None
            title, decides = f"NAT rule {number + 1}", partial(_translates_by, origin)
            yield Edit(device, "spec.firewall.nat", str(plain(rule)), title, match, decides)


def _routes(device: Device, family: int) -> Iterator[Edit]:
    for number, route in enumerate(device.spec.routes):
        name = entry_of("routes", plain(route))
        match = Match(span(route.prefix)) if route.prefix.version == family else None
        decides = partial(_routes_by, Origin(device, ("spec", "routes", number)), route)
        title = f"the route to {route.prefix}"
        yield Edit(device, f"spec.{name}", name, title, match, decides, bool(route.blackhole))
    for number, rule in enumerate(device.spec.routing_policy):
        name = entry_of("routing_policy", plain(rule))
        match = ANY if rule.invert else Match(span(rule.dst), span(rule.src))
        match = match if f"ipv{family}" in rule.families else None
        decides = partial(_chooses_by, Origin(device, ("spec", "routing_policy", number)))
        yield Edit(device, f"spec.{name}", name, f"policy rule {rule.priority}", match, decides)


def _services(device: Device, other: Device | None, family: int) -> Iterator[Edit]:
    kept = set(map(str, other.spec.services)) if other else set()
    addresses = (a for port in device.ports.values() for a in port.interface.addresses)
    own = points(a.value for a in addresses if a.ip.version == family)
    for service in (each for each in device.spec.services if str(each) not in kept):
        match = Match(own, None, protocol_ranges(service.protocol), points([service.port]))
        title, decides = f"the service {service}", partial(_ends_at, service)
        yield Edit(device, "spec.services", title, title, match if own else None, decides)


def _filters_by(origin: Origin, path: Path, hop: Hop) -> bool:
    return any(entry.origin == origin for entry in hop.rules)


def _translates_by(origin: Origin, path: Path, hop: Hop) -> bool:
    return any(each.origin == origin for each in hop.translations)


def _chooses_by(origin: Origin, path: Path, hop: Hop) -> bool:
    return bool(hop.lookup and hop.lookup.policy == origin)


def _routes_by(origin: Origin, route: Route, path: Path, hop: Hop) -> bool:
    """Equal routes are merged under the origin of the first, and told apart by their next hop."""
    if not (hop.lookup and (used := hop.lookup.route) and hop.lookup.prefix == route.prefix):
        return False
    if used.origin == origin:
        return True
    rank = "static", route.distance, route.metric or 0, route.table or "main", route.vrf
    if rank != (used.protocol, used.distance, used.metric, hop.lookup.table, hop.instance.vrf):
        return False
    return bool(hop.via and hop.via.ip == route.via and route.dev in (None, hop.via.port.name))


def _ends_at(service: Service, path: Path, hop: Hop) -> bool:
    return hop is path.hops[-1] and str(service_at(path)) == str(service)
