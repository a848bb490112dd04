"""What a device can do, as protocols. SSH, consoles, outlets and plugins subclass them.

Each method raises `DeviceError` if it cannot be carried out, and `DeviceTimeoutError` once
`timeout` seconds have passed.
"""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Protocol

from labproof.lab.models import Capability, PowerState
from labproof_landscape.results import Result


class CommandRunner(Protocol):
    @abstractmethod
    async def run_cmd(
        self,
        command: str | Sequence[str],
        *,
        timeout: float = 60,
        stdin: bytes = b"",
        credential: str | None = None,
        into: Result | None = None,
    ) -> Result:
        """Run a command, adding its output to `into` as it comes, and then its exit code."""


class FileTransfer(Protocol):
    @abstractmethod
    async def put(
        self,
        path: str,
        data: bytes,
        *,
        mode: int | None = None,
        timeout: float = 60,
        credential: str | None = None,
    ) -> None: ...

    @abstractmethod
    async def get(
        self,
        path: str,
        *,
        timeout: float = 60,
        credential: str | None = None,
        into: Result | None = None,
    ) -> bytes:
        """Read a file, adding it to `into.out`. Raise `MissingFileError` if there is none."""


class PowerSwitch(Protocol):
    """Await `device.powering(on)` before each switching, so that the other extensions know."""

    @abstractmethod
    async def on(self, *, timeout: float = 60) -> None: ...

    @abstractmethod
    async def off(self, *, timeout: float = 60) -> None: ...

    @abstractmethod
    async def cycle(self, *, timeout: float = 60) -> None: ...

    @abstractmethod
    async def status(self, *, timeout: float = 10) -> PowerState:
        """`unknown` if the switch cannot tell."""


PROTOCOLS: dict[Capability, type] = {
    "commands": CommandRunner,
    "files": FileTransfer,
    "power": PowerSwitch,
}
