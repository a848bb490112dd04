"""The list of flows as it grows, with what each is expected to do."""

from collections.abc import Iterator

from pydantic import ValidationError

from labproof_gate.probes.edits import Edit
from labproof_gate.probes.flows import ChosenFlow, Why
from labproof_gate.probes.prediction import predict, service_at
from labproof_gate.probes.review import Warnings
from labproof_gate.probes.sides import Sides
from labproof_network.forwarding.dataplane import Endpoint, Packet, Trace
from labproof_network.forwarding.dataplane.examples import Example
from labproof_network.forwarding.dataplane.headers import CLIENT_PORT, CLIENT_PORTS
from labproof_network.forwarding.dataplane.ranges import overlaps
from labproof_network.inventory import Device, Node
from labproof_network.inventory.schema.addresses import IPAddress


class Listing:
    def __init__(self, warnings: Warnings) -> None:
        self._warnings = warnings
        self._through: dict[Node, list[Trace]] = {}
        self.flows: dict[Packet, ChosenFlow] = {}
        self.devices: set[str] = set()
        """Those that the flows start at, cross or end at."""
        self.probed: set[Endpoint] = set()
        self.gaps: list[str] = []
        self.notes: list[str] = []

    def uses(self, edit: Edit) -> bool:
        return any(map(edit.is_used_by, self._through.get(edit.device, ())))

    def add(self, why: Why, example: Example, sides: Sides) -> None:
        source, target, before, after = example
        trace = after or before
        if not trace or trace.packet in self.flows:
            return
        packet = trace.packet
        if why == "sampled" and packet.source == packet.destination:
            return
        service = f"{packet.protocol}/{packet.port}" if packet.port else packet.protocol
        if packet.source_port not in (None, CLIENT_PORT):
            service += f" from port {packet.source_port}"
        title = f"{_name(source, packet.source)} to {_name(target, packet.destination)}, {service}"
        try:
            expected = predict(sides.before, before), predict(sides.after, after)
        except ValidationError:
            self.gaps.append(f"{title}, as the twin sends only ICMP, TCP and UDP")
            return
        is_stopped = bool(before and before.works and after and not after.works)
        self.flows[packet] = ChosenFlow(
            title=title,
            why=why,
            before=expected[0],
            after=expected[1],
            may_be_lost=is_stopped and self._is_intended(example, sides),
            keeps_service=bool(before and after and _keeps_service(before, after, sides)),
        )
        self.probed.update((source, target) if after else ())
        self.devices.update(devices_of(example))
        for each in filter(None, (before, after)):
            for device in set(_crossed(each)):
                self._through.setdefault(device, []).append(each)

    def _is_intended(self, example: Example, sides: Sides) -> bool:
        """The review graded this loss and let it pass, or an assertion states it.

        A review never fails for what only a router loses, or a client with a server's port: a
        filter on a port also stops the replies to those.
        """
        source, target, before, _ = example
        assert before
        port = before.packet.source_port or CLIENT_PORT
        is_minor = "router" in (source.kind, target.kind) or not overlaps(CLIENT_PORTS, port, port)
        return (
            is_minor or self._warnings.name_loss(source, target) or sides.is_stated(before.packet)
        )


def devices_of(example: Example) -> set[str]:
    ends = (end.node for end in (example.source, example.target) if end.node)
    crossed = (
        each for trace in (example.before, example.after) if trace for each in _crossed(trace)
    )
    return {device.name for device in (*ends, *crossed)}


def _crossed(trace: Trace) -> Iterator[Node]:
    return (hop.device for path in (*trace.paths, *trace.replies) for hop in path.hops)


def _keeps_service(before: Trace, after: Trace, sides: Sides) -> bool:
    """Whether it goes to the same device, which still declares the TCP service that took it."""
    if not (before.works and after.works and before.packet.protocol == "tcp"):
        return False
    receivers = {path.end.instance.host for path in after.paths}
    heirs = (sides.node_after(path.end.instance.host) for path in before.paths)
    return all(
        (service := service_at(path))
        and isinstance(heir, Device)
        and receivers == {heir}
        and str(service) in map(str, heir.spec.services)
        for path, heir in zip(before.paths, heirs, strict=True)
    )


def _name(endpoint: Endpoint, address: IPAddress) -> str:
    is_device = endpoint.kind in ("host", "router")
    return f"{endpoint.node.name} ({address})" if endpoint.node and is_device else str(address)
