"""The interfaces that run OSPF, and which of them become neighbours."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from itertools import combinations
from typing import NamedTuple

from labproof_network.graphs import Components
from labproof_network.inventory import Address, Device, Node, Port, Prefix
from labproof_network.inventory.schema.protocols import Ospf, OspfInterface
from labproof_network.inventory.schema.reading import KeyPath

from ...layer3 import RoutingInstance
from ..links import LinkState
from ..process import RoutingState
from ..router_id import router_id
from ..undeclared import ip_config

DEFAULT_COST = 10


class Router:
    """OSPF in one routing instance."""

    def __init__(self, instance: RoutingInstance, ospf: Ospf, path: KeyPath) -> None:
        self.instance = instance
        self.ospf = ospf
        self.path = path
        self.id = router_id(instance.host, ospf.router_id)
        self.interfaces: list[Interface] = []


class Interface(NamedTuple):
    router: Router
    port: Port
    number: int

    @property
    def settings(self) -> OspfInterface:
        return self.router.ospf.interfaces[self.number]

    @property
    def area(self) -> str:
        return self.router.ospf.area_of(self.settings)

    @property
    def cost(self) -> int:
        return self.settings.cost or DEFAULT_COST

    @property
    def addresses(self) -> list[Address]:
        config = ip_config(self.port, self.router.instance.family)
        return [each for each in config.addresses if each.is_routable] if config else []


class FailedAdjacency(NamedTuple):
    """Two interfaces that run OSPF in one broadcast domain, and why they are not neighbours."""

    device: Node
    path: KeyPath
    port: Port
    neighbor: Port
    problem: str


class Member(NamedTuple):
    """An interface on one subnet. IPv6 and unnumbered links compare no subnet."""

    interface: Interface
    subnet: Prefix | None


class _Hello(NamedTuple):
    subnet: Prefix | None
    area: str
    mtu: int
    ignores_mtu: bool
    network_type: str | None
    obstacle: str | None


def declared_routers(devices: Iterable[Device]) -> dict[RoutingInstance, Router]:
    """An interface runs in its own VRF and netns, wherever it is listed."""
    routers: dict[RoutingInstance, Router] = {}
    for device in devices:
        for _, routing, path in device.spec.routing_instances:
            for family, ospf in ((4, routing.ospf_for("ipv4")), (6, routing.ospf_for("ipv6"))):
                for index, listed in enumerate(ospf.interfaces) if ospf else ():
                    port = device.ports.get(listed.name)
                    if not (ospf and port and ip_config(port, family)):
                        continue
                    instance = RoutingInstance(
                        device, port.interface.netns, port.interface.vrf, family
                    )
                    if instance not in routers:
                        key = "ospf6" if ospf is routing.ospf6 else "ospf"
                        routers[instance] = Router(instance, ospf, ("spec", *path, key))
                    if routers[instance].ospf is ospf:
                        routers[instance].interfaces.append(
                            Interface(routers[instance], port, index)
                        )
    return routers


class Adjacencies:
    """`networks` are the groups of interfaces that are each other's neighbours."""

    def __init__(self, routers: Iterable[Router], state: RoutingState) -> None:
        self.networks: list[list[Member]] = []
        self.failed: list[FailedAdjacency] = []
        heard: defaultdict[Hashable, defaultdict[_Hello, list[Member]]]
        heard = defaultdict(lambda: defaultdict(list))
        for router in routers:
            family = router.instance.family
            for interface in router.interfaces:
                if state.links.is_up(interface.port, family):
                    for hello in _hellos(interface, state):
                        for domain in state.links.domains(interface.port):
                            heard[domain, family][hello].append(Member(interface, hello.subnet))
        for senders in heard.values():
            self._form(senders)

    def _form(self, senders: dict[_Hello, list[Member]]) -> None:
        """Interfaces that send the same hello are compared with the others only once."""
        agreed: Components[_Hello] = Components()
        disagreements = []
        for a, b in combinations(senders, 2):
            near, far = senders[a][0].interface, senders[b][0].interface
            if problem := _disagreement(near.port, a, far.port, b):
                disagreements.append((near, far, problem))
            else:
                agreed.join(a, b)
        networks: defaultdict[_Hello, dict[int, Member]] = defaultdict(dict)
        for hello, members in senders.items():
            for member in members if hello.obstacle is None else ():
                near = member.interface
                far = networks[agreed.find(hello)].setdefault(near.router.id, member).interface
                self._fail(near, far, f"{near.port.label} and {far.port.label} share a router id")
        formed = [list(each.values()) for each in networks.values() if len(each) > 1]
        self.networks.extend(formed)
        together = [{member.interface for member in each} for each in formed]
        for near, far, problem in disagreements:
            if not any(near in each and far in each for each in together):
                self._fail(near, far, problem)

    def _fail(self, a: Interface, b: Interface, problem: str) -> None:
        for near, far in ((a, b), (b, a)) if a.router is not b.router else ():
            path = (*near.router.path, "interfaces", near.number)
            self.failed.append(FailedAdjacency(near.port.owner, path, near.port, far.port, problem))


def _hellos(interface: Interface, state: RoutingState) -> Iterator[_Hello]:
    port, settings, family = interface.port, interface.settings, interface.router.instance.family
    obstacle = None
    if settings.passive:
        obstacle = "is passive"
    elif not state.passes_ospf(port, family):
        obstacle = "has a filter that drops OSPF"
    subnets = [each.network if each.network.host_bits else None for each in interface.addresses]
    mtu = ip_mtu(port, family, state.links)
    for subnet in dict.fromkeys(subnets) if family == 4 else [None]:
        yield _Hello(
            subnet, interface.area, mtu, settings.mtu_ignore, settings.network_type, obstacle
        )


def ip_mtu(port: Port, family: int, links: LinkState) -> int:
    config = ip_config(port, family)
    return (config.mtu if config else None) or links.mtu(port)


def _disagreement(near: Port, a: _Hello, far: Port, b: _Hello) -> str | None:
    for port, hello in ((near, a), (far, b)):
        if hello.obstacle:
            return f"{port.label} {hello.obstacle}"
    differences = (
        ("is in subnet", a.subnet, b.subnet, True),
        ("is in area", a.area, b.area, True),
        ("has the IP MTU", a.mtu, b.mtu, not min(a, b, key=lambda each: each.mtu).ignores_mtu),
        ("has the type", a.network_type, b.network_type, a.network_type and b.network_type),
    )
    for words, one, other, matters in differences:
        if matters and one != other:
            return (
                f"{near.label} {words} {one or 'none'}, but {far.label} {words} {other or 'none'}"
            )
    return None
