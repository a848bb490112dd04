"""OSPF and BGP."""

from typing import Annotated, Any, Literal

from .addresses import FAMILIES, Family, Ip, Ip4, Prefix, dotted_quad, family_of
from .formats import V1, InNetviz
from .readers import maybe_quoted, takes, whole
from .reading import Count, Record, expected, invalid, plain, require_unique
from .scalars import UINT32, Asn, Distance, ListName, PortName, Uint32, read_netviz_port_name

RouteSource = Literal["connected", "static", "ospf", "bgp"]
MetricType = Literal[1, 2]
_Paths = Annotated[int, whole(1, 1024)]


@takes("an area, as a number or a dotted quad", "string", "integer")
def _area(value: Any) -> str:
    if (area := dotted_quad(value)) is None:
        raise expected("an OSPF area as a number or a dotted quad", value)
    return str(area)


@takes(
    "an AS number, `external` or `internal`",
    anyOf=[
        {"type": "integer", "minimum": 1, "maximum": UINT32},
        {"enum": ["external", "internal"]},
    ],
)
def _remote_asn(value: Any) -> Any:
    if value in ("external", "internal") or (type(value) is int and 1 <= value <= UINT32):
        return value
    raise expected(f"an AS number from 1 to {UINT32}, 'external' or 'internal'", value)


_Area = Annotated[str, maybe_quoted(_area)]


class Redistribution(Record):
    source: RouteSource
    family: Family | None = None
    route_map: ListName | None = None
    metric: Uint32 | None = None
    metric_type: MetricType | None = None

    @staticmethod
    def longhand(value: Any) -> Any:
        return {"source": value} if type(value) is str else value


def _check_redistribution(entries: tuple[Redistribution, ...], into: RouteSource) -> None:
    taken: set[tuple[str, Family]] = set()
    for index, entry in enumerate(entries):
        if entry.source == into:
            raise invalid(f"{into} cannot be redistributed into itself", "redistribute", index)
        if entry.metric_type and into != "ospf":
            raise invalid("only OSPF has metric types", "redistribute", index, "metric_type")
        slots = {(entry.source, family) for family in FAMILIES if entry.family in (None, family)}
        if taken & slots:
            raise invalid(f"'{entry.source}' is listed twice; remove one", "redistribute", index)
        taken |= slots


class OspfInterface(Record):
    name: PortName
    area: V1[_Area | None] = None
    cost: V1[Annotated[int, whole(1, 65535)] | None] = None
    passive: V1[bool] = False
    network_type: V1[Literal["broadcast", "point-to-point"] | None] = None
    mtu_ignore: V1[bool] = False

    @staticmethod
    def longhand(value: Any) -> Any:
        return {"name": value}

    def shorthand(self, written: dict[str, Any]) -> Any:
        return self.name if len(written) == 1 else written


@takes("an interface name", "string")
def _named(value: Any) -> OspfInterface:
    return OspfInterface(read_netviz_port_name(value))


_NamesOnly = Annotated[
    tuple[Annotated[str, _named], ...],
    Count(least=1, alias="NV-F006"),
]


class OspfDefault(Record):
    always: bool = False
    metric: Uint32 | None = None
    metric_type: MetricType = 2

    @staticmethod
    def longhand(value: Any) -> Any:
        if value is not True:
            raise expected("true, or a mapping", value, hint="; leave the key out for no default")
        return {}


class Ospf(Record, kw_only=True):
    area: _Area = "0.0.0.0"
    router_id: Ip4 | None = None
    interfaces: Annotated[tuple[OspfInterface, ...], InNetviz(_NamesOnly, required=True)] = ()
    family: V1[Family | None] = None
    redistribute: V1[tuple[Redistribution, ...]] = ()
    default_originate: V1[OspfDefault | None] = None
    maximum_paths: V1[_Paths | None] = None
    distance: V1[Distance] = 110

    def __post_init__(self) -> None:
        require_unique([entry.name for entry in self.interfaces], "NV-F006", "interfaces")
        _check_redistribution(self.redistribute, "ospf")

    def area_of(self, interface: OspfInterface) -> str:
        return interface.area or self.area


class LocalAs(Record):
    asn: Asn
    no_prepend: bool = False
    replace_as: bool = False

    @staticmethod
    def longhand(value: Any) -> Any:
        return {"asn": value}

    def __post_init__(self) -> None:
        if self.replace_as and not self.no_prepend:
            raise invalid("this needs 'no_prepend: true'", "replace_as")


class NeighborFamily(Record):
    """What a session does with the routes of one address family."""

    enabled: bool = True
    route_map_in: ListName | None = None
    route_map_out: ListName | None = None
    prefix_list_in: ListName | None = None
    prefix_list_out: ListName | None = None
    as_path_list_in: ListName | None = None
    as_path_list_out: ListName | None = None
    route_reflector_client: V1[bool] = False
    next_hop_self: V1[bool] = True
    send_community: V1[bool] = True
    default_originate: V1[bool] = False
    allowas_in: V1[Annotated[int, whole(0, 10)]] = 0
    as_override: V1[bool] = False
    remove_private_as: V1[bool] = False


