"""Each `neighbors` entry of an inventory, paired with the entry that names it back."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from labproof_network.inventory import Device, Node, Port
from labproof_network.inventory.schema.addresses import IPAddress
from labproof_network.inventory.schema.protocols import Bgp, Neighbor
from labproof_network.inventory.schema.reading import KeyPath

from ...layer3 import RoutingInstance
from ..links import LinkState
from ..router_id import router_id


class Scope(NamedTuple):
    """Where a speaker runs. It has one routing instance for each family."""

    host: Node
    netns: str | None
    vrf: str | None

    def instance(self, family: int) -> RoutingInstance:
        return RoutingInstance(*self, family)


class SpeakerConfig(NamedTuple):
    scope: Scope
    bgp: Bgp
    path: KeyPath
    router_id: int


class Session:
    """One end of a session. `problem` says why it is down, and is unset while it is up.

    `port` is the interface whose link the neighbour is on, if there is one. `peer` is the far
    end, and `peer_port` holds the address that this end names. An undeclared neighbour has neither.
    """

    def __init__(self, speaker: SpeakerConfig, index: int, port: Port | None) -> None:
        self.speaker = speaker
        self.device = speaker.scope.host
        self.path: KeyPath = (*speaker.path, "neighbors", index)
        self.neighbor: Neighbor = speaker.bgp.neighbors[index]
        self.families = self.neighbor.families
        self.asn = self.neighbor.local_as.asn if self.neighbor.local_as else speaker.bgp.asn
        self.port = port
        self.peer: Session | None = None
        self.peer_port: Port | None = None
        self.is_direct = False
        self.problem: str | None = None

    @property
    def is_internal(self) -> bool:
        if self.peer:
            return self.peer.asn == self.asn
        return self.neighbor.remote_asn in (self.asn, "internal")


def declared_sessions(devices: Iterable[Device]) -> tuple[list[SpeakerConfig], list[Session]]:
    speakers: dict[Scope, SpeakerConfig] = {}
    sessions = []
    for device in devices:
        declared = [each for each in device.spec.routing_instances if each.routing.bgp]
        on_link = _OnLink(device) if declared else None
        for vrf, routing, path in declared:
            assert routing.bgp and on_link
            number = router_id(device, routing.bgp.router_id)
            own = SpeakerConfig(
                Scope(device, None, vrf), routing.bgp, ("spec", *path, "bgp"), number
            )
            speakers[own.scope] = own
            others = {each.vrf for each in declared} - {vrf}
            for index, neighbor in enumerate(routing.bgp.neighbors):
                port = on_link.port_for(neighbor, vrf, others)
                scope = scope_of(port, device) if port else own.scope
                speaker = speakers.setdefault(scope, own._replace(scope=scope))
                sessions.append(Session(speaker, index, port))
    return list(speakers.values()), sessions


def pair(sessions: list[Session], links: LinkState) -> None:
    """Ends on one link are paired first, so that parallel sessions are not crossed."""
    naming: defaultdict[tuple[Scope, Scope], list[tuple[Session, Port]]] = defaultdict(list)
    unnumbered = defaultdict(list)
    for session in sessions:
        session.peer = session.peer_port = None
        session.is_direct = False
        if session.port and session.neighbor.interface:
            for domain in links.domains(session.port):
                unnumbered[domain].append(session.port)
    for session in sessions:
        on_link = links.domains(session.port) if session.port else ()
        heard = (port for domain in on_link for port in unnumbered.get(domain, ()))
        for port in named_ports(session, links, heard):
            far = Scope(*links.instance(port, 4)[:3])
            naming[session.speaker.scope, far].append((session, port))
    for on_one_link in (True, False):
        for (near, far), ends in naming.items():
            for a, far_port in ends:
                for b, near_port in naming.get((far, near), ()) if near != far else ():
                    is_direct = a.port is near_port and b.port is far_port
                    is_free = not (a.peer or b.peer) and _family(a) == _family(b)
                    if is_free and is_direct == on_one_link:
                        a.peer, a.peer_port, a.is_direct = b, far_port, is_direct
                        b.peer, b.peer_port, b.is_direct = a, near_port, is_direct


def named_ports(session: Session, links: LinkState, heard: Iterable[Port] = ()) -> list[Port]:
    """The interfaces that the neighbour may be. Of several, those on the link are meant."""
    address, port = session.neighbor.address, session.port
    if address is None:
        return [each for each in heard if each is not port]
    holders = links.holders(address)
    if port and (len(holders) > 1 or address.is_link_local):
        near = [each for each in holders if links.hears(port, each, address.version)]
        return near if near or address.is_link_local else holders
    return holders


def scope_of(port: Port, host: Node) -> Scope:
    return Scope(host, port.interface.netns, port.interface.vrf)


def _family(session: Session) -> int:
    return session.neighbor.address.version if session.neighbor.address else 6


class _OnLink:
    """Finds the interface whose subnet holds an address, without a scan for each neighbour."""

    def __init__(self, device: Device) -> None:
        self._ports = device.ports
        self._subnets: defaultdict[tuple[int, int], defaultdict[int, list[Port]]]
        self._subnets = defaultdict(lambda: defaultdict(list))
        for port in device.ports.values():
            for address in port.interface.addresses:
                network = address.network
                by_first = self._subnets[network.version, network.host_bits]
                by_first[network.first >> network.host_bits].append(port)

    def port_for(self, neighbor: Neighbor, vrf: str | None, others: set[str | None]) -> Port | None:
        """The top-level `bgp` also serves a VRF or netns that has no `bgp` of its own."""
        if neighbor.interface or neighbor.address is None:
            return self._ports.get(neighbor.interface or "")
        ports = list(self._holding(neighbor.address))
        own = (p for p in ports if p.interface.vrf == vrf and p.interface.netns is None)
        served = (p for p in ports if vrf is None and p.interface.vrf not in others)
        return next(own, None) or next(served, None)

    def _holding(self, ip: IPAddress) -> Iterator[Port]:
        for version, host_bits in sorted(self._subnets):
            if version == ip.version:
                yield from self._subnets[version, host_bits].get(int(ip) >> host_bits, ())
