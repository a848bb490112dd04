"""The fields of iproute2's JSON that are read."""

from typing import NamedTuple

from msgspec import Struct

from labproof_network.inventory import VlanSet

from ..drafts import Stated


class Address(Struct):
    local: str
    prefixlen: int
    address: str | None = None
    """The far end of a point-to-point address."""
    scope: str = "global"
    temporary: bool = False
    dynamic: bool = False


class LinkData(Struct):
    id: int | str | None = None
    vlan_filtering: int = 0


class MemberData(Struct):
    """Of a bridge's port, or a bond's."""

    state: str = ""
    isolated: bool = False


class LinkInfo(Struct, frozen=True):
    info_kind: str = ""
    info_data: LinkData | None = None
    info_slave_data: MemberData | None = None


class Link(Struct):
    ifindex: int
    ifname: str
    flags: list[str]
    mtu: int
    link_type: str = ""
    address: str = ""
    ifalias: str = ""
    link: str | None = None
    link_index: int | None = None
    master: str | None = None
    linkinfo: LinkInfo = LinkInfo()
    addr_info: list[Address] = []


class Hop(Struct):
    gateway: str | None = None
    dev: str | None = None
    via: object = None


class Route(Hop, kw_only=True):
    dst: str
    type: str = "unicast"
    protocol: str = "boot"
    metric: int | None = None
    nexthops: list[Hop] = []


class Membership(NamedTuple):
    """The VLANs of a switch port."""

    untagged: int | None
    tagged: frozenset[int]

    def config(self) -> Stated:
        if self.untagged and not self.tagged:
            return Stated(mode="access", access_vlan=self.untagged)
        carried = str(VlanSet.of(self.untagged, *self.tagged))
        return Stated(mode="trunk", trunk_vlans=carried, native_vlan=self.untagged)


class _Vlans(Struct, rename="camel"):
    vlan: int
    vlan_end: int | None = None
    flags: list[str] = []


class BridgePort(Struct):
    ifname: str
    vlans: list[_Vlans] = []

    def membership(self) -> Membership | None:
        """None if it takes untagged frames into another VLAN than those it sends untagged."""
        pvid, untagged, every = (
            {
                id
                for each in self.vlans
                if not flag or flag in each.flags
                for id in range(each.vlan, min(each.vlan_end or each.vlan, 4094) + 1)
            }
            for flag in ("PVID", "Egress Untagged", None)
        )
        if pvid != untagged or not every:
            return None
        return Membership(min(pvid, default=None), frozenset(every - pvid))
