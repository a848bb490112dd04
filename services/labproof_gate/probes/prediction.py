"""One of the model's traces, as a flow to send and what to expect of it."""

from labproof.twins import Flow
from labproof_gate.probes.flows import Prediction
from labproof_network.forwarding.dataplane import Arrival, DataPlane, Drop, Path, Trace
from labproof_network.forwarding.dataplane.ranges import overlaps
from labproof_network.inventory import Device
from labproof_network.inventory.schema.devices import Service

_DECISIONS = ("filtered", "blackhole", "policy", "no route")


def predict(plane: DataPlane | None, trace: Trace | None) -> Prediction | None:
    """A ping that should work is as large as the model says that it may be."""
    if not (plane and trace):
        return None
    packet = trace.packet
    flow = {
        "source": _sender(plane, trace),
        "destination": str(packet.destination),
        "protocol": packet.protocol,
        "port": packet.port,
        "source_port": packet.source_port,
        "size": (trace.mtu or 0) if trace.works and packet.protocol == "icmp" else 0,
    }
    path = trace.failure or trace.paths[0]
    hops = " > ".join(hop.device.name for hop in path.hops)
    ending = path.end.reason if isinstance(path.end, Drop) else "delivered"
    words = f"{'the reply goes ' * (path not in trace.paths)}{hops} ({ending})"
    is_received = trace.works and all(
        isinstance(each.end, Arrival) and each.end.at == "device" for each in trace.paths
    )
    receivers = {each.end.instance.host.name for each in trace.paths if is_received}
    return Prediction(
        flow=Flow.model_validate(flow),
        works=trace.works,
        path=words,
        receivers=tuple(sorted(receivers)),
        is_accepted=trace.works and packet.protocol == "tcp" and all(map(service_at, trace.paths)),
        stopped_by=_stopped_by(plane, trace),
    )


def service_at(path: Path) -> Service | None:
    """The declared service that a request ends at. Services run in no VRF or netns."""
    end = path.end
    if not isinstance(end, Arrival) or end.at != "device" or end.view.is_reply:
        return None
    host, packet = end.instance.host, path.hops[-1].sent
    if not isinstance(host, Device) or end.instance.vrf or end.instance.netns:
        return None
    to = packet.destination
    for service in host.spec.services:
        ip = service.address
        is_bound = ip is None or ip == to or (ip.is_unspecified and ip.version == to.version)
        if is_bound and (service.protocol, service.port) == (packet.protocol, packet.port):
            return service
    return None


def _stopped_by(plane: DataPlane, trace: Trace) -> tuple[str, ...]:
    """Not for the outside, which may try another way in on the twin."""
    paths, source = (*trace.paths, *trace.replies * trace.needs_reply), int(trace.packet.source)
    drops = [each.end for each in paths if isinstance(each.end, Drop)]
    is_outside = overlaps(plane.endpoints.outside.addresses, source, source)
    if is_outside or any(each.reason not in _DECISIONS for each in drops):
        return ()
    return tuple(sorted({each.instance.host.name for each in drops}))


def _sender(plane: DataPlane, trace: Trace) -> str:
    """An address is the most exact, unless several devices or VRFs hold it."""
    source = trace.packet.source
    holders = plane.endpoints.holders(int(source), int(source))
    own = (each for each in holders if each.instance == trace.paths[0].hops[0].instance)
    ports = (port for each in own for port, address in each.holdings if address.ip == source)
    port = next(ports, None) if len(holders) > 1 else None
    return f"{port.owner.name}:{port.name}" if port else str(source)
