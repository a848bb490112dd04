"""Asks a Linux device for its routes and policy rules."""

import json
from collections.abc import Iterator
from dataclasses import replace

from labproof_gate.checks import expectations as expect
from labproof_gate.checks.expectations import MAIN_TABLE, RoutePattern
from labproof_gate.checks.iproute import checked, ip, none, posix, query, some, whole
from labproof_gate.checks.renderer import Query
from labproof_network.inventory import Prefix

# `ip -N` prints the kernel's numbers, which do not depend on the names in /etc/iproute2.
_TYPE_NUMBERS = {"unicast": "1", "blackhole": "6", "unreachable": "7", "prohibit": "8"}
_DEFAULT_IPV6_METRIC = 1024
_ROUTING_PROTOCOLS = ("ospf", "bgp", "bird", "zebra")
_FULL_MASK = "0xffffffff"


def render(expectation: expect.Expectation) -> Query | None:
    match expectation:
        case expect.HasRoute(route=route):
            return _with_next_hops_shown(route, some(_show(route), *_conditions(route, live=True)))
        case expect.RouteUndivided():
            return _undivided(expectation)
        case expect.RoutePreferred():
            return _preferred(expectation)
        case expect.RouteGone(route=route):
            return _with_next_hops_shown(route, none(_show(route), *_conditions(route, live=False)))
        case expect.LearnedRoute(hops=hops):
            ways = (_learned_hop(hop, at) for hop in hops for at in ("@", "@.nh_info"))
            among = " || ".join(_learned_hop(hop, "@") for hop in hops)
            found = some(_show(hops[0]), f"({' || '.join(ways)} || @.nexthops[?{among}])")
            return _with_next_hops_shown(hops[0], found)
        case expect.NextHopGone(via=via, netns=netns):
            # As text, because a kernel without next hop objects prints no JSON, and fails.
            quoted = json.dumps(f'"{via}"')
            show = posix(f"{ip(netns, '-j', 'nexthop')} || true")
            return query(show, f"stdout NOT_CONTAINS {quoted}")
        case expect.Rule(rule=rule, table=table) if table or not rule.table:
            show = ip(None, "-j", "-N", f"-{expectation.version}", "rule")
            return (some if expectation.present else none)(show, *_rule_conditions(expectation))
    return None


def _show(route: RoutePattern) -> str:
    """Asking for a table by its number fails if it is empty."""
    numeric = [] if route.table == MAIN_TABLE else ["-N"]
    place = ["vrf", checked(route.vrf)] if route.vrf else ["table", "all"] if numeric else []
    options = ["-j", "-d", *numeric, f"-{route.prefix.version}"]
    return ip(route.netns, *options, "route", "show", *place, "exact", str(route.prefix))


def _preferred(expected: expect.RoutePreferred) -> Query:
    """The kernel lists the routes to one prefix in the order in which it prefers them."""
    route, first = expected.route, "@[0]"
    ways = [_is(other, first) for other in expected.declared if other.prefix == route.prefix]
    ways += [_is_learned(first)] * expected.learns_routes
    return whole(_show_table(route, "exact"), " || ".join([f"!@[?{_is(route, '@')}]", *ways]))


def _undivided(expected: expect.RouteUndivided) -> Query:
    route = expected.route
    prefixes = dict.fromkeys(other.prefix for other in expected.declared)
    shown = (str(each) if each.host_bits else str(each).partition("/")[0] for each in prefixes)
    harmless = [
        *(f'@.dst=="{prefix}"' for prefix in shown),
        '@.protocol=="kernel"',
        _is(replace(route, metric=None), "@"),
        *[_is_learned("@")] * expected.learns_routes,
    ]
    return none(_show_table(route, "root"), f"!({' || '.join(harmless)})")


def _show_table(route: RoutePattern, selector: str) -> str:
    """Its entries look like those of the main table, whichever table it is."""
    table = [] if route.table == MAIN_TABLE else ["table", str(route.table)]
    place = ["vrf", checked(route.vrf)] if route.vrf else table
    options = ["-j", "-d", f"-{route.prefix.version}"]
    return ip(route.netns, *options, "route", "show", *place, selector, str(route.prefix))


def _is(route: RoutePattern, at: str) -> str:
    return " && ".join(_conditions(replace(route, table=MAIN_TABLE), live=True, at=at))


