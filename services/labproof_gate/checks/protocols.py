"""What a router must show of OSPF and BGP, and of the routes that the model expects from them."""

from collections.abc import Iterator

from labproof_gate.checks import expectations as expect
from labproof_gate.checks.expectations import Expectation, RoutePattern
from labproof_gate.checks.interfaces import families_of
from labproof_gate.fields import entry_of
from labproof_network.forwarding.network import Network
from labproof_network.forwarding.routing import Routing
from labproof_network.forwarding.routing.tables import LAST_RESORT
from labproof_network.inventory import Device
from labproof_network.inventory.schema import protocols
from labproof_network.inventory.schema.addresses import FAMILIES
from labproof_network.inventory.schema.reading import plain

MAX_LEARNED_ROUTES = 32


def declared_protocols(before: Device | None, after: Device) -> Iterator[Expectation]:
    sessions = list(_sessions(after))
    yield from sessions
    kept = {(session.vrf, str(session.neighbor)) for session in sessions}
    vrfs = {None, *(vrf.name for vrf in after.spec.vrfs)}
    for old in _sessions(before) if before else ():
        if old.vrf in vrfs and (old.vrf, str(old.neighbor)) not in kept:
            yield expect.BgpSession(
                old.neighbor, old.own_asn, old.vrf, "gone", fields=old.fields[:1]
            )
    for vrf, routing, _ in after.spec.routing_instances:
        yield from _ospf_interfaces(after, routing, _path(vrf))


def modelled_protocols(device: Device, network: Network) -> tuple[list[Expectation], int]:
    """With the count of the learned routes that are left out.

    These speak for no field: a route that is there does not show which setting brought it.
    """
    routing = network.routing
    if routing.unsettled:
        return [], 0
    before: set[Expectation] = set()
    if network.base and isinstance(old := network.base.inventory.elements.get(device.name), Device):
        before.update(_learned_routes(old, network.base.routing))
    new_first = sorted(_learned_routes(device, routing), key=before.__contains__)
    kept = new_first[:MAX_LEARNED_ROUTES]
    return [*_ospf_neighbors(device, routing), *kept], len(new_first) - len(kept)


def _path(vrf: str | None) -> str:
    return f"spec.{entry_of('vrfs', {'name': vrf})}.routing" if vrf else "spec.routing"


def _sessions(device: Device) -> Iterator[expect.BgpSession]:
    for vrf, routing, _ in device.spec.routing_instances:
        if not (bgp := routing.bgp):
            continue
        for neighbor in bgp.neighbors:
            path = f"{_path(vrf)}.bgp.{entry_of('neighbors', plain(neighbor))}"
            fields: tuple[str, ...] = (path, f"{path}.shutdown")
            if neighbor.shutdown:
                yield expect.BgpSession(neighbor, bgp.asn, vrf, "shut down", fields=fields)
            else:
                id = str(bgp.router_id) if bgp.router_id else None
                own = ("asn", "router_id") if id else ("asn",)
                fields += (f"{path}.remote_asn", *(f"{_path(vrf)}.bgp.{key}" for key in own))
                yield expect.BgpSession(neighbor, bgp.asn, vrf, "established", id, fields=fields)


def _ospf_interfaces(
    device: Device, routing: protocols.Routing, path: str
) -> Iterator[Expectation]:
    for family, version in zip(FAMILIES, (4, 6), strict=True):
        if not (ospf := routing.ospf_for(family)):
            continue
        process = f"{path}.{'ospf6' if ospf is routing.ospf6 else 'ospf'}"
        for listed in ospf.interfaces:
            port = device.ports.get(listed.name)
            if not (port and family in families_of(port.interface)):
                continue
            entry = f"{process}.{entry_of('interfaces', {'name': listed.name})}"
            fields = (entry, f"{entry}.area", *[f"{process}.area"] * (not listed.area))
            if port.interface.enabled:
                yield expect.RunsOspf(port.interface, version, ospf.area_of(listed), fields=fields)


def _ospf_neighbors(device: Device, routing: Routing) -> Iterator[Expectation]:
    for members in routing.ospf.networks:
        for near in (each.interface for each in members if each.interface.port.owner is device):
            version = near.router.instance.family
            for far, subnet in members:
                if far is near:
                    continue
                on_subnet = (each.ip for each in far.addresses if each.network == subnet)
                yield expect.OspfNeighbor(
                    *(near.port.interface, version, far.port.owner.metadata.name),
                    address=next(on_subnet, None),
                    router_id=str(id) if (id := far.router.ospf.router_id) else None,
                    may_be_two_way=len(members) > 2,
                    fields=(),
                )


def _learned_routes(device: Device, routing: Routing) -> Iterator[Expectation]:
    for instance in routing.instances(device):
        for prefix, route in routing.table(instance).routes():
            is_learned = route.protocol in ("ospf", "bgp") and route.distance != LAST_RESORT
            hops = (
                RoutePattern(prefix, via.ip, vrf=instance.vrf, netns=instance.netns)
                if via.ip and via.ip.version == prefix.version == 4
                else RoutePattern(
                    prefix, dev=via.port.interface.name, vrf=instance.vrf, netns=instance.netns
                )
                for via in route.vias
            )
            if is_learned and route.vias:
                yield expect.LearnedRoute(route.protocol, tuple(hops), fields=())
