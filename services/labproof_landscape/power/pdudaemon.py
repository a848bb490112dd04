"""An outlet behind pdudaemon's HTTP listener, which can switch but not read."""

from labproof.lab.models import PowerState
from labproof_landscape.declaration.fields import Addressed, TcpPort
from labproof_landscape.declaration.services import ServiceReference
from labproof_landscape.errors import DeviceError
from labproof_landscape.power.web import WebClient


class _Settings(Addressed):
    port: TcpPort = 16421
    pdu: str | None = None


class Driver:
    """With a `pdu`, the reference gives an outlet's number; without, one of pdudaemon's aliases."""

    readable = False

    def __init__(self, reference: ServiceReference) -> None:
        settings = reference.service.entry.parse(_Settings)
        self._web = WebClient(reference.service.entry, settings.host, settings.port)
        if settings.pdu:
            self._outlet = {"hostname": settings.pdu, "port": str(reference.number())}
        elif reference.port and not reference.port.isdecimal():
            self._outlet = {"alias": reference.port}
        else:
            raise reference.service.entry.error("pdu is missing: the PDU's name in pdudaemon.conf")

    async def switch(self, on: bool) -> None:
        path = f"power/control/{'on' if on else 'off'}"
        response = await self._web.request("GET", path, params=self._outlet)
        if not response.is_success:
            raise DeviceError(
                f"pdudaemon refuses {' '.join(self._outlet.values())} with HTTP "
                f"{response.status_code}; check that its configuration has it"
            )

    async def read(self) -> PowerState:
        return "unknown"
