"""The changed fields that probes test."""

from collections.abc import Mapping

from labproof_gate.fields import whole_entry
from labproof_gate.inventories import TouchedDevice


def probed_fields(device: TouchedDevice, unused: Mapping[str, str]) -> tuple[str, ...]:
    """`unused` has the fields with an edited rule, route or service that no flow uses."""
    return tuple(path for path in device.fields if whole_entry(path) not in unused)
