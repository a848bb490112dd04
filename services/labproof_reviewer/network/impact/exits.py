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
    for old in change.base.devices:
        new = change.element_after(old)
        if not (old in change.touched and isinstance(new, Device) and is_router(new)):
            continue
        earlier = {
            each._replace(port=each.port and change.port_after(each.port))
            for each in _exits(change.before, old)
        }
        # A new session with an undeclared neighbour has a finding of its own.
        peers = set(bgp_neighbors(new)).difference(bgp_neighbors(old))
        for each in _exits(change.after, new):
            if each.port and each not in earlier and each.next_hop not in peers:
                ends = f" from {each.address} to {each.next_hop}" * bool(each.next_hop)
                message = (
                    f"{change.port_name(each.port)} now leads outside{ends}; whether anything "
                    "answers there, and routes back, is not analysed"
                )
                path = ("spec", "interfaces", list(new.ports).index(each.port.name))
                subject = f"exit by {each.port.name}{ends}"
                yield Problem(new, path, message, subject, is_beyond_inventory=True)


def _exits(network: Network, device: Device) -> Iterator[_Exit]:
    hops = dict.fromkeys(next_hops_of(device))
    open_links = {route.dev for route in device.spec.routes if not route.via}
    for port in device.ports.values():
        addresses = port.interface.addresses
        if port.interface.type == "loopback":
            continue
        for ip in hops:
            own = next((each.ip for each in addresses if ip in each.network), None)
            if own and network.routing.links.leads_outside(port, ip):
                yield _Exit(port, own, ip)
        if port.name in open_links and network.routing.links.leads_outside(port, None):
            yield _Exit(port, next((each.ip for each in addresses), None), None)
