"""The flows that the head's assertions say are meant to stop, or to pass."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from labproof_network.inventory import Inventory
from labproof_network.inventory.schema.suites import Assertion
from labproof_network.topology.selection import Endpoint
from labproof_network.topology.statements import Statement, flow_statements

from .comparison import Comparison, FlowChange
from .headers import Match, protocol_ranges
from .packets import DST, SRC, PacketSet
from .queries import held
from .ranges import Range, Ranges, merged, points
from .steps import Drop


class Intent:
    """`changes` are all the changed flows of one address family."""

    def __init__(self, base: Inventory, head: Inventory, changes: Sequence[FlowChange]) -> None:
        self._base, self._head, self._changes = base, head, changes
        self._addresses: dict[int, tuple[Ranges, Ranges]] = {}
        self._parted: dict[int, set[tuple[Ranges, Ranges]]] = {}

    def excuses(self, changed: FlowChange) -> PacketSet:
        """Those of the flows that an assertion states."""
        wanted = {"stopped": "not-reachable", "opened": "reachable"}.get(changed.kind)
        stated = [each for each in self._statements if each.assertion.assert_ == wanted]
        parts = [self._stated(each, changed) for each in stated]
        if changed.kind == "stopped" and not self._is_blocked_anew(changed):
            whole = (each for each in stated if not each.assertion.protocol)
            parts += (flows for each in whole for flows in self._ways_back(each, changed))
        return changed.flows.space.union(parts)

    def _stated(self, statement: Statement, changed: FlowChange) -> PacketSet:
        assertion = statement.assertion
        sources, targets = self._ends(statement, changed.comparison)
        port = points([assertion.port]) if assertion.port else None
        match = Match(None, sources, protocol_ranges(assertion.protocol), port)
        flows = changed.bound_for(targets) & changed.flows.space.box(match)
        is_open_ended = changed.kind == "opened" and not assertion.protocol
        if flows and is_open_ended and assertion in self._stated_before:
            # It held with the traffic that the pair had, and does not ask for any more.
            return changed.comparison.strangers(changed.only(flows))
        return flows

    def _ways_back(self, statement: Statement, changed: FlowChange) -> Iterator[PacketSet]:
        """Who cannot be reached cannot be answered, so parting two hosts stops both ways.

        An isolation that held already, as of a LAN from the internet, says nothing of the way back.
        """
        if id(statement) not in self._parted:
            self._parted[id(statement)] = set(self._parted_by(statement))
        parted = self._parted[id(statement)]
        for sources, targets in parted:
            yield changed.bound_for(sources).where(SRC, targets)
        if parted:
            # Datagrams that could never be answered go with the rest.
            sources, targets = self._ends(statement, changed.comparison)
            nothing = changed.flows.space.nothing
            answered = changed.comparison.before.answered.get(changed.delivery, nothing)
            yield changed.bound_for(sources).where(SRC, targets) - answered

    def _parted_by(self, statement: Statement) -> Iterator[tuple[Ranges, Ranges]]:
        """The sources and targets between which this very change stops what is stated."""
        for changed in self._changes:
            if changed.kind == "stopped" and (flows := self._stated(statement, changed)):
                for block in changed.only(flows).blocks():
                    to = points([block.delivery]) if block.delivery else block.flows.values(DST)
                    yield block.flows.values(SRC), to

    def _is_blocked_anew(self, changed: FlowChange) -> bool:
        """A filter can part two hosts one way only, so an edited one must say both ways."""
        drop = changed.drop
        return bool(drop and drop.reason == "filtered" and self._is_edited(drop))

    def _is_edited(self, drop: Drop) -> bool:
        """Whether the filters of the head's device are not the base's."""
        new = drop.instance.host
        old = self._base.elements.get(new.name)
        keys = ("firewall", "zones", "access_lists")
        return not old or any(
            getattr(old.spec, key, None) != getattr(new.spec, key) for key in keys
        )

    def _ends(self, statement: Statement, comparison: Comparison) -> tuple[Ranges, Ranges]:
        key = id(statement)
        if key not in self._addresses:
            sources, targets = (
                merged(each for end in ends for each in _addresses(end, comparison))
                for ends in (statement.sources, statement.targets)
            )
            self._addresses[key] = sources, targets
        return self._addresses[key]

    @cached_property
    def _statements(self) -> list[Statement]:
        return [each for each in flow_statements(self._head) if not each.assertion.max_hops]

    @cached_property
    def _stated_before(self) -> list[Assertion]:
        return [each.assertion for each in flow_statements(self._base)]


def _addresses(end: Endpoint, comparison: Comparison) -> Iterator[Range]:
    """In the base's terms. A router stands for its subnets of unlisted machines too."""
    after, formerly = comparison.planes[1], comparison.pairing.formerly
    own = held(after, end)
    yield from points(formerly.get(address, address) for _, address in own)
    if any(device.kind == "router" for device, _ in own):
        for subnet in after.endpoints.subnets:
            if subnet.node is end.node and end.port in (None, subnet.holdings[0][0]):
                yield from subnet.addresses
