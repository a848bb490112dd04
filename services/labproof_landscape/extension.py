"""What a device can be reached through."""


class Extension:
    """The base of `device.ssh`, `device.serial`, `device.power` and a project's own.

    Each hook does nothing unless it is overridden.
    """

    async def lease_began(self) -> None:
        """Runs before the first action of each lease."""

    async def lease_ended(self) -> None:
        """Runs when no lease holds the device any more."""

    async def powering(self, on: bool) -> None:
        """Runs just before the device's outlet is switched."""

    async def check(self) -> None:
        """Raise a `DeviceError` unless the extension works, and change nothing."""

    async def close(self) -> None:
        """Let go of every connection. A later call may open them again."""
