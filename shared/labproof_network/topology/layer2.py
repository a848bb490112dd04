"""Layer 2: the devices' relays and end stations, joined by the links between them."""

from collections.abc import Container, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from labproof_network.graphs import Components
from labproof_network.inventory import Adapter, Device, Inventory, Node, Port, Suite, Tunnel

from .chassis import (
    DOWN,
    UNTAGGED,
    Attachment,
    Bridge,
    Chassis,
    EndStation,
    Relay,
    Termination,
    untagged_vlan,
)
from .links import DataLink
from .model import Topology
from .trunks import BridgeId, Trunk, Trunks, set_bits


class VlanLink(NamedTuple):
    """One VLAN of a link between two relays."""

    a: Relay
    b: Relay
    link: DataLink
    tag: int


class Layer2:
    """`domains.find(relay)` is the broadcast domain of a relay.

    Tagged VLANs between two bridges are in `trunks`, and all other links in `vlan_links`.
    It belongs to one `Network`, because the tunnels that come up are added to it.
    """

    def __init__(self, topology: Topology, unbridged: Container[Port]) -> None:
        inventory = topology.inventory
        self.domains: Components[Relay] = Components()
        self.vlan_links: list[VlanLink] = []
        self.tunnel_ports: dict[Port, Tunnel] = {}
        self.chassis = _assemble(inventory, unbridged)
        self.hosts = [chassis for node, chassis in self.chassis.items() if chassis.host is node]
        self._tags_in_use = _tags_in_use(inventory)
        self._trunked: dict[BridgeId, Bridge] = {}
        trunks = (self._connect(link, *self.terminations(link)) for link in topology.data_links)
        self.trunks = Trunks(filter(None, trunks))
        join = partial(_join_anchor, self.domains, self.trunks)
        for bridge in self._trunked.values():
            bridge.on_trunked = join
        for relay in self.trunked_relays():
            join(relay)

    def trunked_relays(self) -> list[Relay]:
        """The relays made so far that have a trunk."""
        bridges = self._trunked.values()
        return [r for each in bridges for r in each.relays.values() if each.trunked >> r.vlan & 1]

    def spelled_out(self, trunk: Trunk, tags: int) -> Iterator[VlanLink]:
        """Some VLANs of a trunk one by one. This makes their relays, so ask for few."""
        a, b = self._trunked[trunk.a], self._trunked[trunk.b]
        return (VlanLink(a.relay(tag), b.relay(tag), trunk.link, tag) for tag in set_bits(tags))

    def links_in(self, domain: Relay) -> Iterator[VlanLink]:
        """Every link of one broadcast domain, trunks included."""
        find = self.domains.find
        vlans = {relay.vlan for relay in self.trunked_relays() if find(relay) is domain}
        tags = sum(1 << vlan for vlan in vlans)
        trunked = (
            e for trunk in self.trunks.all for e in self.spelled_out(trunk, trunk.tags & tags)
        )
        return (each for each in (*self.vlan_links, *trunked) if find(each.a) is domain)

    def terminations(self, link: DataLink) -> tuple[Termination, Termination]:
        a, b = link.a, link.b
        if b is None:
            return self.termination(a), DOWN
        if a.interface.wireless or b.interface.wireless:
            return self._radio_termination(a, b), self._radio_termination(b, a)
        return self.termination(a), self.termination(b)

    def termination(self, port: Port) -> Termination:
        return self.chassis[port.owner].termination(port)

    def add_tunnel(self, tunnel: Tunnel, ends: Iterable[Port]) -> None:
        hub = Bridge(None).open_termination()
        for port in ends:
            self.tunnel_ports[port] = tunnel
            self._connect(DataLink(port, None, tunnel=tunnel), self.termination(port), hub)

    def _radio_termination(self, port: Port, peer: Port) -> Termination:
        """The SSID that the client has joined decides the VLAN at the access point."""
        radio, other = port.interface.wireless, peer.interface.wireless
        if radio is None or not radio.bss:
            return self.termination(port)
        joined = {bss.ssid for bss in other.bss} if other else set()
        shared = [bss for bss in radio.bss if bss.ssid in joined or not joined]
        return self.chassis[port.owner].termination(port, shared[0].vlan) if shared else DOWN

    def _connect(self, link: DataLink, near: Termination, far: Termination) -> Trunk | None:
        self._join(near.untagged, far.untagged, link, UNTAGGED)
        tags = near.tags & far.tags & self._tags_in_use
        if tags and near.bridge and far.bridge and link.tunnel is None:
            return Trunk(self._trunk(near.bridge, tags), self._trunk(far.bridge, tags), link, tags)
        for tag in set_bits(tags):
            self._join(near.end(tag), far.end(tag), link, tag)
        return None

    def _trunk(self, bridge: Bridge, tags: int) -> BridgeId:
        bridge.trunked |= tags
        self._trunked[bridge.owner, bridge.name] = bridge
        return bridge.owner, bridge.name

    def _join(
        self, a: Relay | EndStation | None, b: Relay | EndStation | None, link: DataLink, tag: int
    ) -> None:
        if a is None or b is None:
            return
        if isinstance(a, Relay) and isinstance(b, Relay):
            self.vlan_links.append(VlanLink(a, b, link, tag))
            self.domains.join(a, b)
            return
        relay = a if isinstance(a, Relay) else b if isinstance(b, Relay) else Relay()
        for end in (a, b):
            if isinstance(end, EndStation):
                end.attachments.append(Attachment(relay, link, tag))


def _join_anchor(domains: Components[Relay], trunks: Trunks, relay: Relay) -> None:
    domains.join(trunks.anchor(relay), relay)


def _assemble(inventory: Inventory, unbridged: Container[Port]) -> dict[Node, Chassis]:
    plugged_in: dict[Node, list[Node]] = {device: [] for device in inventory.devices}
    for adapter in inventory.adapters:
        plugged_in.setdefault(_host_of(adapter, inventory), []).append(adapter)
    assembled: dict[Node, Chassis] = {}
    for host, adapters in plugged_in.items():
        ports = list(host.ports.values())
        for each in adapters:
            if each is not host:
                ports.extend(each.ports.values())
        chassis = assembled[host] = Chassis(host, ports, unbridged)
        for each in adapters:
            assembled[each] = chassis
    return assembled


def _host_of(adapter: Adapter, inventory: Inventory) -> Node:
    """The device at the end of a chain of docks, or else the last adapter of the chain."""
    node: Node = adapter
    seen = set()
    while isinstance(node, Adapter) and isinstance(inventory.hosts.get(node), Device | Adapter):
        if node in seen:
            return adapter
        seen.add(node)
        node = inventory.hosts[node]
    return node


def _tags_in_use(inventory: Inventory) -> int:
    """The VLANs that frames can enter by, so that `trunk_vlans: all` does not cost 4,094 links.

    Each trunk's lowest VLAN is among them, so that two switches with no hosts yet are joined.
    """
    vlans = set()
    lowest = 0
    for port in inventory.ports:
        config, radio = port.interface.vlan, port.interface.wireless
        if config:
            vlans.add(untagged_vlan(port))
            if config.mode == "trunk":
                lowest |= config.carried.bits & -config.carried.bits
        if radio:
            vlans.update(bss.vlan or UNTAGGED for bss in radio.bss)
    for suite in inventory.sidecars:
        if isinstance(suite, Suite):
            vlans.update(assertion.vlan or UNTAGGED for assertion in suite.spec.assertions)
    return lowest | sum(1 << vlan for vlan in vlans)
