"""The second ways that the base had and the change closed: the causes of lost redundancy."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from labproof_network.inventory import Element

from .change import Change
from .chassis import Link, Relay
from .failures import Failures, Foothold, part_for
from .faults import Fault, Faults
from .fragility import Cuts
from .routing import Presence


class _Break(NamedTuple):
    a: Relay | Presence
    b: Relay
    part: Element | None
    faults: list[Fault]


class Detours:
    def __init__(self, change: Change) -> None:
        self._change = change
        self._breaks = list(_breaks(change))
        self.faults = [fault for each in self._breaks for fault in each.faults]

    def closed(self, old: Foothold, parts: Iterable[Element]) -> list[Fault]:
        """What closed the ways round `parts`: in the network, or along one of the host's links."""
        failures = self._change.before.failures
        # A link that others hang off was never a router's way round anything.
        spurs = failures.parts_that_cut if old.weight else ()
        ways = (tap for tap in old.taps if _part(tap.link) not in spurs)
        legs = (part for tap in ways for part in (_part(tap.link), *failures.cuts_at(tap.relay)))
        found = [self._on_link.get(part, []) for part in legs if part and part not in old.cut_by]
        found += [self._round.get(part, []) for part in parts]
        return [fault for faults in found for fault in faults]

    @cached_property
    def _on_link(self) -> dict[Element | None, list[Fault]]:
        faults = defaultdict(list)
        for each in self._breaks:
            faults[each.part].extend(each.faults)
        return faults

    @cached_property
    def _round(self) -> dict[Element, list[Fault]]:
        """A redundant link led round the parts that now lie between its two ends."""
        before = self._change.before.failures
        faults: defaultdict[Element, dict[Fault, None]] = defaultdict(dict)
        for a, b, link, found in self._breaks:
            if link not in _cuts(before, a) and link not in _cuts(before, b):
                for part in self._cuts_after(a).keys() ^ self._cuts_after(b).keys():
                    faults[part].update(dict.fromkeys(found))
        return {part: list(found) for part, found in faults.items()}

    def _cuts_after(self, end: Relay | Presence) -> Cuts[Element]:
        change = self._change
        if isinstance(end, Relay):
            return _cuts(change.after.failures, change.relay_after(end))
        host = change.node_after(end.host)
        siblings = change.after.routing.of_host.get(host, []) if host else []
        # A router's port may be down while the router is not.
        live = (each for each in (change.successors.get(end), *siblings) if each and each.taps)
        return _cuts(change.after.failures, next(live, None))


def _cuts(failures: Failures, end: Relay | Presence | None) -> Cuts[Element]:
    if end is None:
        return {}
    return failures.cuts_at(end) if isinstance(end, Relay) else failures.foothold_of[end].cut_by


def _part(link: Link | None) -> Element | None:
    return None if link is None else part_for(link.run) if link.run else link.tunnel


def _breaks(change: Change) -> Iterator[_Break]:
    """The base's links and addresses that the change has tampered with, but for retired hosts'."""
    faults = Faults(change)
    for a, b, link, tag in change.before.wiring.spans:
        if found := faults.of_link(link, tag):
            yield _Break(a, b, _part(link), found)
    for old in change.before.routing.presences:
        if not old.forwards and old not in change.successors and not change.node_after(old.host):
            continue
        own = faults.of_presence(old) or (faults.of_forwarding(old) if old.forwards else [])
        for tap in old.taps:
            if found := (faults.of_link(tap.link, tap.tag) if tap.link else []) or own:
                yield _Break(old, tap.relay, _part(tap.link), found)
