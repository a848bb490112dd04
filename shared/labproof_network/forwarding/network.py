"""An inventory as a working network: its layer 2, its tunnels, its layer 3 and its routing."""

from collections.abc import Container
from functools import cached_property

from labproof_network.inventory import Inventory, Node, Port
from labproof_network.topology import Topology
from labproof_network.topology.layer2 import Layer2

from .dataplane import DataPlane
from .dataplane.transport import FilteredTransport
from .dataplane.wires import hiding_devices
from .failures import FailureAnalysis, RoutedLinks
from .layer3 import Layer3
from .next_hops import NextHop, next_hops
from .routing import Routing
from .tunnels import TunnelEndpoint, bring_up_tunnels


class Network:
    """The model gives an inventory the benefit of the doubt where it is silent.

    A change that takes something away is not silence, so the head is told which ports left a
    bridge (`unbridged`) and which tunnel ends had a declared underlay before (`had_underlay`).
    Its routing asks the `base` which addresses, cables and routes were there before.
    """

    def __init__(
        self,
        inventory: Inventory,
        unbridged: Container[Port] = (),
        had_underlay: Container[Port] = (),
        base: "Network | None" = None,
    ) -> None:
        self.inventory = inventory
        self.base = base
        self._dataplanes: dict[int, DataPlane] = {}
        self.topology = Topology.of(inventory)
        self.layer2 = Layer2(self.topology, unbridged)
        self.layer3 = Layer3(self.layer2)
        self.tunnel_endpoints: list[TunnelEndpoint] = bring_up_tunnels(
            inventory, self.layer3, had_underlay
        )
        if self.tunnel_endpoints:
            self.layer3.converge()

    @cached_property
    def routing(self) -> Routing:
        base = self.base.routing if self.base else None
        transport = FilteredTransport(self.topology, self.layer2, self._hiding)
        return Routing(self.topology, self.layer2, self.tunnel_endpoints, transport, base)

    def dataplane(self, family: int) -> DataPlane:
        if family not in self._dataplanes:
            parts = self.topology, self.layer2, self.routing, family, self._hiding
            self._dataplanes[family] = DataPlane(*parts)
        return self._dataplanes[family]

    @cached_property
    def _hiding(self) -> set[str]:
        sides = (self, self.base) if self.base else (self,)
        return {name for side in sides for name in hiding_devices(side.topology)}

    @cached_property
    def next_hops(self) -> dict[Node, list[NextHop]]:
        return next_hops(self.layer3)

    @cached_property
    def routed_links(self) -> RoutedLinks:
        return RoutedLinks(self.layer3, lambda: self.routing, self._gateways)

    @cached_property
    def failures(self) -> FailureAnalysis:
        return FailureAnalysis(
            self.topology, self.layer3, self.tunnel_endpoints, self._gateways, self.routed_links
        )

    def refresh_failures(self) -> None:
        """Lets `failures` answer for the relays that were made after it was worked out."""
        if "failures" in vars(self) and not self.failures.is_current:
            del self.failures

    @cached_property
    def _gateways(self) -> set[Node]:
        hops = (hop for hops in self.next_hops.values() for hop in hops)
        return {h.holder.host for h in hops if h.holder and h.holder.host is not h.source.host}
