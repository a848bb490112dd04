"""Which tunnel ends are up: those whose outer traffic is delivered."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from labproof_network.inventory import Port, Tunnel
from labproof_network.inventory.schema.addresses import IPAddress

from ..layer3 import IpInterface
from ..tunnels import TunnelEndpoint
from .process import Probe, RoutingState
from .walk import endings, source_for

_IP_PROTOCOLS = {"ipsec": "esp", "gre": "gre", "pptp": "gre"}


class Underlay:
    """Tunnels start down, so that none holds itself up by carrying its own outer traffic.

    `endpoints` are the ends that cabling allows. `outer` is the packet that keeps each end up.
    An inventory does not say which address a tunnel ends on. The first that works is taken, and
    is then kept for as long as the device has it, in the head too.
    """

    def __init__(self, endpoints: Sequence[TunnelEndpoint], base: "Underlay | None") -> None:
        self._endpoints = endpoints
        self._addresses: dict[str, IPAddress] = dict(base._addresses) if base else {}
        self._ends: defaultdict[Tunnel, list[TunnelEndpoint]] = defaultdict(list)
        for endpoint in endpoints:
            if endpoint.underlay:
                self._ends[endpoint.tunnel].append(endpoint)
        self.outer: dict[Port, Probe] = {}
        self.down = self._down(set())

    def update(self, state: RoutingState) -> set[Port]:
        """Probes each tunnel, and returns the ends that went up or down."""
        self.outer = {}
        up: set[Port] = set()
        for ends in self._ends.values():
            for near in ends:
                for far in ends:
                    if near is not far and not (near.port in self.outer and far.port in self.outer):
                        self._connect(state, near, far)
            up.update(e.port for e in ends if e.port in self.outer or self._is_presumed(state, e))
        was, self.down = self.down, self._down(up)
        return was.keys() ^ self.down.keys()

    def _connect(self, state: RoutingState, near: TunnelEndpoint, far: TunnelEndpoint) -> None:
        for probe, reply in self._probes(state, near, far):
            match = state.table(probe.instance).lookup(probe.destination)
            if match and all(v.port is not near.port for v in match[1].vias) and state.works(probe):
                for port, packet in ((near.port, probe), (far.port, reply)):
                    self._addresses[port.label] = self.outer.setdefault(port, packet).source
                return

    def _probes(
        self, state: RoutingState, near: TunnelEndpoint, far: TunnelEndpoint
    ) -> Iterator[tuple[Probe, Probe]]:
        spec = near.tunnel.spec
        transport = _IP_PROTOCOLS.get(spec.type, "udp"), spec.port
        sources, targets = self._candidates(near), self._candidates(far)
        outward = _facing_outward(state, targets)
        for instance in dict.fromkeys(each.instance for each in sources):
            own = [each.ip for each in sources if each.ip and each.instance == instance]
            for target in dict.fromkeys((*outward, *targets)):
                if target.ip and target.family == instance.family:
                    chosen = source_for(state, instance, target.ip)
                    source = chosen if chosen and chosen in own else own[0]
                    yield (
                        Probe(instance, source, target.ip, *transport),
                        Probe(target.instance, target.ip, source, *transport),
                    )

    def _candidates(self, end: TunnelEndpoint) -> list[IpInterface]:
        numbered = [each for each in end.underlay if each.ip]
        known = self._addresses.get(end.port.label)
        return [each for each in numbered if each.ip == known] or numbered

    def _is_presumed(self, state: RoutingState, near: TunnelEndpoint) -> bool:
        """Whether the outer traffic needs addresses, routes or a network that nobody declared."""
        if near.port.label in self._addresses:
            return False
        return any(
            _is_undeclared(state, self._candidates(a), self._candidates(b))
            for far in self._ends[near.tunnel]
            if far is not near
            for a, b in ((near, far), (far, near))
        )

    def _down(self, up: set[Port]) -> dict[Port, Tunnel]:
        down: dict[Port, Tunnel] = {}
        for tunnel, port, outer, underlay in self._endpoints:
            if (underlay and port not in up) or (outer and outer.port in down):
                down[port] = tunnel
        return down


def _is_undeclared(
    state: RoutingState, sources: list[IpInterface], targets: list[IpInterface]
) -> bool:
    return not sources or any(
        end.how == "outside" or (end.how == "no route" and state.is_silent(end.instance))
        for instance in {each.instance for each in sources}
        for target in _facing_outward(state, targets) or targets
        if target.ip and target.family == instance.family
        for end in endings(state, instance, target.ip)
    )


def _facing_outward(state: RoutingState, ip_interfaces: list[IpInterface]) -> list[IpInterface]:
    """Those that some route leaves by, unlike a LAN behind the tunnel."""
    used = {
        via.port
        for instance in {each.instance for each in ip_interfaces}
        for route, _ in state.table(instance).groups
        if route.protocol != "connected"
        for via in route.vias
    }
    return [each for each in ip_interfaces if each.port in used]
