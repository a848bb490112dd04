"""The largest packet that passes between two interfaces of one broadcast domain."""

from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from labproof_network.graphs import Components
from labproof_network.inventory import Port
from labproof_network.topology.chassis import Relay, parent_of
from labproof_network.topology.layer2 import Layer2
from labproof_network.topology.links import DataLink
from labproof_network.topology.trunks import Trunks

from ..routing.undeclared import ip_config

ETHERNET = 1500
UNLIMITED = 1 << 32


class Access(NamedTuple):
    """An interface's own limit, and for each greater MTU the parts of its domain that it is in."""

    mtu: int
    floor: int = UNLIMITED
    parts: frozenset[tuple[int, Relay]] = frozenset()


class LinkMtus:
    """An interface that states no MTU has Ethernet's. A switch port that states none is no limit.

    Frames are taken to use the widest way across the switches.
    """

    def __init__(self, layer2: Layer2, family: int) -> None:
        self._layer2, self._family = layer2, family
        self._access: dict[Port, Access] = {}
        self._wide: dict[int, tuple[Trunks, Components[Relay]]] = {}

    def between(self, near: Port, far: Port) -> int:
        a, b = self.access(near), self.access(far)
        across = max((mtu for mtu, _ in a.parts & b.parts), default=a.floor)
        return min(a.mtu, b.mtu, across)

    def access(self, port: Port) -> Access:
        if port not in self._access:
            config = ip_config(port, self._family)
            mtu, floor = (config and config.mtu) or self._own(port), UNLIMITED
            parts: set[tuple[int, Relay]] = set()
            for relay, link, _ in self._layer2.chassis[port.owner].attachments(port):
                mtu = min(mtu, _stated(link)) if link else mtu
                if widths := self._widths.get(self._layer2.domains.find(relay)):
                    floor = min(floor, *widths)
                    parts.update((width, self._part(relay, width)) for width in widths)
            self._access[port] = Access(mtu, floor, frozenset(parts))
        return self._access[port]

    def _own(self, port: Port, above: tuple[Port, ...] = ()) -> int:
        interface = port.interface
        if interface.mtu or port in above:
            return interface.mtu or ETHERNET
        if tunnel := self._layer2.tunnel_ports.get(port):
            return tunnel.spec.mtu or ETHERNET - tunnel.spec.encapsulation.overhead
        parent = parent_of(port) if interface.type == "vlan" else None
        lower = [parent] if parent else [port.owner.ports[n] for n in interface.members or ()]
        return min((self._own(each, (*above, port)) for each in lower), default=ETHERNET)

    def _part(self, relay: Relay, width: int) -> Relay:
        """Stands for the relays that links of at least this width join to the relay."""
        if width not in self._wide:
            trunks = Trunks(e for e in self._layer2.trunks.all if _stated(e.link) >= width)
            links = (each for each in self._layer2.vlan_links if _stated(each.link) >= width)
            joined = Components((trunks.anchor(each.a), trunks.anchor(each.b)) for each in links)
            self._wide[width] = trunks, joined
        trunks, joined = self._wide[width]
        return joined.find(trunks.anchor(relay))

    @cached_property
    def _widths(self) -> dict[Relay, set[int]]:
        """For each domain with a limit between its switches, the widths of its links."""
        layer2 = self._layer2
        widths: defaultdict[Relay, set[int]] = defaultdict(lambda: {UNLIMITED})
        for a, _, link, _ in layer2.vlan_links:
            widths[layer2.domains.find(a)].add(_stated(link))
        trunked = defaultdict(set)
        for vlans in layer2.trunks.classes:
            for trunk in vlans.trunks:
                trunked[vlans, vlans.bridges.find(trunk.a)].add(_stated(trunk.link))
        for relay in layer2.trunked_relays():
            if own := layer2.trunks.class_of(relay.vlan):
                root = own.bridges.find((relay.owner, relay.bridge))
                widths[layer2.domains.find(relay)] |= trunked[own, root]
        return {domain: found for domain, found in widths.items() if len(found) > 1}


def _stated(link: DataLink) -> int:
    mtu = (link.tunnel and link.tunnel.spec.mtu) or UNLIMITED
    for port in (link.a, link.b):
        if port:
            mtu = min(mtu, port.effective.interface.mtu or port.interface.mtu or UNLIMITED)
    return mtu
