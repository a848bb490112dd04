"""A twin's device, folded back into the interfaces that it stands for.

The twin has a bridge for each VLAN, and a veth for each port and tag. A veth's alias names that
port and tag. Its state, its addresses, its far end and the VLAN that it is in are the kernel's.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from urllib.parse import parse_qsl

from msgspec.structs import replace

from .iproute import Link, LinkData, LinkInfo, Membership

_VLAN_BRIDGE = re.compile(r"bridge(\d*)(?:_\d+)?")
_INNER_WIRE = re.compile(r"wire(?:_\d+)?")
_KINDS = {"loopback": "dummy", "lag": "bond", "ethernet": "veth"}
_NO_SOCKET = ("loopback", "bridge", "vlan", "lag")


@dataclass
class Folded:
    links: dict[str, Link] = field(default_factory=dict)
    names: dict[str, str] = field(default_factory=dict)
    """Each interface's name, by the one that it has in the kernel."""
    sockets: dict[str, Link] = field(default_factory=dict)
    """By port, the veth that stands for its cable."""
    switched: dict[str, Membership | None] = field(default_factory=dict)
    """None for a port that passes tags as they come, or that is in no bridge."""
    blocked: set[str] = field(default_factory=set)
    """Switch ports that are in no bridge, so that their VLANs do not show."""
    altered: dict[str, str] = field(default_factory=dict)
    """By switch port, what its veths or bridges have that its VLANs cannot express."""
    natives: dict[str, int] = field(default_factory=dict)
    """By port, the VLAN of the sub-interface that takes its untagged frames."""


def fold(links: list[Link]) -> Folded:
    folded, by_name = Folded(), {link.ifname: link for link in links}
    wires = [(link, label) for link in links if "port" in (label := dict(parse_qsl(link.ifalias)))]
    labelled = {link.ifname for link, _ in wires}
    for wire, label in wires:
        if name := label.get("interface"):
            # Several wires of one interface hang in a bridge, which has its addresses.
            holder = by_name.get(wire.master or name, wire)
            if holder is not wire and holder.linkinfo.info_kind != "bridge":
                holder = wire
            if name not in folded.links or holder is not wire:
                folded.links[name] = _interface(holder, label, by_name.get(wire.link or ""))
            folded.names[holder.ifname] = name
    for wire, label in wires:
        _add_port(folded, wire, label)
    _add_vlans(folded, wires, by_name)
    for wire, label in (each for each in wires if "interface" not in each[1]):
        socket = folded.sockets.get(label["port"], wire)
        for found in _alterations(wire, label, socket, by_name.get(wire.master or "")):
            folded.altered.setdefault(label.get("lag", label["port"]), found)
    for link in links:
        is_ours = _VLAN_BRIDGE.fullmatch(link.ifname) or _INNER_WIRE.fullmatch(link.ifname)
        if not (is_ours or link.ifname in labelled or link.ifname in folded.names):
            folded.links.setdefault(link.ifname, link)
    for link in folded.links.values():
        if link.linkinfo.info_kind == "veth":
            link.link = folded.names.get(link.link or "", link.link)
    return folded


def _interface(holder: Link, label: dict[str, str], peer: Link | None) -> Link:
    kind, data, below = _KINDS.get(label["type"], label["type"]), None, holder.link
    if kind == "vlan":
        tag = _vlan_of(peer) if peer else None
        data, below = LinkData(tag or int(label.get("vlan", 0))), label.get("parent")
    info = LinkInfo(kind, data)
    return replace(holder, ifname=label["interface"], linkinfo=info, link=below, master=None)


def _add_port(folded: Folded, wire: Link, label: dict[str, str]) -> None:
    port, is_own = label["port"], label["port"] == label.get("interface")
    if "tag" in label or (is_own and label["type"] in _NO_SOCKET):
        return
    if not is_own or port not in folded.sockets:
        folded.sockets[port] = wire
    bare = replace(wire, ifname=port, master=None, addr_info=[])
    link = folded.links.setdefault(port, bare)
    if lag := label.get("lag"):
        link.master = lag
        bond = replace(bare, ifname=lag, master=None, linkinfo=LinkInfo("bond"))
        if lag not in folded.links or (lag not in folded.names.values() and "UP" in wire.flags):
            folded.links[lag] = bond
    if label.get("type") == "vlan":
        folded.natives[lag or port] = int(label.get("vlan", 0))


def _add_vlans(
    folded: Folded, wires: list[tuple[Link, dict[str, str]]], by_name: dict[str, Link]
) -> None:
    strands: defaultdict[str, list[tuple[Link, bool]]] = defaultdict(list)
    bridges = {}
    for wire, label in wires:
        if "interface" not in label:
            strands[label.get("lag", label["port"])].append((wire, "tag" in label))
        elif label["type"] == "bridge" and (peer := by_name.get(wire.link or "")):
            bridges[peer.master] = label["interface"]
    for port, own in strands.items():
        joined = [(id, is_tagged) for wire, is_tagged in own if (id := _vlan_of(wire)) is not None]
        untagged = next((id for id, is_tagged in joined if not is_tagged), None)
        tagged = frozenset(id for id, is_tagged in joined if is_tagged)
        folded.switched[port] = Membership(untagged, tagged) if joined and untagged != 0 else None
        if not joined:
            folded.blocked.add(port)
        holders = [bridges[wire.master] for wire, _ in own if wire.master in bridges]
        if port in folded.links and (holders or len(bridges) == 1):
            folded.links[port].master = next(iter(holders or bridges.values()))


def _alterations(
    wire: Link, label: dict[str, str], socket: Link, bridge: Link | None
) -> Iterator[str]:
    """A port whose `socket` is down is reported as that."""
    if "UP" not in socket.flags:
        return
    for link in filter(None, (wire, bridge)):
        if "UP" not in link.flags:
            yield f"{link.ifname} is down"
        if held := [each.local for each in link.addr_info if each.scope == "global"]:
            yield f"{link.ifname} has the address {held[0]}"
    if wire.mtu != socket.mtu:
        yield f"{wire.ifname} has the MTU {wire.mtu}, and {socket.ifname} has {socket.mtu}"
    if (vlan := _vlan_of(wire)) and label.get("tag", str(vlan)) != str(vlan):
        yield f"the tag {label['tag']} leads into VLAN {vlan}"
    if member := wire.linkinfo.info_slave_data:
        if member.state != "forwarding" and "LOWER_UP" in wire.flags:
            yield f"{wire.ifname} is {member.state} in its bridge"
        if member.isolated:
            yield f"{wire.ifname} is isolated in its bridge"


def _vlan_of(wire: Link) -> int | None:
    """0 for the bridge of a switch that knows no VLANs."""
    bridge = _VLAN_BRIDGE.fullmatch(wire.master or "")
    return int(bridge[1] or 0) if bridge else None
