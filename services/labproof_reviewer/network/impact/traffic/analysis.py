"""Compares the flows of the two sides, and decides what LP001, LP002 and LP007 each report."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from labproof_network.forwarding.dataplane.comparison import FlowChange
from labproof_network.forwarding.dataplane.difference import FlowDifference
from labproof_network.forwarding.dataplane.examples import Example
from labproof_network.forwarding.dataplane.intent import Intent
from labproof_network.forwarding.dataplane.packets import SRC, PacketSpace, TooComplexError
from labproof_network.forwarding.dataplane.ranges import merged
from labproof_network.forwarding.next_hops import learns_routes
from labproof_network.inventory import Device, Element, Node

from ...findings import Problem
from ..change import NetworkChange
from .blame import Blame
from .harm import Harm, from_routers, with_routers
from .incidents import Casualty, Incident, incidents
from .problems import problem

_NARROWED = (Harm.NARROWED, Harm.NARROWED_FOR_ROUTERS)


class TrafficAnalysis:
    """`cut_off` and `lost_next_hops` are what LP001 and LP002 find by connectivity alone.

    Those rules take any device with an address for a host. Where routing is declared, flows know
    better: they tell a drained router from an outage.
    """

    def __init__(
        self, change: NetworkChange, cut_off: Iterable[Problem], lost_next_hops: Iterable[Problem]
    ) -> None:
        self._change = change
        self.cut_off, self.lost_next_hops = list(cut_off), list(lost_next_hops)
        self.stopped, self.narrowed = list[Problem](), list[Problem]()
        self.opened, self.shrunk = list[Problem](), list[Problem]()
        self.given_up: list[Problem] = []
        self.examples: list[Example] = []
        self.skips_router_flows = False
        if change.may_alter_flows:
            space = PacketSpace()
            try:
                self._analyse(space)
            except TooComplexError as error:
                self.given_up.append(self._giving_up(error))
            space.release()

    def _analyse(self, space: PacketSpace) -> None:
        change = self._change
        changes: dict[str, list[tuple[FlowChange, bool]]] = {
            "stopped": [],
            "opened": [],
            "shrunk": [],
        }
        for family in change.families:
            planes = change.before.dataplane(family), change.after.dataplane(family)
            found = FlowDifference(space, planes, change.node_after, change.touched)
            self.skips_router_flows |= found.is_partial
            proven = [each for each in map(self._proven, map(_of_interest, found)) if each.flows]
            intent = Intent(change.base, change.head, proven)
            for changed in proven:
                stated = intent.excuses(changed)
                parts = (changed.only(stated), True), (changed.without(stated), False)
                changes[changed.kind] += (part for part in parts if part[0].flows)
        spared = _spared(changes["stopped"])
        cut_off = [each for each in self.cut_off if not self._is_left_to_flows(each, spared)]
        cut_off = [each for each in cut_off if not self._is_disproved(each, changes["stopped"])]
        doubtful = [each for each in self.lost_next_hops if self._is_left_to_flows(each, spared)]
        certain = [each for each in self.lost_next_hops if each not in doubtful]
        reported = {node for each in (*cut_off, *certain) for node in each.cut_off}
        blame = Blame(change)
        stopped = incidents(_unreported(changes["stopped"], reported), blame)
        named = {element for each in cut_off for element in (each.element, *each.others)}
        stopped = [each for each in stopped if not _is_aftermath(each, reported, named)]
        for each in doubtful:
            outages = [i for i in stopped if i.harm == Harm.STOPPED and i.passes(each.cut_off)]
            stopped = [incident for incident in stopped if incident not in outages]
            certain.append(each if outages else each._replace(is_minor=True, cut_off=()))
        self.stopped = self._problems(each for each in stopped if each.harm not in _NARROWED)
        self.narrowed = self._problems(each for each in stopped if each.harm in _NARROWED)
        self.opened = self._problems(incidents(changes["opened"], blame))
        self.shrunk = self._problems(incidents(changes["shrunk"], blame))
        self.cut_off, self.lost_next_hops = cut_off, certain

    def _proven(self, changed: FlowChange) -> FlowChange:
        """Where routes are left unsaid, tables that lack them prove less than connectivity does.

        A datagram that nobody could answer got as far as it did by chance, and who hears whom on a
        link is for LP001 to judge, unless a host's own routes sent the packet to that link.
        """
        drop, comparison = changed.drop, changed.comparison
        if not (changed.kind == "stopped" and drop and self._has_unsaid_router):
            return changed
        is_unheard = drop.reason == "unanswered" and drop.instance.host not in self._routers
        if is_unheard and drop.instance.host not in self._rerouted:
            return changed.without(changed.flows)
        is_lost = drop.reason in ("no route", "strayed")
        if is_unheard or (is_lost and comparison.planes[1].is_unsaid(drop.instance)):
            nothing = changed.flows.space.nothing
            answered = comparison.before.answered.get(changed.delivery, nothing)
            return changed.only(answered).without(with_routers(changed))
        return changed

    def _problems(self, found: Iterable[Incident]) -> list[Problem]:
        gravest_first = sorted(found, key=lambda each: -each.harm)
        self.examples += (each.telling.example for each in gravest_first)
        return [problem(self._change, each) for each in gravest_first]

    def _is_left_to_flows(self, found: Problem, spared: set[Node | None]) -> bool:
        return all(each in spared or self._is_routed(each) for each in found.cut_off)

    def _is_disproved(self, found: Problem, stopped: list[tuple[FlowChange, bool]]) -> bool:
        """Whether the hosts behind a router that seems cut off keep every flow that they had.

        Routers need no shared subnet where they use link-local next hops, as OSPFv3 does.
        """
        hosts = {each for each in found.cut_off if not self._is_routed(each)}
        if len(hosts) == len(found.cut_off) or self._has_unsaid_router:
            return False
        casualties = (Casualty(changed, Harm.STOPPED) for changed, _ in stopped)
        losers = (end.node for each in casualties for end in (*each.senders, *each.receivers))
        return hosts <= self._with_routes and hosts.isdisjoint(losers)

    def _is_routed(self, device: Element) -> bool:
        """Whether it is a router, and enough is declared for flows to show what it is for."""
        if not (isinstance(device, Node) and device in self._routers):
            return False
        return learns_routes(device) or not self._has_unsaid_router

    @cached_property
    def _routers(self) -> set[Node | None]:
        planes = map(self._change.before.dataplane, self._change.families)
        old = (each for plane in planes for each in plane.endpoints.devices.values())
        return {self._change.node_after(e.node) for e in old if e.kind == "router" and e.node}

    @cached_property
    def _with_routes(self) -> set[Node | None]:
        """The head's devices whose routes the base declared, in each family that they have."""
        known: dict[bool, set[Node | None]] = {True: set(), False: set()}
        for plane in map(self._change.before.dataplane, self._change.families):
            for instance in plane.endpoints.devices:
                known[plane.is_unsaid(instance)].add(self._change.node_after(instance.host))
        return known[False] - known[True]

    @cached_property
    def _rerouted(self) -> set[Device]:
        """The head's devices with a static route or a subnet that they did not have."""
        pairs = ((old, self._change.element_after(old)) for old in self._change.touched)
        return {
            new
            for old, new in pairs
            if isinstance(old, Device) and isinstance(new, Device)
            if _own_routes(new) - _own_routes(old)
        }

    @cached_property
    def _has_unsaid_router(self) -> bool:
        planes = map(self._change.before.dataplane, self._change.families)
        return any(plane.has_unsaid_router for plane in planes)

    def _giving_up(self, error: TooComplexError) -> Problem:
        edited = sorted(
            filter(None, map(self._change.element_after, self._change.touched)), key=str
        )
        message = f"what the change does to traffic is not analysed: {error}"
        return Problem(next(iter(edited or self._change.head.devices)), ("spec",), message, "flows")


