"""LP011 for routing: tables that never settle, and BGP neighbours that nobody declares."""

from collections.abc import Iterator

from labproof_network.forwarding.next_hops import learns_routes
from labproof_network.forwarding.routing import Routing, Session
from labproof_network.inventory import Device, Element
from labproof_network.inventory.schema.route_maps import ROUTE_POLICY_KEYS

from ..findings import Problem
from .change import NetworkChange
from .triage import differs, relays_nothing
from .wording import listed

_PREFIXES_NAMED = 4


def uncertain_routing(change: NetworkChange) -> Iterator[Problem]:
    if not (change.alters_network and _has_dynamic_routing(change) and _may_reroute(change)):
        return
    if slow := change.after.routing.slow_patterns:
        devices = list(dict.fromkeys(origin.element for origin in slow))
        message = (
            f"a regular expression of {change.names(devices)} takes too long to match, so what "
            "this review says about traffic is not proven; simplify it"
        )
        yield Problem(devices[0], slow[0].path, message, "regex", devices)
    elif unsettled := change.after.routing.unsettled:
        devices = list(dict.fromkeys(origin.element for origin in unsettled))
        message = (
            f"routing does not converge: the routes of {change.names(devices)} keep changing, "
            "so what this review says about traffic is not proven"
        )
        yield Problem(devices[0], unsettled[0].path, message, "convergence", devices)
    yield from _undeclared_neighbors(change)


def _has_dynamic_routing(change: NetworkChange) -> bool:
    devices = change.head.devices
    return bool(change.head.tunnels) or any(
        learns_routes(each) or any(route.recursive for route in each.spec.routes)
        for each in devices
    )


def _may_reroute(change: NetworkChange) -> bool:
    added = (each for each in change.head.devices if each.name not in change.base.elements)
    return change.takes_away or not all(map(relays_nothing, added))


def _undeclared_neighbors(change: NetworkChange) -> Iterator[Problem]:
    """What such a neighbour announces, and does with what it is told, is unknown."""
    before, after = change.before.routing, change.after.routing
    was = {_key(change.element_after(s.device), s): s for s in _to_outside(before)}
    now = {_key(session.device, session): session for session in _to_outside(after)}
    for key, session in (was | now).items():
        device = key[0]
        if device and (edit := _edit(before, was.get(key), after, now.get(key))):
            message = (
                f"{change.name(device)} {edit} its BGP neighbour {session.neighbor}, which the "
                "inventory does not declare, so the effect beyond it is not analysed"
            )
            path = session.path if key in now else session.path[:-1]
            yield Problem(device, path, message, str(session.neighbor), is_beyond_inventory=True)


def _to_outside(routing: Routing) -> Iterator[Session]:
    return (each for each in routing.sessions if each.peer is None and each.problem is None)


def _key(device: Element | None, session: Session) -> tuple[Element | None, str | None, str]:
    return device, session.speaker.scope.vrf, str(session.neighbor)


def _edit(before: Routing, old: Session | None, after: Routing, new: Session | None) -> str | None:
    if old is None or new is None:
        return "opens a session with" if new else "loses the session with"
    was, now = before.bgp.announced(old), after.bgp.announced(new)
    for verb, prefixes in (("stops", was & ~now), ("starts", now & ~was)):
        if members := sorted(after.prefixes.members(prefixes)):
            names = listed(list(map(str, members[:_PREFIXES_NAMED])), len(members))
            return f"{verb} announcing {names} to"
    if old.asn != new.asn or differs(old.neighbor, new.neighbor) or _has_new_policy(old, new):
        return "changes its settings or policy for"
    return None


def _has_new_policy(old: Session, new: Session) -> bool:
    assert isinstance(old.device, Device) and isinstance(new.device, Device)
    is_filtered = any(
        getattr(policy, f"{kind}_{way}")
        for policy in new.families.values()
        for kind in ("route_map", "prefix_list", "as_path_list")
        for way in ("in", "out")
    )
    specs = old.device.spec, new.device.spec
    return is_filtered and any(
        differs(*(getattr(s, key) for s in specs)) for key in ROUTE_POLICY_KEYS
    )
