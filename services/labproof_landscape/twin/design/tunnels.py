"""The outer traffic of each tunnel, which the supervisor sends to learn whether it is up."""

from labproof_landscape.twin import blueprint
from labproof_landscape.twin.design.draft import Draft, addresses_of
from labproof_landscape.twin.design.stacks import host_of
from labproof_landscape.twin.design.switching import parent_of
from labproof_landscape.twin.design.wiring import end_name, tunnel_ports
from labproof_landscape.twin.protocol import ESP, GRE, UDP
from labproof_network.graphs import Components
from labproof_network.inventory import Inventory, Port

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
        sides = [cabled.find(_host(port, draft.inventory)) for port in ports]
        ends = [
            _end(
                draft, end_name(tunnel, port), port, sides.count(side) > 1 and not tunnel.spec.over
            )
            for port, side in zip(ports, sides, strict=True)
        ]
        if sum(bool(end.outer_addresses) for end in ends) < 2 and not draft.base:
            for end in ends:
                end.outer_addresses = []
        protocol = _PROTOCOLS.get(tunnel.spec.type, UDP)
        draft.blueprint.tunnels.append(
            blueprint.Tunnel(tunnel.name, protocol, tunnel.spec.port or 0, ends)
        )


def _end(draft: Draft, name: str, port: Port, has_underlay: bool) -> blueprint.TunnelEnd:
    """With no `parent` to say which address the tunnel ends on, any of the device's will do."""
    host, parent = _host(port, draft.inventory), parent_of(port)
    if parent in draft.nics and addresses_of(parent):
        outer, ports = draft.nics[parent][0].name, [parent]
    else:
        outer = host
        ports = [p for p in draft.ports[host] if p.interface.type not in ("tunnel", "loopback")]
    addresses = [str(a.ip) for each in ports for a in addresses_of(each) if a.is_routable]
    stack, nic = draft.node(port) if port in draft.nics else (host, None)
    return blueprint.TunnelEnd(name, stack, nic, outer, addresses if has_underlay else [])


def _host(port: Port, inventory: Inventory) -> str:
    return host_of(port.owner, inventory).name
