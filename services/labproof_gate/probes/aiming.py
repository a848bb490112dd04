"""Looks for a flow that uses one edited rule, route or service."""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from labproof_gate.probes.edits import Edit
from labproof_gate.probes.sides import address_of, source_of
from labproof_network.forwarding.dataplane import DataPlane, Endpoint, Packet, Trace
from labproof_network.forwarding.dataplane.headers import CLIENT_PORT, PROTOCOLS, Match
from labproof_network.forwarding.dataplane.ranges import Ranges, meet, merged, overlaps
from labproof_network.inventory import Device

USUAL_PORTS = {"tcp": 443, "udp": 53}
_TRIES_EACH_WAY = 300
_TRIES = 20_000
"""For all the edits of a change, on one side."""


class Aimed(NamedTuple):
    source: Endpoint
    target: Endpoint
    trace: Trace


class Aiming:
    """It tries flows between the endpoints that an edit is about, the nearest first."""

    def __init__(self, plane: DataPlane) -> None:
        self._plane, self._tries_left = plane, _TRIES
        self._nearest: dict[Device, list[Endpoint]] = {}

    def at(self, edit: Edit) -> Aimed | None:
        """A flow that is lost somewhere else shows less, so it is the last resort."""
        if not (match := edit.match):
            return None
        fallback = None
        as_reply = Match(match.src, match.dst, match.protocol, match.src_port, match.dst_port)
        for wanted in dict.fromkeys((match, as_reply)):
            tries = min(_TRIES_EACH_WAY, self._tries_left)
            for source, target, packet in islice(self._flows(edit.device, wanted), tries):
                self._tries_left -= 1
                if edit.is_used_by(trace := self._plane.trace_from(source, packet)):
                    if not trace.failure or trace.failure.end.instance.host is edit.device:
                        return Aimed(source, target, trace)
                    fallback = fallback or Aimed(source, target, trace)
        return fallback

    def is_about_nobody(self, edit: Edit) -> bool:
        """Whether no endpoint, not even the outside, has one of its sources or destinations."""
        stated = filter(None, edit.match[:2] if edit.match else ())
        return any(not meet(ranges, self._addresses) for ranges in stated)

    @cached_property
    def _addresses(self) -> Ranges:
        return merged(each for end in self._plane.endpoints for each in end.addresses)

    def _flows(self, device: Device, match: Match) -> Iterator[tuple[Endpoint, Endpoint, Packet]]:
        plane, services = self._plane, list(_services(match))
        sources, targets = (self._ends(device, each) for each in (match.src, match.dst))
        for total in range(len(sources) + len(targets) - 1 if services else 0):
            for n in range(max(0, total - len(targets) + 1), min(total + 1, len(sources))):
                if (source := sources[n]) is (target := targets[total - n]):
                    continue
                to = address_of(target, plane.family, match.dst)
                own = source_of(plane, source, to)
                if match.src and not overlaps(match.src, int(own), int(own)):
                    own = address_of(source, plane.family, match.src)
                yield from ((source, target, Packet(own, to, *each)) for each in services)

    def _ends(self, device: Device, among: Ranges | None) -> list[Endpoint]:
        """One of each kind for each subnet, since the others there mostly fare alike."""
        if device not in self._nearest:
            near = {a.network for port in device.ports.values() for a in port.interface.addresses}

            def distance(end: Endpoint) -> tuple[bool, bool]:
                is_beside = end.kind == "outside" or any(a.network in near for _, a in end.holdings)
                return end.node is not device and end.kind == "router", not is_beside

            self._nearest[device] = sorted(self._plane.endpoints, key=distance)
        found: dict[object, Endpoint] = {}
        for end in self._nearest[device]:
            if among is None or meet(among, end.addresses):
                subnet = end.holdings[0][1].network if end.holdings else None
                found.setdefault((end.kind, subnet, end.node is device), end)
        return list(found.values())


def _services(match: Match) -> Iterator[tuple[str, int | None, int | None]]:
    for protocol in ("icmp", *USUAL_PORTS):
        number = PROTOCOLS[protocol]
        if match.protocol is not None and not overlaps(match.protocol, number, number):
            continue
        if protocol == "icmp":
            yield protocol, None, None
        else:
            port = _port(match.dst_port, USUAL_PORTS[protocol])
            yield protocol, port, _port(match.src_port, CLIENT_PORT)


def _port(ranges: Ranges | None, usual: int) -> int:
    return usual if not ranges or overlaps(ranges, usual, usual) else ranges[-1][1] or usual
