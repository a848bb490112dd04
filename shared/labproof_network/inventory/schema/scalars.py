"""Names, references and quantities that several kinds share."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Self

from .formats import LABPROOF, NETVIZ, ApiVersion, InNetviz
from .readers import matching, number, shape_of, takes, whole
from .reading import Record, Value, expected, invalid
from .records import record_reader

UINT32 = 2**32 - 1
MAX_VLAN = 4094

_NAME = r"[A-Za-z0-9]+(?:[-_.][A-Za-z0-9]+)*"
_A_NAME = "a name (letters and digits, joined by single '-', '_' or '.')"
_MAC = re.compile(
    r"(?:[0-9a-f]{2}:){5}[0-9a-f]{2}|(?:[0-9a-f]{2}-){5}[0-9a-f]{2}|(?:[0-9a-f]{4}\.){2}[0-9a-f]{4}"
)
_SPEED = re.compile(r"([0-9]{1,20}(?:\.[0-9]{1,20})?)\s*([kmgt]?)bps")
_UNITS = {"T": 10**12, "G": 10**9, "M": 10**6, "k": 10**3, "": 1}
_VLAN_SPAN = re.compile(r"([0-9]{1,4})(?:\s*-\s*([0-9]{1,4}))?")

read_element_name = matching(_NAME, _A_NAME, 253, "NV-N001")
read_reference = matching(rf"{_NAME}(?:/{_NAME})*", f"{_A_NAME}, or a path of names", 1024)
read_netviz_port_name = matching(
    r"[A-Za-z0-9._/-]+", "an interface name (letters, digits, . _ / -)", 64
)
_read_port_name = matching(
    r"[A-Za-z0-9._/-]+(?::[A-Za-z0-9._/-]+)*", "an interface name (letters, digits, . _ / - :)", 64
)
_read_list_name = matching(r"\w[\w.:+/@-]*", "a name (letters, digits, . _ - : + / @)", 128)


@takes("a name, or a number", anyOf=[shape_of(_read_list_name), {"type": "integer", "minimum": 0}])
def _list_name(value: Any) -> Any:
    """Numbered lists are common, and YAML reads their names as numbers."""
    return _read_list_name(str(value) if type(value) is int else value)


@takes("a MAC address", "string", pattern=r"^\s*[-:.0-9a-fA-F]{14,17}\s*$")
def _mac(value: Any) -> str:
    if type(value) is not str or not _MAC.fullmatch(mac := value.strip().lower()):
        raise expected("a MAC address such as 00:1e:8c:00:00:01", value)
    if mac[2] == ":":
        return mac
    return bytes.fromhex(mac.replace("-", "").replace(".", "")).hex(":")


@takes("a speed such as `10Gbps`, or bits per second", "string", "number")
def _speed(value: Any) -> int:
    rate: Any = int(value) if type(value) is float and value.is_integer() else value
    if isinstance(value, str) and (found := _SPEED.fullmatch(value.strip().lower())):
        units, _, fraction = found[1].partition(".")
        scale = _UNITS[found[2].upper().replace("K", "k")]
        rate, remainder = divmod(int(units + fraction) * scale, 10 ** len(fraction))
        rate = None if remainder else rate
    if type(rate) is not int or not 0 < rate < 2**64:
        raise expected("a speed such as 100Mbps or 2.5Gbps, or whole bits per second", value)
    return rate


def show_speed(rate: int) -> str:
    return next(f"{rate // size}{unit}bps" for unit, size in _UNITS.items() if rate % size == 0)


Name = Annotated[str, matching(_NAME, _A_NAME, 253)]
Reference = Annotated[str, read_reference]
PortName = Annotated[str, _read_port_name, InNetviz(Annotated[str, read_netviz_port_name])]
ListName = Annotated[str, _list_name]
Asn = Annotated[int, whole(1, UINT32)]
Distance = Annotated[int, whole(1, 255)]
Mac = Annotated[str, _mac]
Speed = Annotated[int, _speed]
Mtu = Annotated[int, whole(68, 65535)]
VlanId = Annotated[int, whole(1, MAX_VLAN)]
Uint32 = Annotated[int, whole(0, UINT32)]
TransportPort = Annotated[int, whole(1, 65535)]
Watts = Annotated[float, number(most=1e6, positive=True)]


class _EndpointFields(Record):
    device: Reference
    interface: PortName


class Endpoint(Value, frozen=True, order=True):
    """`device:interface`, as it is written."""

    device: str
    interface: str

    @classmethod
    @takes("`device:interface`", "string", "object", pattern="^[^:]+:.")
    def read(cls, value: Any, version: ApiVersion = LABPROOF) -> Self:
        if type(value) is dict:
            fields = record_reader(_EndpointFields, version)(value)
            return cls(fields.device, fields.interface)
        colons = value.count(":") if type(value) is str else 0
        if not colons or (colons > 1 and version == NETVIZ):
            raise expected("device:interface", value)
        device, _, interface = value.partition(":")
        return cls(read_reference(device), _read_port_name(interface))

    def __str__(self) -> str:
        return f"{self.device}:{self.interface}"


@takes("`device:interface`", "string", "object", pattern="^[^:]+:[^:]+$")
def _netviz_endpoint(value: Any) -> Endpoint:
    return Endpoint.read(value, NETVIZ)


LinkEnd = Annotated[Endpoint, InNetviz(Annotated[Endpoint, _netviz_endpoint])]


class VlanSet(Value, frozen=True):
    """A set of VLAN ids: bit N stands for VLAN N."""

    bits: int = 0

    @classmethod
    def of(cls, *ids: int | None) -> Self:
        return cls(sum({1 << vlan for vlan in ids if vlan is not None}))

    @classmethod
    @takes("VLAN ids and spans such as `100-110`, `all` or `none`", "string", "integer", "array")
    def read(cls, value: Any) -> Self:
        bits = 0
        for entry in value if type(value) is list else [value]:
            if type(entry) not in (int, str):
                raise expected("VLAN ids, spans such as 100-110, 'all' or 'none'", entry)
            for word in filter(None, map(str.strip, str(entry).lower().split(","))):
                bits |= _vlan_bits(word)
        return cls(bits)

    @property
    def is_all(self) -> bool:
        return self.bits == _ALL_VLANS

    def __contains__(self, vlan: int) -> bool:
        return bool(self.bits >> vlan & 1)

    def __iter__(self) -> Iterator[int]:
        for low, high in self._spans():
            yield from range(low, high + 1)

    def __len__(self) -> int:
        return self.bits.bit_count()

    def __and__(self, other: "VlanSet") -> "VlanSet":
        return VlanSet(self.bits & other.bits)

    def __or__(self, other: "VlanSet") -> "VlanSet":
        return VlanSet(self.bits | other.bits)

    def __sub__(self, other: "VlanSet") -> "VlanSet":
        return VlanSet(self.bits & ~other.bits)

    def __str__(self) -> str:
        spans = (f"{low}" if low == high else f"{low}-{high}" for low, high in self._spans())
        return ",".join(spans) or "none"

    def _spans(self) -> Iterator[tuple[int, int]]:
        for ones in re.finditer("1+", f"{self.bits:b}"[::-1]):
            yield ones.start(), ones.end() - 1


_ALL_VLANS = (1 << MAX_VLAN + 1) - 2


def _vlan_bits(word: str) -> int:
    if word in ("all", "none"):
        return _ALL_VLANS if word == "all" else 0
    if not (span := _VLAN_SPAN.fullmatch(word)):
        raise expected("a VLAN id, a span such as 100-110, 'all' or 'none'", word)
    low, high = int(span[1]), int(span[2] or span[1])
    if not 1 <= low <= high <= MAX_VLAN:
        raise invalid(f"'{word}' must lie within 1 to {MAX_VLAN}, lowest first")
    return (1 << high + 1) - (1 << low)
