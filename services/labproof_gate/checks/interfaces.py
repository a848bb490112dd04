"""What a device must show of its interfaces and their addresses."""

from collections import defaultdict
from collections.abc import Iterator

from labproof_gate.attachments import Attachments
from labproof_gate.checks import expectations as expect
from labproof_gate.checks.expectations import Expectation
from labproof_gate.fields import entry_of
from labproof_network.inventory import Address, Device, Interface
from labproof_network.inventory.schema.addresses import family_of
from labproof_network.inventory.schema.interfaces import IPv4

_PHYSICAL = ("ethernet", "wifi", "loopback")
_VERSIONS = {"ipv4": 4, "ipv6": 6}


def path_of(interface: Interface, *keys: str) -> str:
    return ".".join(["spec", entry_of("interfaces", {"name": interface.name}), *keys])


def families_of(interface: Interface) -> dict[str, IPv4]:
    """One that is switched off has no address and no gateway."""
    families = {"ipv4": interface.ipv4, "ipv6": interface.ipv6}
    return {name: family for name, family in families.items() if family and family.enabled}


def addresses_of(interface: Interface) -> list[Address]:
    return [address for family in families_of(interface).values() for address in family.addresses]


def is_host_port(device: Device, interface: Interface) -> bool:
    """Its `vlan` says which VLANs it is connected to, and is not a setting of its own."""
    bridges = (other for other in device.spec.interfaces if other.type == "bridge")
    is_bridged = any(interface.name in bridge.lower for bridge in bridges)
    return not (device.kind == "switch" or interface.type in ("bridge", "vlan") or is_bridged)


class InterfaceExpectations:
    """Only what the change removes must be gone: a lab device has more than the inventory says."""

    def __init__(self, before: Device | None, after: Device) -> None:
        self._device = after
        self._old = {each.name: each for each in before.spec.interfaces} if before else {}
        self._new = {each.name: each for each in after.spec.interfaces}
        self._tags: dict[str | None, set[int | None]] = defaultdict(set)
        for each in self._new.values():
            if each.type == "vlan" and each.vlan:
                self._tags[each.parent].add(each.vlan.access_vlan)
        self._kept = {(i.netns, a.ip) for i in self._new.values() for a in addresses_of(i)}

    def declared(self) -> Iterator[Expectation]:
        for interface in self._new.values():
            yield from self._link(interface)
            yield from self._memberships(interface)
            # Linux drops the IPv6 addresses of an interface that is down.
            for address in addresses_of(interface) if interface.enabled else ():
                yield expect.HasAddress(interface, address, fields=_paths(interface, address))
            for name, family in families_of(interface).items():
                fields = (f"spec.forwarding.{name}", path_of(interface, name, "forwarding"))
                on = bool(family.forwarding)
                yield expect.Forwarding(interface, _VERSIONS[name], on, fields=fields, always=False)

    def removed(self) -> Iterator[Expectation]:
        namespaces = {None, *(netns.name for netns in self._device.spec.netns)}
        for old in (old for old in self._old.values() if old.netns in namespaces):
            new = self._new.get(old.name)
            stays = new is not None and new.netns == old.netns
            if not stays and old.type not in _PHYSICAL:
                yield expect.InterfaceGone(old, fields=(path_of(old), *self._vlan_paths(old)))
            elif not new:
                yield expect.PortUnused(old, fields=(path_of(old),))
            for address in addresses_of(old):
                if not (new and stays and address in addresses_of(new)):
                    anywhere = (old.netns, address.ip) not in self._kept
                    fields = (*_paths(old, address), *[path_of(old)] * (not new))
                    yield expect.AddressGone(old, address, anywhere, fields=fields)

    def recabled(self, attachments: Attachments) -> Iterator[Expectation]:
        for name, link in attachments.plugged.items():
            yield expect.Carrier(self._new[name], True, fields=(link,))
        for name, link in attachments.unplugged.items():
            yield expect.Carrier(self._new.get(name) or self._old[name], False, fields=(link,))

    def _link(self, interface: Interface) -> Iterator[Expectation]:
        def paths(*keys: str) -> tuple[str, ...]:
            return tuple(path_of(interface, key) for key in keys)

        fields = (path_of(interface), *paths("enabled", "netns"))
        if interface.netns:
            fields += (f"spec.{entry_of('netns', {'name': interface.netns})}",)
        yield expect.LinkState(interface, fields=fields)
        if interface.mtu:
            yield expect.Mtu(interface, interface.mtu, fields=paths("mtu"))
        if interface.mac:
            yield expect.Mac(interface, interface.mac.lower(), fields=paths("mac"))
        tag = interface.vlan.access_vlan if interface.vlan else None
        if interface.type == "vlan" and interface.parent and tag:
            fields = paths("type", "parent", "vlan.mode", "vlan.access_vlan")
            fields += self._vlan_paths(interface)
            yield expect.Subinterface(interface, interface.parent, tag, fields=fields)
        else:
            yield expect.InterfaceType(interface, fields=paths("type"), always=False)

    def _vlan_paths(self, subinterface: Interface) -> tuple[str, ...]:
        """A host has the VLANs that it has subinterfaces for."""
        parent = self._new.get(subinterface.parent or "")
        if not (subinterface.vlan and parent and is_host_port(self._device, parent)):
            return ()
        listed = f"spec.{entry_of('vlans', {'id': subinterface.vlan.access_vlan})}"
        old = self._old.get(parent.name, parent)
        # A VLAN that comes or goes with no subinterface shows nowhere.
        differing = set(_trunk(old)) ^ set(_trunk(parent)) if old is not parent else _trunk(parent)
        old_subinterfaces = (i for i in self._old.values() if i.parent == parent.name)
        shown = self._tags[parent.name] | {i.vlan.access_vlan for i in old_subinterfaces if i.vlan}
        if not shown.issuperset(differing):
            return (listed,)
        return listed, path_of(parent, "vlan.mode"), path_of(parent, "vlan.trunk_vlans")

    def _memberships(self, interface: Interface) -> Iterator[Expectation]:
        old, name = self._old.get(interface.name), interface.name
        members = interface.members or ()
        fields: tuple[str, ...] = (path_of(interface, "members"),)
        for member in members:
            yield expect.Membership(self._new[member], name, fields=fields)
        for member in old.members or () if old else ():
            if member not in members:
                port = self._new.get(member) or self._old[member]
                yield expect.Membership(port, name, present=False, fields=fields)
        fields = (path_of(interface, "vrf"),)
        if interface.vrf:
            fields += (f"spec.{entry_of('vrfs', {'name': interface.vrf})}",)
            yield expect.Membership(interface, interface.vrf, fields=fields, always=False)
        elif old and old.vrf:
            yield expect.Membership(interface, old.vrf, present=False, fields=fields)


def _trunk(interface: Interface) -> list[int]:
    return list(interface.vlan.trunk_vlans or ()) if interface.vlan else []


def _paths(interface: Interface, address: Address) -> tuple[str, ...]:
    family = family_of(address.ip)
    entry = entry_of("addresses", address.plain())
    return path_of(interface, family, entry), path_of(interface, family, "enabled")
