"""Routing."""

from collections.abc import Iterator
from itertools import pairwise

from labproof_network.inventory import Device, Inventory
from labproof_network.inventory.schema.protocols import Bgp, Neighbor, Ospf
from labproof_network.inventory.schema.reading import KeyPath

from ..findings import Problem, rule
from .grouping import clashes
from .peerings import Peerings
from .problems import by_name
from .wording import choices, names


@rule("E032", "NV-F008", title="next hop is not on-link")
def next_hop_off_link(inventory: Inventory) -> Iterator[Problem]:
    """A static route's `via` lies in no prefix of the device, within the route's VRF.

    The device cannot find it by ARP or neighbour discovery. With `dev`, only that interface
    counts. A link-local next hop and a `recursive` route are exempt.
    """
    for device in inventory.devices:
        for index, route in enumerate(device.spec.routes):
            if not route.via or route.via.is_link_local or route.recursive:
                continue
            if route.dev and route.dev not in device.ports:
                continue
            egress = [device.ports[route.dev].interface] if route.dev else device.spec.interfaces
            own = (
                a.network
                for i in egress
                if i.vrf == route.vrf
                for a in i.addresses
                if a.is_routable
            )
            if not any(route.via in prefix for prefix in own):
                where = f"'{route.dev}'" if route.dev else "its interfaces"
                table = f"VRF '{route.vrf}'" if route.vrf else "the global VRF"
                message = f"{device} routes {route}, but no prefix of {where} in {table} holds"
                path = ("spec", "routes", index, "via")
                yield Problem(device, path, f"{message} {route.via}", str(route))


@rule("E033", "NV-F009", title="route through an unknown interface")
def unknown_egress(inventory: Inventory) -> Iterator[Problem]:
    """A static route's `dev` is not an interface of the device.

    The device will refuse the route.
    """
    for device in inventory.devices:
        for index, route in enumerate(device.spec.routes):
            if route.dev and route.dev not in device.ports:
                message = f"{device} routes {route}, but has no interface '{route.dev}'"
                message += f"; {choices(route.dev, device.ports)}"
                yield Problem(device, ("spec", "routes", index, "dev"), message, str(route))


@rule("E034", "NV-F010", title="OSPF on an unknown interface")
def unknown_ospf_interface(inventory: Inventory) -> Iterator[Problem]:
    """OSPF is set to run on an interface that the device does not have.

    The adjacency that it stands for never comes up.
    """
    for device, _, path, ospf in _protocols(inventory):
        listed = ospf.interfaces if isinstance(ospf, Ospf) else ()
        if unknown := [entry.name for entry in listed if entry.name not in device.ports]:
            message = f"{device} runs OSPF on {names(unknown)}, which it lacks"
            message += f"; {choices(unknown[0], device.ports)}"
            yield Problem(device, (*path, "interfaces"), message)


def _protocols(inventory: Inventory) -> Iterator[tuple[Device, str | None, KeyPath, Ospf | Bgp]]:
    for device in inventory.devices:
        if device.spec.routing or device.spec.vrfs:
            for vrf, routing, path in device.spec.routing_instances:
                for key in ("ospf", "ospf6", "bgp"):
                    if protocol := getattr(routing, key):
                        yield device, vrf, ("spec", *path, key), protocol


@rule("E035", "NV-F011", title="BGP peers disagree about an AS")
def asn_mismatch(inventory: Inventory) -> Iterator[Problem]:
    """A neighbour's `remote_asn` is not the `asn` of the device that has its address.

    The session is closed as soon as it opens. A `local_as` that the far end presents to this device
    counts in place of its `asn`. A neighbour that is shut is exempt.
    """
    peerings = inventory.derived(Peerings)
    for peering in peerings.active:
        if (bgp := peering.far_bgp) is None:
            continue
        device, neighbor, peer = peering.device, peering.neighbor, peering.far[0].owner
        answers = (answer for answer in peerings.answers(peering) if answer.bgp is bgp)
        presented = [answer.asn for answer in answers] or [bgp.asn]
        if not any(neighbor.accepts(peering.asn, asn) for asn in presented):
            wanted = _wanted_as(neighbor)
            message = f"{device} expects {wanted} at {neighbor}, but {peer} is in AS {presented[0]}"
            yield Problem(device, (*peering.path, "remote_asn"), message, str(neighbor), [peer])


def _wanted_as(neighbor: Neighbor) -> str:
    asn = neighbor.remote_asn
    return f"AS {asn}" if isinstance(asn, int) else f"an {asn} AS"


