"""A lab's devices as Python objects, and the agent that offers them on the bus."""

# ruff: noqa: E402
import warnings

# asyncssh names ciphers that `cryptography` deprecates, which is nothing that a user can mend.
warnings.filterwarnings("ignore", message=r".*\bdeprecated\b", module=r"asyncssh\.")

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
