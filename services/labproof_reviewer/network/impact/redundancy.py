"""LP003: the parts that somebody has newly come to depend on."""

from collections import Counter, defaultdict
from collections.abc import Collection, Container, Hashable, Iterable, Iterator
from functools import cached_property, reduce
from operator import or_
from typing import NamedTuple

from labproof_network.forwarding.failures import PartIndex, UplinkGroup, common_cuts
from labproof_network.graphs import Components
from labproof_network.inventory import Element, Node, Pdu
from labproof_network.sources.labels import INFERRED
from labproof_network.topology import Topology
from labproof_network.topology.trunks import set_bits

from ..findings import Problem
from .backup_paths import BackupPaths
from .change import NetworkChange
from .edits import Edit, describe
from .wording import headcount, hosts_first, listed

_PARTS_NAMED = 6


class _Exposed(NamedTuple):
    """A host, the set of parts that it has come to depend on, and the edits to blame."""

    host: Element
    parts: int
    edits: list[Edit]


def new_single_points(change: NetworkChange, cut_off: Container[Element]) -> Iterator[Problem]:
    yield from _single_feeds(change)
    backup_paths = BackupPaths(change)
    # Only what is taken away can cost redundancy, so most changes need no search at all.
    if not backup_paths.edits:
        return
    exposure = _Exposure(change, backup_paths, cut_off)
    for group in _by_cause(list(exposure.newly_exposed())):
        cause = describe({edit for each in group for edit in each.edits} or backup_paths.edits)
        parts = exposure.parts.members(reduce(or_, (each.parts for each in group)))
        yield _single_points(change, cause, parts, (each.host for each in group))


def _by_cause(exposed: list[_Exposed]) -> Iterable[list[_Exposed]]:
    together: Components[Hashable] = Components()
    for parts in {each.parts for each in exposed}:
        for number in set_bits(parts):
            together.join(parts.bit_length() - 1, number)
    for _, parts, edits in exposed:
        for edit in edits:
            together.join(parts.bit_length() - 1, edit)
    groups = defaultdict(list)
    for each in exposed:
        groups[together.find(each.parts.bit_length() - 1)].append(each)
    return groups.values()


def parts_after(change: NetworkChange, parts: Iterable[Element]) -> set[Element]:
    """What parts of the base have become. A new cable between the same ports is the same link."""
    return {change.relaid.get(part) or change.element_after(part) or part for part in parts}


def sort_of(part: Element) -> str:
    return "device" if isinstance(part, Node) else "pdu" if isinstance(part, Pdu) else "link"


def name_parts(change: NetworkChange, parts: Collection[Element]) -> str:
    first = sorted(parts, key=lambda part: (sort_of(part), part.name))[:_PARTS_NAMED]
    names = [f"{'PDU' if isinstance(p, Pdu) else p.kind} {change.name(p)}" for p in first]
    return listed(names, len(parts))


class _Exposure:
    """A host is newly exposed when more failures can cut it off than could before.

    So moving a desk to another switch, or replacing a cable, changes nothing here. A part that
    others depended on already counts only if the change closed this host's way round it.
    """

    def __init__(
        self, change: NetworkChange, backup_paths: BackupPaths, cut_off: Container[Element]
    ) -> None:
        before, after = change.before.failures, change.after.failures
        self.parts = PartIndex()
        self._change = change
        self._unavoidable: dict[tuple[int, ...], int] = {}
        self._backup_paths = backup_paths
        self._was: dict[UplinkGroup, UplinkGroup] = {}
        for old, new in change.successors.items():
            if old.attachments and new.attachments and new.host not in cut_off:
                self._was.setdefault(after.uplink_group_of[new], before.uplink_group_of[old])

    def newly_exposed(self) -> Iterator[_Exposed]:
        for new, old in self._was.items():
            was, now = old.cut_by, new.cut_by
            if {part.name for part in now} == {part.name for part in was}:
                continue
            known = parts_after(self._change, was) | self._shared_by_all(old.island, new.island)
            gained = [part for part in now if part not in known and sort_of(part) != "pdu"]
            grown = Counter(map(sort_of, now)) - Counter(map(sort_of, was))
            if telling := [part for part in gained if sort_of(part) in grown]:
                edits = self._backup_paths.closed(old, gained)
                # An inferred cable turns into a switch when a third port joins its subnet.
                stated = [part for part in telling if INFERRED not in part.metadata.labels]
                if edits or not self._old_points.issuperset(stated):
                    yield _Exposed(new.host, self.parts.set_of(gained), edits)

    def _shared_by_all(self, *islands: int) -> set[Element]:
        """The parts that cut off all who were and are together, and so part none of them.

        Losing the way to something new, such as a first router, takes nothing from anybody.
        """
        if islands not in self._unavoidable:
            cuts = [each.cuts for each in self._companies[islands]]
            shared = common_cuts([each for each in cuts if each]).members() if all(cuts) else ()
            hosts = {each.host for each in self._companies[islands]}
            self._unavoidable[islands] = self.parts.set_of(p for p in shared if p not in hosts)
        return set(self.parts.members(self._unavoidable[islands]))

    @cached_property
    def _old_points(self) -> set[Element]:
        return parts_after(self._change, self._change.before.failures.parts_that_cut)

    @cached_property
    def _companies(self) -> dict[tuple[int, ...], list[UplinkGroup]]:
        companies: defaultdict[tuple[int, ...], list[UplinkGroup]] = defaultdict(list)
        for new, old in self._was.items():
            companies[old.island, new.island].append(new)
        return companies


def _single_feeds(change: NetworkChange) -> Iterator[Problem]:
    dependants = defaultdict(list)
    now = Topology.of(change.head).pdus
    for old, pdus in Topology.of(change.base).pdus.items():
        device = change.node_after(old)
        if device in now and len(pdus) > 1 and len(now[device]) == 1:
            dependants[next(iter(now[device]))].append(device)
    for pdu, devices in dependants.items():
        yield _single_points(change, "giving up a second power feed", [pdu], devices)


def _single_points(
    change: NetworkChange, cause: str, parts: Collection[Element], hosts: Iterable[Element]
) -> Problem:
    victims = hosts_first(hosts)
    what = "a single point" if len(parts) == 1 else "single points"
    message = (
        f"{cause} makes {name_parts(change, parts)} {what} of failure for "
        f"{headcount(victims)}: {change.names(victims)}"
    )
    links_first = sorted(parts, key=lambda part: (sort_of(part) != "link", part.name))
    return Problem(links_first[0], (), message, cause, (*links_first, *victims))
