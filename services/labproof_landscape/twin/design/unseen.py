"""Edits of fields that are built, and that the twin would still not show."""

from collections import defaultdict

from labproof_landscape.twin.design.draft import Draft, field_of, ip_settings
from labproof_landscape.twin.design.own_config import lines_not_run
from labproof_network.inventory import Device, Inventory
from labproof_network.inventory.schema.addresses import IPAddress

_Groups = dict[IPAddress, set[tuple[object, object]]]


def note_unseen_edits(draft: Draft) -> None:
    if not draft.base:
        return
    groups = _groups(draft.base), _groups(draft.inventory)
    for device in draft.inventory.devices:
        found = draft.base.elements.get(device.name)
        before = found if isinstance(found, Device) else None
        _note_groups(draft, device, *groups)
        _note_services(draft, device, before)
        if before:
            _note_own_config(draft, device, before)


def _groups(inventory: Inventory) -> _Groups:
    found: _Groups = defaultdict(set)
    for port in inventory.ports:
        for virtual in port.interface.virtual_addresses:
            found[virtual.ip].add((virtual.protocol, virtual.group))
    return found


def _note_groups(draft: Draft, device: Device, before: _Groups, after: _Groups) -> None:
    """Real routers in different groups would each take the address. The twin elects just one."""
    for port in device.ports.values():
        for ip in ip_settings(port):
            addresses = (virtual.ip for virtual in ip.virtual_addresses)
            if any(len(after[each]) > 1 and after[each] != before[each] for each in addresses):
                reason = "the routers of one address differ in their group or protocol"
                draft.left_out(device, field_of(port, f"ipv{ip.VERSION}.virtual_addresses"), reason)


def _note_services(draft: Draft, device: Device, before: Device | None) -> None:
    """A closed port answers a probe too, so one that nobody can reach would seem to work."""
    interfaces = device.spec.interfaces
    held = {address.ip for each in interfaces for address in each.addresses if address.is_routable}
    held.update(virtual.ip for each in interfaces for virtual in each.virtual_addresses)
    earlier = before.spec.services if before else ()
    for service in (each for each in device.spec.services if each not in earlier):
        if (ip := service.address) and ip not in held and not ip.is_unspecified:
            reason = f"no other device can reach a service on {ip}"
            draft.left_out(device, "spec.services", reason)


def _note_own_config(draft: Draft, device: Device, before: Device) -> None:
    files = (each.spec.configuration for each in (before, device))
    old, new = (lines_not_run(each.frr_conf or "" if each else "") for each in files)
    if edited := sorted((new - old) + (old - new)):
        reason = f"the change edits `{edited[0][1][:80]}`, which the twin overrides"
        draft.left_out(device, "spec.configuration.frr_conf", reason)
