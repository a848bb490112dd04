"""Whether the flows that an assertion asks about pass, where the inventory says enough to tell."""

from collections.abc import Sequence
from functools import cached_property

from labproof_network.inventory.schema.suites import Assertion
from labproof_network.topology.selection import Endpoint, UnevaluableError

from .dataplane.packets import PacketSpace
from .dataplane.queries import Demand, FlowQuery
from .network import Network
from .reachability import Reachability


class FlowReachability:
    """`reachable` wants one flow that works on every path, `not-reachable` none on any."""

    def __init__(
        self,
        network: Network,
        assertion: Assertion,
        sources: Sequence[Endpoint],
        targets: Sequence[Endpoint],
    ) -> None:
        self._network, self._assertion = network, assertion
        self._forbids = assertion.assert_ == "not-reachable"
        demand: Demand = "working" if assertion.protocol else "answered"
        asked = (sources, targets), (assertion.protocol, assertion.port)
        space, families = PacketSpace(), {prefix.version for _, prefix in network.topology.subnets}
        self._queries = [
            FlowQuery(network.dataplane(n), space, *asked, "possible" if self._forbids else demand)
            for n in sorted(families)
        ]

    def passes(self, a: Endpoint, b: Endpoint, connectivity: Reachability) -> bool | None:
        """None if it is for `connectivity` to say: an end has no address, or routing is unsaid."""
        queries = [each for each in self._queries if each.applies(a, b)]
        is_switched = connectivity.exists(a, b, "l2", None)
        if not queries or a.node is b.node or (is_switched and self._assertion.layer == "l3"):
            return None
        if is_switched and not (self._assertion.protocol or _filters(a) or _filters(b)):
            return None
        # IPv4 must work if both ends have it, and no family may leak.
        if any(each.passes(a, b) for each in (queries if self._forbids else queries[:1])):
            return True
        if not queries[0].is_unsaid(a, b):
            return False
        if self._has_filters and self._assertion.protocol:
            raise UnevaluableError("its flow ends at a device whose routes are not declared")
        return False if self._forbids and self._has_filters else None

    @cached_property
    def _has_filters(self) -> bool:
        return any(_filters(Endpoint(each)) for each in self._network.inventory.devices)


def _filters(end: Endpoint) -> bool:
    return any(getattr(end.node.spec, key, None) for key in ("firewall", "access_lists"))
