"""Zones, filter rules and address translation."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from .addresses import Family, Ip, Prefix, family_of
from .formats import InNetviz
from .readers import Reader, takes, text
from .reading import Record, expected, invalid, require_unique
from .routing import Mark, common_families, prefix_families, require_distinct_priorities
from .scalars import Name, PortName, TransportPort, Uint32

LOCAL_ZONE = "local"
DECIDING_ACTIONS = ("accept", "drop", "reject")

_PORT_SPAN = re.compile(r"([0-9]{1,5})(?:\s*-\s*([0-9]{1,5}))?")
_PROTOCOL_FAMILY: dict[str | None, Family] = {"icmp": "ipv4", "icmpv6": "ipv6"}

Action = Literal["accept", "drop", "reject", "mark", "log"]
_NetvizProtocol = Literal["tcp", "udp", "icmp", "icmpv6", "sctp", "esp", "ah", "gre"]
IpProtocol = Annotated[Literal[_NetvizProtocol, "ospf"], InNetviz(_NetvizProtocol)]


def port_span(lowest: int) -> Reader:
    @takes(
        "a port, or a span such as `8000-8080`", "string", "integer", minimum=lowest, maximum=65535
    )
    def read(value: Any) -> str:
        if type(value) in (int, str) and (span := _PORT_SPAN.fullmatch(str(value).strip())):
            low, high = int(span[1]), int(span[2] or span[1])
            if lowest <= low <= high <= 65535:
                return f"{low}" if low == high else f"{low}-{high}"
        raise expected(f"a port from {lowest} to 65535, or a span such as 8000-8080", value)

    return read


PortSpans = tuple[Annotated[str, port_span(1)], ...]


def check_ports(
    ports: Sequence[str], protocol: str | int | None, key: str, alias: str | None = None
) -> None:
    if ports and protocol not in ("tcp", "udp", "sctp"):
        raise invalid("ports need a protocol of tcp, udp or sctp", key, alias=alias)
    require_unique(ports, alias, key)


class Zone(Record):
    name: Name
    interfaces: tuple[PortName, ...] = ()
    description: str | None = None

    def __post_init__(self) -> None:
        if self.name == LOCAL_ZONE:
            raise invalid("'local' is the device itself; rename the zone", "name", alias="NV-B001")


class FilterRule(Record, kw_only=True):
    priority: Uint32
    name: Name | None = None
    src_zone: Name | None = None
    dst_zone: Name | None = None
    family: Family | None = None
    src: Prefix | None = None
    dst: Prefix | None = None
    protocol: IpProtocol | None = None
    src_ports: PortSpans = ()
    dst_ports: PortSpans = ()
    ct_state: tuple[Literal["new", "established", "related", "invalid"], ...] = ()
    iif: PortName | None = None
    oif: PortName | None = None
    invert: bool = False
    action: Action
    mark: Mark | None = None
    log_prefix: Annotated[str, text(most=64)] | None = None
    description: str | None = None

    def __post_init__(self) -> None:
        if self.src_zone and self.src_zone == self.dst_zone:
            problem = "traffic within one zone never crosses the firewall"
            raise invalid(problem, "dst_zone", alias="NV-B004")
        if (self.action == "mark") != (self.mark is not None):
            problem = "'action: mark' needs a mark, and no other action takes one"
            raise invalid(problem, "mark", alias="NV-B005")
        if self.log_prefix is not None and self.action != "log":
            raise invalid("this needs 'action: log'", "log_prefix", alias="NV-B005")
        check_ports(self.src_ports, self.protocol, "src_ports", "NV-B005")
        check_ports(self.dst_ports, self.protocol, "dst_ports", "NV-B005")
        require_unique(self.ct_state, "NV-B005", "ct_state")
        if self.families and self.invert and self.matches_everything:
            raise invalid("the rule has no selector to invert", "invert", alias="NV-B005")

    @property
    def families(self) -> tuple[Family, ...]:
        return common_families(
            "NV-B005",
            family=self.family,
            **prefix_families(self.src, self.dst),
            protocol=_PROTOCOL_FAMILY.get(self.protocol),
        )

    @property
    def matches_everything(self) -> bool:
        """Between its zones, that is."""
        return not any((self.src, self.dst, self.protocol, self.ct_state, self.iif, self.oif))

    @property
    def hooks(self) -> tuple[str, ...]:
        if self.dst_zone == LOCAL_ZONE:
            return ("input",)
        if self.src_zone == LOCAL_ZONE:
            return ("output",)
        inward = () if self.dst_zone else ("input",)
        outward = () if self.src_zone else ("output",)
        return (*inward, "forward", *outward)


class NatRule(Record, kw_only=True):
    name: Name | None = None
    type: Literal["snat", "masquerade", "dnat", "redirect"]
    src_zone: Name | None = None
    dst_zone: Name | None = None
    family: Family | None = None
    src: Prefix | None = None
    dst: Prefix | None = None
    protocol: IpProtocol | None = None
    dst_ports: PortSpans = ()
    to_address: Ip | None = None
    to_port: TransportPort | None = None
    description: str | None = None

    def __post_init__(self) -> None:
        if (self.type in ("snat", "dnat")) != (self.to_address is not None):
            problem = "snat and dnat need a to_address; masquerade and redirect take none"
            raise invalid(problem, "to_address", alias="NV-B006")
        if self.type == "redirect" and self.to_port is None:
            raise invalid("a redirect needs a to_port", "to_port", alias="NV-B006")
        if self.type in ("snat", "masquerade") and self.to_port and not self.dst_ports:
            raise invalid(f"on {self.type} this needs dst_ports", "to_port", alias="NV-B006")
        check_ports(self.dst_ports, self.protocol, "dst_ports", "NV-B006")
        common_families(
            "NV-B006",
            family=self.family,
            **prefix_families(self.src, self.dst),
            to_address=family_of(self.to_address) if self.to_address else None,
        )


class Firewall(Record):
    default_input: Action = "drop"
    default_forward: Action = "drop"
    default_output: Action = "accept"
    rules: tuple[FilterRule, ...] = ()
    nat: tuple[NatRule, ...] = ()
    description: str | None = None

    def __post_init__(self) -> None:
        for key in ("default_input", "default_forward", "default_output"):
            if getattr(self, key) not in DECIDING_ACTIONS:
                raise invalid("a default must be accept, drop or reject", key, alias="NV-B007")
        require_distinct_priorities(self.rules, "NV-B008", "rules")
