"""NetBox's records as an inventory. What cannot be kept is counted and listed."""

from collections import defaultdict

from ..drafts import Imported
from .cables import add_cables
from .devices import Devices
from .omissions import Omissions
from .records import Address, Export

_IN_USE = ("active", "dhcp", "slaac")


def read_export(export: Export) -> Imported:
    omissions = Omissions()
    devices = Devices(export, _addresses_by_interface(export, omissions), omissions)
    imported = Imported(drafts=devices.drafts)
    add_cables(imported, export, devices, omissions)
    for kind, plural in (("patchpanel", "patch panels"), ("pdu", "PDUs")):
        if count := sum(draft.kind == kind for draft in imported.drafts):
            imported.notes.append(f"{plural}, beside the devices: {count}")
    if cords := sum(len(s["power"]["inputs"]) for s in devices.specs.values() if "power" in s):
        imported.notes.append(f"power cords, beside the cables: {cords}")
    imported.notes += sorted(devices.guesses)
    imported.notes.append("NetBox has no routes or filters, so the inventory has none")
    imported.notes.append("virtual machines, wireless links, tunnels and prefixes are not read")
    omissions.report(imported)
    return imported


def _addresses_by_interface(export: Export, omissions: Omissions) -> dict[int, list[Address]]:
    known, held = {each.id for each in export.interfaces}, defaultdict(list)
    for address in export.addresses:
        holder = address.assigned_object_id
        if holder is None:
            omissions.add("addresses that are not assigned", address.address)
        elif address.assigned_object_type != "dcim.interface" or holder not in known:
            omissions.add("addresses of no device's interface", address.address)
        elif address.status and address.status.value not in _IN_USE:
            omissions.add("addresses that are not in use", address.address)
        else:
            held[holder].append(address)
    return held
