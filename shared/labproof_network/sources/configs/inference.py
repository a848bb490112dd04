"""Links that no file states, inferred from the subnets that interfaces share."""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from ipaddress import IPv4Network, IPv6Network
from itertools import count
from typing import Any, NamedTuple

from labproof_network.graphs import Components

from ..drafts import Draft, Stated, as_name, cable
from ..labels import INFERRED
from .spec.interfaces import addresses_of

_Subnet = IPv4Network | IPv6Network


class _Member(NamedTuple):
    """An interface with an address in a subnet. `port` is the one that its frames leave by."""

    device: Draft
    interface: dict[str, Any]
    port: dict[str, Any]
    subnet: _Subnet
    line: int | None

    @property
    def end(self) -> str:
        return f"{self.device.name}:{self.port['name']}"

    @property
    def vlan(self) -> int | None:
        return self.interface["vlan"]["access_vlan"] if self.interface["type"] == "vlan" else None

    @property
    def tag(self) -> int | None:
        is_native = self.port.get("vlan", {}).get("native_vlan") == self.vlan
        return None if self.port is self.interface or is_native else self.vlan

    @property
    def is_svi(self) -> bool:
        return bool(self.port["type"] == "vlan")


def infer_links(devices: Sequence[Draft], cabled: Container[str] = ()) -> list[Draft]:
    """Cables, and a stand-in switch where more than two ports meet.

    `cabled` has each `device:interface` that has a cable. An SVI gains a port to be cabled by.
    Interfaces that are shut count too, so that shutting one does not remove its cable.
    """
    ports: Components[str] = Components()
    segments = list(_segments(devices, cabled))
    for segment in segments:
        for member in segment:
            ports.join(segment[0].end, member.end)
    groups = defaultdict(list)
    for segment in segments:
        groups[ports.find(segment[0].end)].append(segment)
    return [draft for group in groups.values() for draft in _wire(group)]


def _segments(devices: Sequence[Draft], cabled: Container[str]) -> Iterator[list[_Member]]:
    subnets = defaultdict(list)
    known = {
        d.name for d in devices for i in d.spec["interfaces"] if f"{d.name}:{i['name']}" in cabled
    }
    for member in (member for device in devices for member in _members(device)):
        sockets = [member.port["name"], *member.port.get("members", ())]
        if not any(f"{member.device.name}:{name}" in cabled for name in sockets):
            subnets[member.subnet].append(member)
    for members in subnets.values():
        if all(member.device.name in known for member in members):
            # Cabling that is given leaves out the management LAN, and says how SVIs meet.
            members = [m for m in members if not (m.is_svi or m.port["name"].startswith("Manage"))]
        by_vrf = defaultdict(list)
        is_reused = len({(m.device.name, m.interface.get("vrf")) for m in members}) > len(
            {m.device.name for m in members}
        )
        for member in members:
            by_vrf[member.interface.get("vrf") if is_reused else None].append(member)
        yield from (same for same in by_vrf.values() if len({m.device.name for m in same}) > 1)


def _members(device: Draft) -> Iterator[_Member]:
    named = {interface["name"]: interface for interface in device.spec["interfaces"]}
    for interface in named.values():
        port = named[interface.get("parent", interface["name"])]
        if port["type"] in ("loopback", "tunnel"):
            continue
        for family in ("ipv4", "ipv6"):
            subnets = dict.fromkeys(address.network for address in addresses_of(interface, family))
            line = getattr(interface.get(family), "line", None)
            for subnet in subnets:
                if subnet.num_addresses > 1 and not (subnet.is_link_local or subnet.is_loopback):
                    yield _Member(device, interface, port, subnet, line)


def _wire(segments: list[list[_Member]]) -> Iterator[Draft]:
    """The segments share ports, so they are one link or one switch."""
    ends = {member.end: member for segment in reversed(segments) for member in segment}
    subnet = min((each[0].subnet for each in segments), key=lambda net: (net.version, net))
    metadata = {"description": f"Inferred from {subnet}.", "labels": {INFERRED: "subnet"}}
    sockets = {end: _sockets(member) for end, member in sorted(ends.items())}
    first = ends[min(ends)]
    if len(ends) == 2 and all(map(_agree, segments)) and len(set(map(len, sockets.values()))) == 1:
        for a, b in zip(*sockets.values(), strict=True):
            yield cable(first.device.file, first.line, a, b, **metadata)
        return
    vrf = first.interface.get("vrf")
    name = as_name("-".join(["subnet", str(subnet), *filter(None, [vrf])]))
    vlans, interfaces = _vlans_of_ports(segments), []
    for end, own in sockets.items():
        for socket in own:
            port = as_name(socket)[-64:]
            interfaces.append(Stated(name=port, type="ethernet", vlan=vlans.get(end)))
            yield cable(ends[end].device.file, ends[end].line, socket, f"{name}:{port}", **metadata)
    own_metadata = {"name": name, **metadata}
    yield Draft(first.device.file, "switch", own_metadata, {"interfaces": interfaces}, first.line)


def _agree(segment: list[_Member]) -> bool:
    """Whether a plain cable would join them."""
    in_vlans = {member.vlan for member in segment} - {None}
    is_mixed = len({m.is_svi for m in segment if m.is_svi or "vlan" in m.port}) > 1
    return len({member.tag for member in segment}) == 1 and len(in_vlans) <= 1 and not is_mixed


def _sockets(member: _Member) -> list[str]:
    names = member.port.get("members", [member.port["name"]])
    if member.is_svi:
        names = [f"{member.port['name']}-inferred"]
        port = {"name": names[0], "type": "ethernet", "vlan": member.port["vlan"]}
        member.device.spec["interfaces"].append(Stated(member.line, **port))
    return [f"{member.device.name}:{name}" for name in names]


def _vlans_of_ports(segments: list[list[_Member]]) -> dict[str, dict[str, Any]]:
    """None of them has any, unless a sub-interface tags its frames."""
    tags = {member.tag for segment in segments for member in segment} - {None}
    if not tags:
        return {}
    spare = (vlan for vlan in count(1) if vlan not in tags)
    tagged, untagged = defaultdict(set), dict[str, int]()
    for segment in segments:
        stated = [m.tag for m in segment] + [m.vlan or untagged.get(m.end) for m in segment]
        vlan = next(filter(None, stated), None) or next(spare)
        for member in segment:
            if member.tag:
                tagged[member.end].add(member.tag)
            else:
                untagged[member.end] = vlan
    ports = {end: {"mode": "access", "access_vlan": vlan} for end, vlan in untagged.items()}
    for end, own in tagged.items():
        native = untagged.get(end)
        carried = sorted({*own, *filter(None, [native])})
        ports[end] = Stated(mode="trunk", trunk_vlans=carried, native_vlan=native)
    return ports
