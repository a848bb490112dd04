"""Fans for a lab's devices, driven through Linux's hwmon files on the agent's host."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from labproof_landscape import (
    Coordinator,
    DeviceError,
    Extension,
    LandscapeDevice,
    ServiceReference,
    action,
)

_FULL_SPEED = 255


class Cooling(Extension):
    """`device.cooling`."""

    def __init__(self, pwm: Path) -> None:
        self._pwm = pwm

    @action
    async def speed(self) -> int:
        """In percent."""
        return round(int(self._pwm.read_text()) * 100 / _FULL_SPEED)

    @action
    async def set_speed(self, percent: Annotated[int, Field(ge=0, le=100)]) -> None:
        self._pwm.write_text(f"{round(percent * _FULL_SPEED / 100)}\n")

    async def lease_ended(self) -> None:
        """The next holder must not inherit a stopped fan."""
        await self.set_speed(100)

    async def check(self) -> None:
        if not self._pwm.exists():
            raise DeviceError(f"there is no fan at {self._pwm}")


def build_cooling(device: LandscapeDevice, reference: ServiceReference) -> Cooling:
    """The feature `cooling: "rack-fans: 2"`."""
    service = reference.service
    if "path" not in service.fields:
        raise service.entry.error("path is missing: the fan controller's hwmon folder")
    return Cooling(service.entry.folder / service.fields["path"] / f"pwm{reference.number()}")


class ChillerCoordinator(Coordinator):
    """The deviceType `cooling/chiller`, whose primary access is its fan."""

    def attach_primary(self, device: LandscapeDevice) -> None:
        if "pwm" not in device.fields:
            raise device.entry.error("pwm is missing: the chiller's hwmon file")
        device.attach_extension("cooling", Cooling(device.entry.folder / device.fields["pwm"]))


class ProjectDevice(LandscapeDevice):
    """Every device, with this project's flags as properties."""

    @property
    def is_isolated(self) -> bool:
        return bool(self._features.get("isolation", False))

    @property
    def gpu_count(self) -> int:
        return int(self._features.get("gpu_count", 0))
