"""IP addresses and prefixes."""

from functools import lru_cache, partial
from ipaddress import IPv4Address, IPv6Address, ip_network
from typing import Annotated, Any, Literal, Self

from .formats import InNetviz
from .readers import Reader, boolean, takes, whole
from .reading import InvalidError, Value, expected, invalid
from .records import unknown_key

IPAddress = IPv4Address | IPv6Address
Family = Literal["ipv4", "ipv6"]
FAMILIES: tuple[Family, ...] = ("ipv4", "ipv6")

_BITS = {4: 32, 6: 128}
_ADDRESS: dict[int, type[IPAddress]] = {4: IPv4Address, 6: IPv6Address}
_IP_PATTERN = {
    4: r"[0-9]+(?:\.[0-9]+){3}",
    6: "[0-9a-fA-F]*:[0-9a-fA-F:.]+",
    None: "[0-9a-fA-F:.]+",
}
_PREFIX_LENGTH = {version: whole(0, bits) for version, bits in _BITS.items()}


class Prefix(Value, frozen=True, order=True):
    """A network. `ipaddress` has one too, but it hashes and compares twenty times slower."""

    version: int
    first: int
    length: int

    @classmethod
    def around(cls, ip: IPAddress, length: int) -> Self:
        host_bits = ip.max_prefixlen - length
        return cls(ip.version, int(ip) >> host_bits << host_bits, length)

    @classmethod
    @takes("a prefix", "string", pattern="^[0-9a-fA-F:.]+(?:[%/].+)?$")
    def read(cls, value: Any) -> Self:
        try:
            network = ip_network(value if type(value) is str else "")
        except ValueError:
            raise expected("a prefix such as 10.0.0.0/24, with no host bits set", value) from None
        return cls.around(network.network_address, network.prefixlen)

    @property
    def host_bits(self) -> int:
        return _BITS[self.version] - self.length

    @property
    def last(self) -> int:
        return self.first + (1 << self.host_bits) - 1

    def overlaps(self, other: "Prefix") -> bool:
        same_family = self.version == other.version
        return same_family and self.first <= other.last and other.first <= self.last

    def __contains__(self, ip: IPAddress) -> bool:
        return ip.version == self.version and self.first <= int(ip) <= self.last

    def __str__(self) -> str:
        return f"{_ADDRESS[self.version](self.first)}/{self.length}"


class Address(Value, frozen=True):
    """An interface's address. A loopback or link-local one is not routable."""

    ip: IPAddress
    value: int
    network: Prefix
    is_routable: bool
    is_anycast: bool = False

    @classmethod
    def of(cls, ip: IPAddress, length: int, anycast: bool = False) -> Self:
        routable = not (ip.is_loopback or ip.is_link_local)
        return cls(ip, int(ip), Prefix.around(ip, length), routable, anycast)

    @property
    def prefix_length(self) -> int:
        return self.network.length

    def plain(self) -> Any:
        written = {"ip": str(self.ip), "prefix_length": self.prefix_length}
        return written | {"anycast": True} if self.is_anycast else written

    def __str__(self) -> str:
        return f"{self.ip}/{self.prefix_length}"


def family_of(value: IPAddress | Prefix) -> Family:
    return "ipv4" if value.version == 4 else "ipv6"


@lru_cache(maxsize=1024)
def _parsed(text: str, version: int) -> IPAddress:
    """`ipaddress` parses slowly, and every host of a subnet names the same gateway."""
    return _ADDRESS[version](text)


def read_ip(value: Any, version: int | None = None) -> IPAddress:
    try:
        if type(value) is str and "%" not in value:
            return _parsed(value, version or (6 if ":" in value else 4))
    except ValueError:
        pass
    hint = "; leave out the prefix length" if "/" in str(value) else ""
    raise expected(f"an IPv{version} address" if version else "an IP address", value, hint=hint)


def dotted_quad(value: Any) -> IPv4Address | None:
    try:
        return IPv4Address(value) if type(value) in (int, str) else None
    except ValueError:
        return None


def _netmask_length(value: Any) -> int:
    host_mask = int(read_ip(value, 4)) ^ 0xFFFFFFFF
    if host_mask & (host_mask + 1):
        raise invalid(f"the ones of the netmask {value} are not contiguous", alias="NV-A003")
    return 32 - host_mask.bit_length()


def _from_text(value: str, version: int) -> Address:
    ip, _, length = value.strip().partition("/")
    if version == 4 and "." in length:
        return Address.of(read_ip(ip, 4), _netmask_length(length))
    if not (length.isascii() and length.isdigit() and len(length) <= 3):
        example = "10.0.0.1/24" if version == 4 else "2001:db8::1/64"
        raise expected(f"an address with its prefix length, such as {example}", value, "NV-A001")
    return Address.of(read_ip(ip, version), _PREFIX_LENGTH[version](int(length)))


def _from_mapping(value: dict[str, Any], version: int, may_be_anycast: bool) -> Address:
    lengths = {"prefix_length": _PREFIX_LENGTH[version]}
    if version == 4:
        lengths["netmask"] = _netmask_length
    readers = {"ip": lambda ip: read_ip(ip, version), **lengths}
    if may_be_anycast:
        readers["anycast"] = boolean
    read = {}
    for key, entry in value.items():
        if key not in readers:
            raise InvalidError([unknown_key(key, readers)])
        try:
            if entry is not None:
                read[key] = readers[key](entry)
        except InvalidError as error:
            raise InvalidError(error.under(key)) from None
    if "ip" not in read:
        raise invalid("this key is required", "ip")
    ip, anycast = read.pop("ip"), read.pop("anycast", False)
    if len(read) != 1:
        raise invalid(f"give exactly one {' or '.join(lengths)}", alias="NV-A001")
    [length] = read.values()
    return Address.of(ip, length, anycast)


def _ip_reader(version: int | None) -> Reader:
    title = f"an IPv{version} address" if version else "an IP address"
    return takes(title, "string", pattern=f"^{_IP_PATTERN[version]}$")(
        partial(read_ip, version=version)
    )


def _address_reader(version: int, may_be_anycast: bool = False) -> Reader:
    keys = ["ip", "prefix_length", *["netmask"] * (version == 4), *["anycast"] * may_be_anycast]

    @takes(
        f"an IPv{version} address with its prefix length",
        "string",
        "object",
        pattern=rf"^\s*{_IP_PATTERN[version]}/[0-9.]+\s*$",
        propertyNames={"enum": keys},
        required=["ip"],
    )
    def read(value: Any) -> Address:
        if type(value) is str:
            return _from_text(value, version)
        if type(value) is dict:
            return _from_mapping(value, version, may_be_anycast)
        raise expected(f"an IPv{version} address with its prefix length", value)

    return read


Ip = Annotated[IPAddress, _ip_reader(None)]
Ip4 = Annotated[IPAddress, _ip_reader(4)]
Ip6 = Annotated[IPAddress, _ip_reader(6)]
Address4 = Annotated[
    Address, _address_reader(4, True), InNetviz(Annotated[Address, _address_reader(4)])
]
Address6 = Annotated[
    Address, _address_reader(6, True), InNetviz(Annotated[Address, _address_reader(6)])
]
