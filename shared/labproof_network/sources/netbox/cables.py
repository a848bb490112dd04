"""Data cables and power cords."""

from ..drafts import Imported, cable
from ..secrets import redact_prose
from .devices import SOURCE, Devices
from .omissions import Omissions
from .records import Cable, Export, PowerPort

_MOST_CORDS = 8
_FIBER = ("mmf", "smf", "aoc")
_UNMODELLED = {
    "circuits.circuittermination": "cables to circuits",
    "dcim.consoleport": "console cables",
    "dcim.consoleserverport": "console cables",
    "dcim.powerfeed": "cords to power feeds",
}


def add_cables(imported: Imported, export: Export, devices: Devices, omissions: Omissions) -> None:
    inlets, names = {port.id: port for port in export.power_ports}, set[str]()
    for record in export.cables:
        ends = {end.object_type: end.object_id for end in record.a_terminations}
        ends |= {end.object_type: end.object_id for end in record.b_terminations}
        reason: str | None
        if unmodelled := sorted(ends.keys() & _UNMODELLED.keys()):
            reason = _UNMODELLED[unmodelled[0]]
        elif record.status and record.status.value == "planned":
            reason = "cables that are only planned"
        elif len(record.a_terminations) != 1 or len(record.b_terminations) != 1:
            reason = "cables with a loose end, or with several ports at one end"
        elif "dcim.powerport" in ends:
            outlet = devices.outlets.get(ends.get("dcim.poweroutlet", 0))
            reason = _plug_in(devices, inlets.get(ends["dcim.powerport"]), outlet)
        else:
            reason = _connect(imported, devices, record, names, omissions)
        if reason:
            omissions.add(reason, f"cable {record.id}")


def _plug_in(devices: Devices, inlet: PowerPort | None, outlet: str | None) -> str | None:
    if not (inlet and outlet and inlet.device.id in devices.specs):
        return "cords that do not join an imported device to an imported PDU"
    power = devices.specs[inlet.device.id].setdefault("power", {"inputs": []})
    if len(power["inputs"]) == _MOST_CORDS:
        return f"cords beyond a device's first {_MOST_CORDS}"
    power["inputs"].append(outlet)
    if inlet.allocated_draw:
        power["draw_watts"] = max(inlet.allocated_draw, power.get("draw_watts", 0))
    return None


def _connect(
    imported: Imported, devices: Devices, record: Cable, names: set[str], omissions: Omissions
) -> str | None:
    """A trunk between two rear ports becomes a cable for each of its strands."""
    ends = (*record.a_terminations, *record.b_terminations)
    a, b = (devices.strands.get((end.object_type, end.object_id)) for end in ends)
    if not (a and b):
        return "cables to a port that was not imported"
    is_trunk = all(end.object_type == "dcim.rearport" for end in ends)
    strands = sorted(a.keys() & b.keys())
    if not strands or (max(len(a), len(b)) > 1 and not is_trunk):
        return "cables whose ends have different strands"
    if len(strands) > 1:
        reason = "trunks, which are written as a cable for each position"
        omissions.add(reason, f"cable {record.id} ({len(strands)} positions)")
    if not record.type:
        devices.guesses.add("a cable with no type is taken to be copper")
    for strand in strands:
        draft = cable(SOURCE, None, a[strand], b[strand])
        if draft.name in names:
            draft.metadata["name"] += f"-{record.id}"
        names.add(draft.name)
        if (record.type or "").startswith(_FIBER):
            draft.spec["medium"] = "fiber"
        if record.label:
            draft.spec["label"] = redact_prose(record.label)
        imported.drafts.append(draft)
    return None
