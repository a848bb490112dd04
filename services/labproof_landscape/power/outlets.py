"""What a power driver is, and which service type has which."""

from importlib import import_module
from typing import Protocol

from labproof.lab.models import PowerState
from labproof_landscape.declaration.services import ServiceReference

# A driver is imported only if it is used, since HTTP and SNMP are slow to import.
_DRIVERS = {
    "power/command": "command",
    "power/pdudaemon": "pdudaemon",
    "power/snmp": "snmp",
    "power/dli": "dli",
    "network/dlipower": "dli",
    "DliPowerSwitch": "dli",
}


class Outlet(Protocol):
    """Both methods raise `DeviceError` if the switch does not answer as it should."""

    readable: bool
    """Whether the switch has a way to tell its state."""

    async def switch(self, on: bool) -> None: ...

    async def read(self) -> PowerState: ...


def outlet_for(reference: ServiceReference) -> Outlet:
    if (driver := _DRIVERS.get(reference.service.service_type)) is None:
        raise reference.unsupported("power", _DRIVERS)
    outlet: Outlet = import_module(f"labproof_landscape.power.{driver}").Driver(reference)
    return outlet
