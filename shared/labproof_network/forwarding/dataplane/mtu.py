"""The largest packet that passes between two interfaces of one broadcast domain."""

from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from labproof_network.graphs import Components
from labproof_network.inventory import Port
from labproof_network.topology.chassis import Relay, parent_of
from labproof_network.topology.layer2 import Layer2
from labproof_network.topology.links import DataLink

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
                    parts.update((width, each.find(relay)) for width, each in widths.items())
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

    @cached_property
    def _widths(self) -> dict[Relay, dict[int, Components[Relay]]]:
        """For each domain with a limit between its switches, what links of each width join."""
        links: defaultdict[Relay, list[tuple[int, Relay, Relay]]] = defaultdict(list)
        for a, b, link, _ in self._layer2.vlan_links:
            links[self._layer2.domains.find(a)].append((_stated(link), a, b))
        return {
            domain: {
                width: Components((a, b) for mtu, a, b in own if mtu >= width)
                for width in {UNLIMITED, *(mtu for mtu, _, _ in own)}
            }
            for domain, own in links.items()
            if min(mtu for mtu, _, _ in own) < UNLIMITED
        }


def _stated(link: DataLink) -> int:
    mtu = (link.tunnel and link.tunnel.spec.mtu) or UNLIMITED
    for port in (link.a, link.b):
        if port:
            mtu = min(mtu, port.effective.interface.mtu or port.interface.mtu or UNLIMITED)
    return mtu