def _own_routes(device: Device) -> set[object]:
    subnets = (address.network for each in device.spec.interfaces for address in each.addresses)
    return {*subnets, *((route.prefix, route.via, route.dev) for route in device.spec.routes)}


def _of_interest(changed: FlowChange) -> FlowChange:
    """A router's own flows matter when they stop, and when a filter lets others reach it."""
    if changed.kind == "stopped":
        return changed
    return changed.without((from_routers if changed.kind == "opened" else with_routers)(changed))


def _is_aftermath(incident: Incident, reported: set[Element], named: set[Element]) -> bool:
    """Whether it follows from an outage that LP001 or LP002 reports."""
    is_same_edit = all(each.edit.element in named for each in incident.suspects)
    return incident.passes(reported) or (is_same_edit and incident.harm < Harm.NARROWED)


def _spared(stopped: list[tuple[FlowChange, bool]]) -> set[Node | None]:
    """The devices whose every loss is intended."""
    losers: dict[bool, set[Node | None]] = {True: set(), False: set()}
    for changed, is_intended in stopped if any(stated for _, stated in stopped) else ():
        casualty = Casualty(changed.without(with_routers(changed)), Harm.STOPPED)
        if casualty.changed.flows:
            losers[is_intended].update(e.node for e in (*casualty.senders, *casualty.receivers))
    return losers[True] - losers[False]


def _unreported(
    stopped: list[tuple[FlowChange, bool]], reported: set[Element]
) -> Iterator[tuple[FlowChange, bool]]:
    addresses = {
        pairing: merged(
            each
            for old, new in pairing.successors.items()
            if new.node in reported
            for each in old.addresses
        )
        for pairing in {changed.comparison.pairing for changed, _ in stopped}
    }
    for changed, is_intended in stopped:
        known = addresses[changed.comparison.pairing]
        rest = changed.without(changed.bound_for(known) | changed.flows.where(SRC, known))
        if rest.flows:
            yield rest, is_intended
