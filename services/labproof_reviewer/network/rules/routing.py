"""Routing."""

from collections.abc import Iterator
from itertools import pairwise

from labproof_network.inventory import Device, Inventory, Port
from labproof_network.inventory.schema.protocols import Neighbor
from labproof_network.topology import Topology

from ..findings import Problem, rule
from .grouping import clashes
from .problems import by_name
from .wording import choices, names


@rule("E032", "NV-F008", title="next hop is not on-link")
def next_hop_off_link(inventory: Inventory) -> Iterator[Problem]:
    """A static route's `via` lies in no prefix of the device, within the route's VRF.

    The device cannot find it by ARP or neighbour discovery. With `dev`, only that interface
    counts. A link-local next hop is exempt.
    """
    for device in inventory.devices:
        for index, route in enumerate(device.spec.routes):
            if not route.via or route.via.is_link_local:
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
    for device in inventory.devices:
        ospf = device.spec.routing.ospf if device.spec.routing else None
        if ospf and (unknown := [i.name for i in ospf.interfaces if i.name not in device.ports]):
            message = f"{device} runs OSPF on {names(unknown)}, which it lacks"
            path = ("spec", "routing", "ospf", "interfaces")
            yield Problem(device, path, f"{message}; {choices(unknown[0], device.ports)}")


def _sessions(inventory: Inventory) -> Iterator[tuple[Device, int, Neighbor, Port | None]]:
    speakers = {
        d: d.spec.routing.bgp for d in inventory.devices if d.spec.routing and d.spec.routing.bgp
    }
    topology = Topology.of(inventory)
    for device, bgp in speakers.items():
        for index, neighbor in enumerate(bgp.neighbors):
            if neighbor.address:
                yield device, index, neighbor, topology.holder(neighbor.address)


@rule("E035", "NV-F011", title="BGP peers disagree about an AS")
def asn_mismatch(inventory: Inventory) -> Iterator[Problem]:
    """A neighbour's `remote_asn` is not the `asn` of the device that has its address.

    The session is closed as soon as it opens.
    """
    for device, index, neighbor, port in _sessions(inventory):
        peer = port.owner if port else None
        bgp = peer.spec.routing.bgp if isinstance(peer, Device) and peer.spec.routing else None
        if peer and bgp and isinstance(neighbor.remote_asn, int) and bgp.asn != neighbor.remote_asn:
            message = f"{device} expects AS {neighbor.remote_asn} at {neighbor.address}, but {peer}"
            path = ("spec", "routing", "bgp", "neighbors", index, "remote_asn")
            yield Problem(
                device, path, f"{message} is in AS {bgp.asn}", str(neighbor.address), [peer]
            )


@rule("E036", "NV-F012", title="duplicate router id")
def duplicate_router_id(inventory: Inventory) -> Iterator[Problem]:
    """Two devices have the same router id.

    OSPF and BGP both refuse such a neighbour. One device may use one id for both.
    """
    claims = {
        (protocol.router_id, device): None
        for device in inventory.devices
        if (routing := device.spec.routing)
        for protocol in (routing.ospf, routing.bgp)
        if protocol and protocol.router_id
    }
    for router_id, same in clashes(claims, lambda claim: claim[0]):
        first, *others = devices = by_name(device for _, device in same)
        message = f"{names(devices)} share the router id {router_id}, so they cannot peer"
        yield Problem(first, ("spec", "routing"), message, str(router_id), others)


@rule("W135", "NV-F013", title="BGP neighbour outside the inventory", echo="always")
def unknown_neighbour(inventory: Inventory) -> Iterator[Problem]:
    """No element has the address of a BGP neighbour.

    That is right for a provider's router, which an ignore annotation can say. Otherwise the
    address is mistyped.
    """
    for device, index, neighbor, port in _sessions(inventory):
        if port is None:
            message = (
                f"{device} peers with {neighbor.address} (AS {neighbor.remote_asn}), an address"
            )
            path = ("spec", "routing", "bgp", "neighbors", index, "address")
            yield Problem(device, path, f"{message} that no element has", str(neighbor.address))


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
