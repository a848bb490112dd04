"""Whom each BGP speaker names as its neighbours, and the rule that only a review runs on that."""

from collections.abc import Iterator
from typing import NamedTuple

from labproof_network.inventory import Device, Inventory, Node, Port
from labproof_network.inventory.schema.protocols import Bgp, Neighbor
from labproof_network.inventory.schema.reading import KeyPath
from labproof_network.topology import Topology

from ..findings import Problem, rule
from .sharing import sharers


class Peering(NamedTuple):
    """One entry of `neighbors`. `far` are the ports that it may mean, the likeliest first."""

    device: Device
    bgp: Bgp
    neighbor: Neighbor
    path: KeyPath
    far: list[Port]

    @property
    def asn(self) -> int:
        """The AS that this end presents."""
        return self.neighbor.local_as.asn if self.neighbor.local_as else self.bgp.asn

    @property
    def far_bgp(self) -> Bgp | None:
        """The speaker in the far port's VRF, or else the global one."""
        if not (self.far and isinstance(peer := self.far[0].owner, Device)):
            return None
        speakers = {vrf: routing.bgp for vrf, routing, _ in peer.spec.routing_instances}
        return speakers.get(self.far[0].interface.vrf) or speakers.get(None)


class Peerings:
    def __init__(self, inventory: Inventory) -> None:
        self._inventory, self._topology = inventory, Topology.of(inventory)
        self._between: dict[tuple[Node, Node], list[Peering]] = {}
        self.all = [
            Peering(device, bgp, neighbor, ("spec", *path, "bgp", "neighbors", index), far)
            for device in inventory.devices
            if device.spec.routing or device.spec.vrfs
            for vrf, routing, path in device.spec.routing_instances
            if (bgp := routing.bgp)
            for index, neighbor in enumerate(bgp.neighbors)
            for far in [self._meant(device, vrf, neighbor)]
        ]
        for peering in self.all:
            for port in peering.far:
                self._between.setdefault((peering.device, port.owner), []).append(peering)

    @property
    def active(self) -> Iterator[Peering]:
        return (peering for peering in self.all if not peering.neighbor.shutdown)

    def answers(self, peering: Peering) -> list[Peering]:
        """The entries by which the far end names this device."""
        pairs = ((port.owner, peering.device) for port in peering.far)
        return [answer for pair in pairs for answer in self._between.get(pair, ())]

    def _meant(self, device: Device, vrf: str | None, neighbor: Neighbor) -> list[Port]:
        if neighbor.interface:
            return self._facing(device.ports[neighbor.interface])
        assert neighbor.address
        ip = neighbor.address
        holders = self._topology.holders(ip) or sharers(self._inventory, ip)
        # VRFs reuse addresses, and one name for a VRF usually holds across devices.
        return sorted(holders, key=lambda port: port.interface.vrf != vrf) if vrf else holders

    def _facing(self, port: Port) -> list[Port]:
        """The routed port at the other end of the cable. Beyond a switch it is not known."""
        links = self._inventory.cabling.get(port, ())
        far = (link.ports[link.ports[0] is port] for link in links if link.ports)
        return [p for p in far if isinstance(p.owner, Device) and _is_routed(p)]


def _is_routed(port: Port) -> bool:
    is_bridged = any(port.name in other.interface.lower for other in port.owner.ports.values())
    speaks = isinstance(port.owner, Device) and port.owner.spec.routing_instances
    return bool(speaks) and not (is_bridged or port.interface.vlan)


@rule("LP012", title="BGP neighbour on one side only", severity="warning", echo="always")
def one_sided_peering(inventory: Inventory) -> Iterator[Problem]:
    """The change leaves a BGP neighbour that does not name the speaker in return.

    The session cannot come up, and the speaker keeps trying. Add or remove a session at both
    ends. A neighbour with `shutdown: true` still counts as named. Only a review runs this rule.
    """
    peerings = inventory.derived(Peerings)
    for peering in peerings.active:
        if peering.far and not peerings.answers(peering):
            peer = peering.far[0].owner
            lack = "does not name it as a neighbour" if peering.far_bgp else "runs no BGP"
            message = f"{peering.device} peers with {peering.neighbor}, but {peer} {lack}"
            subject = str(peering.neighbor)
            yield Problem(peering.device, peering.path, message, subject, [peer])
