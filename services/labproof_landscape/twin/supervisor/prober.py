"""Sends probes, over every equal path that their packets can be made to take."""

import asyncio
import errno
import random
import socket
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from ipaddress import ip_address, ip_interface
from itertools import cycle

from msgspec.structs import replace

from labproof_landscape.twin.blueprint import Blueprint
from labproof_landscape.twin.machine import TwinError
from labproof_landscape.twin.protocol import ICMP, TCP, Hop, Path, Probe
from labproof_landscape.twin.supervisor import packets
from labproof_landscape.twin.supervisor.branches import Branches, Exploration
from labproof_landscape.twin.supervisor.capture import Capture, Journey
from labproof_landscape.twin.supervisor.links import NEIGHBOUR_RETRY_SECONDS, Links
from labproof_landscape.twin.supervisor.packets import Datagram, IPAddress

_AT_ONCE = 32
_TRIES_ALONE = 10
_REFUSALS = {
    errno.ENETUNREACH: "{stack} has no route to {destination}",
    errno.EHOSTUNREACH: "{stack} has no route to {destination}",
    errno.EINVAL: "{stack} has a blackhole for {destination}",
    errno.EACCES: "a policy rule of {stack} prohibits {destination}",
    errno.EMSGSIZE: "the packet is too large to leave {stack}",
}


@dataclass
class _Attempt:
    probe: Probe
    sent: Datagram | None = None
    request: Journey = field(default_factory=Journey)
    reply: Journey = field(default_factory=Journey)


