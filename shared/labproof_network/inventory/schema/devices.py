"""Switches, routers, firewalls, hubs, computers, servers and adapters."""

from collections.abc import Collection
from typing import Annotated, Literal, NamedTuple

from .access_lists import AccessList
from .addresses import FAMILIES, Ip
from .firewall import LOCAL_ZONE, FilterRule, Firewall, NatRule, Zone
from .formats import V1
from .interfaces import CABLEABLE, Interface, check_interfaces, default_forwarding
from .power import Power
from .protocols import Routing
from .readers import text, whole
from .reading import Count, KeyPath, Record, invalid, require_declared, require_unique
from .route_maps import AsPathList, CommunityList, PrefixList, RouteMap
from .routing import (
    RESERVED_TABLES,
    PolicyRule,
    Route,
    RouteTable,
    Vrf,
    require_distinct_priorities,
)
from .scalars import Mac, Name, PortName, Reference, Speed, TransportPort, VlanId
from .style import Style

DEVICE_KINDS = ("switch", "router", "firewall", "hub", "computer", "server")
HOST_KINDS = ("computer", "server", "adapter")
"""The kinds that do not count as routers, even when they forward."""
_NOT_ON_A_HUB = (
    *("bridge", "vlans", "forwarding", "netns", "vrfs", "route_tables", "routes"),
    *("routing_policy", "routing", "zones", "firewall", "services", "access_lists"),
    *("prefix_lists", "community_lists", "as_path_lists", "route_maps"),
)

Interfaces = Annotated[tuple[Interface, ...], Count(least=1)]
BridgeType = Literal[
    "customer-vlan-bridge",
    "provider-bridge",
    "provider-edge-bridge",
    "two-port-mac-relay-bridge",
    "mac-bridge",
]


class Bridge(Record):
    name: Name | None = None
    type: BridgeType = "customer-vlan-bridge"
    address: Mac | None = None


class Vlan(Record):
    id: VlanId
    name: Annotated[str, text(most=32)] | None = None
    description: str | None = None


class Forwarding(Record):
    ipv4: bool
    ipv6: bool


def default_forwarding_of(kind: str) -> Forwarding:
    routes = kind in ("router", "firewall")
    return Forwarding(ipv4=routes, ipv6=routes)


class Netns(Record):
    name: Name
    parent: Name | None = None
    description: str | None = None


class Service(Record, kw_only=True):
    name: Name | None = None
    protocol: Literal["tcp", "udp"] = "tcp"
    port: TransportPort
    address: Ip | None = None
    description: str | None = None

    def __str__(self) -> str:
        return f"{self.protocol}/{self.port}" + (f" on {self.address}" if self.address else "")


class Configuration(Record):
    """What an importer keeps of a device's own configuration, beside what it understood."""

    platform: Name | None = None
    not_understood: tuple[Annotated[str, text(1)], ...] = ()
    frr_conf: str | None = None


class RoutingInstance(NamedTuple):
    """The protocols of one VRF, or of the global table, and their path in the spec."""

    vrf: str | None
    routing: Routing
    path: KeyPath