def _is_learned(at: str) -> str:
    return " || ".join(f'{at}.protocol=="{name}"' for name in _ROUTING_PROTOCOLS)


def _conditions(route: RoutePattern, *, live: bool, at: str = "@") -> Iterator[str]:
    kind = "blackhole" if route.blackhole else "unicast"
    if route.table == MAIN_TABLE:
        yield f'{at}.type=="{kind}"'
    else:
        yield f'{at}.type=="{_TYPE_NUMBERS[kind]}" && {at}.table=="{route.table}"'
    if route.metric is not None:
        metric = route.metric or (_DEFAULT_IPV6_METRIC if route.prefix.version == 6 else 0)
        yield f"{at}.metric=={metric}" if metric else f"!{at}.metric"
    if route.blackhole:
        return
    if not (route.via or live):
        yield f'{at}.protocol!="kernel"'  # The route to a connected subnet stays.
    # The next hop is in the route itself, in its next hop object, or among several.
    own, in_object, among = (_hop(route, where, live) for where in (at, f"{at}.nh_info", "@"))
    yield f"({own} || {at}.nh_info.dev && {in_object} || {at}.nexthops[?{among}])"


def _hop(route: RoutePattern, at: str, live: bool) -> str:
    conditions = [f'{at}.gateway=="{route.via}"' if route.via else f"!{at}.gateway && !{at}.via"]
    conditions += [f'{at}.dev=="{checked(route.dev)}"'] if route.dev else []
    conditions += [f'!{at}.flags[?@=="dead"]'] if live else []
    return " && ".join(conditions)


def _learned_hop(hop: RoutePattern, at: str) -> str:
    return f'{at}.gateway=="{hop.via}"' if hop.via else f'{at}.dev=="{checked(hop.dev or "")}"'


def _with_next_hops_shown(route: RoutePattern, asked: Query) -> Query:
    """With nexthop_compat_mode=0, a route may give only the id of its next hops."""
    if route.blackhole:
        return asked
    hidden = "@.nhid && !@.dev && !@.nexthops && !@.nh_info.dev"
    where = RoutePattern(route.prefix, table=route.table, vrf=route.vrf, netns=route.netns)
    description = f"ip shows the next hops of {where} (sysctl net.ipv4.nexthop_compat_mode=1)"
    return replace(asked, needs=[*asked.needs, (description, none(_show(route), hidden))])


def _rule_conditions(expected: expect.Rule) -> Iterator[str]:
    """The rule has these keys and no other, since one more selector makes it another rule."""
    rule = expected.rule
    mark, _, mask = (rule.fwmark or "").partition("/")
    stated: dict[str, object] = {
        "priority": rule.priority,
        "src": "all",
        **_selector("src", rule.src),
        **_selector("dst", rule.dst),
        "fwmark": mark or None,
        "fwmask": mask if mask not in ("", _FULL_MASK) else None,
        "iif": rule.iif and checked(rule.iif),
        "oif": rule.oif and checked(rule.oif),
        "table": expected.table and str(expected.table),
        "goto": rule.goto,
        "action": _TYPE_NUMBERS.get(rule.action),
    }
    keys = [f"@.{key}=={json.dumps(value)}" for key, value in stated.items() if value is not None]
    keys += ['@["not"]==null'] if rule.invert else []
    if rule.dscp is not None:
        keys.append(f'(@.tos=="{rule.dscp << 2:#04x}" || @.dscp=="{rule.dscp}")')
    yield from keys
    if expected.present:
        yield f"(length(@)=={len(keys)} && !@.protocol || length(@)=={len(keys) + 1} && @.protocol)"
        return
    # One whose interface or target is missing has a key that says so, and is still there.
    remarks = ("protocol", "iif_detached", "oif_detached", "unresolved")
    counted = f"count(@[{','.join(map(json.dumps, remarks))}])"
    sizes = (f"length(@)=={len(keys) + n} && {counted}=={n}" for n in range(len(remarks) + 1))
    yield f"({' || '.join(sizes)})"


def _selector(key: str, prefix: Prefix | None) -> dict[str, object]:
    if not (prefix and prefix.length):
        return {}
    address = str(prefix).partition("/")[0]
    return {key: address, f"{key}len": prefix.length if prefix.host_bits else None}
