"""What installed projects add, through entry points."""

from collections.abc import Callable
from dataclasses import dataclass, field
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from labproof.errors import InputError


@dataclass(frozen=True)
class Plugins:
    device_types: dict[str, Any] = field(default_factory=dict)
    """A deviceType and its `Coordinator` subclass."""
    features: dict[str, Callable[..., object]] = field(default_factory=dict)
    """A feature, and what makes its extension from the device and a `ServiceReference`."""
    device_classes: list[tuple[str, type]] = field(default_factory=list)
    """A deviceType, or `all`, and a `LandscapeDevice` subclass for it."""


def installed_plugins() -> Plugins:
    points = entry_points()

    def group(name: str) -> list[tuple[str, Any]]:
        found = sorted(points.select(group=f"labproof.{name}"), key=lambda point: point.value)
        return [(point.name, _load(point)) for point in found]

    return Plugins(dict(group("device_types")), dict(group("features")), group("device_classes"))


def _load(point: EntryPoint) -> Any:
    try:
        return point.load()
    except Exception as error:
        raise InputError(
            f"the plugin {point.value} ({point.group}: {point.name}) cannot be loaded: "
            f"{type(error).__name__}: {error}; fix or uninstall it"
        ) from error
