"""Tells from the inventories alone that a change cannot hurt, so that no model need be built."""

from collections.abc import Collection, Iterator

from msgspec import Struct

from labproof_network.inventory import Cable, Device, Element, Group, Inventory, Run, User
from labproof_network.inventory.schema.addresses import IPAddress

# Fields of a spec, at any depth, that the model never reads.
_IRRELEVANT = {
    *("description", "vendor", "model", "serial", "location", "style", "label"),
    *("mtu", "mac", "speed", "duplex", "length_m", "category", "connector"),
    *("vlans", "firewall", "zones", "draw_watts"),
}


def touched_elements(base: Inventory, head: Inventory) -> set[Element]:
    """The base's elements that are gone, renamed, or edited in a way that the model sees."""
    now = head.elements.get
    return {
        old
        for name, old in base.elements.items()
        if (new := now(name)) is None
        or new.kind != old.kind
        or (new.spec is not old.spec and _differs(old.spec, new.spec))
    }


def only_adds_and_retires(
    base: Inventory, head: Inventory, edited: Collection[Element], removed: Collection[Element]
) -> bool:
    """Whether all that goes is hosts that nobody's traffic depends on, and their cables."""
    if not all(isinstance(element, Cable | User | Group) for element in edited):
        return False
    retired = {each for each in removed if not isinstance(each, Cable | User | Group)}
    if not all(isinstance(each, Device) and _relays_nothing(each) for each in retired):
        return False
    freed = {a.ip for host in retired for port in host.spec.interfaces for a in port.addresses}
    if freed and not freed.isdisjoint(_next_hops(head)):
        return False
    kept = set(map(ends_of, head.runs))
    return all(
        run.a.owner in retired or run.b.owner in retired or ends_of(run) in kept
        for run in base.runs
    )


def ends_of(run: Run) -> tuple[str, ...]:
    return run.a.owner.name, run.a.name, run.b.owner.name, run.b.name


def _relays_nothing(device: Device) -> bool:
    interfaces = device.spec.interfaces
    return (
        device.kind in ("computer", "server")
        and device.spec.bridge is None
        and not any(each.type in ("bridge", "tunnel") for each in interfaces)
        and not any(ip and ip.forwarding for each in interfaces for ip in (each.ipv4, each.ipv6))
    )


def _next_hops(inventory: Inventory) -> Iterator[IPAddress | None]:
    for port in inventory.ports:
        for ip in (port.interface.ipv4, port.interface.ipv6):
            if ip:
                yield ip.gateway
    for device in inventory.devices:
        for route in device.spec.routes:
            yield route.via


def _differs(old: object, new: object) -> bool:
    if old == new:
        return False
    if isinstance(old, tuple) and isinstance(new, tuple) and len(old) == len(new):
        return any(map(_differs, old, new))
    if isinstance(old, Struct) and type(new) is type(old):
        fields = (name for name in old.__struct_fields__ if name not in _IRRELEVANT)
        return any(_differs(getattr(old, name), getattr(new, name)) for name in fields)
    return True
