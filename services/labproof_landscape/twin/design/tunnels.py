"""The outer traffic of each tunnel, which the supervisor sends to learn whether it is up."""

from labproof_landscape.twin import blueprint
from labproof_landscape.twin.design.draft import Draft, addresses_of, ip_settings
from labproof_landscape.twin.design.stacks import host_of
from labproof_landscape.twin.design.switching import parent_of
from labproof_landscape.twin.design.wiring import end_name, tunnel_ports
from labproof_landscape.twin.protocol import ESP, GRE, UDP
from labproof_network.graphs import Components
from labproof_network.inventory import Address, Device, Inventory, Port

_PROTOCOLS = {"ipsec": ESP, "gre": GRE, "pptp": GRE}


def add_tunnels(draft: Draft) -> None:
    if not draft.inventory.tunnels:
        return
    cabled: Components[str] = Components()
    for inventory in filter(None, (draft.inventory, draft.base)):
        for a, b, *_ in inventory.runs:
            cabled.join(_host(a, inventory), _host(b, inventory))
    for tunnel in draft.inventory.tunnels:
        reason = (
            "a wire that is up while the tunnel's outer packets get through; nothing is encrypted"
        )
        draft.replaced(tunnel, "spec.type", reason)
        ports = tunnel_ports(tunnel, draft.inventory)
        ends = [_end(draft, end_name(tunnel, port), port) for port in ports]
        is_declared = [
            not tunnel.spec.over
            and any(_has_underlay(draft, port, far, cabled) for far in ports if far is not port)
            for port in ports
        ]
        for end, has_underlay in zip(ends, is_declared, strict=True):
            end.is_presumed_up = not has_underlay
        protocol = _PROTOCOLS.get(tunnel.spec.type, UDP)
        draft.blueprint.tunnels.append(
            blueprint.Tunnel(tunnel.name, protocol, tunnel.spec.port or 0, ends)
        )


def _has_underlay(draft: Draft, near: Port, far: Port, cabled: Components[str]) -> bool:
    """Whether the head or the base declares cables, addresses and routing between two ends."""
    if cabled.find(_host(near, draft.inventory)) != cabled.find(_host(far, draft.inventory)):
        return False
    for inventory in filter(None, (draft.inventory, draft.base)):
        owners = [inventory.elements.get(port.owner.name) for port in (near, far)]
        ports = [
            owner.ports[port.name]
            for owner, port in zip(owners, (near, far), strict=True)
            if isinstance(owner, Device) and port.name in owner.ports
        ]
        subnets = [{address.network for address in _outer_addresses(port)} for port in ports]
        has_addresses = len(ports) == 2 and all(subnets)
        if has_addresses and (subnets[0] & subnets[1] or all(map(_has_routing, ports))):
            return True
    return False


def _has_routing(port: Port) -> bool:
    spec, ports = port.owner.spec, port.owner.ports.values()
    has_gateway = any(ip.gateway for each in ports for ip in ip_settings(each))
    return bool(has_gateway or spec.routes or spec.routing_instances)


def _outer_addresses(port: Port) -> list[Address]:
    """With no `parent` to say which address the tunnel ends on, any of the device's will do."""
    parent = parent_of(port)
    if parent and addresses_of(parent):
        ports = [parent]
    else:
        wired = (
            p for p in port.owner.ports.values() if p.interface.type not in ("tunnel", "loopback")
        )
        ports = [each for each in wired if not (each.interface.vrf or each.interface.netns)]
    return [address for each in ports for address in addresses_of(each) if address.is_routable]


def _end(draft: Draft, name: str, port: Port) -> blueprint.TunnelEnd:
    host, parent = _host(port, draft.inventory), parent_of(port)
    outer = draft.node(parent)[0] if parent in draft.nics and addresses_of(parent) else host
    stack, nic = draft.node(port) if port in draft.nics else (host, None)
    addresses = [str(address.ip) for address in _outer_addresses(port)]
    return blueprint.TunnelEnd(name, stack, nic, outer, addresses)


def _host(port: Port, inventory: Inventory) -> str:
    return host_of(port.owner, inventory).name
