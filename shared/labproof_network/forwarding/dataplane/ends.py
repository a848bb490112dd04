"""The two ends of a flow that somebody names: a device, `device:interface`, or an address."""

from collections.abc import Callable
from ipaddress import ip_address
from typing import NamedTuple

from labproof.errors import InputError
from labproof_network.inventory import Inventory, Node, Port
from labproof_network.inventory.schema.addresses import IPAddress

from .endpoints import Endpoint
from .headers import CLIENT_PORT, Packet
from .plane import DataPlane
from .tracing import Trace


class Named(NamedTuple):
    """`addresses` are in the order to try them: a router's loopbacks first, and IPv4 first."""

    addresses: list[tuple[Port | None, IPAddress]]
    is_device: bool = False


def trace_between(
    planes: Callable[[int], DataPlane], source: str, target: str, protocol: str, port: int | None
) -> Trace:
    """A device sends from the address that its route gives, and is reached at its first."""
    inventory = planes(4).topology.inventory
    near, far = _named(inventory, source), _named(inventory, target)
    families = {ip.version for _, ip in near.addresses} & {ip.version for _, ip in far.addresses}
    if not families:
        raise InputError(f"'{source}' and '{target}' have no address family in common")
    plane = planes(min(families))
    destination = next(ip for _, ip in far.addresses if ip.version == plane.family)
    holder, ip = next(each for each in near.addresses if each[1].version == plane.family)
    holder = holder or plane.topology.holder(ip)
    packet = Packet(ip, destination, protocol, port, CLIENT_PORT if port else None)
    if holder is None:
        return _from_unlisted(plane, packet)
    instance = plane.routing.instance(holder, plane.family)
    sender: Endpoint | None = plane.endpoints.devices.get(instance)
    if near.is_device and sender:
        packet = packet._replace(source=plane.source_for(sender, destination))
    return plane.trace(instance, packet)


def _from_unlisted(plane: DataPlane, packet: Packet) -> Trace:
    """It enters at a router of its subnet, and failing that from the outside."""
    links, source = plane.routing.links, packet.source
    ports = [
        (not links.is_up(port, plane.family), -address.prefix_length, number, port)
        for number, router in enumerate(plane.endpoints.devices.values())
        for port, address in router.holdings
        if router.kind == "router" and source in address.network
    ]
    if ports:
        return plane.trace(min(ports, key=lambda each: each[:3])[-1], packet)
    if not plane.endpoints.exits:
        raise InputError(
            f"no device holds {source}, it is in no router's subnet, and no route leads outside"
        )
    return plane.trace_from(plane.endpoints.outside, packet)


def _named(inventory: Inventory, text: str) -> Named:
    try:
        return Named([(None, ip_address(text))])
    except ValueError:
        name, _, interface = text.partition(":")
    node = inventory.resolve(name, "")
    if not isinstance(node, Node):
        rivals = ", ".join(each.name for each in inventory.names.candidates(name))
        problem = f"could be any of {rivals}" if rivals else "is no device and no address"
        raise InputError(f"'{name}' {problem}")
    if interface and interface not in node.ports:
        raise InputError(f"{node} has no interface '{interface}'; it has {', '.join(node.ports)}")
    adapters = (adapter for adapter, host in inventory.hosts.items() if host is node)
    every = (port for each in (node, *adapters) for port in each.ports.values())
    ports = [node.ports[interface]] if interface else sorted(every, key=_preference)
    addresses: list[tuple[Port | None, IPAddress]] = [
        (port, address.ip)
        for port in ports
        for address in port.interface.addresses
        if address.is_routable
    ]
    if not addresses:
        raise InputError(f"'{text}' has no address, so no flow starts or ends there")
    return Named(addresses, is_device=not interface)


def _preference(port: Port) -> tuple[bool, ...]:
    interface = port.interface
    is_identity = interface.type == "loopback" and port.owner.kind not in ("computer", "server")
    return bool(interface.netns), bool(interface.vrf), not is_identity
