"""Who holds which device, and how the devices are."""

from typing import Literal

from pydantic import Field

from labproof import roles
from labproof.events.envelope import Payload

Ending = Literal["released", "expired", "revoked"]


class _DeviceEvent(Payload):
    published_by = (roles.LANDSCAPE_AGENT,)

    device: str


class _LeaseEvent(_DeviceEvent):
    lease: str
    epoch: int
    holder: str
    requested_by: str | None = Field(None, description="The name of the token that it is for.")
    within: str | None = None


class DeviceLeased(_LeaseEvent):
    """A lease was granted or taken over. There is one event for each of its devices."""

    event_type = "wicked.device.leased"


class DeviceReleased(_LeaseEvent):
    """A lease has ended. There is one event for each of its devices."""

    event_type = "wicked.device.released"

    reason: Ending
    ended_by: str | None = Field(None, description="A token's name or a role; null if it expired.")


class DeviceProbed(_DeviceEvent):
    """A probe was asked for, a routine one found something new, or power was switched."""

    event_type = "wicked.device.probed"

    state: Literal["up", "down", "unknown"]
    power: Literal["on", "off", "unknown"]
    problems: list[str]
    switched_by: str | None = Field(None, description="A token's name, or else a role.")
