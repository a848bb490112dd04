"""What a device must show of its gateways, static routes and policy rules."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

from labproof_gate.checks import expectations as expect
from labproof_gate.checks.expectations import MAIN_TABLE, Expectation, HasRoute, RoutePattern
from labproof_gate.checks.interfaces import addresses_of, families_of, is_host_port, path_of
from labproof_gate.fields import ENTRY_KEYS, entry_of
from labproof_network.inventory import Device, Interface, Prefix
from labproof_network.inventory.schema.addresses import family_of
from labproof_network.inventory.schema.reading import plain
from labproof_network.inventory.schema.routing import RESERVED_TABLES, PolicyRule, Route

_VERSIONS: dict[str, Literal[4, 6]] = {"ipv4": 4, "ipv6": 6}


def routing_expectations(before: Device | None, after: Device) -> Iterator[Expectation]:
    yield from _gateways_answer(before, after)
    routes, rules = list(_routes(after)), list(_rules(after))
    for route, is_installed in routes:
        yield route if is_installed else expect.Unobservable(fields=route.fields[:1])
    yield from _new_routes_win(before, after, [route.route for route, is_up in routes if is_up])
    yield from rules
    if not before:
        return
    yield from _routes_gone(before, after, [route.route for route, _ in routes])
    kept = {_identity(rule) for rule in rules}
    for old in _rules(before):
        yield _respelled(old) if _identity(old) in kept else replace(old, present=False)


def _respelled(old: Expectation) -> Expectation:
    """An entry that the head writes in another way must still be there."""
    return replace(old, fields=old.fields[:1], always=False)


def _gateways_answer(before: Device | None, after: Device) -> Iterator[Expectation]:
    ports = before.spec.interfaces if before else ()
    known = {family.gateway for port in ports for family in families_of(port).values()}
    for port in (port for port in after.spec.interfaces if port.enabled):
        for name, family in families_of(port).items():
            if not family.gateway:
                continue
            fields: tuple[str, ...] = (path_of(port, name, "gateway"),)
            # An answer from a new gateway shows which VLAN a host is in. The old one shows nothing.
            is_access = port.vlan and port.vlan.mode == "access"
            if is_access and family.gateway not in known and is_host_port(after, port):
                fields += (path_of(port, "vlan.mode"), path_of(port, "vlan.access_vlan"))
            yield expect.GatewayAnswers(port, family.gateway, fields=fields)


def _routes(device: Device) -> Iterator[tuple[HasRoute, bool]]:
    """Each with whether it is installed, which it is not on an interface that is down."""
    for port in device.spec.interfaces:
        for name, family in families_of(port).items():
            if via := family.gateway:
                default = Prefix.around(via, 0)
                pattern = RoutePattern(default, via, port.name, vrf=port.vrf, netns=port.netns)
                gateway = path_of(port, name, "gateway")
                yield HasRoute(pattern, is_gateway=True, fields=(gateway,)), port.enabled
    tables = _table_numbers(device)
    for route in device.spec.routes:
        if not (path := _path_if_understood("routes", route)):
            continue
        out = _way_out(device, route)
        pattern = RoutePattern(
            *(route.prefix, route.via, route.dev, route.metric, route.blackhole),
            table=tables.get(route.table or "", MAIN_TABLE),
            vrf=route.vrf or (route.table if route.table not in tables else None),
            netns=out.netns if out else None,
        )
        fields = (path, *_table_paths(route.table))
        # With no way out it is not installed either, unless the lab has a subnet of its own.
        always = route.blackhole or out is not None
        yield HasRoute(pattern, fields=fields, always=always), out is None or out.enabled


def _new_routes_win(
    before: Device | None, after: Device, routes: Sequence[RoutePattern]
) -> Iterator[Expectation]:
    """Only the new ones, since a lab's own routes may well win over those that stay."""
    known = {old.route for old, _ in _routes(before)} if before else set()
    connected = (
        RoutePattern(address.network, dev=port.name, vrf=port.vrf, netns=port.netns)
        for port in after.spec.interfaces
        for address in addresses_of(port)
    )
    tables = defaultdict(list)
    for route in (*routes, *connected):
        tables[route.prefix.version, route.table, route.vrf, route.netns].append(route)
    learns_routes = bool(after.spec.routing_instances)
    for route in (route for route in routes if route not in known):
        prefix = route.prefix
        declared = tuple(
            other
            for other in tables[prefix.version, route.table, route.vrf, route.netns]
            if prefix.overlaps(other.prefix) and other.prefix.length >= prefix.length
        )
        yield expect.RoutePreferred(route, declared, learns_routes, fields=())
        if prefix.length and prefix.host_bits:
            yield expect.RouteUndivided(route, declared, learns_routes, fields=())


