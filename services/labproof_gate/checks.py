"""Writes the plan that compares a Linux device with what the inventory says of it.

These plans run with no operator's approval, so they only read, and no text of the inventory
reaches a command unless it has been checked here and quoted.
"""

import json
import re
import shlex
from collections.abc import Iterator, Sequence
from ipaddress import IPv4Address, IPv6Address
from typing import Any

from labproof.errors import InputError
from labproof.formats.plans import PlanFile, parse_plan
from labproof.lab import DeviceInfo
from labproof.platforms import LINUX
from labproof_gate.inventories import TouchedDevice
from labproof_network.inventory import Address, Interface

_Step = dict[str, Any]
_Gateway = IPv4Address | IPv6Address

_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.:/@+-]*")
_LINUX_UNLESS_SAID = ("server", "computer")
_VIRTUAL = ("vlan", "bridge", "lag")


class NoCheckError(Exception):
    """Says why no check can be generated."""


def check_of(device: TouchedDevice, info: DeviceInfo | None) -> PlanFile:
    name = _name_in_lab(device, info)
    before = device.previous.spec.interfaces if device.previous else ()
    after = device.element.spec.interfaces
    try:
        steps = [step for interface in after for step in _declared(interface)]
        steps += _removed(before, after)
        plan = {
            "name": f"{device.name} matches the inventory"[-200:],
            "device": name,
            "timeout": "20s",
            "prerequisites": [_step("ip can print JSON", "ip -j addr", "exit_code EQUALS 0")],
            "steps": steps,
        }
        return parse_plan(json.dumps(plan).encode(), "check.json")
    except (InputError, ValueError) as error:
        raise NoCheckError(f"no check can be written for it: {error}") from None


def _name_in_lab(device: TouchedDevice, info: DeviceInfo | None) -> str:
    if device.action == "delete":
        raise NoCheckError("it is deleted, which leaves nothing to compare")
    if info is None:
        raise NoCheckError("the Landscape does not declare it")
    if info.skip:
        raise NoCheckError("the Landscape says to skip it")
    if "ssh" not in info.extensions:
        raise NoCheckError("the Landscape gives it no SSH")
    if info.platform and not LINUX.matches(info.platform):
        raise NoCheckError(f"its platform is {info.platform}, not Linux")
    kind = device.element.kind
    if not info.platform and kind not in _LINUX_UNLESS_SAID:
        raise NoCheckError(f"a {kind} is checked only if the Landscape has platform: linux")
    return info.name


def _declared(interface: Interface) -> Iterator[_Step]:
    yield from _link(interface)
    # Linux drops the IPv6 addresses and the routes of an interface that is down.
    if interface.enabled:
        yield from (_address(interface, address) for address in _addresses_of(interface))
        for gateway in _gateways_of(interface):
            yield from _gateway(interface, gateway)


def _link(interface: Interface) -> Iterator[_Step]:
    name, show, link = interface.name, _ip(interface, "-d", "link"), _entry(interface)
    state, has = ("up", "CONTAINS") if interface.enabled else ("down", "NOT_CONTAINS")
    yield _step(
        f"{name} link state should be {state}",
        show,
        f"{link}.ifname EXISTS",
        f"{link}.flags {has} {_text_of('UP')}",
    )
    if interface.mtu:
        mtu = interface.mtu
        yield _step(f"{name} mtu should be {mtu}", show, f"{link}.mtu EQUALS {mtu}")
    if interface.mac:
        mac = interface.mac.lower()
        yield _step(f"{name} mac should be {mac}", show, f"{link}.address EQUALS {json.dumps(mac)}")
    if interface.type == "vlan" and interface.vlan and interface.parent:
        tag = interface.vlan.access_vlan
        yield _step(
            f"{name} should be vlan {tag} on {interface.parent}",
            show,
            f"{link}.linkinfo.info_data.id EQUALS {tag}",
            f"{link}.link EQUALS {json.dumps(_checked(interface.parent))}",
        )


