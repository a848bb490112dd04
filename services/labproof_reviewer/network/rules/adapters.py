"""Adapters."""

from collections.abc import Iterator

from labproof.formats.plaintext import counted
from labproof_network.graphs import loops
from labproof_network.inventory import Inventory, Node

from ..findings import Problem, rule
from .problems import on_cables
from .wording import chain, listing, unfit

ATTACHED_TO = ("spec", "upstream", "attached_to")


@rule("E006", "NV-X008", title="adapter has too many interfaces")
def adapter_over_capacity(inventory: Inventory) -> Iterator[Problem]:
    """An adapter lists more interfaces than its `ports`.

    The document has outgrown the hardware.
    """
    for adapter in inventory.adapters:
        declared, ports = len(adapter.spec.interfaces), adapter.spec.ports
        if ports and declared > ports:
            message = f"{adapter} lists {declared} interfaces, but has {counted(ports, 'port')}"
            yield Problem(adapter, ("spec", "interfaces"), message)


@rule("E013", "NV-X005", title="adapter attached twice")
def attached_twice(inventory: Inventory) -> Iterator[Problem]:
    """An adapter has both `attached_to` and a cable on its upstream port.

    It has one plug. Keep whichever of the two is current.
    """
    for adapter in inventory.adapters:
        if host := inventory.resolve(adapter.spec.upstream.attached_to or "", adapter.namespace):
            yield from on_cables(
                inventory, adapter.upstream, f"which is attached to {host} already"
            )


@rule("E014", "NV-X006", title="adapters attached in a loop")
def attachment_loop(inventory: Inventory) -> Iterator[Problem]:
    """Following `attached_to` leads back to the same adapter.

    None of the adapters in the loop reaches a host.
    """
    hosts: dict[Node, list[Node]] = {adapter: [host] for adapter, host in inventory.hosts.items()}
    for first, *others in loops(hosts):
        order = chain(adapter.name for adapter in (first, *others))
        yield Problem(first, ATTACHED_TO, f"adapters are plugged in a loop: {order}", others=others)


@rule("E015", "NV-X001", title="unknown adapter host")
def unknown_host(inventory: Inventory) -> Iterator[Problem]:
    """An adapter's `attached_to` names nothing that it could be plugged into.

    Correct the name, or leave it out for an adapter that is not in use.
    """
    for adapter in inventory.adapters:
        if (name := adapter.spec.upstream.attached_to) and adapter not in inventory.hosts:
            host = inventory.resolve(name, adapter.namespace)
            if why := unfit(inventory, name, adapter.namespace, "host"):
                others = [host] if host else inventory.names.candidates(name)
                message = f"{adapter} is attached to '{name}', but {why}"
                yield Problem(adapter, ATTACHED_TO, message, others=others)


@rule("W123", "NV-X002", title="cabled adapter without a host", echo="when-named")
def cabled_without_host(inventory: Inventory) -> Iterator[Problem]:
    """An adapter has cables, but nothing on its upstream side.

    The machine that uses it is missing from the inventory.
    """
    for adapter in inventory.adapters:
        cabled = [port for port in adapter.ports.values() if port in inventory.cabling]
        if cabled and adapter.upstream not in cabled and not adapter.spec.upstream.attached_to:
            message = f"{adapter} is cabled on {listing(cabled)}, but plugged into nothing"
            yield Problem(adapter, ("spec", "upstream"), f"{message}; set attached_to")


@rule("W124", "NV-X007", title="adapter attached to a switch or hub")
def attached_to_network_gear(inventory: Inventory) -> Iterator[Problem]:
    """An adapter's `attached_to` names a switch or a hub.

    Network gear takes cables. Give a media converter one on each side.
    """
    for adapter, host in inventory.hosts.items():
        if host.kind in ("switch", "hub"):
            message = f"{adapter} is attached to {host}, which is not a host; use a cable"
            yield Problem(adapter, ATTACHED_TO, message, others=[host])
