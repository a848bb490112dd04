"""Devices, ways to ask for them, and leases."""

import secrets
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import Field, StringConstraints

from labproof.errors import InputError, NotFoundError
from labproof.formats.suggest import did_you_mean
from labproof.ids import new_id
from labproof.messages import Identifier, Message

PowerState = Literal["on", "off", "unknown"]
Label = Annotated[str, StringConstraints(max_length=256)]
Capability = Literal["commands", "files", "power"]

BUILT_IN_EXTENSIONS: dict[Capability, tuple[str, ...]] = {
    "commands": ("ssh", "serial"),
    "files": ("ssh",),
    "power": ("power",),
}
"""An extension under one of these names has the capability, whatever its class."""


class Health(Message):
    """What the last probe of a device found."""

    state: Literal["up", "down", "unknown"] = "unknown"
    power: PowerState = "unknown"
    problems: list[str] = Field(default_factory=list)
    commands: bool | None = Field(None, description="Whether one ran; null if none was tried.")
    probed_at: int | None = None


class DeviceInfo(Message):
    """What anyone may know of a device. It holds no credential."""

    name: str
    device_type: str
    address: str = ""
    role: str | None = None
    group: str | None = None
    platform: str | None = None
    skip: bool = False
    features: dict[str, Any] = Field(default_factory=dict)
    extensions: list[str] = Field(default_factory=list, description="Such as ssh, serial, power.")
    capabilities: dict[str, str] = Field(
        default_factory=dict, description="Which extension serves commands, files and power."
    )
    shell: str | None = Field(None, description="What reads its commands, such as posix or none.")
    unsupported: str | None = Field(None, description="Why nothing can be done with it.")
    health: Health = Health()
    agent: str = ""
    lease: str | None = None
    holder: str | None = None

    def extension_for(self, capability: Capability) -> str | None:
        """An agent of the first release lists no capabilities, and has only the built-in ones."""
        built_in = (name for name in BUILT_IN_EXTENSIONS[capability] if name in self.extensions)
        return self.capabilities.get(capability) or next(built_in, None)


class Want(Message):
    """Devices by name, or by what they are. Only a name reaches a device with `skip: true`."""

    name: Label | None = None
    role: Label | None = None
    group: Label | None = None
    platform: Label | None = None
    features: dict[Label, Any] = Field(
        default_factory=dict, description="True: has it. False: has not. Else: has that value."
    )
    count: Annotated[int, Field(ge=1)] | Literal["all"] = 1

    def matches(self, device: DeviceInfo) -> bool:
        """Whether the device fits, whether or not it is skipped."""
        return (
            self.name in (None, device.name)
            and self.role in (None, device.role)
            and self.group in (None, device.group)
            and (not self.platform or self.platform.lower() == (device.platform or "").lower())
            and all(_has(device.features.get(key), value) for key, value in self.features.items())
        )

    def candidates(self, devices: Sequence[DeviceInfo]) -> list[DeviceInfo]:
        """The devices that could be given, or an error that says why there are too few."""
        if self.name and all(device.name != self.name for device in devices):
            hint = did_you_mean(self.name, (device.name for device in devices))
            raise NotFoundError(
                f"no device is named {self.name!r}{hint or '; see labproof lab list'}"
            )
        fitting = [device for device in devices if self.matches(device)]
        usable = [device for device in fitting if self.name or not device.skip]
        if not self.name and self.count != "all":
            usable = [device for device in usable if not device.unsupported]
        skipped = f" ({len(fitting) - len(usable)} skipped)" if fitting != usable else ""
        if not usable:
            raise NotFoundError(f"no device matches {self}{skipped}; see labproof lab list")
        if self.count != "all" and len(usable) < self.count:
            raise InputError(
                f"{self.count} devices are wanted, but only {len(usable)} match {self}{skipped}"
            )
        return usable

    def __str__(self) -> str:
        fields = self.model_dump(exclude={"features", "count"}, exclude_none=True) | self.features
        return ", ".join(f"{key}={value}" for key, value in fields.items()) or "any device"


def _has(declared: Any, wanted: Any) -> bool:
    return bool(declared) is wanted if isinstance(wanted, bool) else str(declared) == str(wanted)


class Fence(Message):
    """Proof of holding a lease. It is refused once the lease has ended or has a higher epoch."""

    name: Identifier
    epoch: int


class LeaseRequest(Message):
    """All of these devices or none. Each want is filled on its own, so two may share a device.

    Asking again under the same name with a higher epoch takes the lease over, with its devices
    or its place in the queue.
    """

    wants: list[Want] = Field(min_length=1, max_length=1000)
    name: Identifier = Field(default_factory=new_id)
    epoch: int = Field(1, ge=0)
    holder: Label = Field("", description="Who or what holds it, for people to read.")
    requested_by: Label | None = Field(None, description="For whom. Only a service is believed.")
    within: Identifier | None = Field(None, description="Borrow the devices from this lease.")
    ttl: float = Field(15, ge=0.1, le=7 * 86400, description="Seconds it outlives a renewal.")
    capture: bool = Field(True, description="Open consoles at once, not at the first action.")
    secret: str = Field(
        default_factory=lambda: secrets.token_hex(16),
        min_length=16,
        max_length=256,
        repr=False,
        description="Lets a pipeline's run borrow the lease. No answer or event has it.",
    )


class LeaseInfo(Message):
    """A lease that is held, or waits in the queue."""

    name: str
    epoch: int
    holder: str
    requested_by: str | None = Field(None, description="The name of the token that it is for.")
    within: str | None = None
    state: Literal["waiting", "held"]
    wanted: list[str]
    picks: list[list[str]] = Field(description="Once held, the devices given for each want.")
    behind: list[str] = Field(description="While waiting, the holders that stand in its way.")
    ttl: float
    requested_at: int
    granted_at: int | None = None
    expires_at: int

    @property
    def devices(self) -> list[str]:
        return list(dict.fromkeys(name for pick in self.picks for name in pick))

    @property
    def fence(self) -> Fence:
        return Fence(name=self.name, epoch=self.epoch)
