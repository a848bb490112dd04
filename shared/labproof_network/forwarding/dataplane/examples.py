"""One plain flow that stands for a set of changed flows, traced on both sides."""

from ipaddress import ip_address
from typing import NamedTuple

from .comparison import FlowChange
from .endpoints import Endpoint
from .headers import CLIENT_PORT, Packet, client_flows, ip_of
from .packets import DST, DST_PORT, SRC, SRC_PORT, PacketSet
from .plane import DataPlane
from .ranges import points
from .tracing import Trace

_FAMILIAR_PORTS = (443, 80, 22, 53)
_DOCUMENTATION = points(
    int(ip_address(ip)) for ip in ("192.0.2.99", "198.51.100.99", "2001:db8::99")
)


class Example(NamedTuple):
    """One flow on both sides. The endpoints are the head's, and each trace has its own packet.

    A trace is unset on a side where the outside sends it and has no way in.
    """

    source: Endpoint
    target: Endpoint
    before: Trace | None
    after: Trace | None


def example_of(change: FlowChange) -> Example:
    comparison = change.comparison
    flow = change._replace(flows=_familiar(change.flows))
    packet = Packet.of(comparison.family, flow.flows.lowest())
    flow = flow.only(packet.as_set(change.flows.space))
    old, target = comparison.senders(flow)[0], comparison.receivers(flow)[0]
    new, renumbered = comparison.pairing.successors[old], comparison.pairing.renumbered
    ips = (ip_of(comparison.family, renumbered.get(int(ip), int(ip))) for ip in packet[:2])
    moved = packet._replace(source=next(ips), destination=next(ips))
    traces = _trace(comparison.planes[0], old, packet), _trace(comparison.planes[1], new, moved)
    return Example(new, comparison.pairing.successors[target], *traces)


def _trace(plane: DataPlane, sender: Endpoint, packet: Packet) -> Trace | None:
    if sender.kind == "host":
        packet = packet._replace(source=plane.source_for(sender, packet.destination))
    has_way_in = sender.kind != "outside" or plane.endpoints.exits
    return plane.trace_from(sender, packet) if has_way_in else None


def _familiar(flows: PacketSet) -> PacketSet:
    """Narrows some flows to those that make the plainest example: a ping, or a well-known port."""
    space = flows.space
    wishes = [
        *(client_flows(space, protocol) for protocol in ("icmp", "tcp", "udp")),
        *(space.of(DST_PORT, points([port])) for port in _FAMILIAR_PORTS),
        space.of(SRC_PORT, points([CLIENT_PORT])),
        # Addresses for documentation stand for the outside, so that no example is somebody's.
        *(space.of(field, _DOCUMENTATION) for field in (DST, SRC)),
    ]
    for wish in wishes:
        flows = (flows & wish) or flows
    return flows
