"""The pairs of devices that the test suites' `reachable` and `not-reachable` speak of."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from labproof_network.forwarding.dataplane import Packet
from labproof_network.inventory import Inventory, Node, Suite
from labproof_network.inventory.schema.suites import Assertion
from labproof_network.topology.selection import Endpoint, Selection, UnevaluableError


class Claim(NamedTuple):
    assertion: Assertion
    sources: list[Endpoint]
    targets: list[Endpoint]

    @property
    def forbids(self) -> bool:
        return self.assertion.assert_ == "not-reachable"

    @property
    def title(self) -> str:
        said = self.assertion
        return said.name or f"{said.assert_} {said.from_} to {said.to}"

    def excuses(self, source: Node | None, target: Node | None, packet: Packet) -> bool:
        """Whether it states that this flow is not to work."""
        said = self.assertion
        is_meant = said.protocol in (None, packet.protocol) and said.port in (None, packet.port)
        near, far = ({end.node for end in side} for side in (self.sources, self.targets))
        return self.forbids and is_meant and source in near and target in far


def claims_of(inventory: Inventory) -> Iterator[Claim]:
    """Those about layer 2 are for the review alone, which also reports what it cannot read."""
    selection = Selection(inventory)
    for suite in (each for each in inventory.sidecars if isinstance(each, Suite)):
        for said in suite.spec.assertions:
            is_flow = said.assert_ in ("reachable", "not-reachable") and said.layer != "l2"
            if not (is_flow and said.from_ and said.to) or said.vlan:
                continue
            with suppress(UnevaluableError):
                terms = (said.from_, said.to)
                ends = [selection.matches(t, suite.namespace, as_selector=False) for t in terms]
                yield Claim(said, *ends)