@rule("E036", "NV-F012", title="duplicate router id")
def duplicate_router_id(inventory: Inventory) -> Iterator[Problem]:
    """Two devices have the same router id.

    OSPF and BGP both refuse such a neighbour. One device may use one id for both, and each VRF is
    judged apart.
    """
    claims = {
        (vrf, protocol.router_id, device): path[:-1]
        for device, vrf, path, protocol in _protocols(inventory)
        if protocol.router_id
    }
    for (vrf, router_id), same in clashes(claims, lambda claim: claim[:2]):
        first, *others = devices = by_name(device for _, _, device in same)
        message = f"{names(devices)} share the router id {router_id}, so they cannot peer"
        yield Problem(first, claims[vrf, router_id, first], message, str(router_id), others)


@rule("W135", "NV-F013", title="BGP neighbour outside the inventory", echo="always")
def unknown_neighbour(inventory: Inventory) -> Iterator[Problem]:
    """No element has the address of a BGP neighbour.

    That is right for a provider's router, which an ignore annotation can say. Otherwise the
    address is mistyped. A neighbour that is shut, or named by its interface, is exempt.
    """
    for peering in inventory.derived(Peerings).active:
        device, neighbor = peering.device, peering.neighbor
        if not (peering.far or neighbor.interface):
            message = f"{device} peers with {neighbor} ({_wanted_as(neighbor)}), an address"
            path = (*peering.path, "address")
            yield Problem(device, path, f"{message} that no element has", str(neighbor))


@rule("W136", "NV-F014", title="VRF without an interface")
def empty_vrf(inventory: Inventory) -> Iterator[Problem]:
    """No interface is bound to a declared VRF.

    Its routes have no way out, and what it should isolate is still in the global table.
    """
    for device in inventory.devices:
        bound = {i.vrf for i in device.spec.interfaces} if device.spec.vrfs else ()
        for index, vrf in enumerate(device.spec.vrfs):
            if vrf.name not in bound:
                message = f"{device} binds no interface to its VRF '{vrf.name}'"
                yield Problem(device, ("spec", "vrfs", index, "name"), message, vrf.name)


def _tables(inventory: Inventory, selected: bool) -> Iterator[tuple[Device, int, str]]:
    """The declared tables that a policy rule looks up, or those that none does."""
    for device in inventory.devices:
        if device.spec.route_tables:
            looked_up = {policy.table for policy in device.spec.routing_policy}
            for index, table in enumerate(device.spec.route_tables):
                if (table.name in looked_up) == selected:
                    yield device, index, table.name


@rule("W147", "NV-F022", title="policy looks up an empty table")
def empty_table(inventory: Inventory) -> Iterator[Problem]:
    """A policy rule looks up a declared table that holds no route.

    Packets fall through as if the rule were not there. Silence this if a daemon fills the table.
    """
    for device, index, name in _tables(inventory, selected=True):
        if all(name not in (route.table, route.vrf) for route in device.spec.routes):
            message = f"{device} routes by the table '{name}', which holds no route"
            yield Problem(device, ("spec", "route_tables", index, "name"), message, name)


@rule("W148", "NV-F023", title="routing table is never used")
def unused_table(inventory: Inventory) -> Iterator[Problem]:
    """No policy rule looks up a declared table.

    Its routes have no effect.
    """
    for device, index, name in _tables(inventory, selected=False):
        message = f"{device} has no policy rule that looks up its table '{name}'"
        yield Problem(device, ("spec", "route_tables", index, "name"), message, name)


@rule("W149", "NV-F024", title="unreachable policy rule")
def shadowed_policy(inventory: Inventory) -> Iterator[Problem]:
    """A policy rule comes after one that matches every packet of its family.

    It is never consulted. Give it a lower priority number.
    """
    for device in inventory.devices:
        for family in ("ipv4", "ipv6") if device.spec.routing_policy else ():
            own = (p for p in enumerate(device.spec.routing_policy) if family in p[1].families)
            walk = sorted(own, key=lambda entry: entry[1].priority)
            for (_, closer), (index, dead) in pairwise(walk):
                if closer.matches_everything and closer.action != "goto":
                    message = f"{device} never reaches {family} policy rule {dead.priority} or any"
                    message += f" after it, since rule {closer.priority} takes every packet"
                    path = ("spec", "routing_policy", index, "priority")
                    yield Problem(device, path, message, f"{family} {dead.priority}")
                    break
