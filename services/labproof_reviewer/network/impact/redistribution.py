"""LP011 for routes that the model and the twin redistribute as FRR does, and a vendor does not."""

from collections.abc import Iterator
from functools import reduce
from operator import or_

from labproof_network.forwarding.layer3 import RoutingInstance
from labproof_network.forwarding.routing import Routing
from labproof_network.forwarding.routing.prefixes import PrefixSet
from labproof_network.inventory import Device
from labproof_network.inventory.schema.protocols import Bgp, Ospf

from ..findings import Problem
from .change import NetworkChange
from .wording import NAMED_AT_MOST, listed

_VENDORS = {"ios": "IOS", "eos": "EOS"}


def doubtful_redistribution(change: NetworkChange) -> Iterator[Problem]:
    """While there are such routes, any change to the flows may rest on one of them."""
    devices = [each for each in change.head.devices if _vendor(each)]
    if not (devices and change.may_alter_flows):
        return
    routing = change.after.routing
    for device in devices:
        for what, prefixes in _doubtful(routing, device):
            members = sorted(routing.prefixes.members(prefixes))
            names = listed(list(map(str, members[:NAMED_AT_MOST])), len(members))
            message = (
                f"{change.name(device)} is taken to redistribute {what} ({names}), which "
                f"{_vendor(device)} does only when told to; traffic that needs them is not analysed"
            )
            yield Problem(device, ("spec", "routing"), message, what, is_beyond_inventory=True)


def _vendor(device: Device) -> str | None:
    configuration = device.spec.configuration
    return _VENDORS.get(configuration.platform or "") if configuration else None


def _doubtful(routing: Routing, device: Device) -> Iterator[tuple[str, PrefixSet]]:
    speakers = {each.vrf: each.routing.bgp for each in device.spec.routing_instances}
    for instance in routing.instances(device):
        bgp, router = speakers.get(instance.vrf), routing.ospf.routers.get(instance)
        if not (bgp and router):
            continue
        if found := _external_into_bgp(routing, instance, bgp):
            yield "external OSPF routes into BGP", found
        if found := _internal_into_ospf(routing, instance, bgp, router.ospf):
            yield "iBGP routes into OSPF", found


def _external_into_bgp(routing: Routing, instance: RoutingInstance, bgp: Bgp) -> PrefixSet:
    if all(each.source != "ospf" for each in bgp.redistribute):
        return 0
    interfaces = (each for router in routing.ospf.routers.values() for each in router.interfaces)
    subnets = [address.network for each in interfaces for address in each.addresses]
    subnets += (network.prefix for network in bgp.networks or ())
    sessions = (s for s in routing.sessions if s.device is instance.host and not s.problem)
    announced = reduce(or_, map(routing.bgp.announced, sessions), 0)
    return (
        announced & routing.table(instance).learned_by("ospf") & ~routing.prefixes.set_of(subnets)
    )


def _internal_into_ospf(
    routing: Routing, instance: RoutingInstance, bgp: Bgp, ospf: Ospf
) -> PrefixSet:
    device = instance.host
    assert isinstance(device, Device) and device.spec.configuration
    lines = device.spec.configuration.not_understood
    is_told = any(line.endswith("> bgp redistribute-internal") for line in lines)
    if _vendor(device) != "IOS" or is_told or all(e.source != "bgp" for e in ospf.redistribute):
        return 0
    internal = (
        prefixes
        for route, prefixes in routing.table(instance).groups
        if (route.protocol, route.distance) == ("bgp", bgp.ibgp_distance)
    )
    return reduce(or_, internal, 0) & routing.ospf.originated(instance)
