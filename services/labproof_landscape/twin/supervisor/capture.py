"""Watches the packets of probes cross routers and arrive."""

import os
import select
import socket
import struct
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from labproof_landscape.twin.blueprint import LOG_GROUP, OFFSTAGE, Stack
from labproof_landscape.twin.supervisor import packets
from labproof_landscape.twin.supervisor.namespace import Namespace
from labproof_landscape.twin.supervisor.packets import Datagram
from labproof_landscape.twin.supervisor.sandbox import libc

_EVERY_PROTOCOL = 3
_HEADERS_BYTES = 128
_SO_MEMINFO, _MEMINFO_BYTES = 55, 36
"""The last of these counters is how many packets the socket had no room for."""
_MOST_STEPS = 64
"""How many veths a packet, or the ARP exchange that it waits for, crosses between two routers."""

# nfnetlink_log, through which a filter says which of its rules dropped a packet.

_NETLINK_NETFILTER, _LOG_CONFIG, _LOG_PACKET = 12, 0x401, 0x400
_PAYLOAD, _PREFIX = 9, 10


class Sighting(NamedTuple):
    stack: str
    nic: str
    is_leaving: bool
    datagram: Datagram


@dataclass
class Journey:
    """What was seen of one packet."""

    sightings: list[Sighting] = field(default_factory=list)
    arrival: tuple[str, Datagram] | None = None
    refusal: OSError | None = None
    """Why its own stack would not send it."""
    dropped_by: str | None = None
    too_big: bool = False


@dataclass
class _Watched:
    source: socket.socket
    read: Callable[[socket.socket], bool]
    drops: bytes = bytes(4)

    def has_overflowed(self) -> bool:
        """Since the last call."""
        counters = self.source.getsockopt(socket.SOL_SOCKET, _SO_MEMINFO, _MEMINFO_BYTES)
        before, self.drops = self.drops, counters[-4:]
        return self.drops != before


class Capture:
    def __init__(self, stacks: Mapping[str, Stack], namespaces: Mapping[str, Namespace]) -> None:
        self._namespaces = namespaces
        self.journeys: dict[tuple[int, bool], Journey] = {}
        """Those to watch for, by token and whether it is a reply."""
        self.overflowed = False
        """Whether a socket has dropped packets while watching, so that a journey may have gaps."""
        self._poll = select.epoll()
        self._watched: dict[int, _Watched] = {}
        self._sinks: set[tuple[str, int, int]] = set()
        self.tapped = {name for name, stack in stacks.items() if stack.forwards or stack.nftables}
        for name in self.tapped:
            kind = socket.AF_PACKET, socket.SOCK_DGRAM, socket.htons(_EVERY_PROTOCOL)
            nics = {nic.name for nic in stacks[name].nics}
            self._watch(namespaces[name].open_socket(*kind), partial(self._tap, name, nics))
            if stacks[name].nftables:
                self._watch(_open_log(namespaces[name]), self._log)
        self._marker = namespaces[OFFSTAGE].open_socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._marker.bind(("127.0.0.1", 0))
        self._marker.connect(self._marker.getsockname())
        self._marker.settimeout(10)

    def expect(self, stack: str, version: int, protocol: int) -> None:
        """Watch for what the stack itself receives."""
        if (stack, version, protocol) not in self._sinks:
            self._sinks.add((stack, version, protocol))
            family = packets.FAMILY[version]
            sink = self._namespaces[stack].open_socket(family, socket.SOCK_RAW, protocol)
            if version == 6:
                sink.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_RECVPKTINFO, 1)
            self._watch(sink, partial(self._arrival, stack))

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Send in here. At the end, every packet has gone as far as it will.

        Veths and loopback hand packets on through one queue for each CPU. On a single CPU, then,
        whatever was queued has moved a step by the time that a marker has come round.
        """
        allowed = os.sched_getaffinity(0)
        os.sched_setaffinity(0, {libc.sched_getcpu()})
        try:
            self.read()
            self.overflowed = False
            yield
            while True:
                for _ in range(_MOST_STEPS):
                    self._marker.send(b".")
                    self._marker.recv(1)
                if not self.read():
                    break
        finally:
            os.sched_setaffinity(0, allowed)

    def read(self) -> bool:
        """Whether anything was seen of a probe."""
        seen = False
        for descriptor, _ in self._poll.poll(0, len(self._watched) + 1):
            watched = self._watched[descriptor]
            # A socket that nobody read for a while reports its overflow once.
            with suppress(OSError):
                while True:
                    seen |= watched.read(watched.source)
            self.overflowed |= watched.has_overflowed()
        return seen

    def _watch(self, source: socket.socket, read: Callable[[socket.socket], bool]) -> None:
        self._watched[source.fileno()] = _Watched(source, read)
        self._poll.register(source, select.EPOLLIN)

    def _journey(self, datagram: Datagram | None) -> Journey | None:
        token = datagram.token() if datagram else None
        return self.journeys.get(token) if token else None

    def _tap(self, stack: str, nics: set[str], tap: socket.socket) -> bool:
        data, (nic, _, kind, *_) = tap.recvfrom(_HEADERS_BYTES)
        if nic not in nics or kind not in (socket.PACKET_HOST, socket.PACKET_OUTGOING):
            return False
        if (datagram := packets.parse(data)) and (journey := self._journey(datagram)):
            journey.sightings.append(Sighting(stack, nic, kind == socket.PACKET_OUTGOING, datagram))
            return True
        if datagram and (journey := self._journey(datagram.too_big())):
            journey.too_big = True
        return False

    def _arrival(self, stack: str, sink: socket.socket) -> bool:
        if (datagram := packets.receive(sink)) and (journey := self._journey(datagram)):
            journey.arrival = stack, datagram
            return True
        return False

    def _log(self, log: socket.socket) -> bool:
        message = log.recv(65535)
        end, kind = struct.unpack_from("IH", message)
        attributes, at = {}, 20
        while kind == _LOG_PACKET and at < end:
            length, name = struct.unpack_from("HH", message, at)
            attributes[name] = message[at + 4 : at + length]
            at += length + -length % 4
        if journey := self._journey(packets.parse(attributes.get(_PAYLOAD, b""))):
            journey.dropped_by = attributes.get(_PREFIX, b"").rstrip(b"\0").decode(errors="replace")
        return journey is not None


def _open_log(namespace: Namespace) -> socket.socket:
    log = namespace.open_socket(socket.AF_NETLINK, socket.SOCK_RAW, _NETLINK_NETFILTER)
    bind = struct.pack("HHB3x", 5, 1, 1)
    copy_headers = struct.pack("HH", 10, 2) + struct.pack("!IB3x", _HEADERS_BYTES, 2)
    one_by_one = struct.pack("HH", 8, 5) + struct.pack("!I", 1)
    body = struct.pack("!BBH", 0, 0, LOG_GROUP) + bind + copy_headers + one_by_one
    log.send(struct.pack("IHHII", 16 + len(body), _LOG_CONFIG, 1, 0, 0) + body)
    return log
