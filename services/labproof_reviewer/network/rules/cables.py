"""Cables."""

from collections.abc import Iterator

from labproof_network.inventory import Inventory, Link, Node, PatchPanel, Port
from labproof_network.inventory.schema.interfaces import CABLEABLE
from labproof_network.inventory.schema.scalars import show_speed

from ..findings import Problem, rule
from .problems import ENDPOINTS, dangling, on_cables, on_link, on_port, port_pairs
from .wording import listing, names


@rule("E001", "NV-C002", "NV-C003", title="unknown cable endpoint")
def dangling_cable(inventory: Inventory) -> Iterator[Problem]:
    """A cable ends on an element or interface that cannot be found.

    The link is missing from every drawing and every reachability answer. Correct the name, or
    write it with its folder if several elements share it.
    """
    for link in inventory.links:
        if link.ports is None:
            yield from dangling(inventory, link.cable, link.ends)


@rule("E002", "NV-C005", title="port cabled twice")
def port_cabled_twice(inventory: Inventory) -> Iterator[Problem]:
    """Several cable ends are plugged into one interface.

    Usually a link was moved and its old cable was never removed.
    """
    for port, links in inventory.cabling.items():
        if len(links) > 1 and not isinstance(port.owner, PatchPanel):
            yield overfull(port, links)


def overfull(port: Port, links: list[Link]) -> Problem:
    first, *others = cables = list(dict.fromkeys(link.cable for link in links))
    plugs = f"{len(cables)} cables ({names(cables)})" if others else f"both ends of {first}"
    message = f"{port} takes one plug, but has {plugs}"
    return Problem(first, ENDPOINTS, message, port.name, [*others, port.owner])


@rule("E011", "NV-C006", title="medium does not suit the port")
def medium_mismatch(inventory: Inventory) -> Iterator[Problem]:
    """A wireless link ends on a wired port, or a wire ends on a radio.

    `medium: wireless` needs `type: wifi` at both ends, and any other medium at neither.
    """
    for link, a, b in port_pairs(inventory):
        medium = link.cable.spec.medium
        on_air = medium == "wireless"
        if (a.interface.type == "wifi") != on_air or (b.interface.type == "wifi") != on_air:
            wrong = [port for port in (a, b) if (port.interface.type == "wifi") != on_air]
            nature = "not a radio" if on_air else "a radio"
            message = f"{link.cable} is {medium}, but ends on {listing(wrong)}, which is {nature}"
            yield on_link(link, message, "medium")


@rule("E012", "NV-C009", title="cable on a software interface")
def cable_without_socket(inventory: Inventory) -> Iterator[Problem]:
    """A cable ends on a loopback, bridge, VLAN or tunnel interface.

    These exist only in software. Cable the physical port beneath.
    """
    for port in inventory.cabling:
        if (kind := port.interface.type) not in CABLEABLE:
            yield from on_cables(inventory, port, f"a {kind} interface, which has no socket")


@rule("E049", "NV-N024", title="cable on a veth end")
def cable_on_veth(inventory: Inventory) -> Iterator[Problem]:
    """A cable ends on one half of a veth pair.

    The pair's other half is its far end already, so there is nothing to plug into.
    """
    for port in inventory.cabling:
        if peer := port.interface.peer:
            yield from on_cables(inventory, port, f"the veth peer of '{peer}', which has no socket")


@rule("W102", "NV-C010", title="MTU mismatch across a link")
def mtu_mismatch(inventory: Inventory) -> Iterator[Problem]:
    """The two ends of a cable have different MTUs.

    Pings get through and large packets vanish. A member of a LAG is judged by the LAG's MTU.
    """
    for link, a, b in port_pairs(inventory):
        near, far = a.effective.interface.mtu, b.effective.interface.mtu
        if near and far and near != far:
            message = f"{link.cable} joins {a} (MTU {near}) to {b} (MTU {far})"
            yield on_link(link, f"{message}; frames over {min(near, far)} bytes will be dropped")


@rule("W117", "NV-C004", title="cable from an element to itself")
def cable_to_itself(inventory: Inventory) -> Iterator[Problem]:
    """Both ends of a cable are on the same element.

    That is right for a loopback plug. More often the cable was copied and one end not edited.
    """
    for link in inventory.links:
        a, b = link.ends
        if (
            a.owner is b.owner
            and isinstance(a.owner, Node)
            and a.reference.interface != b.reference.interface
        ):
            message = f"{link.cable} joins '{a.reference}' to '{b.reference}', and so never leaves"
            yield on_link(link, f"{message} {a.owner}")


@rule("W118", "NV-C008", title="cable speed differs from its port's")
def speed_mismatch(inventory: Inventory) -> Iterator[Problem]:
    """A cable's speed is not that of the adapter's upstream port that it ends on.

    A link has one rate, so one of the two figures is stale.
    """
    for adapter in inventory.adapters:
        port, rate = adapter.upstream, adapter.spec.upstream.speed
        if rate is None:
            continue
        for problem in on_cables(inventory, port, f"which runs at {show_speed(rate)}"):
            if (speed := problem.element.spec.speed) and speed != rate:
                yield problem._replace(message=f"{problem.message}, not {show_speed(speed)}")


@rule("W119", "NV-C012", title="cable on a LAG")
def cable_on_lag(inventory: Inventory) -> Iterator[Problem]:
    """A cable ends on a LAG, not on one of its members.

    One line then stands for several wires, which hides both the port count and the redundancy.
    """
    for port in inventory.cabling:
        if port.interface.type == "lag":
            yield from on_cables(inventory, port, f"a LAG; cable {names(port.interface.lower)}")


@rule("W120", "NV-C013", title="half duplex without a hub")
def half_duplex(inventory: Inventory) -> Iterator[Problem]:
    """A half-duplex cable has no hub at either end.

    Between switched ports, half duplex is the mark of a failed negotiation.
    """
    for link, a, b in port_pairs(inventory):
        if link.cable.spec.duplex == "half" and "hub" not in (a.owner.kind, b.owner.kind):
            message = f"{link.cable} is half duplex, but neither {a} nor {b} is on a hub"
            yield on_link(link, message, "duplex")


@rule("I002", "NV-C015", title="enabled port without a cable", echo="when-named")
def uncabled_port(inventory: Inventory) -> Iterator[Problem]:
    """An enabled ethernet or wifi interface has no cable.

    Either the cable is not written down or the port is spare, which `enabled: false` says.
    """
    cabling = inventory.cabling
    for port in inventory.ports:
        interface = port.interface
        has_socket = interface.type in ("ethernet", "wifi") and not interface.peer
        if has_socket and interface.enabled and port not in cabling:
            yield on_port(port, f"{port} is enabled but has no cable; disable it if it is spare")
