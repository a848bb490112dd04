"""Interfaces, and what each type of them may carry."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal

from .addresses import Address, Address4, Address6, Ip, Ip4, Ip6
from .formats import NEEDS_LABPROOF, V1
from .power import Poe
from .readers import whole
from .reading import Record, expected, invalid, require_declared, require_unique
from .scalars import UINT32, ListName, Mac, Mtu, Name, PortName, VlanId, VlanSet
from .wireless import Wireless

CABLEABLE = ("ethernet", "wifi", "lag")
AGGREGATES = ("lag", "bridge")
_IPV6_MIN_MTU = 1280
_NAME_THE_PARENT = "name the other interface that this one sits on"

AcceptableFrames = Literal[
    "admit-all-frames", "admit-only-VLAN-tagged-frames", "admit-only-untagged-and-priority-tagged"
]


class VirtualAddress(Record):
    """An address that the routers of a subnet share, and one of them answers for."""

    ip: Ip
    protocol: Literal["vrrp", "hsrp"] = "vrrp"
    group: Annotated[int, whole(0, 4095)] | None = None
    priority: Annotated[int, whole(0, 255)] = 100

    @staticmethod
    def longhand(value: Any) -> Any:
        return {"ip": value}


class IPv4(Record):
    VERSION: ClassVar[int] = 4

    enabled: bool = True
    forwarding: bool | None = None
    mtu: Mtu | None = None
    addresses: tuple[Address4, ...] = ()
    gateway: Ip4 | None = None
    virtual_addresses: V1[tuple[VirtualAddress, ...]] = ()
    access_list_in: V1[ListName | None] = None
    access_list_out: V1[ListName | None] = None

    @staticmethod
    def longhand(value: Any) -> Any:
        if type(value) is not list:
            raise expected("a list of addresses in [ ], or a mapping", value)
        return {"addresses": value}

    def __post_init__(self) -> None:
        if len(self.addresses) > 1:
            require_unique([address.ip for address in self.addresses], "NV-A002", "addresses")
        if self.virtual_addresses:
            self._check_virtual_addresses()

    def _check_virtual_addresses(self) -> None:
        ips = [virtual.ip for virtual in self.virtual_addresses]
        require_unique(ips, None, "virtual_addresses")
        for index, ip in enumerate(ips):
            if ip.version != self.VERSION:
                raise invalid(f"this must be IPv{self.VERSION}", "virtual_addresses", index)


class IPv6(IPv4):
    VERSION = 6

    mtu: Annotated[int, whole(_IPV6_MIN_MTU, UINT32)] | None = None
    addresses: tuple[Address6, ...] = ()
    gateway: Ip6 | None = None


class VlanConfig(Record):
    mode: Literal["access", "trunk"]
    access_vlan: VlanId | None = None
    trunk_vlans: VlanSet | None = None
    native_vlan: VlanId | None = None
    ingress_filtering: bool = True
    acceptable_frames: AcceptableFrames | None = None

    def __post_init__(self) -> None:
        if self.mode == "access":
            self._complete_access()
        else:
            self._check_trunk()
        self.acceptable_frames = self.acceptable_frames or self.usual_frames

    @property
    def usual_frames(self) -> AcceptableFrames:
        if self.mode == "access":
            return "admit-only-untagged-and-priority-tagged"
        return "admit-all-frames" if self.native_vlan else "admit-only-VLAN-tagged-frames"

    @property
    def carried(self) -> VlanSet:
        """Every VLAN that the port is a member of, tagged or not."""
        untagged = self.access_vlan or self.native_vlan
        tagged = self.trunk_vlans.bits if self.trunk_vlans is not None else 0
        return VlanSet(tagged | 1 << untagged if untagged else tagged)

    def _complete_access(self) -> None:
        if self.trunk_vlans is not None:
            raise invalid("this needs 'mode: trunk'", "trunk_vlans", alias="NV-V002")
        if self.native_vlan is not None:
            raise invalid("this needs 'mode: trunk'", "native_vlan", alias="NV-V003")
        self.access_vlan = self.access_vlan or 1

    def _check_trunk(self) -> None:
        if self.access_vlan is not None:
            raise invalid("this needs 'mode: access'", "access_vlan", alias="NV-V002")
        if self.trunk_vlans is None:
            raise invalid("a trunk must list its VLANs", "trunk_vlans", alias="NV-V002")

    def __str__(self) -> str:
        if self.mode == "access":
            return f"access VLAN {self.access_vlan}"
        native = f", native {self.native_vlan}" if self.native_vlan else ""
        return f"trunk of {self.trunk_vlans}{native}"


class Interface(Record):
    name: PortName
    type: Literal["ethernet", "wifi", "loopback", "bridge", "vlan", "lag", "tunnel"]
    description: str | None = None
    enabled: bool = True
    mac: Mac | None = None
    mtu: Mtu | None = None
    ipv4: IPv4 | None = None
    ipv6: IPv6 | None = None
    vlan: VlanConfig | None = None
    vrf: Name | None = None
    wireless: Wireless | None = None
    poe: Poe | None = None
    parent: PortName | None = None
    members: tuple[PortName, ...] | None = None
    netns: Name | None = None
    peer: PortName | None = None

    @staticmethod
    def check_netviz(values: dict[str, Any]) -> None:
        if values["type"] == "vlan" and not values.get("parent"):
            problem = f"{_NAME_THE_PARENT}; for an SVI with none, {NEEDS_LABPROOF}"
            raise invalid(problem, "parent", alias="NV-I002")

    def __post_init__(self) -> None:
        if self.parent or self.type == "vlan":
            self._check_parent()
        if self.members is not None or self.type in AGGREGATES:
            self._check_members()
        if self.wireless and self.type != "wifi":
            raise invalid("only a wifi interface has a radio", "wireless", alias="NV-W002")
        if self.poe and self.type not in ("ethernet", "lag"):
            raise invalid("only an ethernet or lag port sources power", "poe", alias="NV-E006")
        if self.peer and (self.type != "ethernet" or self.peer == self.name):
            raise invalid("a veth pair is two ethernet interfaces", "peer", alias="NV-N023")
        if self.mtu:
            self._hand_down_mtu(self.mtu)

    @property
    def addresses(self) -> tuple[Address, ...]:
        four = self.ipv4.addresses if self.ipv4 else ()
        return four + self.ipv6.addresses if self.ipv6 else four

    @property
    def virtual_addresses(self) -> tuple[VirtualAddress, ...]:
        four = self.ipv4.virtual_addresses if self.ipv4 else ()
        return four + self.ipv6.virtual_addresses if self.ipv6 else four

    @property
    def is_svi(self) -> bool:
        """Whether it stands in its VLAN of the device's own switching, with no parent."""
        return self.type == "vlan" and self.parent is None

    @property
    def lower(self) -> tuple[str, ...]:
        """The interfaces that this one is stacked on."""
        return (self.parent,) if self.parent else self.members or ()

    def _check_parent(self) -> None:
        if self.type not in ("vlan", "tunnel"):
            raise invalid("only a vlan or tunnel interface has a parent", "parent", alias="NV-I002")
        if self.parent == self.name:
            raise invalid(_NAME_THE_PARENT, "parent", alias="NV-I002")
        if self.type == "vlan" and (self.vlan is None or self.vlan.mode != "access"):
            raise invalid("give the sub-interface's tag as {mode: access, access_vlan: N}", "vlan")

    def _check_members(self) -> None:
        if self.type not in AGGREGATES:
            raise invalid("only a lag or a bridge has members", "members", alias="NV-I003")
        if not self.members:
            raise invalid(f"a {self.type} must list its members", "members", alias="NV-I003")
        require_unique(self.members, "NV-I003", "members")
        if self.name in self.members:
            raise invalid(f"'{self.name}' lists itself", "members", alias="NV-I003")

    def _hand_down_mtu(self, mtu: int) -> None:
        if self.ipv4:
            self.ipv4.mtu = self.ipv4.mtu or mtu
        if self.ipv6 and mtu >= _IPV6_MIN_MTU:
            self.ipv6.mtu = self.ipv6.mtu or mtu
        elif self.ipv6 and self.ipv6.addresses:
            raise invalid(f"IPv6 needs an MTU of {_IPV6_MIN_MTU} or more", "mtu", alias="NV-I011")


def check_interfaces(interfaces: Sequence[Interface]) -> dict[str, Interface]:
    """Check the references within one element's interfaces, and give them by name."""
    named = {interface.name: interface for interface in interfaces}
    if len(named) < len(interfaces):
        require_unique([i.name for i in interfaces], "NV-I001", "interfaces", key="name")
    for index, interface in enumerate(interfaces):
        for name in interface.lower:
            key, alias = ("parent", "NV-I002") if interface.parent else ("members", "NV-I003")
            require_declared(name, named, "interface", alias, "interfaces", index, key)
        if peer := interface.peer:
            require_declared(peer, named, "interface", "NV-N023", "interfaces", index, "peer")
            if named[peer].peer != interface.name:
                problem = f"'{peer}' must name '{interface.name}' as its peer too"
                raise invalid(problem, "interfaces", index, "peer", alias="NV-N023")
    return named


def default_forwarding(interfaces: Sequence[Interface], ipv4: bool, ipv6: bool) -> None:
    for interface in interfaces:
        if interface.ipv4 and interface.ipv4.forwarding is None:
            interface.ipv4.forwarding = ipv4
        if interface.ipv6 and interface.ipv6.forwarding is None:
            interface.ipv6.forwarding = ipv6
