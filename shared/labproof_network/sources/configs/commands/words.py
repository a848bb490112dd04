"""The arguments that several commands share. Each reader raises ValueError."""

from ipaddress import IPv4Address, ip_address, ip_network
from typing import Any

from labproof_network.inventory import VlanSet
from labproof_network.inventory.schema.reading import InvalidError

from ...drafts import Stated
from ..grammar import Cursor

NO_SUCH_PROCESS = "no process that is modelled has this number"


def address(word: str) -> str:
    return str(ip_address(word))


def is_address(word: str) -> bool:
    try:
        ip_address(word)
    except ValueError:
        return False
    return True


def family_of(text: str) -> str:
    return "ipv6" if ":" in text else "ipv4"


def mask_length(mask: str) -> int:
    wildcard = int(IPv4Address(mask)) ^ 0xFFFFFFFF
    if wildcard & (wildcard + 1):
        raise ValueError("the mask has gaps")
    return 32 - wildcard.bit_length()


def prefix(network: str, mask: str | None = None) -> str:
    """With neither a length nor a mask, an IPv4 network has that of its class."""
    if mask:
        network = f"{network}/{mask_length(mask)}"
    elif "/" not in network:
        first = IPv4Address(network).packed[0]
        network += "/0" if not first else "/8" if first < 128 else "/16" if first < 192 else "/24"
    return str(ip_network(network, strict=False))


def check_host_bits(at: Cursor, network: str, mask: str | None) -> None:
    if at.dialect == "ios" and mask and not prefix(network, mask).startswith(f"{network}/"):
        at.doubt("taken without its host bits, though IOS refuses an address that has any")


def asn(word: str) -> int:
    high, dot, low = word.partition(".")
    return int(high) << 16 | int(low) if dot else int(word)


def vlan_set(word: str) -> VlanSet:
    try:
        return VlanSet.read(word)
    except InvalidError:
        raise ValueError("not a list of VLANs") from None


def options(text: str | None, *flags: str, **valued: Any) -> dict[str, Any]:
    """Keywords in any order, by their names with `_` for `-`. `valued` reads each argument."""
    found: dict[str, Any] = {}
    words = iter((text or "").split())
    for word in words:
        key = word.replace("-", "_")
        if key in valued and (argument := next(words, None)):
            found[key] = valued[key](argument)
        elif key in flags:
            found[key] = True
        else:
            raise ValueError(f"unknown option {word}")
    return found


def list_name(keyword: str, name: str) -> str:
    """Devices keep IPv6 lists apart from IPv4 ones, and an inventory does not."""
    return f"ipv6:{name}" if keyword == "ipv6" else name


def add_entry(named: Stated, seq: str | None, entry: Stated, step: int = 10) -> Stated:
    """An entry with no number goes after the last. One with a number replaces its holder."""
    number = int(seq) if seq else named.get("last", 0) + step
    named["last"] = max(number, named.get("last", 0))
    entry.put("seq", number if seq else None, None)
    named["entries"][number] = entry
    return entry
