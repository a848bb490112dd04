"""Traces each loss to the faults that lie between the host and what it lost."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from labproof_network.inventory import Tunnel

from .change import Change
from .chassis import Link, Relay
from .faults import Fault, Faults
from .graph import Groups, distances
from .losses import Loss
from .routing import Presence, Stack

Vertex = Relay | Presence | Stack


class _Step(NamedTuple):
    a: Vertex
    b: Vertex
    faults: list[Fault]


class Causes:
    """Takes the base's graph of one family apart at every step that the change has broken.

    The faults to blame are on the border of a host's fragment and lead towards the fragment that
    is still the network. So a host retired in the same change, a dead end, is never blamed.
    """

    def __init__(self, change: Change, faults: Faults, family: int, losses: list[Loss]) -> None:
        self._change = change
        self._faults = faults
        self._presences = [p for p in change.before.routing.presences if p.family == family]
        self._fragments: Groups[Vertex] = Groups()
        broken = []
        for step in self._steps():
            if step.faults:
                broken.append(step)
            else:
                self._fragments.join(step.a, step.b)
        self._everywhere = [fault for step in broken for fault in step.faults]
        self._in_domain = self._by_domain(broken)
        roots = self._unharmed_fragments(losses)
        direct = self._by_fragment([step for step in broken if not step.faults[0].tunnel], roots)
        self._towards_network = {
            fragment: direct.get(fragment) or self._below_tunnels(faults, direct)
            for fragment, faults in (self._by_fragment(broken, roots) | direct).items()
        }

    def of(self, loss: Loss) -> list[Fault]:
        was = loss.was
        border = self._towards_network.get(self._fragments.find(was))
        own = self._faults.of_gateway(was) if loss.target == "gateway" else []
        nearby = (self._in_domain[domain] for domain in self._change.before.routing.domains(was))
        return border or own or next(filter(None, nearby), self._everywhere)

    def _steps(self) -> Iterator[_Step]:
        for a, b, link, tag in self._change.before.wiring.spans:
            domain = self._domain_now(a)
            is_whole = domain is not None and domain is self._domain_now(b)
            yield _Step(a, b, [] if is_whole else self._faults.of_link(link, tag))
        for old in self._presences:
            own = self._faults.of_presence(old)
            for tap in old.taps:
                yield _Step(old, tap.relay, own + self._tap_faults(old, *tap))
            if old.forwards:
                yield _Step(old, old.stack, self._faults.of_forwarding(old))

    def _tap_faults(self, old: Presence, relay: Relay, link: Link | None, tag: int) -> list[Fault]:
        new = self._change.successors.get(old)
        faults = self._faults.of_link(link, tag) if link and new else []
        if faults and new and self._domain_now(relay) in self._change.after.routing.domains(new):
            return []
        return faults

    def _domain_now(self, relay: Relay) -> Relay | None:
        heir = self._change.relay_after(relay)
        return self._change.after.wiring.domains.find(heir) if heir else None

    def _by_domain(self, broken: list[_Step]) -> defaultdict[Relay, list[Fault]]:
        before = self._change.before
        faults = defaultdict(list)
        for step in broken:
            if isinstance(step.b, Relay):
                faults[before.wiring.domains.find(step.b)].extend(step.faults)
            elif isinstance(step.a, Presence):
                for domain in before.routing.domains(step.a):
                    faults[domain].extend(step.faults)
        return faults

    def _by_fragment(self, broken: list[_Step], roots: list[Vertex]) -> dict[Vertex, list[Fault]]:
        find = self._fragments.find
        borders = [(find(step.a), find(step.b)) for step in broken]
        distance = distances(borders, roots)
        faults = defaultdict(list)
        for step, (a, b) in zip(broken, borders, strict=True):
            if distance.get(a, 0) != distance.get(b, 0):
                faults[max(a, b, key=distance.__getitem__)].extend(step.faults)
        return faults

    def _below_tunnels(self, faults: list[Fault], direct: dict[Vertex, list[Fault]]) -> list[Fault]:
        """Blames what broke a tunnel's underlay in place of the tunnel, where that is known."""
        found = []
        for fault in faults:
            underlay = self._underlays.get(fault.tunnel, ())
            below = [each for p in underlay for each in direct.get(self._fragments.find(p), ())]
            found.extend(below or [fault])
        return found

    @cached_property
    def _underlays(self) -> dict[Tunnel | None, list[Presence]]:
        underlays: defaultdict[Tunnel | None, list[Presence]] = defaultdict(list)
        for leg in self._change.before.legs:
            outermost = leg
            while outermost.outer:
                outermost = outermost.outer
            underlays[leg.tunnel].extend(outermost.underlay)
        return underlays

    def _unharmed_fragments(self, losses: list[Loss]) -> list[Vertex]:
        """Those with a router first, then the most populous."""
        harmed = {loss.was for loss in losses}
        population: Counter[Vertex] = Counter()
        routed = set()
        for old in self._presences:
            if old in self._change.successors and old not in harmed:
                fragment = self._fragments.find(old)
                population[fragment] += 1
                if old.is_router and fragment == self._fragments.find(old.stack):
                    routed.add(fragment)
        return sorted(population, key=lambda each: (each not in routed, -population[each]))
