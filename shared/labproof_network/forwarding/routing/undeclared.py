"""What a next hop that no interface holds is taken to be: a virtual address, or the outside."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Literal

from labproof_network.inventory import Device, Node, Port, Prefix
from labproof_network.inventory.schema.addresses import IPAddress
from labproof_network.inventory.schema.devices import HOST_KINDS
from labproof_network.inventory.schema.interfaces import IPv4
from labproof_network.topology import Topology

Undeclared = Literal["virtual", "outside", "nobody"]


class UndeclaredAddresses:
    """Goes by what is declared and not by what is up, so a failure changes no address's meaning."""

    def __init__(self, topology: Topology, base: "UndeclaredAddresses | None") -> None:
        self._topology = topology
        self._base = base

    def kind(self, port: Port, ip: IPAddress) -> Undeclared:
        """On a subnet that the base had, an address that only the head uses is a mistake."""
        if not self._is_undeclared(ip):
            return "nobody"
        subnet = next((a.network for a in port.interface.addresses if ip in a.network), None)
        base = self._base
        if base and not base._is_undeclared(ip) and (subnet is None or subnet in base._subnets):
            return "nobody"
        if ip in self._bgp_neighbors:
            return "outside"
        is_virtual = self._has_router(subnet, ip) or (base and base._has_router(subnet, ip))
        return "virtual" if is_virtual else "outside"

    def may_answer(self, port: Port, ip: IPAddress) -> bool:
        """A router that sends to the address itself does not stand behind it."""
        config = ip_config(port, ip.version)
        is_router = bool(config and config.forwarding) and port.owner.kind not in HOST_KINDS
        is_sender = port.owner in self._users.get(ip, ())
        return is_router and not is_sender and ip not in self._bgp_neighbors

    def _is_undeclared(self, ip: IPAddress) -> bool:
        is_held = ip in self._topology.holdings or ip in self._topology.virtual_holdings
        return ip in self._users and (ip.is_link_local or not is_held)

    def _has_router(self, subnet: Prefix | None, ip: IPAddress) -> bool:
        ports = self._subnets.get(subnet, ()) if subnet else ()
        return any(self.may_answer(port, ip) for port in ports)

    @cached_property
    def _subnets(self) -> dict[Prefix, list[Port]]:
        """Every subnet, with the ports in it of devices that are no hosts."""
        subnets: dict[Prefix, list[Port]] = {}
        for (_, prefix), holdings in self._topology.subnets.items():
            ports = (port for port, _ in holdings if port.owner.kind not in HOST_KINDS)
            subnets.setdefault(prefix, []).extend(ports)
        return subnets

    @cached_property
    def _bgp_neighbors(self) -> set[IPAddress]:
        return {ip for device in self._topology.inventory.devices for ip in bgp_neighbors(device)}

    @cached_property
    def _users(self) -> dict[IPAddress, set[Node]]:
        users = defaultdict(set)
        for node in self._topology.inventory.nodes:
            for ip in next_hops_of(node):
                users[ip].add(node)
        return dict(users)


def next_hops_of(node: Node) -> Iterator[IPAddress]:
    """Its gateways, the next hops of its static routes, and its BGP neighbours."""
    for port in node.ports.values():
        for config in (port.interface.ipv4, port.interface.ipv6):
            if config and config.gateway:
                yield config.gateway
    if isinstance(node, Device):
        yield from (route.via for route in node.spec.routes if route.via)
        yield from bgp_neighbors(node)


def bgp_neighbors(device: Device) -> Iterator[IPAddress]:
    for _, routing, _ in device.spec.routing_instances:
        if routing.bgp:
            yield from (peer.address for peer in routing.bgp.neighbors if peer.address)


def ip_config(port: Port, family: int) -> IPv4 | None:
    return port.interface.ipv4 if family == 4 else port.interface.ipv6
