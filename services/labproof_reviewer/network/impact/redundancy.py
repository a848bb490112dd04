"""LP003: the parts that somebody has newly come to depend on."""

from collections import Counter, defaultdict
from collections.abc import Collection, Container, Iterable, Iterator

from ..findings import Problem
from ..inventory import Element, Node, Pdu
from .change import Change
from .chassis import Link, Relay
from .failures import Foothold, part_for
from .faults import Fault, Faults, describe
from .fragility import Cuts
from .graph import Groups
from .routing import Presence
from .wording import counted, hosts_first, listed

_PARTS_NAMED = 6


def new_single_points(change: Change, cut_off: Container[Element]) -> Iterator[Problem]:
    exposed = _Exposure(change, cut_off).newly_exposed()
    causes = _causes(change, exposed) if exposed else {}
    together: Groups[Element | Fault] = Groups()
    for part, hosts in exposed.items():
        for related in causes.get(part) or hosts:
            together.join(part, related)
    groups = defaultdict(list)
    for part in exposed:
        groups[together.find(part)].append(part)
    for parts in groups.values():
        faults = {fault: None for part in parts for fault in causes.get(part, ())}
        hosts = [host for part in parts for host in exposed[part]]
        yield _single_points(change, describe(faults), parts, hosts)
    yield from _single_feeds(change)


def part_heirs(change: Change) -> dict[Element, Element]:
    """What each part of the base has become. A new cable between the same ports is one link."""
    heirs = {
        old: new for old in change.base.elements.values() if (new := change.element_after(old))
    }
    runs = {port: run for run in change.head.runs for port in (run.a, run.b)}
    for old in change.base.runs:
        a, b = change.port_after(old.a), change.port_after(old.b)
        if a and b and a in runs and runs[a] is runs.get(b):
            heirs[part_for(old)] = part_for(runs[a])
    return heirs


def sort_of(part: Element) -> str:
    return "device" if isinstance(part, Node) else "pdu" if isinstance(part, Pdu) else "link"


def name_parts(change: Change, parts: Collection[Element]) -> list[str]:
    ordered = sorted(parts, key=lambda part: (sort_of(part), part.name))[:_PARTS_NAMED]
    return [f"{'PDU' if isinstance(p, Pdu) else p.kind} {change.name(p)}" for p in ordered]


class _Exposure:
    """A host is newly exposed when more failures can cut it off than could before.

    So moving a desk to another switch, or replacing a cable, changes nothing here.
    """

    def __init__(self, change: Change, cut_off: Container[Element]) -> None:
        before, after = change.before.failures, change.after.failures
        self._heirs = part_heirs(change)
        self._was: dict[Foothold, Foothold] = {}
        for old, new in change.successors.items():
            if old.taps and new.taps and new.host not in cut_off:
                self._was.setdefault(after.foothold_of[new], before.foothold_of[old])
        self._old_points = {self._heirs.get(part) for part in before.victims()}
        self._population = Counter(old.island for old in self._was.values())
        self._stranded: Counter[tuple[Element, int]] = Counter()
        self._relieved: set[Element] = set()

    def newly_exposed(self) -> dict[Element, list[Element]]:
        gains = {}
        for new, old in self._was.items():
            known = {self._heirs.get(part, part) for part in old.cut_by}
            self._relieved.update(known - new.cut_by.keys())
            if gained := [part for part in new.cut_by if part not in known]:
                gains[new] = gained
        if gains:
            self._stranded.update(
                (p, old.island) for new, old in self._was.items() for p in new.cut_by
            )
        exposed: defaultdict[Element, list[Element]] = defaultdict(list)
        for new, gained in gains.items():
            parts = [part for part in gained if self._parts_old_neighbours(part, new)]
            if self._is_worse(new, parts):
                for part in parts:
                    exposed[part].append(new.host)
        return dict(exposed)

    def _parts_old_neighbours(self, part: Element, foothold: Foothold) -> bool:
        """Losing the way to something new, such as a first router, takes nothing from anybody."""
        island = self._was[foothold].island
        return sort_of(part) != "pdu" and self._stranded[part, island] < self._population[island]

    def _is_worse(self, foothold: Foothold, gained: list[Element]) -> bool:
        growth = Counter(map(sort_of, foothold.cut_by))
        growth.subtract(map(sort_of, self._was[foothold].cut_by))
        if any(growth[sort_of(part)] > 0 and part not in self._old_points for part in gained):
            return True
        # Two links that now end on one device, even one that others depended on already. When
        # that device has let somebody go, the larger side of it has merely become the smaller.
        converges = growth["device"] > max(growth["link"], 0)
        return converges and any(sort_of(p) == "device" and p not in self._relieved for p in gained)


def _causes(change: Change, exposed: Collection[Element]) -> dict[Element, list[Fault]]:
    """For each part, what happened to the base's redundant links that led around it."""
    faults = Faults(change)
    never_redundant = change.before.failures.victims()
    causes = defaultdict(list)
    for a, b, link, tag in _crossings(change):
        if link.run and part_for(link.run) in never_redundant:
            continue
        between = _cuts_after(change, a).keys() ^ _cuts_after(change, b).keys()
        for part in between:
            if part in exposed:
                causes[part].extend(faults.of_link(link, tag))
    return causes


def _crossings(change: Change) -> Iterator[tuple[Relay | Presence, Relay, Link, int]]:
    yield from change.before.wiring.spans
    for presence in change.before.routing.presences:
        for relay, link, tag in presence.taps:
            if link:
                yield presence, relay, link, tag


def _cuts_after(change: Change, end: Relay | Presence) -> Cuts[Element]:
    failures = change.after.failures
    if isinstance(end, Relay):
        relay = change.relay_after(end)
        return failures.cuts_at(relay) if relay else {}
    presence = change.successors.get(end)
    siblings = change.after.routing.of_host[presence.host] if presence else []
    # A router's port may be down, while the router is not.
    live = (each for each in (presence, *siblings) if each and each.taps)
    return next((failures.foothold_of[each].cut_by for each in live), {})


def _single_feeds(change: Change) -> Iterator[Problem]:
    dependants = defaultdict(list)
    for old, pdus in change.before.failures.pdus.items():
        device = change.node_after(old)
        if device and len(pdus) > 1 and len(now := change.after.failures.pdus.get(device, ())) == 1:
            dependants[next(iter(now))].append(device)
    for pdu, devices in dependants.items():
        yield _single_points(change, "giving up a second power feed", [pdu], devices)


def _single_points(
    change: Change, cause: str, parts: list[Element], hosts: Iterable[Element]
) -> Problem:
    victims = hosts_first(hosts)
    names = listed(name_parts(change, parts), len(parts))
    what = "a single point" if len(parts) == 1 else "single points"
    message = (
        f"{cause} makes {names} {what} of failure for "
        f"{counted(len(victims), 'host')}: {change.names(victims)}"
    )
    first = min(parts, key=lambda part: (sort_of(part) != "link", part.name))
    return Problem(first, (), message, cause, (*parts, *victims))
