"""Where a flow's packet can be between two steps: at a device, delivered, or lost."""

from typing import Literal, NamedTuple

from labproof_network.inventory import Node, Port
from labproof_network.inventory.schema.addresses import IPAddress

from ..routing import Origin, RoutingInstance, Via
from .filters import Chain
from .headers import REQUEST, View
from .lookup import Decision
from .mtu import UNLIMITED
from .nat import Connection, Translation
from .packets import PacketSet


class Visit(NamedTuple):
    """Packets that a device has to deal with. Flows with equal visits travel on as one set.

    `ingress` is unset for the device's own packets, and where the interface makes no difference.
    `mtu` is the least on the way so far. `standby` are the other devices that may have taken them.
    """

    instance: RoutingInstance
    ingress: Port | None = None
    is_own: bool = False
    view: View = REQUEST
    connections: tuple[Connection, ...] = ()
    mtu: int = UNLIMITED
    standby: frozenset[Node] = frozenset()


class Arrival(NamedTuple):
    """Packets reach the device itself, or by `via` a subnet of unlisted machines or the outside."""

    at: Literal["device", "subnet", "outside"]
    instance: RoutingInstance
    via: Via | None
    view: View
    connections: tuple[Connection, ...]
    mtu: int


Reason = Literal[
    "no route",
    "blackhole",
    "policy",
    "filtered",
    "not forwarding",
    "link down",
    "unanswered",
    "strayed",
    "unreturnable",
    "loop",
    "unrecognised",
]
"""`unanswered`: nobody on the link has the next hop or the destination. `strayed`: it left for the
outside, but its destination is declared. `unreturnable`: the outside cannot reply to its private
source. `unrecognised`: a reply came to the wrong device, or from the wrong address."""


class Drop(NamedTuple):
    """`origin` is the route or policy rule that sent the packets here."""

    reason: Reason
    instance: RoutingInstance
    view: View
    origin: Origin | None = None
    port: Port | None = None
    next_hop: IPAddress | None = None


class Filtering(NamedTuple):
    """A chain saw the packet, looking like this."""

    chain: Chain
    view: View


class Routed(NamedTuple):
    decision: Decision
    view: View
    mark: int = 0


class Sent(NamedTuple):
    """The packet left by `via`, and came in by `far` if that is a declared interface."""

    via: Via
    far: Port | None = None


Event = Filtering | Translation | Routed | Sent


class Step(NamedTuple):
    packets: PacketSet
    outcome: Visit | Arrival | Drop
    events: tuple[Event, ...]
