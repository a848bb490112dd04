"""VLANs."""

from collections.abc import Iterator

from labproof_network.inventory import Inventory, Port, VlanConfig, VlanSet
from labproof_network.inventory.schema.devices import HOST_KINDS

from ..findings import Problem, rule
from .problems import on_link, on_port, port_pairs

_DEFAULT_VLAN = 1


@rule("E005", "NV-C011", title="VLAN mismatch across a link")
def vlan_mismatch(inventory: Inventory) -> Iterator[Problem]:
    """The two ends of a cable disagree about VLANs.

    They are access ports in different VLANs, an access port and a trunk, trunks with no VLAN in
    common, or trunks that name different native VLANs. A port with no `vlan` block agrees with
    anything. A member of a LAG is judged by the LAG's VLANs.
    """
    for link, a, b in port_pairs(inventory):
        near, far = a.effective.interface.vlan, b.effective.interface.vlan
        if near and far and (effect := _disagreement(near, far)):
            yield on_link(link, f"{link.cable} joins {a} ({near}) to {b} ({far}); {effect}")


def _disagreement(a: VlanConfig, b: VlanConfig) -> str | None:
    if a.mode != b.mode:
        return "the access port drops every tagged frame"
    if a.mode == "access":
        return "traffic leaks between the VLANs" if a.access_vlan != b.access_vlan else None
    if not a.carried & b.carried:
        return "no VLAN can cross"
    if a.native_vlan and b.native_vlan and a.native_vlan != b.native_vlan:
        return "untagged frames change VLAN on the way"
    return None


@rule("E009", "NV-V005", title="parent does not carry the VLAN")
def vlan_not_on_parent(inventory: Inventory) -> Iterator[Problem]:
    """A sub-interface's VLAN is not among those that its parent carries.

    No frame ever reaches it. A bridge carries whatever its members do. An SVI with no parent is
    exempt.
    """
    carried: dict[Port, VlanSet] = {}
    for port in inventory.ports:
        interface = port.interface
        if interface.type == "vlan" and interface.parent and (vlan := interface.vlan):
            parent = port.owner.ports[interface.parent]
            if parent not in carried:
                carried[parent] = _carried(parent)
            if not vlan.carried & carried[parent]:
                message = f"{port} is in VLAN {vlan.access_vlan}, but the VLANs of its parent"
                yield on_port(port, f"{message} {parent} are {carried[parent]}", "vlan")


def _carried(port: Port) -> VlanSet:
    vlans, pending, seen = VlanSet(), [port], {port}
    while pending:
        interface = pending.pop().interface
        if interface.vlan:
            vlans |= interface.vlan.carried
        else:
            members = {port.owner.ports[name] for name in interface.members or ()} - seen
            seen |= members
            pending += members
    return vlans


@rule("W104", "NV-V009", title="address on an access port")
def addressed_access_port(inventory: Inventory) -> Iterator[Problem]:
    """An access port of a switch that does not route has an IP address.

    Such a switch answers only on a `type: vlan` interface.
    """
    for device in inventory.devices:
        routes = device.spec.forwarding
        if device.kind != "switch" or (routes and (routes.ipv4 or routes.ipv6)):
            continue
        for port in device.ports.values():
            interface, vlan = port.interface, port.interface.vlan
            if interface.addresses and vlan and vlan.mode == "access" and interface.type != "vlan":
                message = f"{port} is an access port of a layer-2 switch; move its address"
                yield on_port(port, f"{message} to a vlan interface")


@rule("W113", "NV-V004", title="undeclared VLAN")
def undeclared_vlan(inventory: Inventory) -> Iterator[Problem]:
    """A port or SSID is in a VLAN that the device's `vlans` do not list.

    The switch will not have created it. VLAN 1, trunks of `all` and devices with no list are
    exempt.
    """
    for device in inventory.devices:
        if not device.spec.vlans:
            continue
        declared = VlanSet.of(_DEFAULT_VLAN, *(vlan.id for vlan in device.spec.vlans))
        for port in device.ports.values():
            vlan, radio = port.interface.vlan, port.interface.wireless
            if vlan and not _trunks_all(port) and (missing := vlan.carried - declared):
                message = f"{port} is in VLAN {missing}, which {device} does not list in 'vlans'"
                yield on_port(port, message, "vlan")
            for index, bss in enumerate(radio.bss if radio else ()):
                if bss.vlan and bss.vlan not in declared:
                    message = (
                        f"{port} puts an SSID in VLAN {bss.vlan}, which {device} does not list"
                    )
                    yield on_port(port, message, "wireless", "bss", index, "vlan", detail=bss.ssid)


def _trunks_all(port: Port) -> bool:
    vlan = port.interface.vlan
    return vlan is not None and vlan.trunk_vlans is not None and vlan.trunk_vlans.is_all


@rule("W114", "NV-V006", title="native VLAN not on the trunk")
def native_vlan_unlisted(inventory: Inventory) -> Iterator[Problem]:
    """A trunk's `native_vlan` is not among its `trunk_vlans`.

    The port carries it anyway, so the list understates what crosses.
    """
    for port in inventory.ports:
        vlan = port.interface.vlan
        if vlan and vlan.native_vlan and vlan.native_vlan not in (vlan.trunk_vlans or ()):
            message = (
                f"{port} has native VLAN {vlan.native_vlan}, but trunks only {vlan.trunk_vlans}"
            )
            yield on_port(port, f"{message}; add it to the list", "vlan", "native_vlan")


@rule("W115", "NV-V007", title="every VLAN trunked to a host")
def all_vlans_to_host(inventory: Inventory) -> Iterator[Problem]:
    """A port that trunks `all` is cabled to a computer, server or adapter.

    That host can join any VLAN that it likes. Trunk only those that it needs.
    """
    for near, links in inventory.cabling.items():
        for link in dict.fromkeys(links) if _trunks_all(near.effective) else ():
            far = link.ports[link.ports[0] is near] if link.ports else None
            if far and far.owner.kind in HOST_KINDS:
                message = f"{near} trunks every VLAN over {link.cable} to the host port {far}"
                yield on_link(link, message, subject=near.name)


@rule("W116", "NV-V008", title="LAG member contradicts its LAG")
def member_vlan_differs(inventory: Inventory) -> Iterator[Problem]:
    """A LAG member has a `vlan` block that is not the LAG's.

    Only the LAG's counts, so the member's misleads the reader.
    """
    for port in inventory.ports:
        if port.master and (own := port.interface.vlan) and own != port.master.interface.vlan:
            theirs = port.master.interface.vlan or "no VLAN"
            message = f"{port} says {own}, but its LAG {port.master} says {theirs}, and decides"
            yield on_port(port, message, "vlan")
