"""The cables between imported devices, and what stays unknown without them."""

from collections.abc import Iterator, Sequence
from typing import Any

from labproof_network.inventory.schema.interfaces import CABLEABLE

from ..drafts import Draft, Imported, Text, cable
from ..labels import UNSUPPORTED
from .batfish import Edge, End
from .inference import infer_links
from .names import interface_name


def add_cables(imported: Imported, file: str, edges: Sequence[Edge]) -> None:
    devices = [d for d in imported.drafts if UNSUPPORTED not in d.metadata.get("labels", ())]
    by_name = {device.name.lower(): device for device in devices}
    cabled: set[str] = set()
    for line, ends in edges:
        found = [_socket(by_name.get(end.hostname.lower()), end) for end in ends]
        if all(found):
            imported.drafts.append(cable(file, line, *found))
            cabled.update(found)
            continue
        a, b = (f"{end.hostname}:{end.interface_name}" for end in ends)
        entry = f"the cable from {a} to {b} is left out, since an end is not a known port"
        if owner := next(filter(None, (by_name.get(end.hostname.lower()) for end in ends)), None):
            owner.list_line(Text(entry, owner.line))
        else:
            imported.left_out.append(f"{file}:{line}: {entry}")
    inferred = infer_links(devices, cabled)
    imported.drafts += inferred
    if links := sum(draft.kind == "cable" for draft in inferred):
        imported.notes.append(f"links inferred from shared subnets, as no file gives them: {links}")
    known = {end.partition(":")[0] for end in cabled}
    for device in devices:
        if device.name not in known and len(devices) > 1:
            for entry in list(_needing_cables(device)):
                device.list_line(entry)


def _socket(device: Draft | None, end: End) -> str:
    """Empty if the device has no such port."""
    if device is None:
        return ""
    wanted = interface_name(end.interface_name, device.spec["configuration"]["platform"]).lower()
    ports = (each for each in device.spec["interfaces"] if each["type"] in CABLEABLE)
    return next((f"{device.name}:{p['name']}" for p in ports if p["name"].lower() == wanted), "")


def _needing_cables(device: Draft) -> Iterator[Text]:
    """No subnet tells what is on a switch port, so the model cannot judge an edit of one."""
    interfaces = device.spec["interfaces"]
    parents = {interface.get("parent") for interface in interfaces}
    joined = {i["vlan"]["access_vlan"] for i in interfaces if i["name"].endswith("-inferred")}
    for interface in interfaces:
        name, vlan = interface["name"], interface.get("vlan")
        is_switch_port = vlan and interface["type"] != "vlan" and name not in parents
        if not is_switch_port or name.endswith("-inferred") or not interface.get("enabled", True):
            continue
        if vlan["mode"] == "trunk" or vlan.get("access_vlan", 1) in joined:
            members = [i["name"] for i in interfaces if _is_live_member(i, interface)]
            state = ", ".join([*(f"{key} {value}" for key, value in vlan.items()), *members])
            yield Text(f"interface {name} > {state} (its cable is not known)", vlan.line)
    for neighbor in device.spec.get("routing", {}).get("bgp", {}).get("neighbors", ()):
        if "address" not in neighbor:
            entry = f"neighbor {neighbor['interface']} interface (its cable is not known)"
            yield Text(f"router bgp > {entry}", neighbor.line)


def _is_live_member(interface: dict[str, Any], lag: dict[str, Any]) -> bool:
    return interface["name"] in lag.get("members", ()) and interface.get("enabled", True)
