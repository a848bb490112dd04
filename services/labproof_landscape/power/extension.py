"""`device.power`."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import Annotated

from pydantic import Field

from labproof.lab.models import PowerState
from labproof_landscape.capabilities import PowerSwitch
from labproof_landscape.declaration.fields import Declared
from labproof_landscape.declaration.services import Service
from labproof_landscape.errors import DeviceError, DeviceTimeoutError
from labproof_landscape.extension import Extension
from labproof_landscape.masking import Masker
from labproof_landscape.power.outlets import Outlet
from labproof_landscape.power.readback import SETTLE_SECONDS, confirm

_READ_SECONDS = 10
_RESTORE_SECONDS = 10


class _Settings(Declared):
    cycle_delay: Annotated[float, Field(ge=0, le=3600)] = 2
    settle_time: Annotated[float, Field(ge=0, le=3600)] = SETTLE_SECONDS


class PowerExtension(Extension, PowerSwitch):
    def __init__(
        self,
        device: str,
        outlet: Outlet,
        service: Service,
        before_switch: Callable[[bool], Awaitable[None]],
        masker: Masker,
    ) -> None:
        self._title = f"the power of {device} ({service.name})"
        self._outlet, self._before_switch, self._masker = outlet, before_switch, masker
        self._settings = service.entry.parse(_Settings)
        self._switching = asyncio.Lock()

    async def on(self, *, timeout: float = 60) -> None:
        async with self._within(timeout, "switched on"), self._switching:
            await self._switch(on=True)

    async def off(self, *, timeout: float = 60) -> None:
        async with self._within(timeout, "switched off"), self._switching:
            await self._switch(on=False)

    async def cycle(self, *, timeout: float = 60) -> None:
        """Off, a pause, then on. Stopped halfway, it still switches the device on again."""
        async with self._within(timeout, "cycled"), self._switching:
            try:
                await self._switch(on=False)
                await asyncio.sleep(self._settings.cycle_delay)
                await self._switch(on=True)
            except (asyncio.CancelledError, DeviceError):
                with suppress(DeviceError, TimeoutError):
                    await asyncio.wait_for(self._order(on=True), _RESTORE_SECONDS)
                raise

    async def status(self, *, timeout: float = _READ_SECONDS) -> PowerState:
        """`unknown` if the switch cannot tell, or does not answer."""
        try:
            return await self.read(timeout=timeout)
        except DeviceError:
            return "unknown"

    async def read(self, *, timeout: float = _READ_SECONDS) -> PowerState:
        """Like `status`, but a switch that does not answer is an error that says why."""
        async with self._within(timeout, "read"):
            return await self._outlet.read()

    async def _switch(self, *, on: bool) -> None:
        await self._order(on=on)
        if self._outlet.readable:
            await confirm(self._outlet.read, "on" if on else "off", self._settings.settle_time)

    async def _order(self, *, on: bool) -> None:
        await self._before_switch(on)
        await self._outlet.switch(on)

    @asynccontextmanager
    async def _within(self, timeout: float, verb: str) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(timeout):
                yield
        except TimeoutError:
            raise DeviceTimeoutError(f"{self._title} was not {verb} in {timeout:g} s") from None
        except DeviceError as error:
            cause = self._masker.mask_text(str(error))
            raise DeviceError(f"{self._title} cannot be {verb}: {cause}") from None
