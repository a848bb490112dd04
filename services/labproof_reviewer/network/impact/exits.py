"""LP011 for a router's new way to the outside, which the model and the twin take on trust."""

from collections.abc import Iterator
from typing import NamedTuple

from labproof_network.forwarding.network import Network
from labproof_network.forwarding.routing.undeclared import bgp_neighbors, next_hops_of
from labproof_network.inventory import Device, Port
from labproof_network.inventory.schema.addresses import IPAddress

from ..findings import Problem
from .change import NetworkChange
from .triage import is_router


class _Exit(NamedTuple):
    """The far side knows the router by `address`."""

    port: Port | None
    address: IPAddress | None
    next_hop: IPAddress | None


def new_exits(change: NetworkChange) -> Iterator[Problem]:
    """A first inventory has none, as it describes what is already there."""
    earlier = {change.element_after(old): old for old in change.base.devices}
    for new in filter(is_router, change.head.devices if earlier else ()):
        old = earlier.get(new)
        if old and old not in change.touched:
            continue
        known = {
            each._replace(port=each.port and change.port_after(each.port))
            for each in (_exits(change.before, old) if old else ())
        }
        # A new session with an undeclared neighbour has a finding of its own.
        peers = set(bgp_neighbors(new)).difference(bgp_neighbors(old) if old else ())
        for each in _exits(change.after, new):
            if each.port and each not in known and each.next_hop not in peers:
                ends = f" from {each.address or 'no address'} to {each.next_hop}"
                ends *= bool(each.next_hop)
                message = (
                    f"{change.port_name(each.port)} now leads outside{ends}; whether anything "
                    "answers there, and routes back, is not analysed"
                )
                path = ("spec", "interfaces", list(new.ports).index(each.port.name))
                subject = f"exit by {each.port.name}{ends}"
                yield Problem(new, path, message, subject, is_beyond_inventory=True)


def _exits(network: Network, device: Device) -> Iterator[_Exit]:
    hops = dict.fromkeys(next_hops_of(device))
    for port in device.ports.values():
        addresses = port.interface.addresses
        if port.interface.type == "loopback":
            continue
        ways: dict[IPAddress | None, IPAddress | None] = {
            ip: each.ip for each in reversed(addresses) for ip in hops if ip in each.network
        }
        # No subnet holds a link-local next hop, and a route may have none.
        for route in (each for each in device.spec.routes if each.dev == port.name):
            own = (each.ip for each in addresses if each.ip.version == route.prefix.version)
            ways.setdefault(route.via, next(own, None))
        for ip, address in ways.items():
            if network.routing.links.leads_outside(port, ip):
                yield _Exit(port, address, ip)
