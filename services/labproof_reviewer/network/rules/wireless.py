"""Wireless."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache, reduce
from operator import or_
from typing import NamedTuple

from labproof_network.inventory import Inventory, Link, Node, Port, VlanSet
from labproof_network.inventory.schema.wireless import Wireless
from labproof_network.topology import Topology

from ..findings import Problem, rule
from .grouping import MAX_PARTNERS, clashes
from .problems import by_label, on_link, on_port, port_pairs
from .wording import listing


def _access_points(inventory: Inventory) -> dict[Port, Wireless]:
    ports = sorted((p for p in inventory.ports if p.interface.wireless), key=lambda p: p.label)
    return {p: radio for p in ports if (radio := p.interface.wireless) and radio.role == "ap"}


def _associations(inventory: Inventory) -> Iterator[tuple[Link, list[tuple[Port, Wireless]]]]:
    """Each wireless link between two described radios, with any access point first."""
    for link, a, b in port_pairs(inventory):
        near, far = a.interface.wireless, b.interface.wireless
        if near and far and link.cable.spec.medium == "wireless":
            yield link, sorted([(a, near), (b, far)], key=lambda end: end[1].role != "ap")


@rule("E028", "NV-W007", title="wireless link is not an association")
def not_an_association(inventory: Inventory) -> Iterator[Problem]:
    """A wireless link joins two access points, or two clients.

    One end must have `role: ap`, and the other `station` or `mesh`.
    """
    for link, radios in _associations(inventory):
        if [radio.role for _, radio in radios].count("ap") != 1:
            ends = " to ".join(f"{port} ({radio.role})" for port, radio in radios)
            yield on_link(link, f"{link.cable} joins {ends}, but exactly one end must be an ap")


@rule("E029", "NV-W008", title="duplicate BSSID")
def duplicate_bssid(inventory: Inventory) -> Iterator[Problem]:
    """Two access point radios advertise the same BSSID.

    Clients cannot tell them apart.
    """
    adverts = (
        (bss.bssid, port, index)
        for port, radio in _access_points(inventory).items()
        for index, bss in enumerate(radio.bss)
        if bss.bssid
    )
    for bssid, same in clashes(adverts, lambda advert: advert[0]):
        ports, path = [port for _, port, _ in same], ("wireless", "bss", same[0][2], "bssid")
        message = f"{listing(ports)} all advertise the BSSID {bssid}; give each its own"
        yield on_port(ports[0], message, *path, detail=bssid, others=ports)


@rule("E030", "NV-W009", title="SSID's VLAN leads nowhere")
def ssid_vlan_not_carried(inventory: Inventory) -> Iterator[Problem]:
    """An SSID is bridged into a VLAN that no interface of its access point carries.

    Clients associate and then reach nothing. Add the VLAN to the uplink.
    """
    carried_by = cache(_carried_by)
    for port, radio in _access_points(inventory).items():
        for index, bss in enumerate(radio.bss):
            if bss.vlan and bss.vlan not in carried_by(port.owner):
                message = (
                    f"{port} bridges the SSID {bss.ssid!r} into VLAN {bss.vlan}, which no port"
                )
                message += f" of {port.owner} carries"
                yield on_port(port, message, "wireless", "bss", index, "vlan", detail=bss.ssid)


def _carried_by(node: Node) -> VlanSet:
    configs = (port.interface.vlan for port in node.ports.values())
    return reduce(or_, (config.carried for config in configs if config), VlanSet())


@rule("E031", "NV-W010", title="client joins an unknown SSID")
def unknown_ssid(inventory: Inventory) -> Iterator[Problem]:
    """A client names an SSID that the access point at the other end does not advertise.

    An access point that lists no SSID at all is not checked.
    """
    for link, radios in _associations(inventory):
        (ap, beacon), (client, joined) = radios
        offered = [bss.ssid for bss in beacon.bss]
        if beacon.role == "ap" and joined.role != "ap" and offered and joined.bss:
            if (ssid := joined.bss[0].ssid) in offered:
                continue
            message = (
                f"{client} joins the SSID {ssid!r}, but {ap} offers {listing(map(repr, offered))}"
            )
            problem = on_port(client, message, "wireless", "bss", 0, "ssid")
            yield problem._replace(others=[ap.owner, link.cable])


class _Beacon(NamedTuple):
    port: Port
    radio: Wireless
    low: int
    high: int
    vlans: frozenset[int | None]

    def __str__(self) -> str:
        return f"{self.port} (channel {self.radio.channel}, {self.low}-{self.high} MHz)"


@rule("W134", "NV-W011", title="access points on overlapping channels")
def overlapping_channels(inventory: Inventory) -> Iterator[Problem]:
    """Two connected access points serve the same VLAN on frequencies that overlap.

    They take turns where they could work side by side. The inventory records no distances, so
    silence this for radios that are far apart.
    """
    beacons = [
        _Beacon(port, radio, *span, frozenset([bss.vlan for bss in radio.bss] or [None]))
        for port, radio in _access_points(inventory).items()
        if (span := radio.spectrum)
    ]
    if len(beacons) > 1:
        island = Topology.of(inventory).islands.find
        for _, near in clashes(beacons, lambda b: (island(b.port.owner), b.radio.band)):
            yield from _interference(near)


def _interference(beacons: list[_Beacon]) -> Iterator[Problem]:
    """Each radio against the next few on every channel and VLAN, so that a campus stays linear."""
    later: dict[int | None, dict[tuple[int, int], list[_Beacon]]] = defaultdict(dict)
    for a in reversed(beacons):
        rivals = {
            b.port: b
            for vlan in a.vlans
            for (low, high), plan in later[vlan].items()
            if low < a.high and a.low < high
            for b in plan[-MAX_PARTNERS:]
        }
        for port in by_label(rivals):
            message = f"{a} and {rivals[port]} serve the same VLAN on overlapping frequencies"
            detail = f"{port.owner.metadata.name}:{port.name}"
            yield on_port(a.port, message, "wireless", "channel", detail=detail, others=[port])
        for vlan in a.vlans:
            later[vlan].setdefault((a.low, a.high), []).append(a)
