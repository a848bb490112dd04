"""An incident in words: the edit, who loses or gains what, and where the packet ends."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import islice

from labproof.formats.plaintext import counted
from labproof_network.forwarding.dataplane import Drop, Endpoint, Trace
from labproof_network.forwarding.dataplane.anycast import from_drained_copies
from labproof_network.forwarding.dataplane.comparison import FlowChange
from labproof_network.forwarding.dataplane.endpoints import PRIVATE
from labproof_network.forwarding.dataplane.headers import (
    EVERY_PORT,
    PROTOCOLS,
    WITH_PORTS,
    from_clients,
    ip_of,
)
from labproof_network.forwarding.dataplane.packets import DST, DST_PORT, PROTOCOL, SRC, SRC_PORT
from labproof_network.forwarding.dataplane.ranges import (
    Ranges,
    intersect,
    meet,
    merged,
    points,
    size,
    subtract,
)
from labproof_network.inventory import Element

from ... import trace_wording
from ...findings import ExampleFlow, Problem
from ..change import NetworkChange
from ..edits import describe
from ..wording import NAMED_AT_MOST, headcount, hosts_first, listed
from .flow_paths import flow_paths
from .harm import Harm
from .incidents import Casualty, Incident
from .lapses import lapse

_SPANS_NAMED = 4
_MAX_BLOCKS = 32
_Side = dict[Endpoint, None]


def problem(change: NetworkChange, incident: Incident) -> Problem:
    edits = [suspect.edit for suspect in incident.suspects]
    senders, receivers, is_two_way = _sides(incident)
    victims = _victims(senders, receivers, is_two_way=is_two_way)
    who = _parties(change, incident, senders, receivers, is_two_way=is_two_way)
    message = f"{describe(edits)} {_effect(change, incident, who)}"
    anchor = next((edit for edit in edits if edit.element), None)
    stand_in = next(each.node for each in (*senders, *receivers) if each.node)
    element, path = (anchor.element, anchor.path) if anchor and anchor.element else (stand_in, ())
    is_outage = incident.harm == Harm.STOPPED
    example = _example(change, incident.telling, senders, receivers)
    return Problem(
        element,
        path,
        message,
        describe(edits[:1]),
        (*(edit.element for edit in edits if edit.element), *victims),
        is_minor=not is_outage,
        cut_off=victims if is_outage else (),
        example=example,
        trace=partial(flow_paths, change, example.flow, incident.telling.example),
    )


def _effect(change: NetworkChange, incident: Incident, who: str) -> str:
    changed, example = incident.telling.changed, incident.telling.example
    families = {each.changed.comparison.family for each in incident.casualties}
    who += " over IPv6" if families == {6} else ""
    if changed.mtus:
        return (
            f"shrinks the largest packet {who}, from {changed.mtus[0]} to {changed.mtus[1]} bytes"
        )
    what = _traffic(incident.casualties)
    if changed.kind == "opened":
        return f"lets through {what} {who}, which was {_blocking(change, example.before)}"
    trace = example.after
    paths = (trace.replies if trace.arrives else trace.paths) if trace else ()
    share = ", on some paths" if any(each.arrives for each in paths) and not _works(trace) else ""
    is_narrowed = incident.harm in (Harm.NARROWED, Harm.NARROWED_FOR_ROUTERS)
    fate = "; ".join(filter(None, (_fate(change, trace), lapse(change, example.before))))
    is_minor = incident.harm == Harm.STOPPED_FOR_ROUTERS
    if is_minor and any(from_drained_copies(each.changed) for each in incident.casualties):
        fate += "; another copy of the subnet takes over"
    return f"{'blocks' if is_narrowed else 'stops'} {what} {who}{share}: {fate}"


def _blocking(change: NetworkChange, trace: Trace | None) -> str:
    paths = (*trace.paths, *trace.replies) if trace else ()
    blocked = (p for p in paths if isinstance(p.end, Drop) and p.end.reason == "filtered")
    return next((trace_wording.ending(path, change.name) for path in blocked), "blocked")


def _works(trace: Trace | None) -> bool:
    return trace is not None and trace.works


def _fate(change: NetworkChange, trace: Trace | None) -> str:
    if trace is None:
        return "no route leads outside"
    ending = trace_wording.ending(trace.failure or trace.paths[0], change.name)
    if trace.failure is None:
        return f"it is {ending} instead"
    subject = "the reply" if trace.arrives else "it"
    if ending.startswith(("blocked", "discarded")):
        return f"{subject} is {ending}"
    if ending.startswith("loops"):
        return f"{subject} {ending}"
    return f"the reply is lost, as {ending}" if trace.arrives else ending


def _sides(incident: Incident) -> tuple[_Side, _Side, bool]:
    """Two sides that hold every pair, and whether flows between them changed both ways."""
    # Flows that worked on only some paths are oddities, such as a hairpin through a standby.
    sound = [each for each in incident.casualties if _was_sound(each.changed)]
    blocks = [
        Casualty(block, each.harm)
        for each in sound or incident.casualties
        for block in _few_blocks(each.changed)
    ]
    first = max(blocks, key=lambda each: len(each.senders) * len(each.receivers))
    a, b, is_two_way = dict.fromkeys(first.senders), dict.fromkeys(first.receivers), False
    for each in blocks:
        along = _shared(each.senders, a) + _shared(each.receivers, b)
        is_reversed = _shared(each.senders, b) + _shared(each.receivers, a) > along
        is_two_way |= is_reversed
        a.update(dict.fromkeys(each.receivers if is_reversed else each.senders))
        b.update(dict.fromkeys(each.senders if is_reversed else each.receivers))
    return (b, a, True) if is_two_way and _weight(b) < _weight(a) else (a, b, is_two_way)


def _was_sound(changed: FlowChange) -> bool:
    working = changed.comparison.before.working.get(changed.delivery)
    return bool(working and working & changed.flows)


def _few_blocks(changed: FlowChange) -> list[FlowChange]:
    blocks = list(islice(changed.blocks(), _MAX_BLOCKS + 1))
    return blocks if len(blocks) <= _MAX_BLOCKS else [changed]


def _shared(endpoints: Sequence[Endpoint], side: _Side) -> float:
    return sum(each in side for each in endpoints) / len(endpoints)


def _weight(side: _Side) -> tuple[bool, bool, int, int]:
    """Many subnets are greater than one, and the internet than any private network."""
    subnets = {each.holdings[0][1].network for each in side if each.holdings}
    private = PRIVATE[4] + PRIVATE[6]
    is_public = not any(e.kind != "outside" and meet(e.addresses, private) for e in side)
    return any(each.kind == "outside" for each in side), is_public, len(subnets), len(side)


def _victims(senders: _Side, receivers: _Side, *, is_two_way: bool) -> list[Element]:
    """The smaller side is cut off from the greater. One way only, those who send are."""
    sides = [
        [e.node for e in side if e.node and e.kind != "subnet"] for side in (senders, receivers)
    ]
    is_crowd = not is_two_way and len(senders) > NAMED_AT_MOST and len(receivers) < len(senders)
    return hosts_first((sides[1] if is_crowd else sides[0]) or sides[0] or sides[1])


def _parties(
    change: NetworkChange, incident: Incident, senders: _Side, receivers: _Side, *, is_two_way: bool
) -> str:
    a, b = (_party(change, side, incident) for side in (senders, receivers))
    if senders.keys() == receivers.keys():
        return f"among {a}"
    if is_two_way and senders.keys() < receivers.keys():
        rest = _party(change, {each: None for each in receivers if each not in senders}, incident)
        return (
            f"among {a}, and between them and {rest}"
            if len(senders) > 1
            else f"between {a} and {rest}"
        )
    return f"between {a} and {b}" if is_two_way else f"from {a} to {b}"


def _party(change: NetworkChange, side: _Side, incident: Incident) -> str:
    """`pc1`, `3 hosts (a, b and c)`, `the subnet 10.0.0.0/24`, `the outside`, or several."""
    devices = hosts_first(each.node for each in side if each.node and each.kind != "subnet")
    subnets = list(dict.fromkeys(str(each.prefix) for each in side if each.prefix))
    parts = []
    if devices:
        names = change.names(devices)
        count = headcount(devices).partition(" (")[0]
        parts.append(f"{count} ({names})" if devices[1:] else names)
    if subnets:
        parts.append(
            f"{counted(len(subnets), 'subnet')} ({listed(subnets)})"
            if subnets[1:]
            else f"the subnet {subnets[0]}"
        )
    if any(each.kind == "outside" for each in side):
        parts.append(_outside(incident))
    return parts[0] if len(parts) == 1 else f"{', '.join(parts[:-1])} plus {parts[-1]}"


def _outside(incident: Incident) -> str:
    comparison = incident.telling.changed.comparison
    alike = [
        e.changed.flows
        for e in incident.casualties
        if e.changed.comparison.family == comparison.family
    ]
    addresses = merged(
        each for flows in alike for field in (DST, SRC) for each in flows.values(field)
    )
    spans = intersect(addresses, comparison.planes[0].endpoints.outside.addresses)
    if incident.harm == Harm.STOPPED or not 0 < len(spans) <= _SPANS_NAMED:
        return "the outside"
    ips = ([str(ip_of(comparison.family, end)) for end in dict.fromkeys(each)] for each in spans)
    return f"{listed(['-'.join(ends) for ends in ips])} in the outside"


def _traffic(casualties: Iterable[Casualty]) -> str:
    """`all traffic`, or such as `ICMP and TCP 22 and 443`."""
    sets = [each.changed.flows.keep(PROTOCOL, DST_PORT, SRC_PORT) for each in casualties]
    flows = sets[0].space.union(sets)
    flows, is_usual = (usual, True) if (usual := from_clients(flows)) else (flows, False)
    kinds = {}
    for name, number in PROTOCOLS.items():
        if own := flows.where(PROTOCOL, points([number])):
            has_ports = meet(points([number]), WITH_PORTS)
            kinds[name] = _ports(own.values(DST_PORT)) if has_ports else ""
    if all(kinds.get(name) == "" for name in ("icmp", "tcp", "udp")):
        what = "all traffic"
    else:
        common = {name: ports for name, ports in kinds.items() if name in ("icmp", "tcp", "udp")}
        what = listed([f"{name.upper()}{ports}" for name, ports in (common or kinds).items()])
    return what if is_usual else f"{what} with the source port{_ports(flows.values(SRC_PORT))}"


def _ports(ranges: Ranges) -> str:
    others = subtract(EVERY_PORT, ranges)
    is_most = size(others) < size(ranges)
    spans = ["-".join(map(str, dict.fromkeys(each))) for each in (others if is_most else ranges)]
    words = listed(spans[:_SPANS_NAMED], len(spans)) if spans else ""
    return f" (all ports but {words})" * bool(words) if is_most else f" {words}"


def _example(
    change: NetworkChange, casualty: Casualty, senders: _Side, receivers: _Side
) -> ExampleFlow:
    example = casualty.example
    trace = example.after or example.before
    assert trace is not None
    ends = [each.name for each in (example.source, example.target)]
    return ExampleFlow(
        f"{trace_wording.flow(trace.packet)} ({ends[0]} to {ends[1]})",
        _journey(change, example.before),
        _journey(change, example.after),
        tuple(dict.fromkeys(each.name for each in senders)),
        tuple(dict.fromkeys(each.name for each in receivers)),
    )


def _journey(change: NetworkChange, trace: Trace | None) -> str:
    if trace is None:
        return _fate(change, trace)
    path = trace.paths[0] if trace.arrives else trace.failure
    assert path is not None
    legs = [" → ".join(change.name(hop.device) for hop in path.hops)]
    if trace.arrives and trace.failure and trace.failure.hops:
        legs.append(f"back {' → '.join(change.name(hop.device) for hop in trace.failure.hops)}")
    if trace.failure:
        return f"{', '.join(legs)}: {trace_wording.ending(trace.failure, change.name)}"
    limit = f", up to {trace.mtu} bytes" if trace.mtu else ""
    return f"{legs[0]}: {trace_wording.ending(path, change.name)}{limit}"
