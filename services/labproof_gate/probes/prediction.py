"""One of the model's traces, as a flow to send and what to expect of it."""

from labproof.twins import Flow
from labproof_gate.probes.flows import Prediction
from labproof_network.forwarding.dataplane import Arrival, DataPlane, Drop, Trace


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
    )


def _sender(plane: DataPlane, trace: Trace) -> str:
    """An address is the most exact, unless several devices or VRFs hold it."""
    source = trace.packet.source
    holders = plane.endpoints.holders(int(source), int(source))
    own = (each for each in holders if each.instance == trace.paths[0].hops[0].instance)
    ports = (port for each in own for port, address in each.holdings if address.ip == source)
    port = next(ports, None) if len(holders) > 1 else None
    return f"{port.owner.name}:{port.name}" if port else str(source)
