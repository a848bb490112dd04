"""A lab's devices as Python objects, and the agent that offers them on the bus."""

import warnings
from importlib import import_module
from typing import TYPE_CHECKING

# asyncssh names ciphers that `cryptography` deprecates, which is nothing that a user can mend.
warnings.filterwarnings("ignore", message=r".*\bdeprecated\b", module=r"asyncssh\.")

if TYPE_CHECKING:
    from labproof_landscape.actions import action
    from labproof_landscape.capabilities import CommandRunner, FileTransfer, PowerSwitch
    from labproof_landscape.coordinators import Coordinator, SshCoordinator
    from labproof_landscape.declaration.services import ServiceReference
    from labproof_landscape.device import LandscapeDevice
    from labproof_landscape.errors import (
        DeviceError,
        DeviceTimeoutError,
        LinkLostError,
        MissingFileError,
    )
    from labproof_landscape.extension import Extension
    from labproof_landscape.landscape import Landscape, load_landscape
    from labproof_landscape.results import Result

__all__ = [
    "CommandRunner",
    "Coordinator",
    "DeviceError",
    "DeviceTimeoutError",
    "Extension",
    "FileTransfer",
    "Landscape",
    "LandscapeDevice",
    "LinkLostError",
    "MissingFileError",
    "PowerSwitch",
    "Result",
    "ServiceReference",
    "SshCoordinator",
    "action",
    "load_landscape",
]

_MODULES = {
    "actions": ("action",),
    "capabilities": ("CommandRunner", "FileTransfer", "PowerSwitch"),
    "coordinators": ("Coordinator", "SshCoordinator"),
    "declaration.services": ("ServiceReference",),
    "device": ("LandscapeDevice",),
    "errors": ("DeviceError", "DeviceTimeoutError", "LinkLostError", "MissingFileError"),
    "extension": ("Extension",),
    "landscape": ("Landscape", "load_landscape"),
    "results": ("Result",),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Imports on first use. A twin's supervisor needs no driver, and they treble its start."""
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
