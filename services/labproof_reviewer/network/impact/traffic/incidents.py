"""Changed flows, gathered by the edits that they are due to."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from labproof_network.forwarding.dataplane import Endpoint
from labproof_network.forwarding.dataplane.comparison import FlowChange
from labproof_network.forwarding.dataplane.examples import Example, example_of
from labproof_network.forwarding.dataplane.headers import from_clients
from labproof_network.forwarding.dataplane.packets import DST
from labproof_network.graphs import Components
from labproof_network.inventory import Element

from .blame import Blame
from .harm import Harm, harms, with_routers
from .suspects import Suspect

_LIKE_EDITS_KEPT_APART = 3
_MAX_TRACED = 200
"""Flows that end in more ways than these are put down to all edits together."""


@dataclass(eq=False)
class Casualty:
    """Flows that changed in one way. Endpoints are the head's."""

    changed: FlowChange
    harm: Harm

    @cached_property
    def example(self) -> Example:
        return example_of(self.changed)

    @cached_property
    def senders(self) -> list[Endpoint]:
        comparison = self.changed.comparison
        return [comparison.pairing.successors[each] for each in comparison.senders(self.changed)]

    @cached_property
    def receivers(self) -> list[Endpoint]:
        comparison = self.changed.comparison
        return [comparison.pairing.successors[each] for each in comparison.receivers(self.changed)]


@dataclass(eq=False)
class Incident:
    """`casualties` are those of the cause's greatest harm."""

    suspects: list[Suspect]
    casualties: list[Casualty]

    @property
    def harm(self) -> Harm:
        return self.casualties[0].harm

    @cached_property
    def telling(self) -> Casualty:
        """The casualty to take the example from: a request between hosts, if there is one."""

        def rank(casualty: Casualty) -> tuple[bool, ...]:
            changed = casualty.changed
            is_reply = bool(changed.drop and changed.drop.view.is_reply)
            is_astray = bool(changed.drop and changed.drop.reason in ("loop", "strayed"))
            is_outside = changed.comparison.is_from_outside
            return is_outside, changed.comparison.family == 6, is_reply, is_astray

        return min(self.casualties, key=rank)

    def passes(self, nodes: Iterable[Element]) -> bool:
        """Whether the example used to pass one of the head's devices, by name."""
        names = {node.name for node in nodes}
        trace = self.telling.example.before if names else None
        paths = (*trace.paths, *trace.replies) if trace else ()
        return any(hop.device.name in names for path in paths for hop in path.hops)


def incidents(changes: Iterable[tuple[FlowChange, bool]], blame: Blame) -> list[Incident]:
    """Each change comes with whether it is intended. All are of one kind."""
    blamed = list(_blamed(changes, blame))
    causes = Components((suspects[0], other) for suspects, _, _ in blamed for other in suspects[1:])
    found: dict[Hashable, Incident] = {}
    intended = set()
    for suspects, casualties, is_intended in blamed:
        cause = causes.find(suspects[0]) if suspects else None
        if is_intended:
            intended.add(cause)
        elif casualties:
            incident = found.setdefault(cause, Incident([], []))
            incident.suspects += suspects
            incident.casualties += casualties
    # What routers lose beside an intended loss is a part of it.
    kept = [
        each
        for cause, each in found.items()
        if cause not in intended or max(c.harm for c in each.casualties) > Harm.STOPPED_FOR_ROUTERS
    ]
    return _alike_together([_gravest(each) for each in kept])


def _blamed(
    changes: Iterable[tuple[FlowChange, bool]], blame: Blame
) -> Iterator[tuple[list[Suspect], list[Casualty], bool]]:
    routed: defaultdict[tuple[Any, ...], list[FlowChange]] = defaultdict(list)
    for changed, is_intended in changes:
        for part, suspects in blame.of_filter(changed):
            if suspects:
                yield suspects, _casualties(part, blame, by_filter=True), is_intended
                continue
            # A new way to a router's own address is no news, unless a filter was edited for it.
            rest = part.without(with_routers(part)) if part.kind == "opened" else part
            # Flows for the same addresses that end for the same reason have one cause.
            drop = rest.drop
            ending = drop and (drop.reason, drop.view, drop.view.values(rest.flows, DST))
            if rest.flows:
                routed[is_intended, rest.comparison, rest.delivery, rest.mtus, ending].append(rest)
    for number, (key, parts) in enumerate(routed.items()):
        whole = parts[0]._replace(flows=parts[0].flows.space.union(each.flows for each in parts))
        casualties = _casualties(whole, blame, by_filter=False)
        suspects = blame.suspects
        if casualties and number < _MAX_TRACED:
            suspects = blame.of_path(casualties[0].example, is_about_size=whole.kind == "shrunk")
        if casualties:
            yield suspects, casualties, key[0]


def _casualties(changed: FlowChange, blame: Blame, *, by_filter: bool) -> list[Casualty]:
    if changed.kind == "stopped":
        found = harms(changed, by_filter=by_filter, by_nat=blame.edits_nat)
        return [Casualty(part, harm) for harm, part in found]
    routers = with_routers(changed)
    parts = (
        (changed.without(routers), Harm.NARROWED),
        (changed.only(routers), Harm.NARROWED_FOR_ROUTERS),
    )
    return [Casualty(part, harm) for part, harm in parts if part.flows]


def _gravest(incident: Incident) -> Incident:
    harm = max(each.harm for each in incident.casualties)
    casualties = [each for each in incident.casualties if each.harm == harm]
    # A rule about a port also meets the replies to a client that happens to send from that port.
    usual = [each for each in casualties if from_clients(each.changed.flows)]
    return Incident(list(dict.fromkeys(incident.suspects)), usual or casualties)


def _alike_together(found: list[Incident]) -> list[Incident]:
    """The same edit in many places, as through a template, is one cause."""

    def likeness(incident: Incident) -> Hashable:
        return incident.harm, frozenset(each.edit.wording for each in incident.suspects)

    repeats, merged = Counter(map(likeness, found)), dict[Hashable, Incident]()
    for incident in found:
        key = likeness(incident)
        whole = merged.setdefault(
            key if repeats[key] > _LIKE_EDITS_KEPT_APART else incident, Incident([], [])
        )
        whole.suspects += incident.suspects
        whole.casualties += incident.casualties
    return list(merged.values())
