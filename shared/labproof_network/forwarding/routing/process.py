"""The one interface of a routing protocol, and what a protocol may ask while routing converges."""

from collections.abc import Collection, Iterable
from typing import NamedTuple, Protocol

from labproof_network.inventory import Port
from labproof_network.inventory.schema.addresses import IPAddress

from ..layer3 import RoutingInstance
from .links import LinkState
from .prefixes import PrefixIndex
from .tables import Group, Table


class Probe(NamedTuple):
    """A connection that routing itself needs: a BGP session, or a tunnel's outer traffic.

    With an `ingress`, it is opened by an undeclared sender behind that port.
    """

    instance: RoutingInstance
    source: IPAddress
    destination: IPAddress
    protocol: str
    port: int | None = None
    ingress: Port | None = None


class RoutingState(Protocol):
    """The tables as they stand in the present round."""

    prefixes: PrefixIndex
    links: LinkState

    def table(self, instance: RoutingInstance, name: str = "main") -> Table: ...
    def works(self, probe: Probe) -> bool: ...
    def passes_ospf(self, port: Port, family: int) -> bool: ...
    def is_silent(self, instance: RoutingInstance) -> bool: ...


class RoutingProcess(Protocol):
    """One protocol, on all the devices that run it."""

    def update(self, state: RoutingState) -> Collection[RoutingInstance]:
        """Catches up with the tables, and returns the instances whose routes that changed."""

    def routes(self, instance: RoutingInstance) -> Iterable[Group]:
        """What the protocol offers to an instance's main table."""
