"""What a switch must show of its VLANs."""

from collections.abc import Iterator

from labproof_gate.checks import expectations as expect
from labproof_gate.checks.interfaces import path_of
from labproof_gate.fields import entry_of
from labproof_network.inventory import Device


def vlan_expectations(before: Device | None, after: Device) -> Iterator[expect.Expectation]:
    if after.kind != "switch":
        return
    old, new = ({v.id for v in side.spec.vlans} if side else set() for side in (before, after))
    for id in sorted(old | new):
        yield expect.Vlan(id, id in new, fields=(f"spec.{entry_of('vlans', {'id': id})}",))
    for port in after.spec.interfaces:
        if not (vlan := port.vlan):
            continue
        keys = ["vlan.mode", "vlan.access_vlan", "vlan.trunk_vlans"]
        if port.is_svi and vlan.access_vlan:
            fields = tuple(path_of(port, key) for key in ("type", *keys))
            yield expect.Svi(port, vlan.access_vlan, fields=fields)
        elif port.type in ("ethernet", "lag"):
            # A trunk with no native VLAN still shows one, so its removal is not covered.
            keys += ["vlan.native_vlan"] * bool(vlan.native_vlan or vlan.access_vlan)
            yield expect.PortVlans(port, vlan, fields=tuple(path_of(port, key) for key in keys))
