"""LP011 for a tunnel whose largest packets stop fitting the network that carries them."""

from collections.abc import Iterator

from labproof_network.forwarding.dataplane import Packet
from labproof_network.forwarding.dataplane.headers import CLIENT_PORT
from labproof_network.forwarding.network import Network
from labproof_network.inventory import Tunnel

from ..findings import Problem
from .change import NetworkChange


def overfull_tunnels(change: NetworkChange) -> Iterator[Problem]:
    """Whether such packets are fragmented or dropped depends on the tunnel's ends and the path."""
    if not (change.head.tunnels and change.may_alter_flows):
        return
    before = {change.element_after(t): sizes for t, sizes in _overfull(change.before).items()}
    for tunnel, (needed, carried) in _overfull(change.after).items():
        was_needed, was_carried = before.get(tunnel, (0, 0))
        if needed - carried > was_needed - was_carried:
            message = (
                f"tunnel {change.name(tunnel)} sends outer packets of up to {needed} bytes over a "
                f"path that carries {carried}; whether they are fragmented or lost is not analysed"
            )
            yield Problem(tunnel, ("spec",), message, "outer mtu")


def _overfull(network: Network) -> dict[Tunnel, tuple[int, int]]:
    """The size of each tunnel's largest outer packet, and the smaller MTU of its path."""
    found = {}
    for port, probe in network.routing.outer.items():
        tunnel, plane = network.layer2.tunnel_ports[port], network.dataplane(probe.instance.family)
        source_port = probe.port if probe.protocol == "udp" else CLIENT_PORT
        packet = Packet(probe.source, probe.destination, probe.protocol, probe.port, source_port)
        carried = plane.trace(probe.instance, packet).mtu
        inner = plane.wires.mtus.access(port).mtu
        if carried and (needed := inner + tunnel.spec.encapsulation.overhead) > carried:
            found[tunnel] = needed, carried
    return found
