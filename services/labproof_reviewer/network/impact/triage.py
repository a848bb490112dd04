"""Tells from the inventories alone that a change cannot hurt, so that no model need be built."""

from collections.abc import Collection, Iterator
from itertools import islice
from typing import Any

from labproof_network.forwarding.coverage import NO_EFFECT, NOT_ANALYSED
from labproof_network.forwarding.next_hops import learns_routes
from labproof_network.forwarding.routing.undeclared import next_hops_of
from labproof_network.inventory import (
    Cable,
    Device,
    Element,
    Group,
    Inventory,
    Node,
    Run,
    Tunnel,
    User,
)
from labproof_network.inventory.schema.reading import Record

_ETHERNET_MTU = 1500
# A field that nobody has classified counts as read.
_NOT_READ = NO_EFFECT | NOT_ANALYSED


def touched_elements(base: Inventory, head: Inventory) -> set[Element]:
    """The base's elements that are gone, renamed, or edited in a way that the model sees."""
    now = head.elements.get
    return {
        old
        for name, old in base.elements.items()
        if (new := now(name)) is None
        or new.kind != old.kind
        or (new.spec is not old.spec and _matters(old, new))
    }


def only_adds_and_retires(
    base: Inventory, head: Inventory, edited: Collection[Element], removed: Collection[Element]
) -> bool:
    """Whether all that goes is hosts that nobody's traffic depends on, and their cables."""
    if not all(isinstance(element, Cable | User | Group) for element in edited):
        return False
    retired = {each for each in removed if not isinstance(each, Cable | User | Group)}
    if not all(isinstance(each, Device) and relays_nothing(each) for each in retired):
        return False
    freed = {a.ip for host in retired for port in host.spec.interfaces for a in port.addresses}
    if freed and any(ip in freed for node in head.nodes for ip in next_hops_of(node)):
        return False
    kept = set(map(ends_of, head.runs))
    return all(
        run.a.owner in retired or run.b.owner in retired or ends_of(run) in kept
        for run in base.runs
    )


def adds_paths(base: Inventory, head: Inventory) -> bool:
    """Whether something comes that could draw traffic: more than plain hosts and their cables."""
    added = [each for name, each in head.elements.items() if name not in base.elements]
    hosts = {each for each in added if isinstance(each, Device) and relays_nothing(each)}
    if any(isinstance(each, Node | Tunnel) and each not in hosts for each in added):
        return True
    taken = {a.ip for host in hosts for port in host.spec.interfaces for a in port.addresses}
    if taken and any(ip in taken for node in base.nodes for ip in next_hops_of(node)):
        return True
    known = set(map(ends_of, base.runs))
    return any(
        run.a.owner not in hosts and run.b.owner not in hosts and ends_of(run) not in known
        for run in head.runs
    )


def declares_forwarding(inventory: Inventory) -> bool:
    return any(map(_declares_forwarding, inventory.devices)) or _routes_by_gateways(inventory)


def stops_forwarding(old: Element, new: Element | None) -> bool:
    """Whether a router keeps addresses of a family that it has ceased to forward."""
    if not (isinstance(old, Device) and isinstance(new, Device) and is_router(old)):
        return False
    return bool(_families(old, forwarding=True) & _families(new, forwarding=False))


def _families(device: Device, *, forwarding: bool) -> set[int]:
    return {
        family
        for each in device.spec.interfaces
        for family, ip in ((4, each.ipv4), (6, each.ipv6))
        if ip and ip.addresses and bool(ip.forwarding) == forwarding
    }


def _routes_by_gateways(inventory: Inventory) -> bool:
    """A lone router needs no routes between the subnets whose hosts name it as their gateway."""
    routers = list(islice(filter(is_router, inventory.devices), 2))
    if len(routers) != 1:
        return False
    named = {ip for device in inventory.devices for ip in next_hops_of(device)}
    ports = routers[0].spec.interfaces
    return sum(any(address.ip in named for address in each.addresses) for each in ports) > 1


def is_router(device: Device) -> bool:
    if device.kind != "switch":
        return device.kind in ("router", "firewall")
    addressed = (each for each in device.spec.interfaces if each.ipv4 or each.ipv6)
    return any(ip and ip.forwarding for each in addressed for ip in (each.ipv4, each.ipv6))


def _declares_forwarding(device: Device) -> bool:
    """A router's `gateway` is a route of the network. A host's is only its way into it."""
    spec = device.spec
    if spec.routes or spec.routing_policy or spec.firewall or spec.access_lists:
        return True
    return learns_routes(device) or (
        device.kind in ("router", "firewall")
        and any(ip and ip.gateway for each in spec.interfaces for ip in (each.ipv4, each.ipv6))
    )


def ends_of(run: Run) -> tuple[str, ...]:
    return run.a.owner.name, run.a.name, run.b.owner.name, run.b.name


def relays_nothing(device: Device) -> bool:
    interfaces = device.spec.interfaces
    return (
        device.kind in ("computer", "server")
        and device.spec.bridge is None
        and not learns_routes(device)
        and not any(each.is_svi or each.virtual_addresses for each in interfaces)
        and not any(each.type in ("bridge", "tunnel") for each in interfaces)
        and not any(ip and ip.forwarding for each in interfaces for ip in (each.ipv4, each.ipv6))
    )


def differs(old: object, new: object) -> bool:
    """Whether two parts of a spec differ in a field that some layer of the model reads."""
    return any(True for _ in _differences(old, new))


def _matters(old: Element, new: Element) -> bool:
    """A larger MTU on a host with plain interfaces can shrink nobody's packets."""
    return not all(
        name == "mtu"
        and isinstance(new, Device)
        and (now or _ETHERNET_MTU) >= (was or _ETHERNET_MTU)
        and relays_nothing(new)
        and not any(each.lower for each in new.spec.interfaces)
        for name, was, now in _differences(old.spec, new.spec)
    )


def _differences(old: Any, new: Any, name: str = "") -> Iterator[tuple[str, Any, Any]]:
    if old == new:
        return
    if isinstance(old, tuple) and isinstance(new, tuple) and len(old) == len(new):
        for was, now in zip(old, new, strict=True):
            yield from _differences(was, now, name)
    elif isinstance(old, Record) and type(new) is type(old):
        for field in old.__struct_fields__:
            if (type(old), field) not in _NOT_READ:
                yield from _differences(getattr(old, field), getattr(new, field), field)
    else:
        yield name, old, new
