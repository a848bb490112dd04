"""Where saved configurations cannot tell whether something is up, and it is taken to be."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import permutations
from typing import Any, NamedTuple

from ..drafts import Assumption, Draft, Imported, Stated, Text
from .spec.interfaces import addresses_of

_DEFAULT_MTU = 1500
_VENDORS = ("ios", "eos")


class _OspfEnd(NamedTuple):
    device: Draft
    interface: Stated
    ospf: Stated

    @property
    def mtu(self) -> int:
        return int(self.interface.get("mtu", _DEFAULT_MTU))


def list_assumptions(imported: Imported) -> None:
    """Once the devices and their cables are there."""
    _differing_mtus(imported)
    _secondary_addresses(imported)
    _one_sided_lags(imported)


def _differing_mtus(imported: Imported) -> None:
    """OSPF compares MTUs only while an adjacency forms, so one can outlive an `mtu` command.

    Batfish keeps such an adjacency too. An `ip mtu` is taken at its word.
    """
    subnets: defaultdict[Any, list[_OspfEnd]] = defaultdict(list)
    for end in (end for device in imported.drafts for end in _ospf_ends(device)):
        for address in addresses_of(end.interface, "ipv4")[:1]:
            subnets[end.interface.get("vrf"), address.network].append(end)
    for ends in subnets.values():
        smallest = min(end.mtu for end in ends)
        larger = [end for end in ends if end.mtu > smallest]
        strict = [end.ospf for end in ends if not end.ospf.get("mtu_ignore")]
        if not (larger and strict) or any("mtu" in end.interface["ipv4"] for end in ends):
            continue
        state = sorted(f"{end.device.name}:{end.interface['name']} {end.mtu}" for end in ends)
        imported.assumptions[", ".join(state)] = Assumption(strict, "mtu_ignore")
        for ospf in strict:
            ospf["mtu_ignore"] = True
        for end in larger:
            entry = (
                f"interface {end.interface['name']} > mtu {end.mtu} (a neighbour has {smallest}: "
                "an OSPF adjacency that is up stays up, but a new one cannot form)"
            )
            end.device.list_line(Text(entry, end.interface.line_of("mtu")))


def _secondary_addresses(imported: Imported) -> None:
    """IOS and EOS send hellos only from an interface's primary address."""
    subnets: defaultdict[Any, list[tuple[_OspfEnd, Any]]] = defaultdict(list)
    for end in (end for device in imported.drafts for end in _ospf_ends(device)):
        own = [address.network for address in addresses_of(end.interface, "ipv4")]
        for subnet in dict.fromkeys(own):
            subnets[end.interface.get("vrf"), subnet].append((end, own[0]))
    for (_, subnet), ends in subnets.items():
        for end, primary in ends if len({primary for _, primary in ends}) > 1 else ():
            if primary != subnet and _platform(end.device) in _VENDORS:
                entry = (
                    f"interface {end.interface['name']} > {subnet} "
                    "(no OSPF adjacency forms on a secondary address)"
                )
                end.device.list_line(Text(entry, end.interface["ipv4"].line))


def _one_sided_lags(imported: Imported) -> None:
    """A member that hears no LACP is suspended, or works alone on an old switch."""
    devices = {each.name: each for each in imported.drafts if _platform(each) in _VENDORS}
    members = {
        f"{name}:{member}": member
        for name, device in devices.items()
        for interface in device.spec["interfaces"]
        for member in interface.get("members", ())
    }
    for cable in (each for each in imported.drafts if each.kind == "cable"):
        for near, far in permutations(cable.spec["endpoints"]):
            if near in members and far not in members and far.partition(":")[0] in devices:
                entry = f"interface {members[near]} > channel-group ({far} is in no port channel)"
                devices[near.partition(":")[0]].list_line(Text(entry, members[near].line))


def _platform(draft: Draft) -> str:
    return str(draft.spec.get("configuration", {}).get("platform"))


def _ospf_ends(device: Draft) -> Iterator[_OspfEnd]:
    named = {interface["name"]: interface for interface in device.spec.get("interfaces", ())}
    for instance in (device.spec, *device.spec.get("vrfs", ())):
        for ospf in instance.get("routing", {}).get("ospf", {}).get("interfaces", ()):
            if not ospf.get("passive"):
                yield _OspfEnd(device, named[ospf["name"]], ospf)
