"""LP011 for a network with devices whose configurations cannot be read."""

from collections.abc import Iterator

from labproof_network.inventory import Device, Inventory
from labproof_network.sources.labels import UNKNOWN_PLATFORM, UNSUPPORTED

from ..findings import Problem
from .change import NetworkChange
from .wording import listed


def unsupported_devices(inventory: Inventory) -> list[Device]:
    return [device for device in inventory.devices if UNSUPPORTED in device.metadata.labels]


def beside_unsupported(change: NetworkChange) -> Iterator[Problem]:
    """An edit of such a file is a line that was not understood. This covers the other changes."""
    base, head = change.base, change.head
    gone = [device for device in unsupported_devices(base) if not change.element_after(device)]
    if gone and head.devices:
        files = listed([device.file for device in gone])
        message = f"removing {files}, which is unsupported, can affect traffic, and is not analysed"
        yield Problem(head.devices[0], (), message, files, is_beyond_inventory=True)
    present = [
        device
        for device in unsupported_devices(head)
        if device.metadata.labels[UNSUPPORTED] != UNKNOWN_PLATFORM
    ]
    if present and _supported_specs(base) != _supported_specs(head):
        message = (
            f"what the change does to traffic through {change.names(present)} is not analysed, "
            "as that vendor's configurations are unsupported"
        )
        yield Problem(present[0], (), message, "unsupported", present, is_beyond_inventory=True)


def _supported_specs(inventory: Inventory) -> dict[str, object]:
    elements = inventory.elements.items()
    return {name: each.spec for name, each in elements if UNSUPPORTED not in each.metadata.labels}
