"""What the supervisor builds. Every name and text in here is checked, and safe to hand on."""

from collections.abc import Container
from typing import Literal

from msgspec import Struct

OFFSTAGE = ""
"""The stack that belongs to no device. It holds tunnels, and the far ends of loose wires."""
OUTSIDE, UNLISTED = "outside", "unlisted"
"""The devices of stand-ins: for what lies beyond a next hop, and for the machines of a subnet."""
STAND_IN = "stand-in"

LOG_GROUP = 7
"""The nflog group in which filters say what they drop."""

HELLO_SECONDS = 1
OSPF_DEAD_SECONDS = 4

Node = tuple[str, str]
"""A bridge or a NIC, as the name of its stack and its own."""


class Nic(Struct):
    """An interface with an IP stack behind it: the end of one wire, or a bond of several."""

    name: str
    port: str
    """What the inventory calls it."""
    mac: str
    mtu: int
    addresses: list[str] = []
    forwards_ipv4: bool = False
    ipv6_mtu: int | None = None
    """None if it has no IPv6."""
    is_bond: bool = False
    is_loopback: bool = False


class NextHop(Struct, frozen=True):
    nic: str
    via: str | None = None


class Route(Struct):
    """With no next hops it is a blackhole."""

    prefix: str
    next_hops: list[NextHop]
    metric: int = 1024
    table: int = 254


class Listener(Struct):
    protocol: Literal["tcp", "udp"]
    port: int
    address: str | None = None


class Session(Struct):
    """A BGP session that both ends are set up for, so only the network can keep it down."""

    peer: str
    """As FRR calls it: an address, or a NIC."""
    source: str | None
    nic: str | None


class Stack(Struct):
    """One network namespace: a device, one of its VRFs or netns, or a stand-in."""

    name: str
    device: str
    instance: str | None = None
    kind: str = STAND_IN
    role: str | None = None
    group: str | None = None
    forwards: list[int] = []
    """IP versions."""
    nics: list[Nic] = []
    bridges: list[str] = []
    routes: list[Route] = []
    rules: list[tuple[int, str]] = []
    """An IP version and the arguments of `ip rule add`."""
    nftables: str = ""
    translates_to: list[str] = []
    translates_from: list[str] = []
    """The destinations that it translates to those. A rule that names none gives an empty one."""
    daemons: list[str] = []
    frr_conf: str = ""
    sessions: list[Session] = []
    has_static_default: bool = False
    listeners: list[Listener] = []

    def is_part_of(self, devices: Container[str]) -> bool:
        """A stand-in is not, though a device may be named `outside` too."""
        return self.kind != STAND_IN and self.device in devices

    @property
    def is_router(self) -> bool:
        return bool(self.daemons or (self.forwards and self.nics))


class End(Struct):
    """One end of a veth pair. `master` is the bridge or bond that it belongs to."""

    stack: str
    name: str
    mtu: int
    master: str | None = None
    alias: str = ""
    """What it stands for, as a query string. `import lab` reads it, as Linux shows no tags here."""

    @property
    def node(self) -> Node:
        return self.stack, self.master or self.name


class Wire(Struct):
    """A veth pair. It is up while `enabled`, and while all that it `needs` is there."""

    a: End
    b: End
    needs: list[str] = []
    """Cables, tunnels and tunnel ends."""
    enabled: bool = True


class SharedAddress(Struct):
    """All of the holders answer for it. If it is `elected`, only the first in each segment does."""

    address: str
    holders: list[Node]
    elected: bool = False
    is_declared: bool = False
    """Whether the holders have it among their own addresses, as they have an anycast one."""


class TunnelEnd(Struct):
    name: str
    stack: str
    nic: str | None
    outer_stack: str
    outer_addresses: list[str]
    is_presumed_up: bool = False
    """The inventory does not declare the network that the tunnel runs over."""


class Tunnel(Struct):
    name: str
    protocol: int
    port: int
    ends: list[TunnelEnd]


class Blueprint(Struct):
    stacks: dict[str, Stack]
    wires: list[Wire]
    shared_addresses: list[SharedAddress] = []
    tunnels: list[Tunnel] = []
    cables: dict[str, list[str]] = {}
    """The ports at the ends of each cable and tunnel, as `device:interface`."""
    alike: dict[str, str] = {}
    """For each host that is not built, the one that holds its addresses for it."""
    absent: dict[str, Stack] = {}
    """The stacks that are left out, as they would have been."""
    origin: str = ""
    """Whatever tells its maker which inventory it was made from."""
