"""LP003: the parts that somebody has newly come to depend on."""

from collections import Counter, defaultdict
from collections.abc import Collection, Container, Hashable, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from labproof_network.findings import Problem
from labproof_network.inventory import Element, Node, Pdu

from .change import Change
from .detours import Detours
from .failures import Foothold, pdus_of
from .faults import Fault, describe
from .graph import Groups
from .wording import headcount, hosts_first, listed

_PARTS_NAMED = 6


class _Exposed(NamedTuple):
    """A host, the parts that it has come to depend on, and the faults to blame."""

    host: Element
    parts: list[Element]
    faults: list[Fault]


def new_single_points(change: Change, cut_off: Container[Element]) -> Iterator[Problem]:
    yield from _single_feeds(change)
    detours = Detours(change)
    # Only what is taken away can cost redundancy, so most changes need no search at all.
    if not detours.faults:
        return
    for group in _by_cause(list(_Exposure(change, detours, cut_off).newly_exposed())):
        cause = describe({fault for each in group for fault in each.faults} or detours.faults)
        parts = {part for each in group for part in each.parts}
        yield _single_points(change, cause, parts, (each.host for each in group))


def _by_cause(exposed: list[_Exposed]) -> Iterable[list[_Exposed]]:
    together: Groups[Hashable] = Groups()
    for _, parts, faults in exposed:
        for related in (*parts, *faults):
            together.join(parts[0], related)
    groups = defaultdict(list)
    for each in exposed:
        groups[together.find(each.parts[0])].append(each)
    return groups.values()


def parts_after(change: Change, parts: Iterable[Element]) -> set[Element]:
    """What parts of the base have become. A new cable between the same ports is the same link."""
    return {change.relaid.get(part) or change.element_after(part) or part for part in parts}


def sort_of(part: Element) -> str:
    return "device" if isinstance(part, Node) else "pdu" if isinstance(part, Pdu) else "link"


def name_parts(change: Change, parts: Collection[Element]) -> str:
    first = sorted(parts, key=lambda part: (sort_of(part), part.name))[:_PARTS_NAMED]
    names = [f"{'PDU' if isinstance(p, Pdu) else p.kind} {change.name(p)}" for p in first]
    return listed(names, len(parts))


class _Exposure:
    """A host is newly exposed when more failures can cut it off than could before.

    So moving a desk to another switch, or replacing a cable, changes nothing here. A part that
    others depended on already counts only if the change closed this host's way round it.
    """

    def __init__(self, change: Change, detours: Detours, cut_off: Container[Element]) -> None:
        before, after = change.before.failures, change.after.failures
        self._change = change
        self._detours = detours
        self._was: dict[Foothold, Foothold] = {}
        for old, new in change.successors.items():
            if old.taps and new.taps and new.host not in cut_off:
                self._was.setdefault(after.foothold_of[new], before.foothold_of[old])

    def newly_exposed(self) -> Iterator[_Exposed]:
        for new, old in self._was.items():
            if [part.name for part in new.cut_by] == [part.name for part in old.cut_by]:
                continue
            known = parts_after(self._change, old.cut_by)
            gained = [p for p in new.cut_by if p not in known and self._parts_neighbours(p, new)]
            grown = Counter(map(sort_of, new.cut_by)) - Counter(map(sort_of, old.cut_by))
            if telling := [part for part in gained if sort_of(part) in grown]:
                faults = self._detours.closed(old, gained)
                if faults or not self._old_points.issuperset(telling):
                    yield _Exposed(new.host, gained, faults)

    def _parts_neighbours(self, part: Element, foothold: Foothold) -> bool:
        """Losing the way to something new, such as a first router, takes nothing from anybody."""
        company = self._was[foothold].island, foothold.island
        return sort_of(part) != "pdu" and self._stranded[part, company] < self._population[company]

    @cached_property
    def _old_points(self) -> set[Element]:
        return parts_after(self._change, self._change.before.failures.parts_that_cut)

    @cached_property
    def _population(self) -> Counter[tuple[int, int]]:
        return Counter((old.island, new.island) for new, old in self._was.items())

    @cached_property
    def _stranded(self) -> Counter[tuple[Element, tuple[int, int]]]:
        pairs = self._was.items()
        return Counter((p, (old.island, new.island)) for new, old in pairs for p in new.cut_by)


def _single_feeds(change: Change) -> Iterator[Problem]:
    dependants = defaultdict(list)
    now = pdus_of(change.head)
    for old, pdus in pdus_of(change.base).items():
        device = change.node_after(old)
        if device in now and len(pdus) > 1 and len(now[device]) == 1:
            dependants[next(iter(now[device]))].append(device)
    for pdu, devices in dependants.items():
        yield _single_points(change, "giving up a second power feed", [pdu], devices)


def _single_points(
    change: Change, cause: str, parts: Collection[Element], hosts: Iterable[Element]
) -> Problem:
    victims = hosts_first(hosts)
    what = "a single point" if len(parts) == 1 else "single points"
    message = (
        f"{cause} makes {name_parts(change, parts)} {what} of failure for "
        f"{headcount(victims)}: {change.names(victims)}"
    )
    links_first = sorted(parts, key=lambda part: (sort_of(part) != "link", part.name))
    return Problem(links_first[0], (), message, cause, (*links_first, *victims))
