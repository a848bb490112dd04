"""Packets, routes, rules and the end of a path, in words. `trace` and the review share them."""

from collections.abc import Callable, Iterator

from labproof_network.forwarding.dataplane import Arrival, Drop, Hop, Packet, Path
from labproof_network.forwarding.dataplane.filters import Entry
from labproof_network.forwarding.dataplane.nat import SOURCE_TYPES, Translation
from labproof_network.forwarding.dataplane.tracing import Lookup
from labproof_network.forwarding.routing import Origin
from labproof_network.inventory import Element
from labproof_network.inventory.schema.addresses import IPAddress
from labproof_network.inventory.schema.firewall import FilterRule, NatRule
from labproof_network.inventory.schema.routing import PolicyRule

Namer = Callable[[Element], str]

_PROTOCOL_NAMES = {"connected": "connected", "static": "static", "ospf": "OSPF", "bgp": "BGP"}


def qualified(element: Element) -> str:
    return element.name


def service(packet: Packet) -> str:
    """`ICMP`, or `TCP 443`."""
    return packet.protocol.upper() + (f" {packet.port}" if packet.port else "")


def flow(packet: Packet) -> str:
    return f"{service(packet)} from {packet.source} to {packet.destination}"


def rule_name(rule: FilterRule) -> str:
    return f"rule {rule.priority}" + (f" ({rule.name})" if rule.name else "")


def nat_name(rule: NatRule, index: int) -> str:
    return f"{rule.type} rule {rule.name or index + 1}"


def entry_name(entry: Entry) -> str:
    element, path = entry.origin
    if isinstance(entry.rule, FilterRule):
        return rule_name(entry.rule)
    if path[1] == "firewall":
        return str(path[-1])
    name = element.spec.access_lists[path[2]].name
    if entry.rule is None:
        return f"the implicit deny of access list {name}"
    return f"entry {entry.rule.seq or int(path[-1]) + 1} of access list {name}"


def policy_name(origin: Origin) -> str:
    rule: PolicyRule = origin.element.spec.routing_policy[origin.path[-1]]
    return f"policy rule {rule.priority}"


def route_name(lookup: Lookup) -> str:
    if lookup.route is None:
        return "no route"
    table = "" if lookup.table == "main" else f" in table {lookup.table}"
    kind = "blackhole" if not lookup.route.vias else _PROTOCOL_NAMES[lookup.route.protocol]
    return f"{kind} route {lookup.prefix}{table}"


def translation_name(translation: Translation, hop: Hop) -> str:
    sent, rule = hop.sent, translation.rule
    if rule.type in SOURCE_TYPES:
        result = f"source becomes {_socket(sent.source, rule.to_port)}"
    else:
        result = f"destination becomes {_socket(sent.destination, rule.to_port)}"
    return f"{nat_name(rule, int(translation.origin.path[-1]))}: {result}"


def decisions(hop: Hop) -> Iterator[str]:
    """What a device does with the packet, from the port that it comes in by to the one out."""
    if hop.ingress:
        yield f"in {hop.ingress.name}"
    yield from (translation_name(each, hop) for each in hop.translations)
    if hop.sent != hop.packet and not hop.translations:
        yield f"translated back to {hop.sent.source} -> {hop.sent.destination}"
    if lookup := hop.lookup:
        yield from [f"mark {lookup.mark:#x}"] if lookup.mark else ()
        yield from [policy_name(lookup.policy)] if lookup.policy else ()
        yield from [route_name(lookup)] if lookup.route or not lookup.policy else ()
    for entry in hop.rules:
        yield f"{'accepted' if entry.accepts else 'blocked'} by {entry_name(entry)}"
    if hop.via:
        yield f"out {hop.via.port.name}" + (f" to {hop.via.ip}" if hop.via.ip else "")


def ending(path: Path, name: Namer = qualified) -> str:
    """Where the packet ends, and by which route or rule."""
    end, device = path.end, name(path.end.instance.host)
    if isinstance(end, Arrival):
        if end.via is None:
            return f"delivered to {device}"
        where = "the outside" if end.at == "outside" else "the subnet"
        return f"delivered to {where} behind {device}:{end.via.port.name}"
    if end.reason == "loop":
        return _loop(path, name)
    return _dropped(end, path.hops[-1] if path.hops else None, device)


def _dropped(drop: Drop, hop: Hop | None, device: str) -> str:
    port = f"{device}:{drop.port.name}" if drop.port else device
    if hop is None:
        return f"the outside behind {port} cannot reply to a private address that no NAT hides"
    packet, lookup = hop.sent, hop.lookup
    route = route_name(lookup) if lookup else ""
    policy = policy_name(lookup.policy) if lookup and lookup.policy else ""
    table = f" in VRF {drop.instance.vrf}" if drop.instance.vrf else ""
    target = drop.next_hop or packet.destination
    if drop.reason == "filtered":
        return f"blocked on {device} by {entry_name(hop.rules[-1])}"
    if drop.reason == "unrecognised" and drop.port:
        return f"{packet.destination} is routed to another subnet, behind {port}"
    return {
        "no route": f"{device} has no route to {packet.destination}{table}",
        "blackhole": f"discarded on {device} by {route}",
        "policy": f"discarded on {device} by {policy}",
        "not forwarding": f"{device} does not forward what comes in by {port}",
        "link down": f"nothing comes in by {port}, which is down",
        "unanswered": f"nobody answers {port} for {target}, by {route}",
        "strayed": f"{device} sends {packet.destination} to the outside, by {route}",
    }.get(drop.reason, f"{device} does not expect a reply from {packet.source}")


def _loop(path: Path, name: Namer) -> str:
    last = path.hops[-1].instance
    start = next(number for number, hop in enumerate(path.hops) if hop.instance == last)
    circle = list({hop.instance: hop for hop in reversed(path.hops[start:-1])}.values())
    if not circle:
        return f"its time to live runs out on {name(last.host)}"
    legs = sorted(f"{name(h.device)} ({route_name(h.lookup)})" for h in circle if h.lookup)
    return f"loops between {', '.join(legs[:-1])}{' and ' * (len(legs) > 1)}{legs[-1]}"


def _socket(ip: IPAddress, port: int | None) -> str:
    return f"{ip} port {port}" if port else str(ip)
