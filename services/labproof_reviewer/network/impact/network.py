"""One side of a change as a network: its wiring, tunnels and routing."""

from collections.abc import Container
from functools import cached_property

from labproof_network.inventory import Inventory, Node, Port

from .failures import Failures
from .next_hops import NextHop, next_hops
from .routing import Routing
from .tunnels import Leg, raise_tunnels
from .wiring import Wiring


class Network:
    """The model gives an inventory the benefit of the doubt where it is silent.

    A change that takes something away is not silence, so the head is told which ports left a
    bridge (`unbridged`) and which tunnel ends had a declared underlay before (`grounded`).
    """

    def __init__(
        self, inventory: Inventory, unbridged: Container[Port] = (), grounded: Container[Port] = ()
    ) -> None:
        self.inventory = inventory
        self.wiring = Wiring(inventory, unbridged)
        self.routing = Routing(self.wiring)
        self.legs: list[Leg] = raise_tunnels(inventory, self.routing, grounded)
        if self.legs:
            self.routing.converge()

    @cached_property
    def next_hops(self) -> dict[Node, list[NextHop]]:
        return next_hops(self.routing)

    @cached_property
    def failures(self) -> Failures:
        hops = (hop for hops in self.next_hops.values() for hop in hops)
        gateways = {h.holder.host for h in hops if h.holder and h.holder.host is not h.source.host}
        return Failures(self.inventory, self.routing, self.legs, gateways)
