"""What a device must show, on any platform. `str()` of each is the description of its step."""

from dataclasses import dataclass, field
from typing import Literal

from labproof_network.inventory import Address, Interface, Prefix
from labproof_network.inventory.schema.addresses import IPAddress
from labproof_network.inventory.schema.interfaces import VlanConfig
from labproof_network.inventory.schema.protocols import Neighbor
from labproof_network.inventory.schema.routing import PolicyRule

MAIN_TABLE = 254


@dataclass(frozen=True)
class Expectation:
    fields: tuple[str, ...] = field(kw_only=True)
    """Those that it speaks for. A field is covered if all who speak for it are asserted."""
    always: bool = field(default=True, kw_only=True)
    """If not, it is asserted only when one of its fields has changed."""


@dataclass(frozen=True)
class Unobservable(Expectation):
    """No platform can show these fields, as with a route on an interface that is down."""


@dataclass(frozen=True)
class InterfaceExpectation(Expectation):
    interface: Interface


@dataclass(frozen=True)
class LinkState(InterfaceExpectation):
    """It exists, and is administratively up or down."""

    def __str__(self) -> str:
        state = "up" if self.interface.enabled else "down"
        return f"{self.interface.name} link state should be {state}"


@dataclass(frozen=True)
class InterfaceType(InterfaceExpectation):
    def __str__(self) -> str:
        return f"{self.interface.name} should be of type {self.interface.type}"


@dataclass(frozen=True)
class Mtu(InterfaceExpectation):
    mtu: int

    def __str__(self) -> str:
        return f"{self.interface.name} mtu should be {self.mtu}"


@dataclass(frozen=True)
class Mac(InterfaceExpectation):
    mac: str

    def __str__(self) -> str:
        return f"{self.interface.name} mac should be {self.mac}"


@dataclass(frozen=True)
class Subinterface(InterfaceExpectation):
    parent: str
    tag: int

    def __str__(self) -> str:
        return f"{self.interface.name} should be vlan {self.tag} on {self.parent}"


@dataclass(frozen=True)
class Membership(InterfaceExpectation):
    """In a bridge, a LAG or a VRF."""

    master: str
    present: bool = True

    def __str__(self) -> str:
        relation = "a member of" if self.present else "out of"
        return f"{self.interface.name} should be {relation} {self.master}"


@dataclass(frozen=True)
class Carrier(InterfaceExpectation):
    present: bool

    def __str__(self) -> str:
        state = "have a carrier" if self.present else "be unplugged"
        return f"{self.interface.name} should {state}"


@dataclass(frozen=True)
class Forwarding(InterfaceExpectation):
    version: int
    on: bool

    def __str__(self) -> str:
        state = "on" if self.on else "off"
        return f"{self.interface.name} IPv{self.version} forwarding should be {state}"


@dataclass(frozen=True)
class HasAddress(InterfaceExpectation):
    """And can use it, which it cannot if another device has it too."""

    address: Address

    def __str__(self) -> str:
        return f"{self.interface.name} should have the address {self.address}"


@dataclass(frozen=True)
class AddressGone(InterfaceExpectation):
    address: Address
    anywhere: bool
    """If not, the device keeps the address, on another interface or with another length."""

    def __str__(self) -> str:
        if self.anywhere:
            return f"the address {self.address.ip} should be gone"
        return f"the address {self.address} should be gone from {self.interface.name}"


@dataclass(frozen=True)
class InterfaceGone(InterfaceExpectation):
    def __str__(self) -> str:
        return f"{self.interface.name} ({self.interface.type}) should be gone"


@dataclass(frozen=True)
class PortUnused(InterfaceExpectation):
    """A physical port cannot be removed. It is down, or has no address and belongs to nothing."""

    def __str__(self) -> str:
        return f"{self.interface.name} should be out of use"


@dataclass(frozen=True)
class GatewayAnswers(InterfaceExpectation):
    gateway: IPAddress

    def __str__(self) -> str:
        return f"the gateway {self.gateway} should answer ping"


@dataclass(frozen=True)
class RoutePattern:
    """One next hop to a prefix. A `via`, `dev` or `metric` of None matches any."""

    prefix: Prefix
    via: IPAddress | None = None
    dev: str | None = None
    metric: int | None = None
    blackhole: bool = False
    table: int = MAIN_TABLE
    vrf: str | None = None
    netns: str | None = None

    @property
    def is_plain(self) -> bool:
        """It has none of what only Linux has: a numbered table, a namespace or a metric."""
        return self.table == MAIN_TABLE and not self.netns and not self.metric

    def __str__(self) -> str:
        table = None if self.table == MAIN_TABLE else self.table
        words = {"via": self.via, "dev": self.dev, "metric": self.metric}
        stated = {**words, "vrf": self.vrf, "table": table}.items()
        details = "".join(f" {key} {value}" for key, value in stated if value is not None)
        return f"the {'blackhole ' * self.blackhole}route to {self.prefix}{details}"


