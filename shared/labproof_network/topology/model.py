"""The one derivation of an inventory's topology, which rules, forwarding and drawings share."""

from collections import defaultdict
from functools import cached_property
from typing import Self

from labproof_network.graphs import Components
from labproof_network.inventory import Address, Device, Inventory, Node, Pdu, Port, Prefix
from labproof_network.inventory.schema.addresses import IPAddress

from .links import DataLink, data_links

Subnet = tuple[str, Prefix]
Holding = tuple[Port, Address]


class Topology:
    """Read-only. Each index is built in linear time, when it is first asked for."""

    def __init__(self, inventory: Inventory) -> None:
        self.inventory = inventory

    @classmethod
    def of(cls, inventory: Inventory) -> Self:
        """The same object for every caller, until the inventory is released."""
        return inventory.derived(cls)

    @cached_property
    def data_links(self) -> list[DataLink]:
        return list(data_links(self.inventory))

    @cached_property
    def islands(self) -> Components[Node]:
        """The nodes that cables and adapters' plugs connect, whether or not frames can pass."""
        cabled = ((link.ends[0].owner, link.ends[1].owner) for link in self.inventory.links)
        pairs = [(a, b) for a, b in cabled if isinstance(a, Node) and isinstance(b, Node)]
        return Components([*pairs, *self.inventory.hosts.items()])

    @cached_property
    def collision_domains(self) -> list[tuple[list[Device], list[Port]]]:
        """Each chain of hubs, with the other devices' ports that are cabled to it."""
        if not (hubs := [device for device in self.inventory.devices if device.kind == "hub"]):
            return []
        cabled = (link.ports for link in self.inventory.links if link.ports)
        sides = [
            (x.owner, y) for a, b in cabled for x, y in ((a, b), (b, a)) if x.owner.kind == "hub"
        ]
        chains = Components((hub, far.owner) for hub, far in sides if far.owner.kind == "hub")
        domains: dict[Node, tuple[list[Device], list[Port]]] = defaultdict(lambda: ([], []))
        for hub in hubs:
            domains[chains.find(hub)][0].append(hub)
        for near, far in sides:
            if far.owner.kind != "hub":
                domains[chains.find(near)][1].append(far)
        return list(domains.values())

    @cached_property
    def vlans(self) -> dict[Node, int]:
        """A bit for each VLAN that a node's ports name, or that its links carry."""
        vlans: dict[Node, int] = dict.fromkeys(
            (*self.inventory.devices, *self.inventory.adapters), 0
        )
        for port in self.inventory.ports:
            vlans[port.owner] |= _carried(port)
        for run in self.inventory.runs:
            a, b = _carried(run.a.effective), _carried(run.b.effective)
            vlans[run.a.owner] |= a or b
            vlans[run.b.owner] |= b or a
        for adapter, host in self.inventory.hosts.items():
            vlans[host] = vlans.get(host, 0) | vlans[adapter]
        return vlans

    @cached_property
    def subnets(self) -> dict[Subnet, list[Holding]]:
        """The routable addresses in each prefix, by VRF; the global one is named ""."""
        subnets = defaultdict(list)
        for port in self.inventory.ports:
            for address in port.interface.addresses:
                if address.is_routable:
                    subnets[port.interface.vrf or "", address.network].append((port, address))
        return dict(subnets)

    @cached_property
    def holdings(self) -> dict[IPAddress, list[Holding]]:
        """The ports that have each address, routable or not, in load order."""
        holdings = defaultdict(list)
        for port in self.inventory.ports:
            for address in port.interface.addresses:
                holdings[address.ip].append((port, address))
        return dict(holdings)

    @cached_property
    def virtual_holdings(self) -> dict[IPAddress, dict[Port, int]]:
        """The ports that declare each VRRP or HSRP address, with their priorities."""
        holdings: defaultdict[IPAddress, dict[Port, int]] = defaultdict(dict)
        for port in self.inventory.ports:
            for virtual in port.interface.virtual_addresses:
                holdings[virtual.ip][port] = virtual.priority
        return dict(holdings)

    def holders(self, ip: IPAddress) -> list[Port]:
        """The ports that have the address, if it is routable, in load order."""
        return [port for port, address in self.holdings.get(ip, ()) if address.is_routable]

    def holder(self, ip: IPAddress) -> Port | None:
        return next((port for port, own in self.holdings.get(ip, ()) if own.is_routable), None)

    @cached_property
    def pdus(self) -> dict[Node, set[Pdu]]:
        """The PDUs that each device with a `power` block is plugged into."""
        return {
            device: {feed.source for feed in feeds if isinstance(feed.source, Pdu)}
            for device, feeds in self.inventory.feeds.items()
        }


def _carried(port: Port) -> int:
    return port.interface.vlan.carried.bits if port.interface.vlan else 0
