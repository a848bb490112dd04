"""What one device does with a set of flows, in the order of Linux's hooks."""

from collections.abc import Iterator
from typing import NamedTuple

from labproof_network.inventory import Device, Node, Port
from labproof_network.inventory.schema.firewall import LOCAL_ZONE

from ..routing import RoutingInstance, Via
from ..routing.undeclared import ip_config
from ..routing.walk import forwards
from .filters import Chain, Filters, Hook, Tracking
from .headers import View
from .lookup import Decision
from .nat import Connection, Translated, Translations
from .packets import PacketSet
from .ranges import Ranges
from .steps import Arrival, Drop, Event, Filtering, Reason, Routed, Step, Visit
from .wires import Wires


class Rules(NamedTuple):
    """A device's filters and translations. A network namespace has none of them."""

    filters: Filters
    translations: Translations
    has_firewall: bool


class _Passage(NamedTuple):
    """Flows on their way through one device."""

    packets: PacketSet
    view: View
    events: tuple[Event, ...] = ()

    def then(self, packets: PacketSet, event: Event, view: View | None = None) -> "_Passage":
        return _Passage(packets, view or self.view, (*self.events, event))


class Forwarder:
    """If `is_grouped`, a group deals with the flows of all its hosts at once."""

    def __init__(self, wires: Wires, family: int, *, is_grouped: bool) -> None:
        self.wires, self.family, self.is_grouped = wires, family, is_grouped
        self._rules: dict[Node, Rules] = {}

    def steps(self, visit: Visit, packets: PacketSet) -> list[Step]:
        return _Handling(self, visit).run(packets)

    def turn_back(self, arrival: Arrival, packets: PacketSet) -> list[Step]:
        """The replies to requests that have arrived."""
        at, instance, via, view, connections, mtu = arrival
        view = view.reversed
        visit = Visit(instance, via.port if via else None, via is None, view, connections, mtu)
        if not (via and at == "outside"):
            return [Step(packets, visit, ())]
        known = view.bound_for(packets, self.wires.known_outside(via))
        drop = Drop("unreturnable", instance, view, None, via.port, via.ip)
        steps = Step(known, visit, ()), Step(packets - known, drop, ())
        return [step for step in steps if step.packets]

    def rules(self, instance: RoutingInstance) -> Rules | None:
        host = instance.host
        if not isinstance(host, Device) or not (host.spec.firewall or host.spec.access_lists):
            return None
        if host not in self._rules:
            parts = Filters(host, self.family), Translations(host, self.family)
            self._rules[host] = Rules(*parts, host.spec.firewall is not None)
        rules = self._rules[host]
        return rules._replace(has_firewall=False) if instance.netns else rules

    def own(self, visit: Visit) -> Ranges:
        """What one host of a group sends to another goes out on the link."""
        group = self.wires.host_groups.of.get(visit.instance) if self.is_grouped else None
        if group and len(group.members) > 1 and visit.view.dst is None:
            return () if visit.is_own else group.addresses
        return self.wires.own(visit.instance)


