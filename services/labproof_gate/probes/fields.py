"""The changed fields that probes can test. Some rules are about packets that no probe is."""

from labproof_gate.fields import entry_of
from labproof_gate.inventories import TouchedDevice
from labproof_network.forwarding.dataplane.fields import is_beyond_flows
from labproof_network.inventory import Device, Element
from labproof_network.inventory.schema.reading import plain


def probed_fields(device: TouchedDevice) -> tuple[str, ...]:
    unprobed = {
        f"spec.{entry_of('routing_policy', plain(rule))}"
        for side in device.sides
        if isinstance(side, Device)
        for rule in side.spec.routing_policy
        if is_beyond_flows(rule)
    }
    if _entries_beyond_flows(device.previous) != _entries_beyond_flows(device.element):
        unprobed.add("spec.access_lists")
    return tuple(path for path in device.fields if path not in unprobed)


def _entries_beyond_flows(element: Element | None) -> list[object]:
    lists = element.spec.access_lists if isinstance(element, Device) else ()
    entries = (entry for each in lists for entry in each.entries if is_beyond_flows(entry))
    return [plain(entry) | {"description": None, "seq": None} for entry in entries]
