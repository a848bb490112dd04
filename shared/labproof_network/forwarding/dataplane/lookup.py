"""The routing decision for a set of flows: policy rules as `ip rule` walks them, then a table."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from labproof_network.inventory import Device, Port
from labproof_network.inventory.schema.routing import PolicyRule

from ..routing import Origin, PrefixSet, Route, Routing, RoutingInstance, Table
from .filters import read_mark
from .headers import Match, View, ip_of, span
from .packets import DST, PacketSet
from .ranges import Ranges, merged

_MAIN_RULES = (
    PolicyRule(priority=32766, table="main"),
    PolicyRule(priority=32767, table="default"),
)
_VRF_RULES = (PolicyRule(priority=1000, table="main"),)


class Decision(NamedTuple):
    """`policy` is the declared rule that chose `table`, or that discarded the packet."""

    route: Route | None = None
    table: str = "main"
    policy: Origin | None = None


_NO_ROUTE = Decision()
_Rule = tuple[PolicyRule, Origin | None]


class Lookups:
    def __init__(self, routing: Routing, family: int) -> None:
        self._routing, self._family = routing, family
        self._routes: dict[Table, list[tuple[Route, PrefixSet]]] = {}
        self._atoms: dict[Ranges, PrefixSet] = {}
        self._ranges: dict[PrefixSet, Ranges] = {}

    def decide(
        self, instance: RoutingInstance, packets: PacketSet, view: View, iif: Port | None, mark: int
    ) -> Iterator[tuple[PacketSet, Decision]]:
        space, jumped = packets.space, dict[int, PacketSet]()
        for rule, origin in self._rules(instance):
            packets |= jumped.pop(rule.priority, space.nothing)
            hit = packets & _selected(rule, packets, view, iif, mark) if origin else packets
            if not hit:
                continue
            if rule.table:
                table = self._routing.table(instance, rule.table)
                routed, missed = self._look_up(table, hit, view)
                yield from ((part, Decision(route, rule.table, origin)) for part, route in routed)
                packets = (packets - hit) | missed
            elif rule.goto is None:
                yield hit, Decision(policy=origin)
                packets -= hit
            elif any(other.priority == rule.goto for other, _ in self._rules(instance)):
                jumped[rule.goto] = jumped.get(rule.goto, space.nothing) | hit
                packets -= hit
        if packets := space.union([packets, *jumped.values()]):
            yield packets, _NO_ROUTE

    def routes(self, table: Table) -> list[tuple[Route, PrefixSet]]:
        if table not in self._routes:
            self._routes[table] = table.by_destination()
        return self._routes[table]

    def ranges(self, atoms: PrefixSet) -> Ranges:
        if atoms not in self._ranges:
            found = self._routing.prefixes.ranges(atoms)
            self._ranges[atoms] = merged((a, b) for family, a, b in found if family == self._family)
        return self._ranges[atoms]

    def _rules(self, instance: RoutingInstance) -> list[_Rule]:
        host = instance.host
        if not (isinstance(host, Device) and host.spec.routing_policy) or instance.netns:
            return [(_MAIN_RULES[0], None)]
        rules: list[_Rule] = [
            (each, None) for each in (_VRF_RULES if instance.vrf else _MAIN_RULES)
        ]
        rules += [
            (rule, Origin(host, ("spec", "routing_policy", index)))
            for index, rule in enumerate(host.spec.routing_policy)
            if f"ipv{self._family}" in rule.families
            and not (instance.vrf and rule.priority >= _VRF_RULES[0].priority)
        ]
        return sorted(rules, key=lambda each: each[0].priority)

    def _look_up(
        self, table: Table, packets: PacketSet, view: View
    ) -> tuple[list[tuple[PacketSet, Route]], PacketSet]:
        """The flows of each route, and those that the table has no route for."""
        nothing, destinations = packets.space.nothing, view.values(packets, DST)
        if destinations[0][0] == destinations[-1][1]:
            match = table.lookup(ip_of(self._family, destinations[0][0]))
            return ([(packets, match[1])], nothing) if match else ([], packets)
        wanted = unrouted = self._atoms_of(destinations)
        found = []
        for route, atoms in self.routes(table):
            if (hit := atoms & wanted) == wanted:
                return [(packets, route)], nothing
            if hit:
                found.append((self._bound_for(packets, view, hit, wanted), route))
                unrouted ^= hit
        return found, self._bound_for(packets, view, unrouted, wanted)

    def _bound_for(
        self, packets: PacketSet, view: View, atoms: PrefixSet, among: PrefixSet
    ) -> PacketSet:
        """A leaf sends all but a few prefixes one way, and those few are quicker to list."""
        others = among ^ atoms
        if others.bit_count() < atoms.bit_count():
            return packets - view.bound_for(packets, self.ranges(others))
        return view.bound_for(packets, self.ranges(atoms))

    def _atoms_of(self, ranges: Ranges) -> PrefixSet:
        if ranges not in self._atoms:
            firsts, bits = self._partition
            atoms = 0
            for first, last in ranges:
                for bit in bits[bisect_right(firsts, first) - 1 : bisect_left(firsts, last + 1)]:
                    atoms |= bit
            self._atoms[ranges] = atoms
        return self._atoms[ranges]

    @cached_property
    def _partition(self) -> tuple[list[int], list[PrefixSet]]:
        """Where each stretch of the address space starts, and its atom."""
        index = self._routing.prefixes
        bits = (index.bit(prefix) for prefix in index if prefix.version == self._family)
        stretches = sorted((first, bit) for bit in bits for _, first, _ in index.ranges(bit))
        return [first for first, _ in stretches], [bit for _, bit in stretches]


def _selected(
    rule: PolicyRule, packets: PacketSet, view: View, iif: Port | None, mark: int
) -> PacketSet:
    """Flows carry DSCP 0, and come from no socket that is bound to an interface, as `oif` asks."""
    space = packets.space
    value, mask = read_mark(rule.fwmark) if rule.fwmark else (0, 0)
    fits = mark & mask == value and rule.iif in (None, iif and iif.name)
    fits = fits and not rule.oif and not rule.dscp
    selected = view.select(space, Match(span(rule.dst), span(rule.src))) if fits else space.nothing
    return space.everything - selected if rule.invert else selected