class _Handling:
    """One visit: access list, destination NAT, routing, filter, source NAT, access list."""

    def __init__(self, forwarder: Forwarder, visit: Visit) -> None:
        self._forwarder, self._wires, self._visit = forwarder, forwarder.wires, visit
        self._rules = forwarder.rules(visit.instance)
        self._firewall = self._rules if self._rules and self._rules.has_firewall else None
        self._steps: list[Step] = []
        self._tracking: Tracking = "new"
        self._connection: Connection | None = None
        if visit.view.is_reply:
            key = visit.instance.host, visit.view.reversed
            known = (each for each in reversed(visit.connections) if (each.host, each.sent) == key)
            self._connection = next(known, None) if self._firewall else None
            self._tracking = "established" if self._connection or visit.is_own else "untracked"

    def run(self, packets: PacketSet) -> list[Step]:
        visit = self._visit
        own = self._forwarder.own(visit)
        entering = self._listed(_Passage(packets, visit.view), visit.ingress, "access_list_in")
        for passage in self._before_routing(entering, own) if entering.packets else ():
            local = passage.view.bound_for(passage.packets, own)
            if local:
                self._deliver(passage._replace(packets=local))
            onward = passage._replace(packets=passage.packets - local)
            if (
                onward.packets
                and visit.ingress
                and not forwards(visit.ingress, visit.instance.family)
            ):
                self._drop(onward, "not forwarding", port=visit.ingress)
            elif onward.packets:
                self._route(onward)
        return self._steps

    def _before_routing(self, passage: _Passage, own: Ranges) -> Iterator[_Passage]:
        view, ingress = passage.view, self._visit.ingress
        if connection := self._connection:
            was = connection.received
            restored = view._replace(dst=was.src, dst_port=was.src_port)
            yield passage._replace(view=restored)
        elif self._firewall and self._firewall.translations.rules and ingress and not view.is_reply:
            zone, address = (
                self._firewall.filters.zone(ingress),
                self._wires.address_of(Via(ingress)),
            )
            translations = self._firewall.translations
            found = translations.of_destination(passage.packets, view, zone, own, address)
            yield from _translated(passage, found)
        else:
            yield passage

    def _deliver(self, passage: _Passage) -> None:
        visit = self._visit
        if self._firewall and not visit.is_own:
            tracking: Tracking = "established" if visit.view.is_reply else "new"
            chain = self._firewall.filters.chain("input", visit.ingress, None, tracking)
            passage = self._filtered(passage, chain)
        if passage.packets:
            state = passage.view, self._connections(passage.view, is_transit=False), visit.mtu
            arrival = Arrival("device", visit.instance, None, *state)
            self._steps.append(Step(passage.packets, arrival, passage.events))

    def _route(self, passage: _Passage) -> None:
        for packets, decision, mark in self._decisions(passage):
            routed = passage.then(packets, Routed(decision, passage.view, mark))
            route = decision.route
            if route is None:
                self._drop(routed, "policy" if decision.policy else "no route", decision)
                continue
            if not route.vias:
                self._drop(routed, "blackhole", decision)
            for via in route.vias:
                for leaving in self._after_routing(routed, via):
                    visit = self._visit
                    connections = self._connections(leaving.view, is_transit=not visit.is_own)
                    left = visit._replace(view=leaving.view, connections=connections)
                    self._steps += self._wires.send(
                        leaving.packets,
                        left,
                        route,
                        via,
                        leaving.events,
                        is_grouped=self._forwarder.is_grouped,
                    )

    def _decisions(self, passage: _Passage) -> Iterator[tuple[PacketSet, Decision, int]]:
        """A rule that marks may name the zone that the unmarked packet would leave by."""
        instance, ingress, view = self._visit.instance, self._visit.ingress, passage.view
        decide = self._wires.lookups.decide
        for packets, decision in decide(instance, passage.packets, view, ingress, 0):
            if not (self._firewall and self._firewall.filters.sets_marks):
                yield packets, decision, 0
                continue
            vias = decision.route.vias if decision.route else ()
            chain = self._chain(self._firewall, vias[0].port if vias else None)
            for mark, marked in chain.marks(packets, view).items():
                for part, again in decide(instance, marked, view, ingress, mark):
                    yield part, again, mark

    def _after_routing(self, passage: _Passage, via: Via) -> Iterator[_Passage]:
        if self._firewall:
            passage = self._filtered(passage, self._chain(self._firewall, via.port))
        for each in self._with_source(passage, via) if passage.packets else ():
            leaving = (
                each if self._visit.is_own else self._listed(each, via.port, "access_list_out")
            )
            if leaving.packets:
                yield leaving

    def _with_source(self, passage: _Passage, via: Via) -> Iterator[_Passage]:
        visit, view = self._visit, passage.view
        if self._connection:
            yield passage._replace(view=self._connection.received.reversed)
        elif self._firewall and self._firewall.translations.rules and not view.is_reply:
            zone = self._firewall.filters.zone
            zones = LOCAL_ZONE if visit.is_own else zone(visit.ingress), zone(via.port)
            address, translations = self._wires.address_of(via), self._firewall.translations
            found = translations.of_source(passage.packets, view, zones, address)
            yield from _translated(passage, found)
        else:
            yield passage

    def _chain(self, rules: Rules, egress: Port | None) -> Chain:
        hook: Hook = "output" if self._visit.is_own else "forward"
        return rules.filters.chain(hook, self._visit.ingress, egress, self._tracking)

    def _listed(self, passage: _Passage, port: Port | None, key: str) -> _Passage:
        config = ip_config(port, self._visit.instance.family) if port and self._rules else None
        if not (self._rules and config and (name := getattr(config, key))):
            return passage
        chain = self._rules.filters.access_list(name, is_reply=passage.view.is_reply)
        return self._filtered(passage, chain)

    def _filtered(self, passage: _Passage, chain: Chain) -> _Passage:
        accepted = chain.accepted(passage.packets, passage.view)
        event = Filtering(chain, passage.view)
        if accepted is not passage.packets:
            self._drop(passage.then(passage.packets - accepted, event), "filtered")
        return passage.then(accepted, event)

    def _connections(self, sent: View, *, is_transit: bool) -> tuple[Connection, ...]:
        """Only what can matter to the reply is kept, so that more flows travel as one."""
        visit = self._visit
        if sent.is_reply or not (self._firewall or visit.standby):
            return visit.connections
        connection = Connection(visit.instance.host, visit.view, sent, visit.standby)
        # A standby that keeps state would refuse the reply, were it not known to be idle.
        pair = visit.instance, *(visit.instance._replace(host=each) for each in visit.standby)
        matters = sent != visit.view or (is_transit and any(map(self._keeps_state, pair)))
        is_new = matters and connection not in visit.connections
        return (*visit.connections, connection) if is_new else visit.connections

    def _keeps_state(self, instance: RoutingInstance) -> bool:
        rules = self._forwarder.rules(instance)
        return bool(rules and rules.has_firewall and rules.filters.reads_state)

    def _drop(
        self,
        passage: _Passage,
        reason: Reason,
        decision: Decision | None = None,
        port: Port | None = None,
    ) -> None:
        origin = decision and (decision.route.origin if decision.route else decision.policy)
        drop = Drop(reason, self._visit.instance, passage.view, origin or None, port)
        self._steps.append(Step(passage.packets, drop, passage.events))


def _translated(passage: _Passage, found: Translated) -> Iterator[_Passage]:
    for packets, translation in found:
        if translation:
            yield passage.then(packets, translation, translation.view)
        else:
            yield passage._replace(packets=packets)
