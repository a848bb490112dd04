"""LP011 for what device configurations leave unknown: some routes, and what is on a switch port."""

import re
from collections.abc import Iterator
from typing import Any

from labproof_network.forwarding.coverage import NO_EFFECT
from labproof_network.inventory import Device, Inventory, Port, VlanSet
from labproof_network.inventory.schema.reading import Record

from ..findings import Problem
from .change import NetworkChange
from .wording import NAMED_AT_MOST, listed

# Among the lines that were not understood, those that bring routes which the model lacks.
_OTHER_ROUTING = re.compile(
    r"(?:ipv6 )?router (?:eigrp|isis|ripng|rip|ospfv3|lisp|babel|openfabric)\b"
    r"|address-family (?:l2vpn evpn|evpn|vpnv[46]|ipv[46] vpn|vpn-ipv[46])\b"
    r"|bgp listen range|interface (?:Tunnel|Vxlan)(?=\d)"
)
_DEFAULT_VLAN = VlanSet.of(1)


def beside_other_routing(change: NetworkChange) -> Iterator[Problem]:
    """Flows that such routes carry fail in the model on both sides, so no loss of them shows."""
    found = {
        device: commands
        for device in change.head.devices
        if (commands := set(_other_routing(device)))
    }
    if not found or not (edited := list(_edited(change))):
        return
    quoted = sorted(f"'{command}'" for command in set().union(*found.values()))
    message = (
        f"what changing {change.names(edited)} does to traffic that depends on "
        f"{listed(quoted)} of {change.names(found)} is not analysed, as the model lacks "
        "those routes"
    )
    left = list(filter(None, map(change.element_after, edited))) or list(found)
    yield Problem(left[0], (), message, "other routing", left, is_beyond_inventory=True)


def _other_routing(device: Device) -> Iterator[str]:
    for line in device.spec.configuration.not_understood if device.spec.configuration else ():
        if command := _OTHER_ROUTING.match(line.rpartition(" > ")[2]):
            yield command[0]


def _edited(change: NetworkChange) -> Iterator[Device]:
    """The base's devices that are edited, removed, or lose a link."""
    lost = (run for run in change.base.runs if not change.run_after(run))
    unplugged = {port.owner for run in lost for port in (run.a, run.b)}
    for old in change.base.devices:
        new = change.element_after(old)
        if not new or old in unplugged or _differs(old.spec, new.spec):
            yield old


def _differs(old: Any, new: Any) -> bool:
    """In more than descriptions, and lines that have a finding of their own."""
    if old == new:
        return False
    if isinstance(old, tuple) and isinstance(new, tuple) and len(old) == len(new):
        return any(map(_differs, old, new))
    if isinstance(new, Record) and type(old) is type(new):
        return any(
            _differs(getattr(old, name), getattr(new, name))
            for name in new.__struct_fields__
            if (type(new), name) not in NO_EFFECT and name != "not_understood"
        )
    return True


def uncabled_ports(change: NetworkChange) -> Iterator[Problem]:
    """Configurations name no hosts, so a port that was given a VLAN may have one on it."""
    for old in change.base.devices:
        new = change.element_after(old)
        if not isinstance(new, Device) or not old.spec.configuration or old.spec == new.spec:
            continue
        names = [
            name
            for name, port in old.ports.items()
            if _carried(port) - _DEFAULT_VLAN
            and not _has_cable(change.base, port)
            and _loses_a_vlan(port, new.ports.get(name))
        ]
        if names:
            message = (
                f"the change takes VLANs from {listed(names[:NAMED_AT_MOST], len(names))} of "
                f"{change.name(new)}; what is plugged in there is unknown, and is not analysed"
            )
            order = [interface.name for interface in new.spec.interfaces]
            path = ("spec", "interfaces", order.index(names[0])) if names[0] in order else ()
            yield Problem(new, path, message, "uncabled ports", [new], is_beyond_inventory=True)


def _carried(port: Port) -> VlanSet:
    interface = port.interface
    if interface.vlan and interface.enabled and interface.type in ("ethernet", "lag"):
        return interface.vlan.carried
    return VlanSet.of()


def _has_cable(inventory: Inventory, port: Port) -> bool:
    sockets = port.interface.members or [port.name]
    return any(inventory.cabling.get(port.owner.ports[name]) for name in sockets)


def _loses_a_vlan(old: Port, new: Port | None) -> bool:
    if new is None or _carried(old) - _carried(new):
        return True
    return _untagged(old) != _untagged(new)


def _untagged(port: Port) -> int | None:
    vlan = port.interface.vlan
    return vlan.access_vlan or vlan.native_vlan if vlan else None
