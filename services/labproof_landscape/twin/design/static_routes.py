"""Gateways, static routes and routing policy: for the kernel, or for FRR where it runs."""

from collections import defaultdict
from collections.abc import Iterator

from labproof_landscape.twin import blueprint
from labproof_landscape.twin.blueprint import NextHop, Stack
from labproof_landscape.twin.design.draft import Draft, addresses_of, ip_settings
from labproof_network.inventory import Device, Prefix
from labproof_network.inventory.schema.routing import RESERVED_TABLES, PolicyRule, Route

_MAIN = RESERVED_TABLES["main"]
_NEVER_INSTALLED = 255
_FIRST_METRIC = 1024
"""Above that of a connected subnet, in both families."""


def is_netns(stack: Stack) -> bool:
    return (stack.instance or "").startswith("netns:")


def add_static_routes(
    draft: Draft, stack: Stack, *, has_frr: bool, only_gateways: bool = False
) -> list[str]:
    """Gives the lines for FRR, which takes the main table if it runs or a route is recursive."""
    tables = _tables(draft.devices.get(stack.name))
    groups: dict[tuple[int, Prefix], list[tuple[Route, NextHop | None]]] = defaultdict(list)
    for route in (*_gateways(draft, stack), *(() if only_gateways else _declared(draft, stack))):
        hop, table = _next_hop(draft, stack, route), tables.get(route.table or "", _MAIN)
        if route.recursive and not hop and table != _MAIN:
            draft.left_out(stack.device, "spec.routes", "a recursive route is only built in main")
        elif (hop or route.blackhole or route.recursive) and route.distance < _NEVER_INSTALLED:
            groups[table, route.prefix].append((route, hop))
            has_frr |= route.recursive and not hop
            stack.has_static_default |= route.prefix.length == 0
    lines = []
    for (table, prefix), routes in groups.items():
        for rank, (distance, equals) in enumerate(_by_preference(routes)):
            # A blackhole beats its equals. Neither Linux nor FRR takes the two together.
            used = [(route, None) for route, _ in equals if route.blackhole] or equals
            if has_frr and table == _MAIN:
                lines += [_frr_line(route, hop, distance) for route, hop in used]
            else:
                hops = list(dict.fromkeys(hop for _, hop in used if hop))
                stack.routes.append(blueprint.Route(str(prefix), hops, _FIRST_METRIC + rank, table))
    return lines


def add_routing_policy(draft: Draft, stack: Stack, device: Device) -> None:
    tables = _tables(device)
    for rule in device.spec.routing_policy:
        nics = {key: draft.nic_name(stack, getattr(rule, key)) for key in ("iif", "oif")}
        crosses = rule.table and rule.table not in tables
        if crosses or any(getattr(rule, key) and not nic for key, nic in nics.items()):
            reason = "a rule that crosses from one VRF or netns to another is not built"
            draft.left_out(device, "spec.routing_policy", reason)
        elif rule.dscp and rule.dscp >= 8:
            reason = "a rule on a DSCP above 7 is not built, since `ip rule` refuses it"
            draft.left_out(device, "spec.routing_policy", reason)
        else:
            words = " ".join(_rule_words(rule, nics, tables))
            stack.rules += [(int(family[-1]), words) for family in rule.families]


def _rule_words(
    rule: PolicyRule, nics: dict[str, str | None], tables: dict[str, int]
) -> Iterator[str]:
    yield f"priority {rule.priority}" + " not" * rule.invert
    selectors = {"from": rule.src, "to": rule.dst, "fwmark": rule.fwmark, **nics}
    yield from (f"{key} {value}" for key, value in selectors.items() if value)
    if rule.dscp:
        yield f"tos {rule.dscp << 2:#x}"
    if rule.table:
        yield f"lookup {tables[rule.table]}"
    else:
        yield f"goto {rule.goto}" if rule.goto else rule.action


def _tables(device: Device | None) -> dict[str, int]:
    declared = device.spec.route_tables if device else ()
    return RESERVED_TABLES | {table.name: table.id for table in declared}


def _gateways(draft: Draft, stack: Stack) -> Iterator[Route]:
    for port in draft.ports[stack.name]:
        for ip in ip_settings(port):
            if ip.gateway:
                yield Route(Prefix(ip.VERSION, 0, 0), ip.gateway, port.name)


def _declared(draft: Draft, stack: Stack) -> Iterator[Route]:
    if not (device := draft.devices.get(stack.name)):
        return
    vrfs = {vrf.name for vrf in device.spec.vrfs}
    for route in device.spec.routes:
        vrf = route.vrf or (route.table if route.table in vrfs else None)
        port = device.ports.get(route.dev or "")
        if port and port.interface.netns:
            if port in draft.ports[stack.name]:
                yield route
        elif vrf == stack.instance:
            if port and port.interface.vrf != vrf:
                draft.left_out(
                    device, "spec.routes", "a route from one VRF into another is not built"
                )
            yield route


def _next_hop(draft: Draft, stack: Stack, route: Route) -> NextHop | None:
    """None if no link of the stack has it."""
    if route.dev:
        port = next((p for p in draft.ports[stack.name] if p.name == route.dev), None)
    else:
        port = draft.link_to(stack, route.via) if route.via else None
    if port is None or port.interface.type == "loopback":
        return None
    nic, via = draft.nics[port][1], route.via
    if route.prefix.version == 6 and not nic.ipv6_mtu:
        return None
    if via is None:
        return NextHop(nic.name)
    is_own = any(draft.nics[holder][0] is stack for holder in draft.holders.get(via, ()))
    is_on_link = any(
        _is_host_in(int(via), a.network) for a in addresses_of(port) if via in a.network
    )
    is_link_local = via.version == 6 and via.is_link_local
    return NextHop(nic.name, str(via)) if (is_on_link or is_link_local) and not is_own else None


def _is_host_in(address: int, subnet: Prefix) -> bool:
    return subnet.version == 6 or subnet.host_bits < 2 or address != subnet.last


def _by_preference(
    routes: list[tuple[Route, NextHop | None]],
) -> Iterator[tuple[int, list[tuple[Route, NextHop | None]]]]:
    """FRR's static routes have no metric, so a higher one becomes a slightly higher distance."""
    levels = defaultdict(list)
    for route, hop in routes:
        levels[route.distance, route.metric or 0].append((route, hop))
    distance = 0
    for level in sorted(levels):
        distance = min(max(level[0], distance + 1), _NEVER_INSTALLED - 1)
        yield distance, levels[level]


def _frr_line(route: Route, hop: NextHop | None, distance: int) -> str:
    target = " ".join(filter(None, (hop.via, hop.nic))) if hop else str(route.via or "blackhole")
    tag = f" tag {route.tag}" if route.tag else ""
    return f"{ip_word(route.prefix.version)} route {route.prefix} {target}{tag} {distance}"


def ip_word(version: int) -> str:
    return "ip" if version == 4 else "ipv6"
