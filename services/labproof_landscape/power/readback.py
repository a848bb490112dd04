"""A switch that takes an order has not yet carried it out, so its state is read back."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from labproof.lab.models import PowerState
from labproof_landscape.errors import DeviceError

SETTLE_SECONDS = 10.0
_POLL_SECONDS = 0.25


async def confirm(
    read: Callable[[], Awaitable[PowerState]], wanted: PowerState, seconds: float
) -> None:
    """Read until the outlet is in the wanted state. Raises `DeviceError` after `seconds`."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            if (state := await read()) == wanted:
                return
            problem = f"its status is still {state}"
        except DeviceError as error:
            problem = f"its status cannot be read: {error}"
        if time.monotonic() >= deadline:
            raise DeviceError(f"{seconds:g} s after it was told to switch {wanted}, {problem}")
        await asyncio.sleep(_POLL_SECONDS)
