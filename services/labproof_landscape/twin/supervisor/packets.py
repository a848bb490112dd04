"""The packets of a probe. Each carries a token that no translation changes."""

import socket
import struct
from contextlib import suppress
from functools import cache
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import NamedTuple

from labproof_landscape.twin.blueprint import Nic
from labproof_landscape.twin.protocol import ICMP, TCP, UDP
from labproof_landscape.twin.supervisor.namespace import Namespace

IPAddress = IPv4Address | IPv6Address
FAMILY = {4: socket.AF_INET, 6: socket.AF_INET6}
ICMPV6 = 58

_HEADER_BYTES = {4: 20, 6: 40}
_REQUEST, _REPLY = b"twn?", b"twn!"
_SYN, _RST, _ACK = 0x02, 0x04, 0x10
_ECHO_REQUEST = {ICMP: 8, ICMPV6: 128}
_ECHO_REPLY = {ICMP: 0, ICMPV6: 129}
_TOO_BIG = {ICMP: b"\3\4", ICMPV6: b"\2\0"}
_IP_PKTINFO, _IP_MTU_DISCOVER, _IPV6_MTU_DISCOVER, _PMTUDISC_PROBE = 8, 10, 23, 3
_IPV6_FRAGMENT = 44


class Datagram(NamedTuple):
    source: IPAddress
    destination: IPAddress
    protocol: int
    payload: bytes
    ttl: int = 0

    def token(self) -> tuple[int, bool] | None:
        """If it may be a probe: its token, and whether it is the reply."""
        data = self.payload
        if self.protocol == TCP and len(data) >= 20:
            sequence, acknowledged, flags = struct.unpack_from("!4xIIxB", data)
            if flags & _ACK and flags & (_SYN | _RST):
                return acknowledged, True
            return (sequence, False) if flags == _SYN else None
        if len(data) < 16 or data[8:12] not in (_REQUEST, _REPLY):
            return None
        is_reply = data[8:12] == _REPLY or data[0] == _ECHO_REPLY.get(self.protocol)
        return int.from_bytes(data[12:16]), is_reply

    @property
    def accepts_connection(self) -> bool:
        return bool(self.payload[13] & _SYN)

    def answers(self, request: "Datagram") -> bool:
        """A reply that bypasses the NAT of its request comes from another address or port."""
        ports = request.payload[2:4] + request.payload[:2]
        return (self.source, self.destination) == (request.destination, request.source) and (
            self.protocol not in (TCP, UDP) or self.payload[:4] == ports
        )

    def too_big(self) -> "Datagram | None":
        """The packet that this one says was too large, if it does."""
        says_so = _TOO_BIG.get(self.protocol) == self.payload[:2]
        return parse(self.payload[8:]) if says_so else None

    def echoed(self) -> "Datagram":
        """The answer to an IPv6 ping, or of a protocol that the kernel does not answer."""
        if self.protocol == ICMPV6:
            answer = struct.pack("!B3x", _ECHO_REPLY[ICMPV6]) + self.payload[4:]
            return Datagram(self.destination, self.source, ICMPV6, answer)
        ports = self.payload[2:4] + self.payload[:2]
        payload = ports + self.payload[4:6] + bytes(2) + _REPLY + self.payload[12:]
        return _summed(Datagram(self.destination, self.source, self.protocol, payload))


def on_the_wire(protocol: int, version: int) -> int:
    return ICMPV6 if (protocol, version) == (ICMP, 6) else protocol


def request(
    source: IPAddress,
    destination: IPAddress,
    protocol: int,
    ports: tuple[int, int],
    token: int,
    size: int,
) -> Datagram:
    """`size` counts the IP header too."""
    protocol = on_the_wire(protocol, source.version)
    length = max(size - _HEADER_BYTES[source.version], 20)
    body = _REQUEST + token.to_bytes(4)
    if protocol == TCP:
        payload = struct.pack("!HHIIBBH4x", *ports, token, 0, 5 << 4, _SYN, 65535)
    elif protocol == UDP:
        payload = struct.pack("!HHH2x", *ports, length) + body
    elif protocol in _ECHO_REQUEST:
        payload = struct.pack("!B3xHH", _ECHO_REQUEST[protocol], ports[0], 1) + body
    else:
        payload = bytes(8) + body
    return _summed(Datagram(source, destination, protocol, payload.ljust(length, b"\0")))


