"""Interface names, which people and devices abbreviate."""

import re
from functools import lru_cache

# Each type with its bandwidth in kbit/s. An abbreviation means the first that starts with it.
_BANDWIDTHS = {
    "Ethernet": 10_000,
    "FastEthernet": 100_000,
    "GigabitEthernet": 1_000_000,
    "TenGigabitEthernet": 10_000_000,
    "TwoGigabitEthernet": 2_500_000,
    "TwentyFiveGigE": 25_000_000,
    "FiveGigabitEthernet": 5_000_000,
    "FortyGigabitEthernet": 40_000_000,
    "HundredGigE": 100_000_000,
    "Loopback": 8_000_000,
    "Port-channel": 1_000_000,
    "Vlan": 1_000_000,
    "Vxlan": 1_000_000,
    "Tunnel": 100,
    "Serial": 1_544,
    "Management": 1_000_000,
    "Null": 10_000_000,
}
_TYPES = {
    "Loopback": "loopback",
    "Vlan": "vlan",
    "Port-channel": "lag",
    "Tunnel": "tunnel",
    "Vxlan": "tunnel",
}
_PARTS = re.compile(r"([A-Za-z][A-Za-z-]*) ?(\d[\d/.:]*)")
_VETH_KBPS = 10_000_000
_LAN = re.compile(r"Ethernet|GigE|^(Port-channel|Vlan|Management)$")
_LINUX_TUNNEL = re.compile(r"(tun|wg|gre|ip6gre|ipip|ip6tnl|sit|vti|xfrm|ppp)(?!tap)")


def interface_name(written: str, platform: str) -> str:
    if platform in ("frr", "linux") or not (parts := _PARTS.fullmatch(written)):
        return written
    prefix = _prefix(written) or parts[1]
    return ("Port-Channel" if (prefix, platform) == ("Port-channel", "eos") else prefix) + parts[2]


def interface_type(name: str, platform: str) -> str:
    """FRR's configuration does not say how Linux stacks its interfaces, so each stands alone."""
    if platform == "frr":
        return "loopback" if re.fullmatch(r"lo\d*|dummy\d*", name) else "ethernet"
    return "vlan" if "." in name else _TYPES.get(_prefix(name), "ethernet")


def default_bandwidth(name: str, platform: str) -> int | None:
    """In kbit/s: 10 Gbit/s on Linux and EOS, and None for a type of IOS that is not known."""
    return _BANDWIDTHS.get(_prefix(name)) if platform == "ios" else _VETH_KBPS


def is_lan(name: str, platform: str) -> bool:
    """On Linux, unless it has the usual name of a tunnel."""
    return not _LINUX_TUNNEL.match(name) if platform == "frr" else bool(_LAN.search(_prefix(name)))


@lru_cache(maxsize=4096)
def _prefix(name: str) -> str:
    parts = _PARTS.fullmatch(name)
    known = (full for full in _BANDWIDTHS if parts and full.lower().startswith(parts[1].lower()))
    return next(known, "")
