"""The flows that the head's assertions say are meant to stop, or to pass."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from labproof_network.forwarding.dataplane import Drop
from labproof_network.forwarding.dataplane.comparison import Comparison, FlowChange
from labproof_network.forwarding.dataplane.headers import Match, protocol_ranges
from labproof_network.forwarding.dataplane.packets import PacketSet, Range, Ranges, merged, points
from labproof_network.forwarding.dataplane.queries import held
from labproof_network.inventory.schema.suites import Assertion
from labproof_network.topology.selection import Endpoint, Selection, UnevaluableError

from ..assertions import assertions_of
from ..change import NetworkChange


class _Statement(NamedTuple):
    assertion: Assertion
    sources: list[Endpoint]
    targets: list[Endpoint]


class Intent:
    def __init__(self, change: NetworkChange) -> None:
        self._change = change
        self._addresses: dict[tuple[int, int], tuple[Ranges, Ranges]] = {}

    def excuses(self, changed: FlowChange) -> PacketSet:
        """Those of the flows that an assertion states."""
        wanted = {"stopped": "not-reachable", "opened": "reachable"}.get(changed.kind)
        stated = (each for each in self._statements if each.assertion.assert_ == wanted)
        return changed.flows.space.union(f for each in stated for f in self._stated(each, changed))

    def _stated(self, statement: _Statement, changed: FlowChange) -> Iterator[PacketSet]:
        assertion, space, drop = statement.assertion, changed.flows.space, changed.drop
        sources, targets = self._ends(statement, changed.comparison)
        port = points([assertion.port]) if assertion.port else None
        match = Match(None, sources, protocol_ranges(assertion.protocol), port)
        flows = changed.bound_for(targets) & space.box(match)
        if changed.kind == "stopped":
            yield flows
            # Who cannot be reached cannot be answered, so parting two hosts stops both ways.
            is_blocked = drop and drop.reason == "filtered" and not drop.view.is_reply
            if not (assertion.protocol or (drop and is_blocked and self._is_edited(drop))):
                yield changed.bound_for(sources) & space.box(Match(src=targets))
        elif flows and not assertion.protocol and assertion in self._stated_before:
            # It held with the traffic that the pair had, and does not ask for any more.
            yield changed.comparison.strangers(changed.only(flows))
        else:
            yield flows

    def _is_edited(self, drop: Drop) -> bool:
        """Whether the filters of the head's device are not the base's."""
        new = drop.instance.host
        old = self._change.base.elements.get(new.name)
        keys = ("firewall", "zones", "access_lists")
        return not old or any(
            getattr(old.spec, key, None) != getattr(new.spec, key) for key in keys
        )

    def _ends(self, statement: _Statement, comparison: Comparison) -> tuple[Ranges, Ranges]:
        key = id(statement), comparison.family
        if key not in self._addresses:
            sources, targets = (
                merged(each for end in ends for each in _addresses(end, comparison))
                for ends in (statement.sources, statement.targets)
            )
            self._addresses[key] = sources, targets
        return self._addresses[key]

    @cached_property
    def _statements(self) -> list[_Statement]:
        found, selection = [], Selection(self._change.head)
        for suite, _, assertion in assertions_of(self._change.head):
            is_about_flows = assertion.layer != "l2" and not (assertion.vlan or assertion.max_hops)
            if assertion.from_ and assertion.to and is_about_flows:
                with suppress(UnevaluableError):
                    sources, targets = (
                        selection.matches(term, suite.namespace, as_selector=False)
                        for term in (assertion.from_, assertion.to)
                    )
                    found.append(_Statement(assertion, sources, targets))
        return found

    @cached_property
    def _stated_before(self) -> list[Assertion]:
        return [assertion for _, _, assertion in assertions_of(self._change.base)]


def _addresses(end: Endpoint, comparison: Comparison) -> Iterator[Range]:
    """In the base's terms. A router stands for its subnets of unlisted machines too."""
    after, formerly = comparison.planes[1], comparison.pairing.formerly
    own = held(after, end)
    yield from points(formerly.get(address, address) for _, address in own)
    if any(device.kind == "router" for device, _ in own):
        for subnet in after.endpoints.subnets:
            if subnet.node is end.node and end.port in (None, subnet.holdings[0][0]):
                yield from subnet.addresses
