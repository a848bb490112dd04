"""The devices that the test suites' `reachable` and `not-reachable` speak of."""

from collections.abc import Iterator
from typing import NamedTuple

from labproof_network.inventory import Inventory, Suite
from labproof_network.inventory.schema.suites import Assertion

from .selection import Endpoint, Selection, UnevaluableError


class Statement(NamedTuple):
    """One that cannot be read has a `problem`, and no ends."""

    assertion: Assertion
    sources: list[Endpoint]
    targets: list[Endpoint]
    problem: str | None = None

    @property
    def forbids(self) -> bool:
        return self.assertion.assert_ == "not-reachable"

    @property
    def title(self) -> str:
        said = self.assertion
        return said.name or f"{said.assert_} {said.from_} to {said.to}"


def flow_statements(inventory: Inventory) -> Iterator[Statement]:
    """Those about layer 2 or a VLAN are about no flow."""
    selection = Selection(inventory)
    for suite in (each for each in inventory.sidecars if isinstance(each, Suite)):
        for said in suite.spec.assertions:
            is_flow = said.assert_ in ("reachable", "not-reachable") and said.layer != "l2"
            if not (is_flow and said.from_ and said.to) or said.vlan:
                continue
            try:
                sources, targets = (
                    selection.matches(term, suite.namespace, as_selector=False)
                    for term in (said.from_, said.to)
                )
            except UnevaluableError as error:
                yield Statement(said, [], [], str(error))
            else:
                yield Statement(said, sources, targets)
