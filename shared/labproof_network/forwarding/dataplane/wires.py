"""From one device to the next: who takes the packets that leave by an interface."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from labproof_network.inventory import Node, Port
from labproof_network.inventory.schema.addresses import IPAddress
from labproof_network.topology import Topology
from labproof_network.topology.layer2 import Layer2

from ..routing import Route, Routing, RoutingInstance, Via
from ..routing.undeclared import ip_config
from ..routing.walk import forwards
from .endpoints import PRIVATE, UNICAST, Endpoints
from .headers import ip_of
from .host_groups import HostGroups
from .lookup import Lookups
from .mtu import LinkMtus
from .nat import hides_sources
from .packets import DST, PacketSet
from .ranges import Range, Ranges, merged, overlaps, points, subtract
from .steps import Arrival, Drop, Event, Sent, Step, Visit


class Wires:
    """`hiding` names the devices that translate sources, or did before the change."""

    def __init__(
        self, topology: Topology, layer2: Layer2, routing: Routing, family: int, hiding: set[str]
    ) -> None:
        self._topology, self._routing, self._family = topology, routing, family
        self.layer2, self._links, self._hiding = layer2, routing.links, hiding
        self.lookups = Lookups(routing, family)
        self.mtus = LinkMtus(layer2, family)
        self._own: dict[RoutingInstance, Ranges] = {}
        self._plain: dict[Port, bool] = {}

    @cached_property
    def endpoints(self) -> Endpoints:
        return Endpoints(self._topology, self._routing, self.lookups, self._family)

    @cached_property
    def host_groups(self) -> HostGroups:
        return HostGroups(self.endpoints, self._links, self.mtus)

    def own(self, instance: RoutingInstance) -> Ranges:
        """The addresses that a device takes as its own."""
        if instance not in self._own:
            values = []
            for port in self.layer2.chassis[instance.host].ports:
                config = ip_config(port, self._family)
                is_on = config and config.enabled and port.interface.enabled
                if config and is_on and self._links.instance(port, self._family) == instance:
                    values += [address.value for address in config.addresses]
                    values += [int(virtual.ip) for virtual in config.virtual_addresses]
            self._own[instance] = points(values)
        return self._own[instance]

    def address_of(self, via: Via) -> int | None:
        """The address that Linux would use on an interface: the next hop's neighbour, else any."""
        own = self._links.addresses(self._links.instance(via.port, self._family))
        best = min(
            own,
            key=lambda each: (each[0] is not via.port, not (via.ip and via.ip in each[1].network)),
            default=None,
        )
        return best[1].value if best else None

    def known_outside(self, via: Via) -> Ranges:
        """The addresses that the outside can send to through an exit.

        Where nothing translates, translation is left unsaid, and the outside knows every address.
        """
        hop = via.ip and int(via.ip)
        is_public = not (hop and overlaps(PRIVATE[self._family], hop, hop))
        if not (via.port.owner.name in self._hiding or (self._hiding and is_public)):
            return UNICAST[self._family]
        near = (a.network for a in via.port.interface.addresses if a.ip.version == self._family)
        public = subtract(UNICAST[self._family], PRIVATE[self._family])
        return merged((*public, *((each.first, each.last) for each in near)))

    def send(
        self,
        packets: PacketSet,
        left: Visit,
        route: Route,
        via: Via,
        events: tuple[Event, ...],
        *,
        is_grouped: bool,
    ) -> Iterator[Step]:
        """`left` is how the packets leave. If `is_grouped`, groups take them for their hosts."""
        view, port = left.view, via.port
        destinations = () if via.ip else view.values(packets, DST)
        if via.ip or view.dst is not None or not is_grouped:
            ip = via.ip or ip_of(self._family, destinations[0][0])
            if ports := self._answering(port, ip, left):
                yield from self._received(packets, left, via, ports, events)
                return
            if not via.ip and self._links.answer(port, ip).kind == "outside":
                # The undeclared next hop itself answers, as a provider's BGP speaker does.
                via = Via(port, ip)
                end = Arrival("outside", left.instance, via, view, left.connections, left.mtu)
                yield Step(packets, end, (*events, Sent(via)))
                return
        else:
            taken: list[Range] = []
            for far, addresses in self.host_groups.neighbours(port):
                is_other = far is not port or len(self.host_groups.of[left.instance].members) > 1
                if is_other and (part := view.bound_for(packets, addresses)):
                    taken += addresses
                    yield from self._received(part, left, via, [far], events)
            packets -= view.bound_for(packets, merged(taken))
            if packets and port.interface.type == "tunnel" and route.protocol != "connected":
                # A tunnel between two ends takes any destination, so one stands for all.
                ip = ip_of(self._family, view.values(packets, DST)[0][0])
                if ports := self._links.answer(port, ip).ports:
                    yield from self._received(packets, left, via, ports, events)
                    return
        if packets:
            yield from self._undeclared(packets, left, route, via, (*events, Sent(via)))

    def _answering(self, port: Port, ip: IPAddress, left: Visit) -> Sequence[Port]:
        """One router of a pair holds all their virtual addresses, if the request came by one."""
        kind, ports = self._links.answer(port, ip)
        if kind == "virtual" and left.view.is_reply:
            owners = {each.owner for each in ports}
            idle = {n for each in left.connections if each.host in owners for n in each.standby}
            return [each for each in ports if each.owner not in idle] or ports
        return ports

    def _received(
        self,
        packets: PacketSet,
        left: Visit,
        via: Via,
        ports: Sequence[Port],
        events: tuple[Event, ...],
    ) -> Iterator[Step]:
        has_firewall = len(ports) > 1 and any(
            getattr(each.owner.spec, "firewall", None) for each in ports
        )
        for far in ports:
            mtu = min(left.mtu, self.mtus.between(via.port, far))
            instance = self._links.instance(far, self._family)
            ingress = None if self._is_plain(far, instance.host) else far
            standby = frozenset(each.owner for each in ports if has_firewall and each is not far)
            visit = Visit(instance, ingress, False, left.view, left.connections, mtu, standby)
            yield Step(packets, visit, (*events, Sent(via, far)))

    def _undeclared(
        self, packets: PacketSet, left: Visit, route: Route, via: Via, events: tuple[Event, ...]
    ) -> Iterator[Step]:
        instance, view, port = left.instance, left.view, via.port
        state = instance, via, view, left.connections, min(left.mtu, self.mtus.access(port).mtu)
        drop = Drop("unanswered", instance, view, route.origin, port, via.ip)
        if route.protocol != "connected" and self.endpoints.leads_outside(via):
            arrival = Arrival("outside", *state)
            arrived = view.bound_for(packets, self.endpoints.outside.addresses)
            drop = drop._replace(reason="strayed")
        else:
            arrival = Arrival("subnet", *state)
            arrived = view.bound_for(packets, () if via.ip else self.unlisted[port])
        if arrived:
            yield Step(arrived, arrival, events)
        if packets is not arrived:
            yield Step(packets - arrived, drop, events)

    @cached_property
    def unlisted(self) -> defaultdict[Port, Ranges]:
        """The addresses of the machines that nobody listed, by their router's interface."""
        unlisted: defaultdict[Port, Ranges] = defaultdict(tuple)
        for subnet in self.endpoints.subnets:
            port = subnet.holdings[0][0]
            unlisted[port] = merged((*unlisted[port], *subnet.addresses))
        return unlisted

    def _is_plain(self, port: Port, host: Node) -> bool:
        """Whether the device forwards what comes in here with no regard for the interface."""
        if port not in self._plain:
            spec = host.spec
            asks = any(
                getattr(spec, k, None) for k in ("firewall", "access_lists", "routing_policy")
            )
            self._plain[port] = not asks and forwards(port, self._family)
        return self._plain[port]


def hiding_devices(topology: Topology) -> set[str]:
    return {device.name for device in topology.inventory.devices if hides_sources(device)}
