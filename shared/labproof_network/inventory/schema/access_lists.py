"""Access lists: the filters of a device's own configuration, which keep no state."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Protocol, Self

from .addresses import Family, Prefix, read_ip
from .firewall import check_ports, port_span
from .readers import shape_of, takes, whole
from .reading import Record, Value, expected, invalid
from .routing import common_families
from .scalars import ListName, Uint32

PROTOCOL_NUMBERS = {
    "icmp": 1,
    "igmp": 2,
    "tcp": 6,
    "udp": 17,
    "gre": 47,
    "esp": 50,
    "ah": 51,
    "icmpv6": 58,
    "eigrp": 88,
    "ospf": 89,
    "pim": 103,
    "vrrp": 112,
    "sctp": 132,
}
_PROTOCOL_NAMES = {number: name for name, number in PROTOCOL_NUMBERS.items()}

Verdict = Literal["permit", "deny"]
Octet = Annotated[int, whole(0, 255)]
_PortSpans = tuple[Annotated[str, port_span(0)], ...]


@takes(
    ", ".join(f"`{name}`" for name in PROTOCOL_NUMBERS) + ", or a number",
    anyOf=[{"enum": list(PROTOCOL_NUMBERS)}, shape_of(whole(0, 255))],
)
def _protocol(value: Any) -> str | int:
    if type(value) is int and 0 <= value <= 255:
        return _PROTOCOL_NAMES.get(value, value)
    if type(value) is str and value in PROTOCOL_NUMBERS:
        return value
    raise expected(f"a protocol's number, or one of {', '.join(PROTOCOL_NUMBERS)}", value)


class Wildcard(Value, frozen=True):
    """The addresses that equal `address` in every bit that `mask` does not set."""

    version: int
    address: int
    mask: int

    @classmethod
    @takes("an address, a prefix, or an address and its wildcard mask", "string")
    def read(cls, value: Any) -> Self:
        words = value.split() if type(value) is str else []
        if len(words) == 2:
            address, mask = (int(read_ip(word, 4)) for word in words)
            return cls(4, address & ~mask, mask)
        if len(words) != 1:
            raise expected("an address, a prefix, or an address and its wildcard mask", value)
        prefix = Prefix.read(words[0])
        return cls(prefix.version, prefix.first, prefix.last - prefix.first)

    @property
    def prefix(self) -> Prefix | None:
        """None if the mask has gaps, as 0.255.0.255 has."""
        if self.mask & (self.mask + 1):
            return None
        bits = 32 if self.version == 4 else 128
        return Prefix(self.version, self.address, bits - self.mask.bit_length())

    def __str__(self) -> str:
        quads = (".".join(map(str, part.to_bytes(4))) for part in (self.address, self.mask))
        return str(self.prefix or " ".join(quads))


class Sequenced(Protocol):
    @property
    def seq(self) -> int | None: ...


def require_rising(entries: Sequence[Sequenced]) -> None:
    """Entries apply in the order written, so their numbers may not suggest another."""
    last = -1
    for index, entry in enumerate(entries):
        if entry.seq is not None:
            if entry.seq <= last:
                problem = f"{entry.seq} comes after {last}; list the entries in rising order"
                raise invalid(problem, "entries", index, "seq")
            last = entry.seq


class AccessEntry(Record, kw_only=True):
    seq: Uint32 | None = None
    action: Verdict
    protocol: Annotated[str | int, _protocol] | None = None
    src: Wildcard | None = None
    dst: Wildcard | None = None
    src_ports: _PortSpans = ()
    dst_ports: _PortSpans = ()
    established: bool = False
    icmp_type: Octet | None = None
    icmp_code: Octet | None = None
    description: str | None = None

    def __post_init__(self) -> None:
        check_ports(self.src_ports, self.protocol, "src_ports")
        check_ports(self.dst_ports, self.protocol, "dst_ports")
        if self.established and self.protocol != "tcp":
            raise invalid("this needs 'protocol: tcp'", "established")
        if self.icmp_type is not None and self.protocol not in ("icmp", "icmpv6"):
            raise invalid("this needs a protocol of icmp or icmpv6", "icmp_type")
        if self.icmp_code is not None and self.icmp_type is None:
            raise invalid("this needs an icmp_type beside it", "icmp_code")
        _ = self.families

    @property
    def families(self) -> tuple[Family, ...]:
        return common_families(None, src=_family(self.src), dst=_family(self.dst))


def _family(addresses: Wildcard | None) -> Family | None:
    if addresses is None:
        return None
    return "ipv4" if addresses.version == 4 else "ipv6"


class AccessList(Record):
    name: ListName
    entries: tuple[AccessEntry, ...] = ()
    description: str | None = None

    def __post_init__(self) -> None:
        require_rising(self.entries)
