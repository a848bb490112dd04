"""Which of a change's edits a changed flow is due to."""

from collections.abc import Iterable, Iterator

from labproof_network.forwarding.dataplane import Hop
from labproof_network.forwarding.dataplane.comparison import FlowChange
from labproof_network.forwarding.dataplane.examples import Example
from labproof_network.forwarding.dataplane.rule_edits import Listed
from labproof_network.forwarding.routing import Origin
from labproof_network.inventory import Device, Element, Port

from ..change import NetworkChange
from .device_edits import of_device
from .suspects import Suspect, by_device, of_links_and_devices


class Blame:
    def __init__(self, change: NetworkChange) -> None:
        self._change = change
        self.suspects = list(of_links_and_devices(change))
        for old in sorted(change.touched, key=lambda each: each.name):
            new = change.element_after(old)
            if isinstance(old, Device) and isinstance(new, Device):
                self.suspects += of_device(change, old, new)
        self._on = by_device(self.suspects)
        self.edits_nat = any(each.topic == "nat" for each in self.suspects)

    def of_filter(self, changed: FlowChange) -> Iterator[tuple[FlowChange, list[Suspect]]]:
        """Splits flows that a filter blocks on one side among the edits of that filter.

        Those that come with no suspect meet the filter because they now go another way.
        """
        drop, space, family = changed.drop, changed.flows.space, changed.comparison.family
        is_translated_alike = drop and (drop.view.is_reply or drop.view.dst == changed.delivery)
        if not (drop and drop.reason == "filtered" and is_translated_alike):
            yield changed, []
            return
        here = [s for s in self._on[self._name(drop.instance.host)] if s.topic == "filter"]
        rest = changed
        for suspect in here:
            rules = (each for each in suspect.rules if self._could_cause(each, changed))
            matches = filter(None, (rule.match(family) for rule in rules))
            part = rest.only(space.union(drop.view.select(space, each) for each in matches))
            if part.flows:
                yield part, [suspect]
                rest = rest.without(part.flows)
        if rest.flows:
            # A renumbered flow is known by its old address, which no new rule names.
            is_renumbered = bool(changed.comparison.pairing.renumbered)
            whole = [each for each in here if not each.rules]
            yield rest, whole or (here if is_renumbered else [])

    def _could_cause(self, listed: Listed, changed: FlowChange) -> bool:
        """Flows stop by a denial that came or a permission that went, and open the other way."""
        came = self._change.head.elements.get(listed.origin.element.name) is listed.origin.element
        permits = listed.rule.action in ("accept", "permit")
        return listed.rule.action == "mark" or (came == permits) == (changed.kind == "opened")

    def of_path(self, example: Example, *, is_about_size: bool = False) -> list[Suspect]:
        """The edits nearest to the flow: what decided one of its hops, before what lies further."""
        hops = list(_hops(example))
        devices = dict.fromkeys(self._name(hop.device) for hop in hops)
        ports = {(self._name(p.owner), p.name) for hop in hops for p in _ports(hop)}
        used = {origin for hop in hops for origin in _origins(hop)}
        near = list(dict.fromkeys(each for name in devices for each in self._on[name]))
        on_path = [
            each for each in near if each.topic != "route" and ports.intersection(each.ports)
        ]
        decisive = [each for each in near if used.intersection(each.origins)]
        peers = (
            {
                address.ip
                for hop in hops
                for port in hop.device.ports.values()
                for address in port.interface.addresses
            }
            if any(each.peers for each in near)
            else set()
        )
        protocols = [
            each
            for each in near
            if each.topic == "protocol" and (not each.peers or peers.intersection(each.peers))
        ]
        sizes = [each for each in on_path if each.topic == "mtu"]
        tiers: Iterable[list[Suspect]] = (
            sizes if is_about_size else [],
            [each for each in self.suspects if each.topic == "mtu"] if is_about_size else [],
            decisive + [each for each in on_path if each.topic == "link"],
            protocols + sizes,
            [each for each in near if each.topic != "route"],
        )
        return next(filter(None, tiers), self.suspects)

    def _name(self, element: Element) -> str:
        is_old = self._change.base.elements.get(element.name) is element
        return self._change.renames.get(element.name, element.name) if is_old else element.name


def _hops(example: Example) -> Iterator[Hop]:
    for trace in filter(None, (example.before, example.after)):
        for path in (*trace.paths, *trace.replies):
            yield from path.hops


def _ports(hop: Hop) -> Iterator[Port]:
    """Those that the packet came in and left by, and those that they are stacked on."""
    ports = [port for port in (hop.ingress, hop.via and hop.via.port) if port]
    for port in ports:
        yield port
        lower = (port.owner.ports.get(name) for name in port.interface.lower)
        ports += [each for each in lower if each and each not in ports]


def _origins(hop: Hop) -> Iterator[Origin]:
    yield from (each.origin for each in hop.translations)
    if hop.lookup and hop.lookup.route:
        yield hop.lookup.route.origin
    if hop.lookup and hop.lookup.policy:
        yield hop.lookup.policy
