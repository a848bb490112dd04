"""The usual places for a problem: on a port, on a cable, or on one end of it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from labproof_network.inventory import Element, End, Inventory, Link, Node, PatchPanel, Port

from ..findings import Problem
from .wording import choices, unresolved

E = TypeVar("E", bound=Element)

ENDPOINTS = ("spec", "endpoints")


def on_port(
    port: Port, message: str, *path: str | int, detail: object = "", others: Iterable[Port] = ()
) -> Problem:
    subject = f"{port.name} {detail}".strip()
    return Problem(port.owner, (*port.path, *path), message, subject, owners(others))


def on_ports(ports: Sequence[Port], message: str, *path: str | int) -> Problem:
    """Stands on the first port, and stays the same problem if they are listed in another order."""
    subject = " ".join(sorted(port.name for port in ports))
    return on_port(ports[0], message, *path)._replace(subject=subject)


def on_link(link: Link, message: str, key: str = "endpoints", subject: str = "") -> Problem:
    ends = [end.owner for end in link.ends if end.owner]
    return Problem(link.cable, ("spec", key), message, subject, ends)


def on_end(joiner: Element, end: End, message: str) -> Problem:
    others = [end.owner] if end.owner else []
    return Problem(joiner, end.path, message, str(end.reference.interface), others)


def by_name(elements: Iterable[E]) -> list[E]:
    """A finding about several elements stands on the first by name, wherever their files are."""
    return sorted(set(elements), key=lambda element: element.name)


def by_label(ports: Iterable[Port]) -> list[Port]:
    return sorted(ports, key=lambda port: (port.owner.name, port.name))


def owners(ports: Iterable[Port]) -> list[Node]:
    return list(dict.fromkeys(port.owner for port in ports))


def on_cables(inventory: Inventory, port: Port, remark: str) -> Iterator[Problem]:
    """A problem for each cable end that is plugged into the port."""
    for link in dict.fromkeys(inventory.cabling.get(port, ())):
        for end in link.ends:
            if end.port is port:
                yield on_end(link.cable, end, f"{link.cable} ends on {port}, {remark}")


def port_pairs(inventory: Inventory) -> Iterator[tuple[Link, Port, Port]]:
    return ((link, link.ports[0], link.ports[1]) for link in inventory.links if link.ports)


def dangling(inventory: Inventory, joiner: Element, ends: Iterable[End]) -> Iterator[Problem]:
    """The ends of a cable or tunnel that reach no port. Patch panels have rules of their own."""
    for end in ends:
        if end.port or isinstance(end.owner, PatchPanel):
            continue
        device, interface = end.reference.device, end.reference.interface
        if isinstance(end.owner, Node):
            why = f"{end.owner} has no such interface; {choices(interface, end.owner.ports)}"
        elif end.owner:
            why = f"{end.owner} has no interfaces"
        elif not (why := unresolved(inventory, device, joiner.namespace) or ""):
            continue
        problem = on_end(joiner, end, f"{joiner} ends on '{end.reference}', but {why}")
        if end.owner is None:
            rivals = inventory.names.candidates(device)
            problem = problem._replace(subject=str(end.reference), others=rivals)
        yield problem