def _way_out(device: Device, route: Route) -> Interface | None:
    if route.dev:
        return next((port for port in device.spec.interfaces if port.name == route.dev), None)
    ports = (
        port
        for port in device.spec.interfaces
        if route.via and any(route.via in address.network for address in addresses_of(port))
    )
    return min(ports, key=lambda port: (port.vrf != route.vrf, not port.enabled), default=None)


def _routes_gone(
    before: Device, after: Device, kept: Sequence[RoutePattern]
) -> Iterator[Expectation]:
    places = {None, *(vrf.name for vrf in after.spec.vrfs), *(ns.name for ns in after.spec.netns)}
    by_prefix = defaultdict(list)
    for route in kept:
        by_prefix[route.prefix, route.table, route.vrf, route.netns].append(route)
    in_use = {route.via for route in kept} | {route.via for route in after.spec.routes}
    for old, _ in _routes(before):
        route = old.route
        rivals = by_prefix[route.prefix, route.table, route.vrf, route.netns]
        if not {route.vrf, route.netns} <= places:
            continue
        if pattern := _telling_pattern(route, rivals):
            yield expect.RouteGone(pattern, old.is_gateway, fields=old.fields)
        else:
            yield _respelled(old)
        # A routing daemon makes next hop objects of its own.
        if old.is_gateway and route.via and route.via not in in_use and not after.spec.routing:
            yield expect.NextHopGone(route.via, route.netns, fields=old.fields)


def _telling_pattern(old: RoutePattern, rivals: Sequence[RoutePattern]) -> RoutePattern | None:
    """The widest pattern for the old route that matches none of those that stay."""
    widest = replace(old, metric=None, dev=None if old.via else old.dev)
    for pattern in (widest, replace(old, metric=None), replace(old, metric=old.metric or 0)):
        if not any(_could_match(pattern, rival) for rival in rivals):
            return pattern
    return None


def _could_match(pattern: RoutePattern, route: RoutePattern) -> bool:
    return (
        (pattern.via, pattern.blackhole) == (route.via, route.blackhole)
        and (None in (pattern.dev, route.dev) or pattern.dev == route.dev)
        and pattern.metric in (None, route.metric or 0)
    )


def _rules(device: Device) -> Iterator[expect.Rule]:
    """A rule for both families is looked for in those that the device has addresses of."""
    tables = _table_numbers(device)
    used = {family_of(a.ip) for port in device.spec.interfaces for a in addresses_of(port)}
    for rule in device.spec.routing_policy:
        if path := _path_if_understood("routing_policy", rule):
            fields, table = (path, *_table_paths(rule.table)), tables.get(rule.table or "")
            for family in [each for each in rule.families if each in used] or rule.families[:1]:
                yield expect.Rule(rule, _VERSIONS[family], table, fields=fields)


def _identity(rule: expect.Rule) -> tuple[object, ...]:
    unnamed = {"family": None} | ({"table": None} if rule.table else {})
    return entry_of("routing_policy", plain(rule.rule) | unnamed), rule.version, rule.table


def _path_if_understood(list_name: str, entry: Route | PolicyRule) -> str | None:
    """Any further key, such as a distance, may change how the entry shows, or whether it does."""
    document = plain(entry)
    if document.keys() <= {*ENTRY_KEYS[list_name], "description"}:
        return f"spec.{entry_of(list_name, document)}"
    return None


def _table_numbers(device: Device) -> dict[str, int]:
    return RESERVED_TABLES | {table.name: table.id for table in device.spec.route_tables}


def _table_paths(name: str | None) -> tuple[str, ...]:
    path = f"spec.{entry_of('route_tables', {'name': name})}"
    return (path, f"{path}.id") if name else ()
