"""Interfaces."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache

from labproof_network.graphs import Components, loops
from labproof_network.inventory import Inventory, Node, Port
from labproof_network.inventory.schema.interfaces import AGGREGATES
from labproof_network.sources.labels import INFERRED

from ..findings import Problem, rule
from .grouping import clashes, grouped
from .peerings import Peerings
from .problems import by_label, on_port, on_ports
from .wording import chain, listing


@rule("E003", "NV-I008", title="duplicate MAC address")
def duplicate_mac(inventory: Inventory) -> Iterator[Problem]:
    """Two interfaces have the same MAC address.

    Switches send its frames to whichever spoke last. Interfaces that are stacked on each other,
    such as a LAG and its members, may share one.
    """
    with_mac = (port for port in inventory.ports if port.interface.mac)
    stack_of = cache(_stacks)
    for mac, ports in clashes(with_mac, lambda port: port.interface.mac):
        stacks = grouped(ports, lambda port: stack_of(port.owner)(port))
        users = by_label(stack[0] for stack in stacks.values())
        if len(users) > 1:
            message = f"{listing(users)} share the MAC address {mac}; give each its own"
            yield on_port(users[0], message, "mac", detail=mac, others=users)


def _stacks(node: Node) -> Callable[[Port], Port]:
    """Gives one and the same port for all that are stacked on each other."""
    ports = node.ports
    stacked = ((port, ports[name]) for port in ports.values() for name in port.interface.lower)
    return Components(stacked).find


@rule("E007", "NV-I004", title="interfaces stacked in a loop")
def stacking_loop(inventory: Inventory) -> Iterator[Problem]:
    """Following `parent` and `members` leads back to the same interface.

    Such a stack never reaches a physical port.
    """
    stacked = (port for port in inventory.ports if port.interface.lower)
    lower = {port: [port.owner.ports[name] for name in port.interface.lower] for port in stacked}
    for loop in loops(lower):
        order = chain(port.name for port in loop)
        yield on_ports(loop, f"{loop[0].owner} stacks interfaces in a loop: {order}")


def _aggregates_of(inventory: Inventory) -> dict[Port, list[Port]]:
    """For each member of a LAG or bridge, the aggregates that list it."""
    aggregates = defaultdict(list)
    for port in inventory.ports:
        for name in port.interface.members or ():
            aggregates[port.owner.ports[name]].append(port)
    return aggregates


@rule("E008", "NV-I005", title="member is not free to join")
def member_not_free(inventory: Inventory) -> Iterator[Problem]:
    """A LAG or bridge member is in two aggregates, is one itself, or has a sub-interface.

    An aggregate takes all of its member's frames. A LAG inside a bridge is fine.
    """
    members = _aggregates_of(inventory)
    stacked = (port for port in inventory.ports if port.interface.parent)
    children = grouped(stacked, lambda port: port.owner.ports[port.interface.lower[0]])
    for member, aggregates in members.items():
        if len(aggregates) > 1:
            message = f"{member} can be in one aggregate, but is in {listing(aggregates)}"
            yield on_port(member, message, detail="shared")
        kind = member.interface.type
        for aggregate in aggregates if kind in AGGREGATES else ():
            if (kind, aggregate.interface.type) != ("lag", "bridge"):
                message = f"{member} is a {kind} itself, so it cannot be a member of {aggregate}"
                yield on_port(member, message, detail=f"in {aggregate.name}")
        for child in children.get(member, ()):
            message = f"{member} is a member of {aggregates[0]}, which takes the frames of {child}"
            yield on_port(member, message, detail=f"under {child.name}")


@rule("E010", "NV-I009", title="multicast MAC address")
def multicast_mac(inventory: Inventory) -> Iterator[Problem]:
    """An interface's MAC address has an odd first octet.

    That makes it a group address, from which no frame may be sent.
    """
    for port in inventory.ports:
        if (mac := port.interface.mac) and mac[1] in "13579bdf":
            message = f"{port} has the multicast MAC address {mac}; its first octet must be even"
            yield on_port(port, message, "mac")


@rule("E050", "NV-N025", title="aggregate spans network namespaces")
def aggregate_across_netns(inventory: Inventory) -> Iterator[Problem]:
    """A LAG or bridge has a member in another network namespace.

    The kernel drops a port from its aggregate when the port is moved.
    """
    for member, aggregates in _aggregates_of(inventory).items():
        for aggregate in aggregates:
            if member.interface.netns != aggregate.interface.netns:
                message = f"{member} is in {_netns(member)}, but its aggregate {aggregate} is in"
                yield on_port(
                    member, f"{message} {_netns(aggregate)}", "netns", detail=aggregate.name
                )


def _netns(port: Port) -> str:
    return f"netns '{port.interface.netns}'" if port.interface.netns else "the initial netns"


@rule("W101", "NV-I013", title="interface that does nothing")
def idle_interface(inventory: Inventory) -> Iterator[Problem]:
    """An enabled interface has no address and no VLAN.

    It neither routes nor switches. Hub ports, access point radios, ports that carry another
    interface or an unnumbered BGP session, and the ends of a layer-2 tunnel are exempt.
    """
    carriers = {p.owner.ports[name] for p in inventory.ports for name in p.interface.lower}
    carriers.update(
        end.port
        for tunnel, ends in inventory.tunnel_ends.items()
        for end in ends
        if end.port and tunnel.spec.encapsulation.carries_frames
    )
    carriers.update(
        peering.device.ports[name]
        for peering in inventory.derived(Peerings).all
        if (name := peering.neighbor.interface)
    )
    for port in inventory.ports:
        interface = port.interface
        if interface.vlan or interface.addresses or not interface.enabled:
            continue
        if (radio := interface.wireless) and radio.role == "ap":
            continue
        is_bare = port.owner.kind == "hub" or INFERRED in port.owner.metadata.labels
        if port not in carriers and not is_bare:
            yield on_port(port, f"{port} has no address and no VLAN; configure it or disable it")


@rule("W107", "NV-I006", title="address on an aggregate's member")
def addressed_member(inventory: Inventory) -> Iterator[Problem]:
    """A member of a LAG or bridge has addresses of its own.

    The network talks to the aggregate, so that is where they belong.
    """
    for member, aggregates in _aggregates_of(inventory).items():
        if addresses := member.interface.addresses:
            message = f"{member} holds {listing(addresses)}, which belongs on its aggregate"
            yield on_port(member, f"{message} {aggregates[0]}")


@rule("W108", "NV-I007", title="MAC address on a loopback")
def loopback_mac(inventory: Inventory) -> Iterator[Problem]:
    """A loopback interface has a MAC address.

    It touches no wire, so the address was probably copied from another port.
    """
    for port in inventory.ports:
        if port.interface.type == "loopback" and port.interface.mac:
            yield on_port(port, f"{port} is a loopback, so it has no MAC address; remove it", "mac")


@rule("W146", "NV-N026", title="empty network namespace")
def empty_netns(inventory: Inventory) -> Iterator[Problem]:
    """No interface is in a declared network namespace.

    Whatever was meant to be isolated there is still outside it.
    """
    for device in inventory.devices:
        used = {i.netns for i in device.spec.interfaces} if device.spec.netns else ()
        for index, netns in enumerate(device.spec.netns):
            if netns.name not in used:
                message = f"{device} has no interface in its netns '{netns.name}'"
                yield Problem(device, ("spec", "netns", index, "name"), message, netns.name)


@rule("I001", "NV-I010", title="locally administered MAC address")
def local_mac(inventory: Inventory) -> Iterator[Problem]:
    """A MAC address was chosen by hand or by software, not by a vendor.

    That is usual for virtual machines, but it cannot be traced to hardware.
    """
    for port in inventory.ports:
        if (mac := port.interface.mac) and mac[1] in "2367abef":
            yield on_port(port, f"{port} has the locally administered MAC address {mac}", "mac")


@rule("I005", "NV-N027", title="veth pair within one namespace")
def veth_within_netns(inventory: Inventory) -> Iterator[Problem]:
    """Both ends of a veth pair are in the same network namespace.

    That is how two bridges are joined, but it is also what a forgotten `netns` looks like.
    """
    seen = set()
    for port in inventory.ports:
        if port.interface.peer and port not in seen:
            seen.add(peer := port.owner.ports[port.interface.peer])
            if peer.interface.netns == port.interface.netns:
                message = f"{port} and its peer {peer} are both in {_netns(port)}"
                yield on_ports([port, peer], message, "peer")
