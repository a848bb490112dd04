"""Where saved configurations cannot tell whether something is up, and it is taken to be."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..drafts import Assumption, Draft, Imported, Stated, Text
from .spec.interfaces import addresses_of

_DEFAULT_MTU = 1500


class _OspfEnd(NamedTuple):
    device: Draft
    interface: Stated
    ospf: Stated

    @property
    def mtu(self) -> int:
        return int(self.interface.get("mtu", _DEFAULT_MTU))


def assume_adjacencies(imported: Imported) -> None:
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
            listed = end.device.spec["configuration"]["not_understood"]
            listed.append(Text(entry, end.interface.line_of("mtu")))


def _ospf_ends(device: Draft) -> Iterator[_OspfEnd]:
    named = {interface["name"]: interface for interface in device.spec.get("interfaces", ())}
    for instance in (device.spec, *device.spec.get("vrfs", ())):
        for ospf in instance.get("routing", {}).get("ospf", {}).get("interfaces", ()):
            if not ospf.get("passive"):
                yield _OspfEnd(device, named[ospf["name"]], ospf)