def _address(interface: Interface, address: Address) -> _Step:
    found = f"{_entry(interface)}.addr_info"
    return _step(
        f"{interface.name} should have the address {address}",
        _ip(interface, "addr"),
        f'{found}[*].local MATCHES "^{re.escape(str(address.ip))}$"',
        f'{found}[?@.local=="{address.ip}"].prefixlen EQUALS {address.prefix_length}',
    )


def _gateway(interface: Interface, gateway: _Gateway) -> Iterator[_Step]:
    name = _checked(interface.name)
    hop = f'@.dev=="{name}" && @.gateway=="{gateway}"'
    yield _step(
        f"{name} should have the default gateway {gateway}",
        _routes(interface, gateway),
        f'stdout $[?@.dst=="default" && ({hop} || @.nexthops[?{hop}])] EXISTS',
    )
    inside = ["ip", "netns", "exec", _checked(interface.netns)] if interface.netns else []
    through = ["-I", name] if gateway.is_link_local or interface.vrf else []
    ping = shlex.join([*inside, "ping", "-c", "1", "-w", "5", *through, str(gateway)])
    yield _step(f"the gateway {gateway} should answer ping", ping, "exit_code EQUALS 0")


def _removed(before: Sequence[Interface], after: Sequence[Interface]) -> Iterator[_Step]:
    """Only what the change removes must be gone: a lab device has more than the inventory says."""
    for old in before:
        peers = [new for new in after if new.netns == old.netns]
        if old.netns and not peers:
            continue
        if old.type in _VIRTUAL and all(new.name != old.name for new in peers):
            gone = _lacks(ifname=_checked(old.name))
            yield _step(f"{old.name} ({old.type}) should be gone", _ip(old, "-d", "link"), gone)
        kept = {address.ip for new in peers for address in _addresses_of(new)}
        for address in (address.ip for address in _addresses_of(old)):
            if address not in kept:
                gone = _lacks(local=str(address))
                yield _step(f"the address {address} should be gone", _ip(old, "addr"), gone)
        for gateway in _gateways_of(old):
            if all(gateway not in _gateways_of(new) for new in peers):
                gone = _lacks(dst="default", gateway=str(gateway))
                yield _step(f"the gateway {gateway} should be gone", _routes(old, gateway), gone)


def _addresses_of(interface: Interface) -> list[Address]:
    """Those of a family that is switched off do not count, and nor does its gateway."""
    families = filter(None, (interface.ipv4, interface.ipv6))
    return [address for family in families if family.enabled for address in family.addresses]


def _gateways_of(interface: Interface) -> list[_Gateway]:
    families = filter(None, (interface.ipv4, interface.ipv6))
    return [family.gateway for family in families if family.enabled and family.gateway]


def _step(description: str, command: str, *assertions: str) -> _Step:
    return {"description": description, "run": command, "assert": assertions}


def _ip(interface: Interface, *arguments: str) -> str:
    namespace = ["-n", _checked(interface.netns)] if interface.netns else []
    return shlex.join(["ip", *namespace, "-j", *arguments])


def _routes(interface: Interface, gateway: _Gateway) -> str:
    family = ["-6"] if gateway.version == 6 else []
    table = ["show", "vrf", _checked(interface.vrf)] if interface.vrf else []
    return _ip(interface, *family, "route", *table)


def _entry(interface: Interface) -> str:
    return f'stdout $[?@.ifname=="{_checked(interface.name)}"]'


def _lacks(**fields: str) -> str:
    """With a path, the judge searches the JSON as it spells it, however the device did."""
    return f"stdout $ NOT_CONTAINS {json.dumps(json.dumps(fields)[1:-1])}"


def _text_of(value: str) -> str:
    """A JSON string with its quotes, so that UP is not found in LOWER_UP."""
    return json.dumps(json.dumps(value))


def _checked(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise ValueError(f"{name!r} is not a name that Linux would use")
    return name