@dataclass(frozen=True)
class HasRoute(Expectation):
    route: RoutePattern
    is_gateway: bool = False

    def __str__(self) -> str:
        if self.is_gateway:
            return f"{self.route.dev} should have the default gateway {self.route.via}"
        return f"{self.route} should be installed"


@dataclass(frozen=True)
class RoutePreferred(Expectation):
    """If the route is installed, the device prefers no undeclared one to the same prefix."""

    route: RoutePattern
    declared: tuple[RoutePattern, ...]
    """The table's routes to this prefix and to parts of it, with the connected ones."""
    learns_routes: bool

    def __str__(self) -> str:
        return f"{self.route} should be preferred to any that the inventory lacks"


@dataclass(frozen=True)
class RouteUndivided(RoutePreferred):
    """No undeclared route to a part of the prefix leads another way."""

    def __str__(self) -> str:
        return f"{self.route} should be free of longer prefixes that the inventory lacks"


@dataclass(frozen=True)
class RouteGone(Expectation):
    route: RoutePattern
    is_gateway: bool = False

    def __str__(self) -> str:
        if self.is_gateway:
            where = f" from {self.route.dev}" if self.route.dev else ""
            return f"the gateway {self.route.via} should be gone{where}"
        return f"{self.route} should be gone"


@dataclass(frozen=True)
class NextHopGone(Expectation):
    """No route of the inventory leads there any more, so no next hop object should."""

    via: IPAddress
    netns: str | None

    def __str__(self) -> str:
        return f"the next hop object for {self.via} should be gone"


@dataclass(frozen=True)
class Rule(Expectation):
    rule: PolicyRule
    version: Literal[4, 6]
    table: int | None
    """The number of the rule's table. None for a VRF's, which the inventory does not give."""
    present: bool = True

    def __str__(self) -> str:
        rule = f"IPv{self.version} policy rule {self.rule.priority}"
        if self.present:
            return f"the {rule} should be installed"
        return f"the old {rule} should be gone"


@dataclass(frozen=True)
class Vlan(Expectation):
    id: int
    present: bool = True

    def __str__(self) -> str:
        return f"VLAN {self.id} should be {'active' if self.present else 'gone'}"


@dataclass(frozen=True)
class PortVlans(InterfaceExpectation):
    """A switch port's mode, and exactly its VLANs."""

    vlan: VlanConfig

    def __str__(self) -> str:
        return f"{self.interface.name} should be set to {self.vlan}"


@dataclass(frozen=True)
class Svi(InterfaceExpectation):
    vlan: int

    def __str__(self) -> str:
        return f"{self.interface.name} should be the interface of VLAN {self.vlan}"


@dataclass(frozen=True)
class RunsOspf(InterfaceExpectation):
    version: int
    area: str

    def __str__(self) -> str:
        return f"{self.interface.name} should run OSPF for IPv{self.version} in area {self.area}"


@dataclass(frozen=True)
class OspfNeighbor(InterfaceExpectation):
    """`address` and `router_id` are None where the inventory does not give them."""

    version: int
    name: str
    address: IPAddress | None
    router_id: str | None
    may_be_two_way: bool
    """Where several routers share a subnet, only the designated ones become fully adjacent."""

    def __str__(self) -> str:
        return f"{self.name} should be an OSPF neighbour on {self.interface.name}"


@dataclass(frozen=True)
class BgpSession(Expectation):
    neighbor: Neighbor
    own_asn: int
    vrf: str | None
    state: Literal["established", "shut down", "gone"]
    router_id: str | None = None

    def __str__(self) -> str:
        where = f" in {self.vrf}" if self.vrf else ""
        peer = f" (AS {self.neighbor.remote_asn})" if self.state == "established" else ""
        return f"the BGP session with {self.neighbor}{peer}{where} should be {self.state}"


@dataclass(frozen=True)
class LearnedRoute(Expectation):
    """The model expects it. One of its next hops is enough, since routers break ties their way."""

    protocol: str
    hops: tuple[RoutePattern, ...]
    """Each has a `via` or, where the next hop is a link-local address, only a `dev`."""

    def __str__(self) -> str:
        hops = " or ".join(str(hop.via or hop.dev) for hop in self.hops)
        where = RoutePattern(self.hops[0].prefix, vrf=self.hops[0].vrf)
        return f"{where} should be learned by {self.protocol.upper()}, via {hops}"