class DeviceSpec(Record, kw_only=True):
    vendor: str | None = None
    model: str | None = None
    serial: str | None = None
    location: str | None = None
    interfaces: Interfaces
    bridge: Bridge | None = None
    vlans: tuple[Vlan, ...] = ()
    forwarding: Forwarding | None = None
    netns: tuple[Netns, ...] = ()
    vrfs: tuple[Vrf, ...] = ()
    route_tables: tuple[RouteTable, ...] = ()
    routes: tuple[Route, ...] = ()
    routing_policy: tuple[PolicyRule, ...] = ()
    routing: Routing | None = None
    zones: tuple[Zone, ...] = ()
    firewall: Firewall | None = None
    access_lists: V1[tuple[AccessList, ...]] = ()
    prefix_lists: V1[tuple[PrefixList, ...]] = ()
    community_lists: V1[tuple[CommunityList, ...]] = ()
    as_path_lists: V1[tuple[AsPathList, ...]] = ()
    route_maps: V1[tuple[RouteMap, ...]] = ()
    services: V1[tuple[Service, ...]] = ()
    configuration: V1[Configuration | None] = None
    power: Power | None = None
    style: Style | None = None

    def __post_init__(self) -> None:
        ports = check_interfaces(self.interfaces)
        if self.vlans:
            require_unique([vlan.id for vlan in self.vlans], "NV-V001", "vlans", key="id")
        if self.netns:
            self._check_netns_tree()
        self._check_bindings()
        if self.vrfs or self.route_tables or self.routes or self.routing_policy:
            self._check_tables(ports)
        if self.zones:
            self._check_zones(ports)
        if self.firewall:
            self._check_firewall(self.firewall, ports)
        if self.services:
            require_unique([str(service) for service in self.services], None, "services")

    @property
    def routing_instances(self) -> list[RoutingInstance]:
        instances = [RoutingInstance(None, self.routing, ("routing",))] if self.routing else []
        for index, vrf in enumerate(self.vrfs):
            if vrf.routing:
                instances.append(RoutingInstance(vrf.name, vrf.routing, ("vrfs", index, "routing")))
        return instances

    def complete(self, kind: str, name: str) -> None:
        """Apply what depends on the document's kind and name."""
        if kind == "hub":
            self._check_hub()
            return
        if self.bridge:
            self.bridge.name = self.bridge.name or name
        self.forwarding = self.forwarding or default_forwarding_of(kind)
        default_forwarding(self.interfaces, self.forwarding.ipv4, self.forwarding.ipv6)

    def _check_hub(self) -> None:
        for key in _NOT_ON_A_HUB:
            if getattr(self, key):
                raise invalid(f"a hub only repeats, so it has no {key}", key, alias="NV-H003")
        for index, interface in enumerate(self.interfaces):
            at = ("interfaces", index)
            for key, alias in (("vlan", "NV-H001"), ("ipv4", "NV-H002"), ("ipv6", "NV-H002")):
                if getattr(interface, key):
                    raise invalid(f"a hub's port has no {key}", *at, key, alias=alias)
            if interface.type != "ethernet":
                raise invalid("a hub has only ethernet ports", *at, "type", alias="NV-H004")

    def _check_netns_tree(self) -> None:
        require_unique([netns.name for netns in self.netns], "NV-N020", "netns", key="name")
        parents = {netns.name: netns.parent for netns in self.netns}
        for index, netns in enumerate(self.netns):
            require_declared(netns.parent, parents, "netns", "NV-N021", "netns", index, "parent")
        rooted: set[str] = set()
        for index, netns in enumerate(self.netns):
            chain: set[str] = set()
            name: str | None = netns.name
            while name is not None and name not in rooted:
                if name in chain:
                    problem = f"'{name}' ends up inside itself"
                    raise invalid(problem, "netns", index, "parent", alias="NV-N021")
                chain.add(name)
                name = parents[name]
            rooted |= chain

    def _check_bindings(self) -> None:
        bound = [(i, port) for i, port in enumerate(self.interfaces) if port.vrf or port.netns]
        if not bound:
            return
        vrfs, stacks = {vrf.name for vrf in self.vrfs}, {netns.name for netns in self.netns}
        for index, port in bound:
            require_declared(port.vrf, vrfs, "VRF", "NV-F002", "interfaces", index, "vrf")
            require_declared(port.netns, stacks, "netns", "NV-N022", "interfaces", index, "netns")

    def _check_tables(self, ports: Collection[str]) -> None:
        vrfs, declared = [v.name for v in self.vrfs], [t.name for t in self.route_tables]
        require_unique(vrfs, "NV-F001", "vrfs", key="name")
        require_unique(declared, "NV-F015", "route_tables", key="name")
        require_unique([t.id for t in self.route_tables], "NV-F015", "route_tables", key="id")
        instances, tables = set(vrfs), {*vrfs, *declared, *RESERVED_TABLES}
        for index, route in enumerate(self.routes):
            require_declared(route.vrf, instances, "VRF", "NV-F005", "routes", index, "vrf")
            require_declared(route.table, tables, "table", "NV-F019", "routes", index, "table")
        require_distinct_priorities(self.routing_policy, "NV-F020", "routing_policy")
        for index, rule in enumerate(self.routing_policy):
            at = ("routing_policy", index)
            require_declared(rule.table, tables, "table", "NV-F019", *at, "table")
            require_declared(rule.iif, ports, "interface", "NV-F021", *at, "iif")
            require_declared(rule.oif, ports, "interface", "NV-F021", *at, "oif")

    def _check_zones(self, ports: Collection[str]) -> None:
        require_unique([zone.name for zone in self.zones], "NV-B001", "zones", key="name")
        zone_of: dict[str, str] = {}
        for index, zone in enumerate(self.zones):
            for slot, name in enumerate(zone.interfaces):
                at = ("zones", index, "interfaces", slot)
                require_declared(name, ports, "interface", "NV-B002", *at)
                if name in zone_of:
                    problem = f"'{name}' is in the zone '{zone_of[name]}' already"
                    raise invalid(problem, *at, alias="NV-B003")
                zone_of[name] = zone.name

    def _check_firewall(self, firewall: Firewall, ports: Collection[str]) -> None:
        zones = {LOCAL_ZONE, *(zone.name for zone in self.zones)}
        lists: dict[str, tuple[FilterRule | NatRule, ...]]
        lists = {"rules": firewall.rules, "nat": firewall.nat}
        for key, rules in lists.items():
            for index, rule in enumerate(rules):
                at = ("firewall", key, index)
                require_declared(rule.src_zone, zones, "zone", "NV-B004", *at, "src_zone")
                require_declared(rule.dst_zone, zones, "zone", "NV-B004", *at, "dst_zone")
                if isinstance(rule, FilterRule):
                    require_declared(rule.iif, ports, "interface", "NV-B009", *at, "iif")
                    require_declared(rule.oif, ports, "interface", "NV-B009", *at, "oif")


class Upstream(Record):
    name: PortName
    type: Literal["usb", "usb-c", "thunderbolt", "pcie", "m2", "sfp", "internal"]
    speed: Speed | None = None
    attached_to: Reference | None = None


class AdapterSpec(Record, kw_only=True):
    vendor: str | None = None
    model: str | None = None
    serial: str | None = None
    location: str | None = None
    form_factor: str | None = None
    passthrough: bool = True
    ports: Annotated[int, whole(1)] | None = None
    upstream: Upstream
    interfaces: Interfaces
    style: Style | None = None

    def __post_init__(self) -> None:
        for index, interface in enumerate(self.interfaces):
            at = ("interfaces", index)
            if interface.type not in CABLEABLE:
                problem = "an adapter has only ethernet, wifi and lag interfaces"
                raise invalid(problem, *at, "type", alias="NV-X003")
            for key, alias in (("vrf", "NV-F002"), ("netns", "NV-N022"), ("peer", "NV-N023")):
                if getattr(interface, key):
                    raise invalid(f"an adapter has no {key}; its host does", *at, key, alias=alias)
            for family in FAMILIES:
                ip = getattr(interface, family)
                if ip and (ip.access_list_in or ip.access_list_out):
                    raise invalid("an adapter has no access lists", *at, family)
        if self.upstream.name in check_interfaces(self.interfaces):
            raise invalid("an interface has this name too", "upstream", "name", alias="NV-X004")
        default_forwarding(self.interfaces, ipv4=False, ipv6=False)