_UNFILTERED = NeighborFamily()


class Neighbor(Record, kw_only=True):
    address: Annotated[Ip | None, InNetviz(Ip, required=True)] = None
    interface: V1[PortName | None] = None
    remote_asn: Annotated[int | Literal["external", "internal"], _remote_asn, InNetviz(Asn)]
    description: str | None = None
    shutdown: V1[bool] = False
    passive: V1[bool] = False
    source_interface: V1[PortName | None] = None
    source_address: V1[Ip | None] = None
    ebgp_multihop: V1[Annotated[int, whole(1, 255)]] = 255
    local_as: V1[LocalAs | None] = None
    ipv4: V1[NeighborFamily | None] = None
    ipv6: V1[NeighborFamily | None] = None

    def __post_init__(self) -> None:
        if self.address is None and self.interface is None:
            raise invalid("give the neighbour's address, or the interface that it is on", "address")
        if self.address and self.interface and not self.address.is_link_local:
            raise invalid("beside an address, only a link-local one takes this", "interface")
        if self.source_address and self.source_interface:
            raise invalid("give source_address or source_interface, not both", "source_address")
        source, address = self.source_address, self.address
        if source and address and source.version != address.version:
            raise invalid(f"the source must be IPv{address.version}", "source_address")

    @property
    def families(self) -> dict[Family, NeighborFamily]:
        """The families that the session carries: those named, or else that of its address."""
        if self.ipv4 or self.ipv6:
            named = zip(FAMILIES, (self.ipv4, self.ipv6), strict=True)
            return {family: policy for family, policy in named if policy and policy.enabled}
        return dict.fromkeys([family_of(self.address)] if self.address else FAMILIES, _UNFILTERED)

    def accepts(self, own_asn: int, peer_asn: int) -> bool:
        """Whether `remote_asn` allows a peer that presents `peer_asn`."""
        if isinstance(self.remote_asn, int):
            return self.remote_asn == peer_asn
        return (self.remote_asn == "internal") == (own_asn == peer_asn)

    def __str__(self) -> str:
        return "%".join(str(part) for part in (self.address, self.interface) if part)


class Network(Record):
    prefix: Prefix
    route_map: ListName | None = None

    @staticmethod
    def longhand(value: Any) -> Any:
        return {"prefix": value}

    def shorthand(self, written: dict[str, Any]) -> Any:
        return written if self.route_map else plain(self.prefix)


class Aggregate(Record):
    prefix: Prefix
    summary_only: bool = False
    as_set: bool = False

    @staticmethod
    def longhand(value: Any) -> Any:
        return {"prefix": value}


class Bgp(Record):
    asn: Asn
    router_id: Ip4 | None = None
    neighbors: tuple[Neighbor, ...] = ()
    networks: V1[tuple[Network, ...] | None] = None
    aggregates: V1[tuple[Aggregate, ...]] = ()
    redistribute: V1[tuple[Redistribution, ...]] = ()
    network_import_check: V1[bool] = True
    ebgp_requires_policy: V1[bool] = False
    source_from_route: V1[bool] = False
    cluster_id: V1[Ip4 | None] = None
    maximum_paths: V1[_Paths | None] = None
    ibgp_maximum_paths: V1[_Paths | None] = None
    multipath_relax: V1[bool] = True
    ebgp_distance: V1[Distance] = 20
    ibgp_distance: V1[Distance] = 200

    def __post_init__(self) -> None:
        require_unique(
            [str(peer) for peer in self.neighbors], "NV-F007", "neighbors", key="address"
        )
        require_unique([network.prefix for network in self.networks or ()], None, "networks")
        require_unique([aggregate.prefix for aggregate in self.aggregates], None, "aggregates")
        _check_redistribution(self.redistribute, "bgp")

    @property
    def declares_announcements(self) -> bool:
        """If not, it announces its connected subnets, and its default route if that is static."""
        return self.networks is not None or bool(self.aggregates or self.redistribute)


class Routing(Record):
    ospf: Ospf | None = None
    ospf6: V1[Ospf | None] = None
    bgp: Bgp | None = None

    def __post_init__(self) -> None:
        if self.ospf6 and self.ospf6.family == "ipv4":
            raise invalid("ospf6 routes IPv6; IPv4 belongs under ospf", "ospf6", "family")
        if self.ospf6 and self.ospf and self.ospf.family == "ipv6":
            raise invalid("beside ospf6, ospf routes IPv4", "ospf", "family")

    def ospf_for(self, family: Family) -> Ospf | None:
        if family == "ipv6" and self.ospf6:
            return self.ospf6
        return self.ospf if self.ospf and self.ospf.family in (None, family) else None
