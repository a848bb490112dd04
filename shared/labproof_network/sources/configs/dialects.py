"""What each vendor does when a configuration is silent, and how to tell whose a file is."""

import re
from typing import NamedTuple


class Dialect(NamedTuple):
    name: str
    routes_ipv4: bool = True
    routes_ipv6: bool = False
    ospf_reference_mbps: int | None = 100
    """None: every link costs 10."""
    ospf_paths: int | None = None
    bgp_paths: int | None = 1
    multipath_relax: bool = False
    send_community: bool = False
    ebgp_distance: int = 20
    undefined_permits: tuple[str, ...] = ()
    """The kinds of list that permit everything when they are named and not defined."""


IOS = Dialect("ios", ospf_paths=4, undefined_permits=("access_lists", "prefix_lists"))
EOS = Dialect(
    "eos",
    routes_ipv4=False,
    ospf_reference_mbps=None,
    multipath_relax=True,
    ebgp_distance=200,
    undefined_permits=("access_lists", "prefix_lists", "route_maps"),
)
FRR = Dialect(
    "frr", routes_ipv6=True, ospf_reference_mbps=100_000, bgp_paths=None, send_community=True
)
DIALECTS = {"ios": IOS, "iosxe": IOS, "eos": EOS, "frr": FRR}

_RANCID = {"arista": "eos", "cisco-nx": "nxos", "cisco-xr": "iosxr", "juniper": "junos"}
# What a file's comments say of it.
_HEADINGS = {
    "eos": r"! ?device: .*EOS|! ?boot system .*\.swi|! ?Software image version",
    "iosxr": r"!.{0,40}IOS[ -]XR",
    "nxos": r"!Command: show running-config|!.{0,40}(?:NX-OS|Nexus Operating System)",
    "aruba": r"!Version (?:ArubaOS|AOS)|; \w+ Configuration Editor",
    "dell": r"! ?Version 10\.\d+\.\d+\.\d|! ?Version 9\.\d+\(",
}
# Commands that only one platform has. The first match wins, so look-alikes come before IOS.
_SIGNATURES = {
    "frr": r"frr (?:version|defaults) |service integrated-vtysh-config",
    "f5": r"(?:ltm|net|sys) \S+ .*\{$",
    "vyos": r"set interfaces ethernet eth|ethernet eth\d+ \{",
    "srlinux": r"(?:set / ?)?(?:network-instance \S+|interface ethernet-\d+/\d+ [{sa])",
    "panos": r"set deviceconfig |<config ",
    "junos": r"(?:system|interfaces|protocols) \{|set (?:system|interfaces|protocols|version) ",
    "nxos": r"feature (?:bgp|ospf|lacp|interface-vlan|vpc|lldp|hsrp|nxapi)|vdc \S+ id|vrf context "
    r"|version \d+\.\d+\(\d+\)(?: Bios|[A-Z]\d|$)",
    "iosxr": r"ipv4 address \d|end-policy$|interface MgmtEth",
    "asa": r"(?:ASA|PIX|NGFW) Version |nameif \S+$",
    "fortios": r"config (?:system|firewall|router) \S+$",
    "routeros": r"/(?:interface|ip|system) \w",
    "huawei": r"sysname \S+$",
    "extreme": r"configure (?:vlan|snmp) |ver \d+\.\d+\.\w+T\d",
    "a10": r"slb (?:server|service-group|virtual-server) ",
    "ironware": r"interface ve \d",
    "ifupdown": r"iface \S+",
    "eos": r"transceiver qsfp |service routing protocols model |no aaa root$|vrf instance "
    r"|daemon TerminAttr|management api |mlag configuration|interface Management\d"
    r"|neighbor \S+ peer group",
    "iosxe": r"version 1[6-9]\.\d+$",
    "ios": r"version 1[0-5]\.\d+$|boot-start-marker|line con 0|ip (?:address|route) [\d.]+ \d+\."
    r"|interface (?:Gi|Fa|Te|Se)[A-Za-z]* ?\d",
}
_WEAK_SIGNATURES = {
    "frr": r"interface (?:lo$|(?:eth|swp|en[ospx]|bond|br|dummy|veth)\d|\S+-eth\d)|line vty$"
    r"|log (?:file|syslog|stdout)|router ospf6?$|no bgp ebgp-requires-policy|exit-vrf",
    "eos": r"interface (?:Et|Ethernet)\d+(?:/\d+)?\n(?:.*\n){0,4}?(?:no )?switchport"
    r"|interface (?:Ethernet|Vlan|Loopback)\d+\n(?:.*\n){0,4}?ip address (?:virtual )?[\d.]+/",
}
_LOOKS_LIKE_ONE = r"interface \S+$|router (?:bgp|ospf)\b|ip route \d"


def detect_platform(text: str, commands: str) -> str | None:
    """`commands` has the text's commands, one a line and not indented."""
    if heading := _search(r"[!#]RANCID-CONTENT-TYPE: *(\S+)", text):
        kind = heading[1].lower()
        if not kind.startswith(("cisco", "ios", "zebra", "frr")) or kind in _RANCID:
            return _RANCID.get(kind, kind)
    for table, searched in (
        (_HEADINGS, text),
        (_SIGNATURES, commands),
        (_WEAK_SIGNATURES, commands),
    ):
        for platform, pattern in table.items():
            if _search(pattern, searched):
                return platform
    return None


def nearest_platform(commands: str) -> str | None:
    """For a file in the style that all three share, with nothing that tells them apart."""
    if not _search(_LOOKS_LIKE_ONE, commands):
        return None
    return "frr" if _search(r"(?:ip address|ip route|network) [\d.]+/", commands) else "ios"


def _search(pattern: str, text: str) -> re.Match[str] | None:
    return re.search(f"^(?:{pattern})", text, re.MULTILINE)
