"""The patterns of `when` and `untested`."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from labproof_gate.inventories import TouchedDevice
from labproof_network.inventory import Element


def matches(patterns: Sequence[str], device: TouchedDevice) -> bool:
    """Before or after the change, so that a change cannot shed a test by editing a label."""
    return any(_side_matches(patterns, side) for side in device.sides)


def is_untested(patterns: Sequence[str], device: TouchedDevice) -> bool:
    """Before and after the change, so that a change cannot excuse itself."""
    return all(_side_matches(patterns, side) for side in device.sides)


def _side_matches(patterns: Sequence[str], side: Element) -> bool:
    """Whether any is a glob on one of the element's names, or KEY=GLOB on one of its labels."""
    names = (side.name, side.metadata.name)
    labels = [f"{key}={value}" for key, value in side.metadata.labels.items()]
    return any(
        fnmatchcase(text, pattern)
        for pattern in patterns
        for text in (labels if "=" in pattern else names)
    )