def send(namespace: Namespace, datagram: Datagram) -> None:
    """It may not be fragmented. A socket of its own keeps it from queueing behind lost ones."""
    source, version = datagram.source.packed, datagram.source.version
    with namespace.open_socket(FAMILY[version], socket.SOCK_RAW, datagram.protocol) as sender:
        if version == 4:
            sender.setsockopt(socket.IPPROTO_IP, _IP_MTU_DISCOVER, _PMTUDISC_PROBE)
            origin = socket.IPPROTO_IP, _IP_PKTINFO, bytes(4) + source + bytes(4)
        else:
            sender.setsockopt(socket.IPPROTO_IPV6, _IPV6_MTU_DISCOVER, _PMTUDISC_PROBE)
            sender.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_DONTFRAG, 1)
            origin = socket.IPPROTO_IPV6, socket.IPV6_PKTINFO, source + bytes(4)
        sender.sendmsg([datagram.payload], [origin], 0, (str(datagram.destination), 0))


def parse(packet: bytes) -> Datagram | None:
    """None for what is not IP, and for every fragment but the first."""
    version = packet[0] >> 4 if packet else 0
    if len(packet) < _HEADER_BYTES.get(version, len(packet) + 1):
        return None
    if version == 4:
        if int.from_bytes(packet[6:8]) & 0x1FFF:
            return None
        addresses = IPv4Address(packet[12:16]), IPv4Address(packet[16:20])
        return Datagram(*addresses, packet[9], packet[(packet[0] & 15) * 4 :], packet[8])
    protocol, payload = packet[6], packet[40:]
    if protocol == _IPV6_FRAGMENT:
        if len(payload) < 8 or int.from_bytes(payload[2:4]) >> 3:
            return None
        protocol, payload = payload[0], payload[8:]
    ends = IPv6Address(packet[8:24]), IPv6Address(packet[24:40])
    return Datagram(*ends, protocol, payload, packet[7])


def receive(sink: socket.socket) -> Datagram | None:
    """From a raw socket, which gets what has passed the stack's input filter."""
    data, extras, _, sender = sink.recvmsg(65535, 64)
    if sink.family == socket.AF_INET:
        return parse(data)
    source = ip_address(sender[0].partition("%")[0])
    return Datagram(source, IPv6Address(extras[0][2][:16]), sink.proto, data) if extras else None


def announce(namespace: Namespace, nic: Nic, address: IPAddress) -> None:
    """A gratuitous ARP or an unsolicited neighbour advertisement, as a new VRRP master sends."""
    mac, ip = bytes.fromhex(nic.mac.replace(":", "")), address.packed
    # A plan may have taken the interface down.
    with suppress(OSError), namespace.entered():
        if address.version == 4:
            arp = struct.pack("!HHBBH", 1, 0x0800, 6, 4, 1) + mac + ip + mac + ip
            _arp_sender(namespace).sendto(arp, (nic.name, 0x0806, 0, 0, b"\xff" * 6))
            return
        with socket.socket(socket.AF_INET6, socket.SOCK_RAW, ICMPV6) as sender:
            sender.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_MULTICAST_HOPS, 255)
            advertisement = struct.pack("!B3xB3x", 136, 0xA0) + ip + b"\2\1" + mac
            sender.sendto(advertisement, ("ff02::1", 0, 0, socket.if_nametoindex(nic.name)))


@cache
def _arp_sender(namespace: Namespace) -> socket.socket:
    """Kept open, since closing a packet socket takes milliseconds."""
    return socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM)


def _summed(datagram: Datagram) -> Datagram:
    source, destination, protocol, payload, _ = datagram
    if (at := {ICMP: 2, TCP: 16, UDP: 6}.get(protocol)) is None:
        return datagram
    covered = payload + bytes(len(payload) % 2)
    if protocol != ICMP:
        covered += source.packed + destination.packed + struct.pack("!HH", protocol, len(payload))
    checksum = 0xFFFF - int.from_bytes(covered) % 0xFFFF
    return datagram._replace(payload=payload[:at] + checksum.to_bytes(2) + payload[at + 2 :])
