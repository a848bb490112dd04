"""Which interfaces are up, and who answers for an address on each of them."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property
from hashlib import blake2b
from ipaddress import IPv6Address
from typing import Literal, NamedTuple

from labproof_network.graphs import Components
from labproof_network.inventory import Address, Port
from labproof_network.inventory.schema.addresses import IPAddress
from labproof_network.topology import Topology
from labproof_network.topology.chassis import Relay, parent_of
from labproof_network.topology.layer2 import Layer2

from ..layer3 import RoutingInstance
from .undeclared import UndeclaredAddresses, ip_config

_ETHERNET_MTU = 1500
_LINK_LOCAL = int(IPv6Address("fe80::"))

UNDECLARED_NEIGHBOR = IPv6Address(_LINK_LOCAL + (1 << 64) - 1)
"""Stands for the address of an unnumbered BGP neighbour that the inventory does not declare."""


class Answer(NamedTuple):
    """Who replies to ARP or neighbour discovery. Any one of `ports` may, so all must work."""

    kind: Literal["held", "virtual", "outside", "nobody"]
    ports: tuple[Port, ...] = ()


class Carriers:
    """Whether a port has a link. One that no cable ends on leads to something undeclared.

    That benefit of the doubt is lost by a port that the base had connected.
    """

    def __init__(self, topology: Topology, layer2: Layer2, base: "Carriers | None") -> None:
        self._inventory = topology.inventory
        self._layer2 = layer2
        self._base = base

    def has_carrier(self, port: Port, above: tuple[Port, ...] = ()) -> bool:
        interface = port.interface
        if not interface.enabled or port in above:
            return False
        if far := self._far_ends.get(port):
            return any(each.interface.enabled and each.effective.interface.enabled for each in far)
        if lower := self._lower(port):
            return any(self.has_carrier(each, (*above, port)) for each in lower)
        if port in self._tunnel_ends:
            return port in self._layer2.tunnel_ports
        return not (self._base and self._base._connects(port))

    def _lower(self, port: Port) -> list[Port]:
        chassis = self._layer2.chassis[port.owner]
        if port.interface.type == "bridge" or port.interface.is_svi:
            return chassis.bridged_ports(port)
        parent = parent_of(port)
        if port.interface.type == "vlan" and parent:
            return [parent]
        return [port.owner.ports[name] for name in port.interface.members or ()]

    def _connects(self, successor: Port) -> bool:
        node = self._inventory.elements.get(successor.owner.name)
        port = getattr(node, "ports", {}).get(successor.name)
        return port in self._far_ends or port in self._tunnel_ends

    @cached_property
    def _far_ends(self) -> dict[Port, list[Port]]:
        far = defaultdict(list)
        for a, b, _, _ in Topology.of(self._inventory).data_links:
            if b:
                far[a].append(b)
                far[b].append(a)
        return dict(far)

    @cached_property
    def _tunnel_ends(self) -> set[Port | None]:
        return {end.port for ends in self._inventory.tunnel_ends.values() for end in ends} - {None}


class LinkState:
    """The network's links while the tunnel ends in `down` carry nothing.

    `link_locals` gathers the derived link-local addresses, which outlive any one state.
    """

    def __init__(
        self,
        topology: Topology,
        layer2: Layer2,
        carriers: Carriers,
        undeclared: UndeclaredAddresses,
        down: Collection[Port],
        link_locals: dict[IPAddress, Port],
    ) -> None:
        self._topology = topology
        self._layer2 = layer2
        self._carriers = carriers
        self._undeclared = undeclared
        self._down = down
        self._domains: dict[Port, tuple[Relay, ...]] = {}
        self._addresses: dict[RoutingInstance, list[tuple[Port, Address]]] = {}
        self._link_locals = link_locals
        self._holders_by_domain: dict[IPAddress, dict[Relay, list[Port]]] = {}
        self._answers: dict[tuple[Port, IPAddress], Answer] = {}

    def instance(self, port: Port, family: int) -> RoutingInstance:
        host = self._layer2.chassis[port.owner].host
        return RoutingInstance(host, port.interface.netns, port.interface.vrf, family)

    def is_up(self, port: Port, family: int) -> bool:
        config = ip_config(port, family)
        is_enabled = config is None or config.enabled
        return is_enabled and port not in self._down and self._carriers.has_carrier(port)

    def addresses(self, instance: RoutingInstance) -> list[tuple[Port, Address]]:
        """The routable addresses of the instance's interfaces that are up."""
        if instance not in self._addresses:
            self._addresses[instance] = list(self._live_addresses(instance))
        return self._addresses[instance]

    def owner(self, instance: RoutingInstance, ip: IPAddress) -> Port | None:
        """The interface by which the address is the instance's own. It needs no carrier."""
        for port in self.holders(ip):
            config = ip_config(port, ip.version)
            is_enabled = port.interface.enabled and config is not None and config.enabled
            is_own = is_enabled and self.instance(port, ip.version) == instance
            if is_own and not self._is_standby(port, ip):
                return port
        return None

    def holders(self, ip: IPAddress) -> list[Port]:
        """Every interface that declares the address, up or not."""
        holders = [port for port, _ in self._topology.holdings.get(ip, ())]
        if virtual := self._topology.virtual_holdings:
            holders.extend(port for port in virtual.get(ip, ()) if port not in holders)
        if self._link_locals and ip in self._link_locals:
            holders.append(self._link_locals[ip])
        return holders

    def holders_near(self, port: Port, ip: IPAddress) -> list[Port]:
        """The holders that the port hears. Every rack may hold the same gateway address."""
        if ip not in self._holders_by_domain:
            by_domain = self._holders_by_domain[ip] = {}
            for each in self.holders(ip):
                for domain in self.domains(each) if self.is_up(each, ip.version) else ():
                    by_domain.setdefault(domain, []).append(each)
        by_domain = self._holders_by_domain[ip]
        near = (each for domain in self.domains(port) for each in by_domain.get(domain, ()))
        return [each for each in dict.fromkeys(near) if each is not port]

    def link_local(self, port: Port) -> IPAddress:
        """The port's link-local address. If it declares none, one is derived from its name."""
        for address in port.interface.addresses:
            if address.ip.version == 6 and address.ip.is_link_local:
                return address.ip
        ip = IPv6Address(
            _LINK_LOCAL + int.from_bytes(blake2b(port.label.encode(), digest_size=8).digest())
        )
        self._link_locals[ip] = port
        return ip

    def mtu(self, port: Port) -> int:
        """The interface's own, else its tunnel's or its parent's, else Ethernet's."""
        tunnel = self._layer2.tunnel_ports.get(port)
        parent = parent_of(port) if port.interface.type == "vlan" else None
        inherited = tunnel.spec.mtu if tunnel else parent.interface.mtu if parent else None
        return port.interface.mtu or inherited or _ETHERNET_MTU

    def domains(self, port: Port) -> tuple[Relay, ...]:
        if port not in self._domains:
            attachments = self._layer2.chassis[port.owner].attachments(port)
            live = (a for a in attachments if not (a.link and a.link.a in self._down))
            find, anchor = self._components.find, self._layer2.trunks.anchor
            self._domains[port] = tuple(dict.fromkeys(find(anchor(each.relay)) for each in live))
        return self._domains[port]

    def hears(self, port: Port, other: Port, family: int) -> bool:
        """Whether `other` is up, and in a broadcast domain of `port`."""
        if other is port or set(self.domains(port)).isdisjoint(self.domains(other)):
            return False
        return self.is_up(other, family)

    def answer(self, port: Port, ip: IPAddress) -> Answer:
        if (answer := self._answers.get((port, ip))) is None:
            answer = self._answers[port, ip] = self._ask(port, ip)
        return answer

    def leads_outside(self, port: Port, ip: IPAddress | None) -> bool:
        """A route with no next hop does when nothing is declared on its link, as with PPPoE."""
        if ip:
            return self.answer(port, ip).kind == "outside"
        return port.interface.type != "loopback" and not self.domains(port)

    def _ask(self, port: Port, ip: IPAddress) -> Answer:
        family = ip.version
        if held := tuple(
            each for each in self.holders_near(port, ip) if not self._is_standby(each, ip)
        ):
            return Answer("held", held)
        if ip == UNDECLARED_NEIGHBOR:
            return Answer("outside")
        is_on_link = any(ip in address.network for address in port.interface.addresses)
        if not is_on_link and (far := self._far_end(port)) and self.is_up(far, family):
            return Answer("held", (far,))
        kind = self._undeclared.kind(port, ip)
        if kind == "nobody" or (kind == "outside" and not ip.is_link_local):
            return Answer(kind)
        routers = {
            each: None
            for domain in self.domains(port)
            for each in self._forwarding_ports.get(domain, ())
            if self._undeclared.may_answer(each, ip)
            and (ip.is_link_local or any(ip in a.network for a in each.interface.addresses))
            and self.hears(port, each, family)
        }
        if routers:
            return Answer("virtual", tuple(routers))
        return Answer("outside" if kind == "outside" else "nobody")

    def _is_standby(self, port: Port, ip: IPAddress) -> bool:
        """Whether the address is a virtual one for which this port is not the active router."""
        virtual = self._topology.virtual_holdings
        priorities = virtual.get(ip, {}) if virtual else {}
        if port not in priorities:
            return False

        def rank(each: Port) -> tuple[bool, int, int]:
            own = [a.value for a in each.interface.addresses if a.ip.version == ip.version]
            return int(ip) in own, priorities[each], max(own, default=0)

        rivals = (each for each in self.holders_near(port, ip) if each in priorities)
        return not self.is_up(port, ip.version) or any(rank(each) > rank(port) for each in rivals)

    def _far_end(self, port: Port) -> Port | None:
        """A tunnel of packets between two ends needs no ARP: all that enters comes out."""
        tunnel = self._layer2.tunnel_ports.get(port)
        if tunnel is None or tunnel.spec.encapsulation.carries_frames:
            return None
        ends = self._topology.inventory.tunnel_ends[tunnel]
        return ends[ends[0].port is port].port if len(ends) == 2 else None

    def _live_addresses(self, instance: RoutingInstance) -> Iterator[tuple[Port, Address]]:
        host, netns, vrf, family = instance
        for port in self._layer2.chassis[host].ports:
            config = ip_config(port, family)
            is_inside = config and port.interface.netns == netns and port.interface.vrf == vrf
            if config and is_inside and self.is_up(port, family):
                yield from ((port, each) for each in config.addresses if each.is_routable)

    @cached_property
    def _components(self) -> Components[Relay]:
        if not self._down:
            return self._layer2.domains
        live = (each for each in self._layer2.vlan_links if each.link.a not in self._down)
        anchor = self._layer2.trunks.anchor
        return Components((anchor(each.a), anchor(each.b)) for each in live)

    @cached_property
    def _forwarding_ports(self) -> dict[Relay, list[Port]]:
        ports = defaultdict(list)
        for port in self._topology.inventory.ports:
            ipv4, ipv6 = port.interface.ipv4, port.interface.ipv6
            if (ipv4 and ipv4.forwarding) or (ipv6 and ipv6.forwarding):
                for domain in self.domains(port):
                    ports[domain].append(port)
        return ports