class Prober:
    def __init__(self, blueprint: Blueprint, links: Links) -> None:
        self._stacks, self._links = blueprint.stacks, links
        self._capture = Capture(blueprint.stacks, links.namespaces)
        self._chance = random.Random(0)
        self._source_ports = cycle(range(32768, 61000))
        self._holders: dict[IPAddress, set[str]] = defaultdict(set)
        for stack in self._stacks.values():
            for address in (address for nic in stack.nics for address in nic.addresses):
                self.note_holder(stack.name, address)
        for shared in blueprint.shared_addresses:
            for name, _ in shared.holders:
                self.note_holder(name, shared.address)
        translators = [stack for stack in self._stacks.values() if stack.translates_from]
        self._translated_to = {stack.name for stack in translators} | {
            holder
            for stack in translators
            for address in stack.translates_to
            for holder in self._holders[ip_address(address)]
        }

    def note_holder(self, stack: str, address: str) -> None:
        self._holders[ip_interface(address).ip].add(stack)

    async def run(self, probes: Sequence[Probe]) -> list[list[Path]]:
        """A loss counts only if it shows again, after ARP has had its next try."""
        branches = Branches(self._stacks, self._links)
        found = await self._explore(probes, branches, until_lost=True)
        if doubted := [n for n, paths in enumerate(found) if not all(p.works for p in paths)]:
            await asyncio.sleep(1.25 * NEIGHBOUR_RETRY_SECONDS)
            again = await self._explore([probes[n] for n in doubted], branches, until_lost=False)
            for number, paths in zip(doubted, again, strict=True):
                found[number] = paths
        return found

    async def _explore(
        self, probes: Sequence[Probe], branches: Branches, *, until_lost: bool
    ) -> list[list[Path]]:
        found, done = [Exploration() for _ in probes], 0
        while open_ := [number for number, each in enumerate(found) if each.rounds > done]:
            self._shuffle(branches)
            for start in range(0, len(open_), _AT_ONCE):
                numbers = open_[start : start + _AT_ONCE]
                attempts = self._observe([probes[n] for n in numbers], branches.choosers)
                for number, attempt in zip(numbers, attempts, strict=True):
                    if (path := self._path(attempt)) not in found[number].paths:
                        destination = ip_address(attempt.probe.destination)
                        ends = attempt.sent.source if attempt.sent else destination, destination
                        await branches.add(found[number], path, ends)
                    if until_lost and not path.works:
                        found[number].rounds = 0
                await asyncio.sleep(0)
            done += 1
        return [list(each.paths) for each in found]

    def _shuffle(self, branches: Branches) -> None:
        """Source ports alone would leave ICMP on one path, and make all routers choose alike."""
        with self._capture.watching():
            self._links.shuffle_rivals(self._chance)
        for name in branches.choosers:
            seed = self._chance.randrange(1, 2**31)
            self._links.namespaces[name].set({"ipv4/fib_multipath_hash_seed": seed})

    def _observe(self, probes: Sequence[Probe], choosers: Sequence[str]) -> list[_Attempt]:
        """Packets that loop can crowd others out of the capture. Each probe then goes alone."""
        attempts = [_Attempt(probe) for probe in probes]
        if self._send(attempts, choosers):
            return attempts
        return [self._observe_alone(probe, choosers) for probe in probes]

    def _observe_alone(self, probe: Probe, choosers: Sequence[str]) -> _Attempt:
        for _ in range(_TRIES_ALONE):
            attempt = _Attempt(probe)
            if self._send([attempt], choosers) or _ends_in_a_loop(self._path(attempt)):
                return attempt
        raise TwinError(
            f"other traffic hides the probe from {probe.stack} to {probe.destination}: "
            "stop what floods the twin"
        )

    def _send(self, attempts: Sequence[_Attempt], choosers: Sequence[str]) -> bool:
        """Whether the capture saw all that there was to see."""
        self._capture.journeys.clear()
        with self._capture.watching():
            for attempt in attempts:
                self._request(attempt)
                self._capture.read()
        saw_requests = not self._capture.overflowed
        with self._capture.watching():
            for attempt in attempts:
                probe, arrival = attempt.probe, attempt.request.arrival
                if not (arrival and probe.needs_reply):
                    continue
                stack, request = arrival
                # Of equal routes, Linux answers an IPv6 ping only by the one that it came in by.
                is_biased = request.protocol == packets.ICMPV6 and stack in choosers
                if is_biased and attempt.reply.arrival:
                    attempt.reply.sightings, attempt.reply.arrival = [], None
                elif probe.protocol in (ICMP, TCP):
                    continue
                self._emit(stack, request.echoed(), attempt.reply)
                self._capture.read()
        return saw_requests and not self._capture.overflowed

    def _request(self, attempt: _Attempt) -> None:
        probe, destination = attempt.probe, ip_address(attempt.probe.destination)
        try:
            source = self._route(probe.stack, destination) if not probe.source else None
        except OSError as error:
            attempt.request.refusal = error
            return
        token = self._chance.randrange(2**31)
        ports = probe.source_port or next(self._source_ports), probe.port
        source = source or ip_address(probe.source or "")
        datagram = packets.request(source, destination, probe.protocol, ports, token, probe.size)
        attempt.sent = datagram
        for stack in (probe.stack, *self._holders[destination], *self._translated_to):
            self._capture.expect(stack, destination.version, datagram.protocol)
        self._capture.journeys[token, False] = attempt.request
        # A listener acknowledges the SYN, and a closed port its data too.
        for added in (1, len(datagram.payload) - 19) if probe.protocol == TCP else (0,):
            self._capture.journeys[token + added, True] = attempt.reply
        self._emit(probe.stack, datagram, attempt.request)

    def _emit(self, stack: str, datagram: Datagram, journey: Journey) -> None:
        try:
            packets.send(self._links.namespaces[stack], datagram)
        except OSError as error:
            if error.errno not in (*_REFUSALS, errno.EPERM, errno.ENOBUFS):
                raise
            journey.refusal = error

    def _route(self, stack: str, destination: IPAddress) -> IPAddress:
        """The address that the stack would send from. Raises what its routing table answers."""
        family = packets.FAMILY[destination.version]
        with self._links.namespaces[stack].open_socket(family, socket.SOCK_DGRAM) as asker:
            asker.connect((str(destination), 9))
            return ip_address(asker.getsockname()[0].partition("%")[0])

    def _path(self, attempt: _Attempt) -> Path:
        probe, request, reply = attempt.probe, attempt.request, attempt.reply
        hops = _hops(probe.stack, request)
        if request.arrival is None:
            reason = self._reason(hops, request, ip_address(probe.destination))
            return Path(hops, (), arrived=False, works=False, reason=reason)
        if not probe.needs_reply:
            return Path(hops, (), arrived=True, works=True, reason="delivered")
        stack, arrived = request.arrival
        back = _hops(stack, reply)
        if reply.arrival is None or reply.arrival[0] != probe.stack:
            reason = f"the reply is lost: {self._reason(back, reply, arrived.source)}"
            return Path(hops, back, arrived=True, works=False, reason=reason)
        if attempt.sent and not reply.arrival[1].answers(attempt.sent):
            reason = f"{probe.stack} does not expect the reply that {reply.arrival[1].source} sends"
            return Path(hops, back, arrived=True, works=False, reason=reason)
        listening = reply.arrival[1].accepts_connection if probe.protocol == TCP else None
        return Path(hops, back, arrived=True, works=True, reason="delivered", listening=listening)

    def _reason(self, hops: Sequence[Hop], journey: Journey, destination: IPAddress) -> str:
        last, refusal = hops[-1], journey.refusal
        if journey.sightings:
            destination = min(journey.sightings, key=lambda s: s.datagram.ttl).datagram.destination
        if journey.dropped_by:
            return f"{last.stack} drops it: {journey.dropped_by}"
        if last in hops[:-1]:
            return f"it loops through {last.stack}"
        if last.egress:
            return f"{last.stack} sends it out of {last.egress}, and nothing there passes it on"
        try:
            self._route(last.stack, destination)
        except OSError as error:
            refusal = refusal or error
        if refusal and refusal.errno in _REFUSALS:
            return _REFUSALS[refusal.errno].format(stack=last.stack, destination=destination)
        if journey.too_big:
            return _REFUSALS[errno.EMSGSIZE].format(stack=last.stack)
        return f"it gets no further than {last.stack}: no next hop takes it"


def _ends_in_a_loop(path: Path) -> bool:
    hops = path.reply_hops or path.hops
    return not path.works and hops[-1] in hops[:-1]


def _hops(origin: str, journey: Journey) -> tuple[Hop, ...]:
    """A loop ends with the first hop that comes twice."""
    hops = [Hop(origin)]
    for seen in sorted(journey.sightings, key=lambda s: (-s.datagram.ttl, not s.is_leaving)):
        if seen.is_leaving and seen.stack == hops[-1].stack:
            hops[-1] = replace(hops[-1], egress=seen.nic)
            if hops[-1] in hops[:-1] and not journey.arrival:
                break
        elif not seen.is_leaving and Hop(seen.stack, seen.nic) != hops[-1]:
            hops.append(Hop(seen.stack, seen.nic))
    if journey.arrival and journey.arrival[0] != hops[-1].stack:
        hops.append(Hop(journey.arrival[0]))
    return tuple(hops)
